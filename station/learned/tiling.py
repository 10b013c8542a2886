"""A photo's tokens, at each size where an object could be in the networks' range, cut into tiles."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from station.errors import StationError
from station.learned.network import Singles
from station.learned.samples import FEATURES, features_of
from station.photos import Pixels
from station.pretrained.backbone import PATCH, Backbone
from station.progress import Progress, silent

SMALLEST_PX = 60.0
"""The smallest object that is looked for, unless told otherwise."""
_SMALLEST_SEEN_PX = 41
"""What the smallest object is shrunk to."""
_LEAST_TOKENS, _MOST_ZOOM = 256, 4
_WHOLE_PX = 270
"""An object that fills a picture this high is still in range."""
_RATIO = 2.8
_MOST_PX = 50_000_000
"""At the finest size. Their tokens take 400 MB."""
_WINDOW = 20, 3
"""The most tokens across that the backbone sees at once, and by how many such windows overlap. An object's tokens
depend on the window's size, so it stays near that of the training scenes."""
_TILE = 40, 6
"""The same for the pieces that are searched for proposals."""
_PLAIN = 8
"""A window whose grey levels lie this close shows nothing."""
_MANY_WINDOWS = 40


class Tile(NamedTuple):
    features: Singles
    places: Singles
    """(tokens, 2): their middles in the photo."""
    pitch: float
    """A token's side there."""
    searched: int
    """The number of tokens that the whole photo has at this size."""


def zooms_for(pixels: Pixels, smallest: float) -> list[float]:
    """The finest first. `smallest` is in pixels or, below 1, a share of the longer side."""
    height, width = pixels.shape[:2]
    smallest_px = smallest if smallest >= 1 else max(smallest * max(height, width), SMALLEST_PX)
    zooms = [max(_SMALLEST_SEEN_PX / smallest_px, min(PATCH * math.sqrt(_LEAST_TOKENS / (height * width)), _MOST_ZOOM))]
    if (excess := height * width * zooms[0] ** 2 / _MOST_PX) > 1:
        raise StationError(
            f"{width} x {height} pixels are too many to search for objects of {smallest_px:g} pixels; "
            f"give --smallest {math.ceil(smallest_px * excess**0.5)} or more"
        )
    while zooms[-1] * min(height, width) > _WHOLE_PX:
        zooms.append(zooms[-1] / _RATIO)
    return zooms


def tiles_of(pixels: Pixels, backbone: Backbone, zooms: list[float], progress: Progress = silent) -> Iterator[Tile]:
    (height, width), level = pixels.shape[:2], pixels
    for zoom in zooms:
        columns, rows = (max(1, round(length * zoom / PATCH)) for length in (width, height))
        way = cv2.INTER_AREA if PATCH * rows < len(level) else cv2.INTER_CUBIC
        level = np.asarray(cv2.resize(level, (PATCH * columns, PATCH * rows), interpolation=way), np.uint8)
        features, seen = _stitched(level, backbone, progress)
        places = (np.indices((rows, columns))[::-1].transpose(1, 2, 0) + 0.5) * (width / columns, height / rows) - 0.5
        pitch, pieces = math.sqrt(width * height / seen.size), _pieces(rows, columns, *_TILE)
        for done, piece in enumerate(pieces, 1):
            if (own := seen[piece]).any():
                yield Tile(features[piece][own], places[piece][own].astype(np.float32), pitch, seen.size)
            if len(pieces) > _MANY_WINDOWS // 4:
                progress("Searching a large photo", done, len(pieces))


def _stitched(level: Pixels, backbone: Backbone, progress: Progress) -> tuple[Singles, np.ndarray]:
    """Each token's features, mostly from the window in whose middle it lies, and whether it has any."""
    rows, columns = level.shape[0] // PATCH, level.shape[1] // PATCH
    sums, weights = np.zeros((rows, columns, FEATURES), np.float32), np.zeros((rows, columns, 1), np.float32)
    windows = _pieces(rows, columns, *_WINDOW)
    for done, (down, across) in enumerate(windows, 1):
        part = level[PATCH * down.start : PATCH * down.stop, PATCH * across.start : PATCH * across.stop]
        means = cv2.resize(part, None, fx=2 / PATCH, fy=2 / PATCH, interpolation=cv2.INTER_AREA)
        if np.ptp(means.reshape(-1, 3), axis=0).max() > _PLAIN:
            own = features_of(backbone, part)
            weight = np.outer(*(np.hanning(count + 2)[1:-1] ** 2 for count in own.shape[:2]))[..., None]
            sums[down, across] += weight.astype(np.float32) * own
            weights[down, across] += weight
        if len(windows) > _MANY_WINDOWS:
            progress("Reading a large photo", done, len(windows))
    sums /= weights + np.float32(1e-12)
    return sums, weights[..., 0] > 0


def _pieces(rows: int, columns: int, most: int, overlap: int) -> list[tuple[slice, slice]]:
    def spans(length: int) -> list[slice]:
        count = max(1, math.ceil((length - overlap) / (most - overlap)))
        size = math.ceil((length + (count - 1) * overlap) / count)
        return [
            slice(start, start + size) for start in np.linspace(0, length - size, count).round().astype(int).tolist()
        ]

    return list(product(spans(rows), spans(columns)))
