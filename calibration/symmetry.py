"""The turns that leave an object looking the same, and rotations compared under them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from station.calibration.pose import Floats, angle_between

MAX_FOLD = 60
_SAME_DEG = 2.0
"""Axes that differ by less are one axis."""


@dataclass(frozen=True)
class Turn:
    axis: tuple[float, float, float]
    """A unit vector in the object's axes."""
    fold: int
    """The object looks the same this many times in a full turn about the axis. 0: at every angle."""


Symmetry = tuple[Turn, ...]
"""Turns that generate all the others. Empty if every side looks different. A ball has two of fold 0."""


def equivalents(symmetry: Symmetry, *, step_deg: float = 5.0) -> Floats:
    """(N, 3, 3), the identity first: `rotation @ each` looks like `rotation`. Free turns are taken in steps."""
    steps, free = _steps(symmetry), _free_axes(symmetry)
    turns = np.arange(0, 360, step_deg)
    if len(free) > 1:
        spins = np.array([about((0, 0, 1), angle) for angle in turns])
        tilts = np.array([about((1, 0, 0), angle) for angle in turns[(turns > 0) & (turns < 180)]]).reshape(-1, 3, 3)
        axes = np.concatenate([[np.eye(3), about((1, 0, 0), 180)], _products(spins, tilts)])
        return _products(axes, spins)
    return _products(steps, np.array([about(free[0], angle) for angle in turns])) if free else steps.copy()


def nearest_equivalent(rotation: Floats, target: Floats, symmetry: Symmetry) -> Floats:
    """Of the rotations that look like `rotation`, the one nearest to `target`. All are from the object's axes."""
    free = _free_axes(symmetry)
    if len(free) > 1:
        return target
    options = rotation @ _steps(symmetry)
    if free:
        options = np.array([option @ _twist(option.T @ target, free[0]) for option in options])
    return np.asarray(options[np.argmax((options * target).sum(axis=(1, 2)))])


def angle_under(a: Floats, b: Floats, symmetry: Symmetry) -> float:
    """Degrees from rotation `b` to the nearest rotation that looks like `a`."""
    return angle_between(nearest_equivalent(a, b, symmetry), b)


def table_fold(symmetry: Symmetry) -> int:
    """How many table angles look alike: 1 if `phi_y` is determined, 0 if it is not at all."""
    free, up = _free_axes(symmetry), np.array([0.0, 0.0, 1.0])
    if len(free) > 1 or (free and _parallel(free[0], up)):
        return 0
    if free:
        return 1 + int(angle_under(about(up, 180), np.eye(3), symmetry) < 2 * _SAME_DEG)
    return int((_steps(symmetry)[:, 2, 2] > math.cos(math.radians(2 * _SAME_DEG))).sum())


def describe(symmetry: Symmetry) -> str:
    """In words, such as "any turn about the upright axis"."""
    if len(_free_axes(symmetry)) > 1:
        return "any turn about any axis"
    words = []
    for turn in symmetry:
        height = abs(turn.axis[2])
        axis = (
            "the upright" if _parallel(np.array(turn.axis), np.eye(3)[2]) else "a level" if height < 0.1 else "a tilted"
        )
        amount = {0: "any turn", 2: "a half turn"}.get(turn.fold) or f"a turn of {360 / turn.fold:.4g} degrees"
        words.append(f"{amount} about {axis} axis")
    return ", and ".join(words) or "none"


def symmetry_to_json(symmetry: Symmetry) -> list[dict[str, Any]]:
    return [{"axis": [round(part, 6) + 0.0 for part in turn.axis], "fold": turn.fold} for turn in symmetry]


def symmetry_from_json(turns: Iterable[Mapping[str, Any]]) -> Symmetry:
    """Raises ValueError for anything that `symmetry_to_json` would not write."""
    try:
        read = [(tuple(map(float, turn["axis"])), turn["fold"]) for turn in turns]
    except (KeyError, TypeError, OverflowError) as error:
        raise ValueError("a symmetry is a list of turns, each with an axis and a fold") from error
    for axis, fold in read:
        if len(axis) != 3 or not math.isclose(math.hypot(*axis), 1, abs_tol=1e-3):
            raise ValueError(f"a symmetry's axis is a unit vector, not {axis}")
        if type(fold) is not int or not (fold == 0 or 2 <= fold <= MAX_FOLD):
            raise ValueError(f"a symmetry's fold is 0, or 2 to {MAX_FOLD}, not {fold!r}")
    symmetry = tuple(Turn((x, y, z), fold) for (x, y, z), fold in read)
    _steps(symmetry)
    return symmetry


def about(axis: Floats | tuple[float, float, float], degrees: float) -> Floats:
    """The rotation about an axis, counter-clockwise seen from its tip."""
    return np.asarray(cv2.Rodrigues(np.multiply(axis, math.radians(degrees) / np.linalg.norm(axis)))[0], np.float64)


def _products(first: Floats, second: Floats) -> Floats:
    return (first[:, None] @ second[None]).reshape(-1, 3, 3)


def _parallel(a: Floats, b: Floats) -> bool:
    return bool(abs(a @ b) > math.cos(math.radians(_SAME_DEG)))


def _twist(rotation: Floats, axis: Floats) -> Floats:
    """The turn about `axis` that is nearest to `rotation`."""
    skew = rotation - rotation.T
    sine, cosine = axis @ (skew[2, 1], skew[0, 2], skew[1, 0]), np.trace(rotation) - axis @ rotation @ axis
    return about(axis, math.degrees(math.atan2(sine, cosine)))


@lru_cache(maxsize=1024)
def _free_axes(symmetry: Symmetry) -> tuple[Floats, ...]:
    """None, one, or two if every axis is free."""
    free = [np.divide(turn.axis, np.linalg.norm(turn.axis)) for turn in symmetry if not turn.fold]
    if not free:
        return ()
    carried = [about(turn.axis, 360 / turn.fold) @ free[0] for turn in symmetry if turn.fold]
    others = [axis for axis in (*free, *carried) if not _parallel(axis, free[0])]
    return (free[0], *others[:1])


@lru_cache(maxsize=1024)
def _steps(symmetry: Symmetry) -> Floats:
    """The equivalent rotations, but for the free turns."""
    turns = [about(turn.axis, 360 / turn.fold) for turn in symmetry if turn.fold]
    if free := _free_axes(symmetry):
        flips = [turn for turn in turns if free[0] @ turn @ free[0] < 0]
        return np.array([np.eye(3), *flips[:1]])
    found, same = [np.eye(3)], 1 + 2 * math.cos(math.radians(2 * _SAME_DEG))
    for known in found:
        for turn in turns:
            if (np.array(found) * (known @ turn)).sum(axis=(1, 2)).max() < same:
                found.append(known @ turn)
        if len(found) > 2 * MAX_FOLD:
            raise ValueError("no solid has all of these turns as its symmetry")
    return np.array(found)
