"""A photo as the models see it: turned, resized and cut into windows, with each window's features."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from station.calibration.pose import Floats
from station.errors import StationError
from station.paper.features import CELLS, sliding_features
from station.paper.likelihood import ROLL_STEP_DEG, SIZE_STEP, Words
from station.photos import Pixels
from station.warping import warped

STRIDES = (2, 2, 1)
"""Pixels between the places at which each scale's features are known."""
SCALE_LIMITS = (10.0, 1000.0)
MAX_SEARCH_PIXELS = 4_000_000_000

_ROLLS = 24
_SIZE_RATIO = 1.13
_TILE = 1024


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which poses to try, besides every place and side."""

    roll: bool = False
    scale: tuple[float, float] = (100.0, 100.0)
    """The least and the greatest `t_z`."""

    def __post_init__(self) -> None:
        (least, most), (floor, ceiling) = self.scale, SCALE_LIMITS
        if not floor <= least <= most <= ceiling:
            raise StationError(
                f"cannot search sizes from {least:g} to {most:g}; "
                f"give them in percent, the smaller first, within {floor:g}:{ceiling:g}, such as 60:140"
            )

    def rolls(self) -> list[float]:
        return [360 * turn / _ROLLS for turn in range(_ROLLS if self.roll else 1)]

    def sizes(self) -> list[float]:
        """The middles of equal parts of the range."""
        least, most = self.scale
        parts = max(1, math.ceil(math.log(most / least, _SIZE_RATIO)))
        return [least * (most / least) ** ((part + 0.5) / parts) for part in range(parts)]

    def count(self) -> int:
        return len(self.rolls()) * len(self.sizes())

    def check_size(self, photo: Pixels, zoom: float) -> None:
        """Refuse a search that would take too long, before any of it is done."""
        pixels = photo.shape[0] * photo.shape[1]
        area = sum(pixels * (100 * zoom / t_z) ** 2 for t_z in self.sizes()) * len(self.rolls())
        if area > MAX_SEARCH_PIXELS:
            raise StationError(
                f"the search would cover {area / 1e9:.1f} billion pixels, and {MAX_SEARCH_PIXELS / 1e9:.0f} is the "
                "limit; raise the least --scale, or use a smaller photo"
            )

    def freedom(self, t_z: float) -> tuple[int, int, int]:
        """How many steps of roll, and of size down and up, a pose may stray from a canvas at `t_z`."""
        down, up = (round(math.log(limit / t_z, SIZE_STEP)) for limit in self.scale)
        return round(360 / _ROLLS / ROLL_STEP_DEG) * self.roll, max(down, -7), min(up, 7)


@dataclass(eq=False)
class Canvas:
    """A window in which an object of roll `phi_z` and size `t_z` stands upright, as large as its model."""

    photo: Pixels
    photo_from_canvas: Floats
    size: tuple[int, int]
    phi_z: float
    t_z: float
    freedom: tuple[int, int, int]
    _features: dict[int, Words] = field(default_factory=dict)

    def pixels(self) -> Pixels:
        if self.size == self.photo.shape[1::-1] and np.array_equal(self.photo_from_canvas, np.eye(2, 3)):
            return self.photo
        return warped(self.photo, self.photo_from_canvas, self.size)

    def features(self, level: int) -> Words:
        if level not in self._features:
            self._features[level] = sliding_features(self.pixels(), CELLS[level], STRIDES[level])
        return self._features[level]


def canvases(photo: Pixels, scope: Scope, zoom: float, radius: int) -> Iterator[Canvas]:
    """Windows that between them hold, whole, every object within `radius` of its middle at this `zoom`."""
    height, width = photo.shape[:2]
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    for phi_z, t_z in product(scope.rolls(), scope.sizes()):
        turn = np.asarray(cv2.getRotationMatrix2D((0, 0), phi_z, t_z / 100 / zoom), np.float64)[:, :2]
        turned = np.linalg.solve(turn, corners.T)
        low, span = turned.min(axis=1), np.maximum(np.rint(np.ptp(turned, axis=1)), 2 * CELLS[0]).astype(int)
        for (x, across), (y, down) in product(*(_tiles(int(length), 2 * radius) for length in span)):
            shift = turn @ (low + np.array([x, y]) + 0.5) - 0.5
            yield Canvas(photo, np.column_stack([turn, shift]), (across, down), phi_z, t_z, scope.freedom(t_z))


def _tiles(length: int, overlap: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - overlap) / (_TILE - overlap)))
    step = math.ceil((length - overlap) / count)
    return [(index * step, min(step + overlap, length - index * step)) for index in range(count)]
