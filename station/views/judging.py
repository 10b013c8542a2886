"""Whether two passes show one object, and in one way only."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np

from station.calibration.pose import Floats, angle_between
from station.calibration.rig import UP
from station.calibration.rigid import rigid, turn
from station.views.aligning import Contact, refine, search, tangent_gap, turn_of
from station.views.skin import Skin
from station.views.solid import Solid

Doubt = Literal["shape", "overlap", "colour", "rival", "upright"]

_FINALISTS, _MOST_FITS, _POINTS = 8, 24, 6000
_SAME_DEG, _NEAR_DEG = 6.0, 20.0
_LEAST_TILT_DEG = 15.0
_LEAST_OVERLAP = 0.1
_SHADING_UNLIKE, _MOST_UNLIKE, _MOST_TINT = 0.3, 0.5, 0.25
_PLAIN = 0.1
"""In natural logs. Shading alone makes passes differ by some of this, so fainter patterns are no evidence."""
_GAP_CELLS, _UNLIKE = 0.15, 0.1
"""Margins by which a fit in shape, or one in colour, is worse beyond doubt."""
_MOST_GAP_CELLS = 1.3
_CLASH, _CLASHING_SHARE = 0.45, 0.01
_MARK, _MARK_CELLS, _MARKED_SHARE = 0.12, 1.5, 0.003
"""An object looks the same after a turn if no more of its surface than this changes by that colour or height."""


@dataclass(frozen=True, eq=False)
class Trial:
    motion: Floats
    gap: float
    """In cells, as `tangent_gap` gives it."""
    overlap: float
    unlike: float
    """Of the patterns where both passes see them: 0 if they are equal, and near 1 if unrelated."""
    clash: float
    """The share of that surface whose colours are plainly not the same. A small mark shows here, and not above."""
    tint: float
    """Between the mean colours."""

    def beats(self, other: "Trial") -> bool:
        """Beyond doubt, in shape or in colour."""
        spares = other.gap - 1.5 * self.gap, other.unlike - 1.5 * self.unlike
        hints = spares[0] > _GAP_CELLS / 3, spares[1] > _UNLIKE / 3
        if other.clash > 2.5 * self.clash + _CLASHING_SHARE:
            return True
        if self.degrees_from(other) < _NEAR_DEG:
            return any(hints)
        # A far rotation is lit and masked otherwise, which on a plain object must not pass for evidence.
        return all(hints) or spares[0] > _GAP_CELLS or (spares[1] > _UNLIKE and other.unlike > _SHADING_UNLIKE)

    def degrees_from(self, other: "Trial") -> float:
        return angle_between(turn_of(self.motion), turn_of(other.motion))


@dataclass(frozen=True, eq=False)
class Verdict:
    best: Trial
    doubt: Doubt | None
    symmetric: bool = False
    rival_deg: float = 0.0


def tilt_of(motion: Floats) -> float:
    """Degrees between the two passes' upright axes."""
    return float(np.degrees(np.arccos(turn_of(motion)[2, 2].clip(-1, 1))))


def judge(fixed: Solid, moving: Solid) -> Verdict:
    twins = _Twins(fixed.skin, moving.skin)
    trials: list[Trial] = []
    tried: list[Floats] = []
    distinct = 0
    for start in search(fixed, moving):
        if any(twins.are(start, other) for other in tried):
            continue
        motion = refine(fixed, moving, start)
        distinct += not any(twins.are(motion, trial.motion) for trial in trials)
        trials.append(_trial(fixed, moving, motion))
        tried += [start, motion]
        if distinct == _FINALISTS or len(trials) == _MOST_FITS:
            break
    # Each pass's own views miss each other too, by the faults of its masks and its rig.
    usual = np.mean([tangent_gap(solid, solid, np.eye(4)) for solid in (fixed, moving)])
    allowed = min(2 * float(usual) + _GAP_CELLS, _MOST_GAP_CELLS)
    best = min(trials, key=lambda trial: (trial.gap > allowed, trial.unlike + trial.gap / allowed / 2))
    if best.gap > allowed:
        return Verdict(best, "shape")
    if best.overlap < _LEAST_OVERLAP:
        return Verdict(best, "overlap")
    if best.unlike > _MOST_UNLIKE or best.tint > _MOST_TINT:
        return Verdict(best, "colour")
    rivals = [other for other in trials if _is_rival(best, other, twins)]
    # The table looks the same in both passes, so masks that hold it would pass for an object that was not turned.
    if max(tilt_of(trial.motion) for trial in (best, *rivals)) < _LEAST_TILT_DEG:
        return Verdict(best, "upright")
    for rival in rivals:
        # It may only have been stopped on its way to the best.
        if _is_rival(best, again := _trial(fixed, moving, refine(fixed, moving, rival.motion, steps=48)), twins):
            return Verdict(best, "rival", rival_deg=best.degrees_from(again))
    return Verdict(best, None, twins.any)


def _is_rival(best: Trial, other: Trial, twins: "_Twins") -> bool:
    return not (best.beats(other) or twins.are(best.motion, other.motion))


def _trial(fixed: Solid, moving: Solid, motion: Floats) -> Trial:
    contact = Contact.of(fixed.skin, moving.skin, motion[None], moving.skin.sample(_POINTS), fine=True)
    # Steeply, since along an edge each pass's colours are mixed with those of a side that only it has seen.
    weights = contact.shared[0] ** 4 / ((contact.shared**4).sum() + 1e-30)
    means = [weights @ colours[0] for colours in (contact.own, contact.theirs)]
    own, theirs = contact.own[0] - means[0], contact.theirs[0] - means[1]
    unlike = (weights @ (own - theirs) ** 2).sum() / ((weights @ (own**2 + theirs**2)).sum() + _PLAIN**2)
    overlap, tint = contact.shared.sum() / moving.skin.trust[moving.skin.sample(_POINTS)].sum(), means[0] - means[1]
    clash, gap = weights @ (np.linalg.norm(own - theirs, axis=1) > _CLASH), tangent_gap(fixed, moving, motion)
    return Trial(motion, gap, float(overlap), float(unlike), float(clash), float(np.abs(tint).max()))


class _Twins:
    """Tells which motions give equally right poses.

    They do if they differ by a turn about one pass's table axis that leaves all of that pass's views as they were.
    A likeness about any other axis would exchange a side that the pass has seen for one that it has not.
    """

    def __init__(self, fixed: Skin, moving: Skin) -> None:
        self._is_unchanged = [cache(partial(_is_unchanged, skin)) for skin in (fixed, moving)]
        self.any = False
        """Whether any two were found to be alike by a symmetry."""

    def are(self, one: Floats, other: Floats) -> bool:
        a, b = turn_of(one), turn_of(other)
        if angle_between(a, b) < _SAME_DEG:
            return True
        for is_unchanged, between in zip(self._is_unchanged, (a @ b.T, b.T @ a), strict=True):
            degrees = abs(round(np.degrees(np.arctan2(between[1, 0], between[0, 0]))))
            if tilt_of(between) < _SAME_DEG and degrees >= _SAME_DEG and is_unchanged(degrees):
                self.any = True
                return True
        return False


def _is_unchanged(skin: Skin, degrees: int) -> bool:
    about = turn(UP, degrees)[:3, :3]
    motion = rigid(about, skin.middle - about @ skin.middle)
    contact = Contact.of(skin, skin, motion[None], skin.sample(_POINTS), fine=True)
    marked = (np.linalg.norm(contact.own - contact.theirs, axis=2) > _MARK) & (contact.shared > 0.5)
    return bool(np.mean(marked | (np.abs(contact.heights) > _MARK_CELLS)) <= _MARKED_SHARE)
