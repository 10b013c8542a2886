"""Whether the camera sees what it saw before, and at which table angle.

There is no fixed threshold, as objects and cameras differ too much. The yardsticks are the camera's noise, and how
much the live picture changes when an axis moves by the tolerance.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from station.progress import Progress

SWEEP_DEG = 5

_SIDE = 160
_RIVALS = 3
_REFINING_DEG = (2, 1, 0.5, 0.25, 0.125)
_FLOOR = 0.02
"""Differences below this, in squared grey values, mean nothing."""
_SHARE = 0.4
"""Of the tolerance's squared difference. It raises the alarm near 0.6 of the tolerance, which leaves a margin."""

Sketch = NDArray[np.float32]
Error = Callable[[float], float]
"""Moves an axis to an angle, and returns how wrong the view is."""


def shrunk(pixels: NDArray[Any], side: int) -> Sketch:
    """At most `side` pixels long, from 0 to 255 whatever the depth."""
    # A whole factor first, which is quick and needs no full-size copy in floats.
    factor = max(1, max(pixels.shape[:2]) // (4 * side))
    height, width = (length // factor for length in pixels.shape[:2])
    small = cv2.resize(pixels[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
    values = small.astype(np.float32) * np.float32(255 / np.iinfo(pixels.dtype).max)
    scale = min(1, side / max(width, height))
    return np.asarray(cv2.resize(values, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.float32)


def sketch(pixels: NDArray[Any]) -> Sketch:
    """Small and a little blurred, so that noise and a tremor count for little."""
    return np.asarray(cv2.GaussianBlur(shrunk(pixels, _SIDE), (0, 0), 1), np.float32)


def brightness(view: Sketch) -> float:
    return float(np.mean(cv2.mean(view)[:3])) + 1e-3


def difference(a: Sketch, b: Sketch, *, forgiven: float = 1.25) -> float:
    """Mean squared difference, once `b` is as bright as `a`, or has changed by the factor `forgiven`."""
    if a.shape != b.shape:
        return math.inf
    gain = min(max(brightness(a) / brightness(b), 1 / forgiven), forgiven)
    return cv2.norm(a, b * np.float32(gain), cv2.NORM_L2SQR) / a.size


@dataclass(frozen=True)
class Yardstick:
    noise: float
    """The difference between two pictures of a still scene."""
    moved: float = 0.0
    """The difference that a move by the tolerance makes, if it was measured."""

    @property
    def limit(self) -> float:
        return max(1.5 * self.noise + _FLOOR, self.noise + _SHARE * (self.moved - self.noise))

    @property
    def telling(self) -> bool:
        """Whether a small move would show, which on a plain round object it would not."""
        return self.moved > 1.5 * Yardstick(self.noise).limit


def sweep(error_at: Error, first_deg: float, progress: Progress) -> list[tuple[float, float]]:
    """The few best fits in one turn, as (error, angle), the best first."""
    angles = [first_deg + turn for turn in range(0, 360, SWEEP_DEG)]
    errors = []
    for angle in angles:
        errors.append(error_at(angle))
        progress("Finding the table's position", len(errors), len(angles))
    dips = [i for i, error in enumerate(errors) if error <= min(errors[i - 1], errors[(i + 1) % len(errors)])]
    deepest = sorted(dips, key=errors.__getitem__)[:_RIVALS]
    # From the last, as the table stands there.
    return sorted(refine(error_at, errors[i], angles[i]) for i in sorted(deepest, reverse=True))


def locate(error_at: Error, first_deg: float, tolerance_deg: float, progress: Progress) -> float | None:
    """The one angle in a turn that fits best; None if several fit alike."""
    (_, best), *rivals = sweep(error_at, first_deg, progress)
    # Any other place must look more wrong than the right one does when it is missed by the tolerance.
    near_miss = min(error_at(best + miss) for miss in (-tolerance_deg, tolerance_deg))
    return None if any(error <= near_miss for error, _ in rivals) else best


def refine(
    error_at: Error, error: float, angle: float, reaches: Sequence[float] = _REFINING_DEG
) -> tuple[float, float]:
    for reach in reaches:
        error, angle = min((error, angle), *((error_at(probe), probe) for probe in (angle - reach, angle + reach)))
    return error, angle
