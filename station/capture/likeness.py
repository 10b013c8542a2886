"""Whether the camera sees what a stored frame shows, and at which table angle.

There is no fixed threshold, as objects and cameras differ too much. The yardstick is how much the live picture
changes when an axis moves by `TOLERANCE_DEG`.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from station.progress import Progress

TOLERANCE_DEG = 1.0
SWEEP_DEG = 5
LAMP_DRIFT = 1.1

_SIDE = 160
_RIVALS = 3
_REFINING_DEG = (2, 1, 0.5, 0.25, 0.125)
_FLOOR = 0.02
"""Differences below this, in squared grey values, mean nothing."""

Sketch = NDArray[np.float32]
Look = Callable[[float], Sketch]
"""Moves an axis to an angle and returns the view."""


def sketch(pixels: NDArray[np.uint8]) -> Sketch:
    """Small and a little blurred, so that noise and a tremor count for little."""
    scale = min(1, _SIDE / max(pixels.shape[:2]))
    small = cv2.resize(pixels.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small, (0, 0), 1), np.float32)


def difference(a: Sketch, b: Sketch) -> float:
    """Mean squared difference, forgiving the change in brightness between a cold lamp and a warm one."""
    gain = np.clip((a.mean() + 1e-3) / (b.mean() + 1e-3), 1 / LAMP_DRIFT, LAMP_DRIFT)
    return float(np.mean((a - gain * b) ** 2))


def shows(stored: Sketch, look: Look, angle_deg: float, beside_deg: float, *, tellingly: bool) -> bool:
    """Whether the view at this angle is the stored one. The view at `beside_deg` gives the yardstick.

    `tellingly` also demands that a small error would have shown, which on a plain round object it would not.
    """
    beside = look(beside_deg)
    here = look(angle_deg)
    error, yardstick = difference(stored, here), difference(beside, here)
    return 2 * error + _FLOOR < yardstick if tellingly else error <= 1.25 * yardstick + _FLOOR


def locate(stored: Sketch, look: Look, progress: Progress) -> float | None:
    """The one angle in a turn at which the view is the stored one; None if there is none, or several."""
    angles = range(0, 360, SWEEP_DEG)
    errors = []
    for angle in angles:
        errors.append(difference(stored, look(angle)))
        progress("Finding the table's position", len(errors), len(angles))
    dips = [i for i, error in enumerate(errors) if error <= min(errors[i - 1], errors[(i + 1) % len(errors)])]
    deepest = sorted(dips, key=errors.__getitem__)[:_RIVALS]
    (_, best), *rivals = sorted(_refine(stored, look, errors[i], angles[i]) for i in deepest)
    # Any other place must look more wrong than the right one does when it is missed by the tolerance.
    near_miss = min(difference(stored, look(best + miss)) for miss in (-TOLERANCE_DEG, TOLERANCE_DEG))
    if any(error <= near_miss for error, _ in rivals):
        return None
    return best if shows(stored, look, best, best - TOLERANCE_DEG, tellingly=True) else None


def _refine(stored: Sketch, look: Look, error: float, angle: float) -> tuple[float, float]:
    for reach in _REFINING_DEG:
        tried = [(difference(stored, look(probe)), probe) for probe in (angle - reach, angle + reach)]
        error, angle = min((error, angle), *tried)
    return error, angle
