"""Resampling a picture through a turn, a zoom and a shift."""

import cv2
import numpy as np

from station.calibration.pose import Floats
from station.photos import Pixels


def warped(pixels: Pixels, source_from_target: Floats, size: tuple[int, int]) -> Pixels:
    """A picture of `size` (width, height), black beyond the source. It does not alias, however much it shrinks."""
    corners = np.array([[0, 0, 1], [size[0], 0, 1], [0, size[1], 1], [*size, 1]]) @ source_from_target.T
    shrink = float(np.hypot(*source_from_target[0, :2]))
    low = np.maximum(np.floor(corners.min(axis=0) - shrink - 1), 0).astype(int)
    high = np.maximum(np.ceil(corners.max(axis=0) + shrink + 1), 0).astype(int)
    part = pixels[low[1] : high[1], low[0] : high[0]]
    if not part.size:
        return np.zeros((size[1], size[0], *pixels.shape[2:]), np.uint8)
    matrix = source_from_target.copy()
    matrix[:, 2] -= low
    if shrink > 1.3:
        before = np.array(part.shape[1::-1])
        after = np.maximum(np.rint(before / shrink), 1).astype(int)
        part = np.asarray(cv2.resize(part, after.tolist(), interpolation=cv2.INTER_AREA), np.uint8)
        matrix[:, 2] += 0.5
        matrix *= (after / before)[:, None]
        matrix[:, 2] -= 0.5
    return np.asarray(cv2.warpAffine(part, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP), np.uint8)


def chained(outer: Floats, inner: Floats) -> Floats:
    """The 2 x 3 map that applies `inner`, then `outer`."""
    return np.asarray(outer @ np.vstack([inner, (0, 0, 1)]), np.float64)
