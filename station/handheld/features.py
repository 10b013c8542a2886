"""Points that can be found again in another picture, and which pictures are worth comparing."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.photos import Pixels
from station.views.regions import Region

Pair = tuple[int, int]
"""The indices of two pictures, the lower first."""
Matches = NDArray[np.uint32]
"""(N, 2): a feature of the first picture, and the same of the second."""

_WORKING_PX, _MOST_ENLARGED = 960, 2.0
_MOST_FEATURES, _GLANCED = 2000, 300
_RATIO = 0.85
_IN_SEQUENCE, _LOOKING_ALIKE = (1, 2, 3, 5), 6


@dataclass(frozen=True, eq=False)
class Features:
    """Those that survive a large change of view best come first."""

    points: Floats
    """(N, 2), in the pixels of the whole picture."""
    descriptors: NDArray[np.float32]
    """(N, 128), of unit length."""
    step: float
    """The picture's pixels in one of those that they were found in."""

    def glance(self) -> "Features":
        return Features(self.points[:_GLANCED], self.descriptors[:_GLANCED], self.step)


NO_FEATURES = Features(np.zeros((0, 2)), np.zeros((0, 128), np.float32), 1)


def features_of(
    pixels: Pixels, region: Region | None = None, without: Region | None = None, *, working_px: int = _WORKING_PX
) -> Features:
    """RootSIFT, in the region or everywhere. OpenCV's takes a fifth of the time of COLMAP's on a CPU."""
    mask = np.ones(pixels.shape[:2], np.uint8) if region is None else region.view(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    if min(width, height) < 16:
        return NO_FEATURES
    scale = min(working_px / max(width, height), 1 if region is None else _MOST_ENLARGED)
    size, box = (max(1, round(width * scale)), max(1, round(height * scale))), np.s_[y : y + height, x : x + width]
    way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    grey = cv2.resize(cv2.cvtColor(pixels[box], cv2.COLOR_RGB2GRAY), size, interpolation=way)
    mask = mask if without is None else mask * ~without
    # A low threshold, for plain objects. Where there is enough contrast, the limit on their number decides.
    sift = cv2.SIFT.create(_MOST_FEATURES, 3, 0.01, 12, 1.6, enable_precise_upscale=True)
    found, described = sift.detectAndCompute(grey, cv2.resize(mask[box], size, interpolation=cv2.INTER_NEAREST))
    if not found:
        return NO_FEATURES
    order = np.argsort([-point.response * point.size**0.5 for point in found], kind="stable")
    points = (np.array([point.pt for point in found]) + 0.5) * np.divide((width, height), size) - 0.5 + (x, y)
    roots = np.sqrt(described / np.maximum(described.sum(axis=1, keepdims=True), 1))
    return Features(points[order], np.asarray(roots[order], np.float32), 1 / scale)


def matched(first: Features, second: Features) -> Matches:
    """Those that are each other's nearest, and clearly so."""
    if min(len(first.points), len(second.points)) < 2:
        return np.zeros((0, 2), np.uint32)
    alike, rows = first.descriptors @ second.descriptors.T, np.arange(len(first.points))
    nearest = alike.argmax(axis=1)
    best = alike[rows, nearest]
    is_mutual = best >= alike.max(axis=0)[nearest]
    alike[rows, nearest] = -1
    # Between unit vectors, the squared distance is twice one minus their product.
    kept = is_mutual & (1 - best < _RATIO**2 * (1 - alike.max(axis=1)))
    return np.asarray(np.column_stack([rows, nearest])[kept], np.uint32)


def pairs_in_sequence(indices: Sequence[int]) -> set[Pair]:
    return {pair for step in _IN_SEQUENCE for pair in zip(indices, indices[step:], strict=False)}


def pairs_alike(features: Sequence[Features], known: set[Pair]) -> set[Pair]:
    """Beyond the `known` ones. They close a loop, and join photos that are in no order."""
    glances, counts = [each.glance() for each in features], np.zeros((len(features),) * 2, np.intp)
    for first, second in zip(*np.triu_indices(len(features), 1), strict=True):
        counts[first, second] = counts[second, first] = len(matched(glances[first], glances[second]))
    best = np.argsort(-counts, axis=1, kind="stable")[:, :_LOOKING_ALIKE].tolist()
    return {(min(own, other), max(own, other)) for own, row in enumerate(best) for other in row if other != own} - known
