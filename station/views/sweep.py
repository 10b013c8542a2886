"""The first guess: the part of a ring's frames that the turning object can occupy.

The surroundings are what is still, and can be reached from the frame's border without crossing an edge.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from station.photos import Pixels
from station.views.regions import Region, grown, main_pieces, opened, pieces_of


@dataclass(frozen=True, eq=False)
class Changes:
    """How much each pixel changes as the table turns, and towards its neighbours. Up to 1 is nothing."""

    motion: NDArray[np.float32]
    edges: NDArray[np.float32]

    def sweep(self) -> Region:
        border = np.ones(self.motion.shape, np.bool_)
        border[1:-1, 1:-1] = False
        return self.solid(~_surroundings(self.calm(border), border), self.moving(border))

    def is_mark(self, sweep: Region) -> bool:
        """An object that never changes is round and stands on the axis, so it reaches the middle of the frame."""
        height, width = sweep.shape
        middle = sweep[height // 3 : height - height // 3, width // 3 : width - width // 3]
        return not (opened(self.motion > 1, 1) & sweep).any() and middle.sum() < 0.1 * middle.size

    def moving(self, known: Region) -> Region:
        """More restless than the `known` part of the surroundings, which may have a grain that turns."""
        return self.motion > _tolerance(self.motion[known])

    def calm(self, known: Region) -> Region:
        return opened(~self.moving(known) & (self.edges < min(_tolerance(self.edges[known]), 2)), 1)

    @staticmethod
    def solid(region: Region, moving: Region) -> Region:
        """Without the lines and specks that edges and marks in the surroundings leave."""
        body = main_pieces(opened(region, 4) | (region & opened(moving, 1)), central=True)
        return region & grown(body, 1)


def changes_in(stack: Pixels, middle: Pixels, noise: float) -> Changes:
    """`stack` is (stops, lights, H, W, 3), and `middle` its median."""
    motion = edges = np.zeros(middle.shape[1:3], np.float32)
    for light, picture in enumerate(middle):
        level = _strongest(picture)
        moves = np.stack([_strongest(cv2.absdiff(stop[light], picture)) for stop in stack])
        # Not the largest change: a mark on the table passes every pixel of its circle now and then.
        usual = sorted_along_first(moves)[len(stack) * 4 // 5]
        motion = np.maximum(motion, cv2.blur(usual, (3, 3)) / _unrest(level, noise))
        # The median takes out creases and small marks.
        half = (level.shape[1] + 1) // 2, (level.shape[0] + 1) // 2
        plain = cv2.medianBlur(cv2.resize(picture, half, interpolation=cv2.INTER_AREA), 7)
        step = _strongest(
            cv2.morphologyEx(plain, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        )
        steps = cv2.resize(step, level.shape[::-1], interpolation=cv2.INTER_NEAREST)
        edges = np.maximum(edges, steps / (1.5 * noise + 0.5 + 0.015 * level.astype(np.float32)))
    return Changes(motion, edges)


def reach_of(sweep: Region, pictures: Pixels, middle: Pixels, noise: float) -> Region:
    """The sweep, and what sticks out of it at one stop. A thin part passes each pixel too seldom to be in it."""
    moved = [
        cv2.blur(_strongest(cv2.absdiff(picture, usual)), (3, 3)) > _unrest(_strongest(usual), noise)
        for picture, usual in zip(pictures, middle, strict=True)
    ]
    labels, areas = pieces_of(sweep | np.any(moved, axis=0))
    return np.asarray((np.bincount(labels[sweep], minlength=len(areas)) > 0).take(labels))


def is_cropped(picture: Pixels, noise: float) -> bool:
    """Whether something fills the frame, before a backdrop that is plain all round."""
    border = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    backdrop = np.median(border, axis=0)
    limit = 4 * noise + 6 + 0.25 * backdrop.max()
    differs = main_pieces(opened(np.abs(picture - backdrop).max(axis=2) > limit, 1))
    is_plain = np.mean(np.abs(border - backdrop).max(axis=1) <= limit) > 0.8
    return bool(is_plain and max(differs.any(axis=axis).mean() for axis in (0, 1)) > 0.85)


def sorted_along_first(stack: Pixels) -> list[Pixels]:
    """For a short stack of large pictures, an exchange network is many times quicker than `np.sort`."""
    layers = list(stack)
    for turn in range(len(layers)):
        for index in range(turn % 2, len(layers) - 1, 2):
            low, high = layers[index : index + 2]
            layers[index : index + 2] = np.minimum(low, high), np.maximum(low, high)
    return layers


def _strongest(picture: cv2.typing.MatLike) -> Pixels:
    return np.asarray(np.maximum.reduce(cv2.split(picture)), np.uint8)


def _unrest(level: Pixels, noise: float) -> NDArray[np.float32]:
    """How much a still surface of this brightness can seem to change."""
    return 3 * noise + 0.03 * level.astype(np.float32)


def _tolerance(values: NDArray[np.float32]) -> float:
    """More where the surroundings themselves are restless, as wood grain is."""
    return max(1.0, 2 * float(np.median(values)))


def _surroundings(calm: Region, border: Region) -> Region:
    """The calm pieces that hold a corner or much of the border. A closely cropped object touches a little of it."""
    labels, areas = pieces_of(calm)
    contact = np.bincount(labels[border], minlength=len(areas))
    outside = contact > 0.15 * border.sum()
    height, width = calm.shape
    rows, columns = (np.r_[: side // 24 + 1, side - side // 24 - 1 : side] for side in (height, width))
    outside[labels[np.ix_(rows, columns)][border[np.ix_(rows, columns)]]] = True
    if contact[middle := labels[height // 2, width // 2]] < 0.3 * border.sum():
        outside[middle] = False
    outside[0] = False
    return np.asarray(outside[labels])
