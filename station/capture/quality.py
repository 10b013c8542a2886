"""What a picture says about itself, and which frames of a ring do not fit their neighbours."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from station.capture.likeness import Sketch, brightness, difference
from station.workspace.records import Quality

FINE_STEP_DEG = 5.0
"""Up to this step, a slip of a degree shows between neighbouring frames."""

CLIPPED = 0.02
"""The share of white pixels above which a picture is overexposed."""
BLURRED = 0.3
"""The sharpness of edges that spread over about eight pixels."""

_UNEVEN = 0.12
"""A step of 4.5 degrees that is one degree too long changes the picture by about 18 % more."""
_PATCH = 256
_WHITE = 0.995


def measure(pixels: NDArray[Any], view: Sketch, before: Sketch | None) -> Quality:
    """`view` is the sketch of these pixels, and `before` that of the stop before."""
    stride = max(1, max(pixels.shape[:2]) // 640)
    white = pixels[::stride, ::stride, 1] >= _WHITE * np.iinfo(pixels.dtype).max
    change = math.inf if before is None else math.sqrt(difference(before, view))
    return Quality(
        brightness=round(brightness(view), 3),
        clipped=round(float(white.mean()), 5),
        sharpness=round(_sharpness(pixels, view), 3),
        change=round(change, 3) if math.isfinite(change) else None,
    )


def _sharpness(pixels: NDArray[Any], view: Sketch) -> float:
    """The share of its slope that a strong edge loses when it is blurred further. A soft one loses little."""
    slopes = cv2.blur(_slopes(view[..., 1]), (24, 24))
    x, y = (round(at * pixels.shape[1] / view.shape[1]) for at in cv2.minMaxLoc(slopes)[3])
    # Only the busiest place, and at the camera's own scale: shrinking would hide the blur.
    left, top = max(0, x - _PATCH // 2), max(0, y - _PATCH // 2)
    patch = pixels[top : top + _PATCH, left : left + _PATCH, 1].astype(np.float32)
    crisp, soft = (_slopes(cv2.GaussianBlur(patch, (0, 0), sigma)).ravel() for sigma in (0.8, 2.4))
    edges = crisp >= 0.5 * crisp.max()
    return float(np.clip(1.6 * (1 - soft[edges].mean() / (crisp[edges].mean() + 1e-6)), 0, 1)) * bool(crisp.any())


def _slopes(grey: NDArray[Any]) -> NDArray[Any]:
    return cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))


def misfits(ring: Sequence[Quality | None], below: Sequence[Quality | None], light_tolerance: float) -> set[int]:
    """The stops on both sides of each jump in pose or light, among a ring's fine steps under one light.

    A jump that the confirmed ring `below` has too is the object's own, as where a flat side comes into view. A step
    whose frames are not both there, or were not taken in one go, counts as a jump.
    """
    own, usual = _unevenness(ring), np.nan_to_num(_unevenness(below))
    even = np.minimum(np.abs(own), np.abs(own - usual)) <= np.array([[_UNEVEN], [light_tolerance]])
    return {int(step) + side for step in np.flatnonzero(~even.all(axis=0)) for side in (0, 1)}


def _unevenness(ring: Sequence[Quality | None]) -> NDArray[np.float64]:
    """Of each step's change and of its dimming, the logarithm less that of its two neighbours. NaN if unknown."""
    values = np.full((2, len(ring) + 1), np.nan)
    for step, (before, after) in enumerate(pairwise(ring), 1):
        if before and after and after.change is not None:
            values[:, step] = math.log(after.change + 0.01), math.log(after.brightness / before.brightness)
    left, right = values[:, :-2], values[:, 2:]
    expected = (np.where(np.isnan(left), right, left) + np.where(np.isnan(right), left, right)) / 2
    return np.asarray(values[:, 1:-1] - expected, np.float64)
