"""The features of an object's frames, laid over each other about its middle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.paper.features import CELLS, as_grey, sliding_features, unpacked
from station.photos import Pixels
from station.progress import Progress
from station.threads import in_threads
from station.views.middle import middle_at
from station.views.view import Extent, View

SIZES_PX = (72, 168)
"""Objects are modelled at a size in this range, as the paper resizes its frames."""
SHIFTS = ((1, 3), (3, -1), (-1, -3), (-3, 1))
"""The search's first step tries one place in 8 x 8 pixels, so its densities are learned at these offsets too."""
_MAX_RADIUS = 200


@dataclass(frozen=True, eq=False)
class Samples:
    """Each array is (frames, cells, 7), for a square of cells row by row: six features, and the object's cover."""

    levels: list[Pixels]
    shifted: list[Pixels]
    """The coarsest level, at each of `SHIFTS`."""
    colourless: bool


def zoom_for(extent: Extent) -> float:
    """In half octaves, so that objects of like size share the work of resampling a photo."""
    size = max(extent.size, 1)
    if size < SIZES_PX[0]:
        return math.pow(2, math.ceil(2 * math.log2(SIZES_PX[0] / size)) / 2)
    return math.pow(2, min(0, math.floor(2 * math.log2(SIZES_PX[1] / size)) / 2))


def sample(views: Sequence[View], extent: Extent, *, grey: bool, progress: Progress) -> Samples:
    zoom = zoom_for(extent)
    radius = min(CELLS[0] * math.ceil((1.05 * extent.reach * zoom + 2) / CELLS[0]), _MAX_RADIUS)

    def one(view: View) -> tuple[list[Pixels], bool]:
        corner = middle_at(extent.middle, view.pose.phi_x, view.pose.phi_y) - (radius - 0.5) / zoom
        pixels, mask = view.window(corner, 1 / zoom, 2 * radius)
        plain = as_grey(pixels)
        pixels = plain if grey else pixels
        levels = [_cells(pixels, mask, cell) for cell in CELLS]
        moved = [_cells(np.roll(pixels, by, (0, 1)), np.roll(mask, by, (0, 1)), CELLS[0]) for by in SHIFTS]
        return levels + moved, np.array_equal(pixels, plain)

    sides = [2 * radius // cell for cell in (*CELLS, *[CELLS[0]] * len(SHIFTS))]
    arrays = [np.empty((len(views), side**2, 7), np.uint8) for side in sides]
    task, colourless = f"Training {views[0].held.object}", True
    progress(task, 0, len(views))
    for index, (parts, plain) in enumerate(in_threads(one, views)):
        for array, part in zip(arrays, parts, strict=True):
            array[index] = part
        colourless &= plain
        progress(task, index + 1, len(views))
    return Samples(arrays[: len(CELLS)], arrays[len(CELLS) :], colourless)


def _cells(pixels: Pixels, mask: Pixels, cell: int) -> Pixels:
    features = unpacked(sliding_features(pixels, cell, cell))
    cover = cv2.resize(mask, features.shape[:2], interpolation=cv2.INTER_AREA)
    return np.dstack([features, cover]).reshape(-1, 7)
