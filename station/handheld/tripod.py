"""Whether the camera stood still while the object turned. The room's features then say nothing about the views."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.calibration.pose import Floats
from station.handheld.backdrop import WORKING_PX, Backdrop
from station.handheld.features import Features, features_of, matched
from station.handheld.shots import Shot, shrunk
from station.photos import Pixels
from station.progress import Progress
from station.threads import in_threads
from station.views.cutting import Scores
from station.views.regions import Region, grown
from station.views.stops import spread

_GLANCE_PX, _SAMPLED, _TRIED = 640, 30, 9
_LEAST_FEATURES, _LEAST_SHARE = 12, 0.75
_SWAY = 0.12
"""How far a camera that is held in one place may swing, in longer sides of its picture."""


@dataclass(frozen=True, eq=False)
class Tripod:
    backdrop: Backdrop
    size: tuple[int, int]
    shakes: list[Floats]
    """For each shot, the homography to the pixels of a camera without shake."""

    def moving(self, index: int) -> Region:
        """Where, in that shot, anything moves at any time."""
        return np.asarray(self._fetched(index, grown(self.backdrop.sweep, 2).view(np.uint8)) > 0)

    def odds(self, index: int, pixels: Pixels) -> Scores:
        """For each of that shot's pixels, the log odds of the object as far as motion tells."""
        small = shrunk(pixels, WORKING_PX)
        return np.asarray(self._fetched(index, self.backdrop.odds(small, _small(self.shakes[index], self.size, small))))

    def centre(self, index: int) -> Floats:
        """The pixel in the middle of what moves."""
        x, y, width, height = cv2.boundingRect(self.moving(index).view(np.uint8))
        return np.array([x + width / 2, y + height / 2])

    def _fetched(self, index: int, values: cv2.typing.MatLike) -> cv2.typing.MatLike:
        warp, flags = _scaling(self.size, values) @ self.shakes[index], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(values, warp, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def tripod_of(shots: Sequence[Shot], progress: Progress) -> Tripod | None:
    """None if the camera went round, or if the room is too plain to matter."""
    sharp = [index for index, shot in enumerate(shots) if not shot.is_blurred]
    if len({shot.size for shot in shots}) > 1:
        return None
    size, found = shots[0].size, dict[int, Floats]()
    reference = features_of(shots[sharp[len(sharp) // 2]].pixels(), working_px=_GLANCE_PX)

    def aligned(index: int) -> Floats | None:
        return _homography(features_of(shots[index].pixels(), working_px=_GLANCE_PX), reference, size)

    tried = [sharp[at] for at in spread(len(sharp), _TRIED)]
    order = [*tried, *(index for index in sharp if index not in tried)]
    for done, (index, warp) in enumerate(zip(order, in_threads(aligned, order), strict=True), 1):
        if warp is not None:
            found[index] = warp
        if done == len(tried) and len(found) < _LEAST_SHARE * done:
            return None
        progress("Looking at the room", done, len(sharp))
    shakes = [found[min(found, key=lambda other: abs(other - index))] for index in range(len(shots))]
    sampled = [sorted(found)[at] for at in spread(len(found), _SAMPLED)]
    pictures = list(in_threads(lambda index: shrunk(shots[index].pixels(), WORKING_PX), sampled))
    return Tripod(Backdrop.of(pictures, [_small(shakes[index], size, pictures[0]) for index in sampled]), size, shakes)


def _scaling(size: tuple[int, int], small: cv2.typing.MatLike) -> Floats:
    """The homography to the pixels of a resized copy."""
    across, down = np.divide(small.shape[1::-1], size)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def _small(shake: Floats, size: tuple[int, int], small: Pixels) -> Floats:
    return _scaling(size, small) @ shake @ np.linalg.inv(_scaling(size, small))


def _homography(own: Features, reference: Features, size: tuple[int, int]) -> Floats | None:
    """To the reference's pixels, if a slight swing explains where the room's features are."""
    pairs = matched(own, reference)
    if len(pairs) < _LEAST_FEATURES:
        return None
    here, there = own.points[pairs[:, 0]], reference.points[pairs[:, 1]]
    warp, fits = cv2.findHomography(here, there, cv2.RANSAC, own.step)
    if warp is None or fits.sum() < _LEAST_FEATURES:
        return None
    corners = np.array([[(0, 0), (1, 0), (1, 1), (0, 1)]], np.float64) * size
    swing = np.linalg.norm(cv2.perspectiveTransform(corners, warp) - corners, axis=2).max()
    return np.asarray(warp, np.float64) if swing < _SWAY * max(size) else None
