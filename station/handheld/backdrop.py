"""What stays the same in the pictures of a camera that stands before a turning object: the room."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.photos import Pixels
from station.views.cutting import Scores
from station.views.regions import Region, depth_in, grown, main_pieces, opened, shrunk

WORKING_PX = 480
_SAME, _AT_EDGES = 7.0, 0.5
"""Grey values by which a pixel may change: anywhere, and more for each grey value of its slope."""
_MOVING = 0.12
"""The share of the pictures that must differ from the usual one."""
_OFTEN, _RIM = 0.4, 0.3


@dataclass(frozen=True, eq=False)
class Backdrop:
    usual: NDArray[np.float32]
    """(H, W, 3): each pixel's most frequent colour. Where the object always stands, that is one of the object's."""
    share: NDArray[np.float32]
    """Of the pictures that have it."""
    sweep: Region
    """Where the object is at one time or another."""

    @classmethod
    def of(cls, pictures: Sequence[Pixels], warps: Sequence[Floats]) -> "Backdrop":
        """From small pictures of one size, each with the homography that undoes the camera's shake."""
        stack = np.array([_laid(picture, warp) for picture, warp in zip(pictures, warps, strict=True)])
        median = np.median(np.nan_to_num(stack[:, ::8, ::8]), axis=0)
        for picture in stack:
            picture *= _gain(picture[::8, ::8], median)
        usual, most = np.zeros_like(stack[0]), np.zeros(stack.shape[1:3], np.float32)
        for picture in stack[::3]:
            tolerance = _tolerance(picture)
            alike = np.sum([_apart(picture, other) < tolerance for other in stack], axis=0, dtype=np.float32)
            count = cv2.blur(np.asarray(alike), (3, 3))
            np.copyto(usual, picture, where=((count > most) & np.isfinite(picture[..., 0]))[..., None])
            most = np.maximum(most, count * np.isfinite(picture[..., 0]))
        tolerance = 2 * _tolerance(usual)
        moving = opened(np.mean([_apart(usual, other) > tolerance for other in stack], axis=0) > _MOVING, 1)
        gap = max(most.shape) // 60
        sweep = main_pieces(shrunk(grown(moving, gap), gap), central=True).view(np.uint8)
        # A plain face shows no motion between its edges.
        if sweep.any():
            cv2.fillConvexPoly(sweep, cv2.convexHull(cv2.findNonZero(sweep)), (1,))
        return cls(usual, np.asarray(most / len(stack), np.float32), sweep > 0)

    def odds(self, picture: Pixels, warp: Floats) -> Scores:
        """The log odds of the object, in the backdrop's pixels. Round and plain parts seem still, so none is sure."""
        own = _laid(picture, warp)
        own *= _gain(own[::8, ::8], self.usual[::8, ::8])
        depth = depth_in(self.sweep)
        changed = _apart(own, self.usual) > 1.5 * _tolerance(self.usual)
        inside = np.where(changed, 1.0, -3.0 * (opened(~changed, 1) & self.is_room))
        return np.asarray(np.where(depth > 0, inside, np.maximum(-2 + depth / 8, -8)), np.float32)

    @cached_property
    def is_room(self) -> Region:
        """About the edges that mostly stay where they are. A plain patch that seems to stay may be the object's."""
        # Near the axis the object's own edges hardly move, and the room is seldom seen.
        depth = depth_in(self.sweep)
        often = opened(self.share > _OFTEN, 2) & (depth < _RIM * depth.max())
        return np.asarray(grown(shrunk(often, 1) & (_tolerance(self.usual) > 2 * _SAME), 4) & often)


def _laid(picture: Pixels, warp: Floats) -> NDArray[np.float32]:
    """NaN where the picture does not reach."""
    soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.8)
    return np.asarray(cv2.warpPerspective(soft, warp, picture.shape[1::-1], borderValue=(np.nan,) * 3), np.float32)


def _gain(picture: NDArray[np.float32], usual: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each colour, what undoes the camera's automatic exposure."""
    return np.asarray(np.nanmedian((usual + 1) / (picture + 1), axis=(0, 1)), np.float32)


def _apart(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(cv2.transform(cv2.absdiff(first, second), np.full((1, 3), 0.5)), np.float32)


def _tolerance(picture: NDArray[np.float32]) -> NDArray[np.float32]:
    """Shake and blur change a pixel most where the picture is steep."""
    known, square = np.nan_to_num(picture), np.ones((3, 3), np.uint8)
    slope = _apart(np.asarray(cv2.dilate(known, square), np.float32), np.asarray(cv2.erode(known, square), np.float32))
    return np.asarray(_SAME + _AT_EDGES * slope / 2, np.float32)
