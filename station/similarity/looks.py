"""What is kept of a picture: a summary that every query is compared with, and detail for the likeliest few."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from station.photos import Photo, Pixels
from station.pretrained.backbone import PATCH, WIDTH, Backbone
from station.similarity.curves import SIDE, curve_of

TOKENS = 120
"""For a picture of any size and shape. The time to index grows with it."""
LAYER = 11
"""Earlier layers' tokens say too much of where in the picture they are, which a crop changes."""
THUMBNAIL_PX = 144
"""The side of a square of its area."""
REGIONS = 6
SUMMARY = np.dtype([("regions", "<f2", (REGIONS, WIDTH)), ("curve", "u1", (2, SIDE, SIDE)), ("aspect", "<f4")])
"""`regions` are the whole, its middle and its corners. `curve` is all zeros unless it is a line plot."""

_FOLDED = WIDTH // 4
_LONGEST = 4
"""Longer pictures are squeezed to this proportion."""


@dataclass(frozen=True, eq=False)
class Detail:
    tokens: NDArray[np.int8]
    """(rows, columns, features)."""
    thumbnail: bytes
    """A grey JPEG."""

    def to_bytes(self) -> bytes:
        return bytes(self.tokens.shape[:2]) + self.tokens.tobytes() + self.thumbnail

    @classmethod
    def from_bytes(cls, data: bytes) -> "Detail":
        tokens = np.frombuffer(data, np.int8, data[0] * data[1] * _FOLDED, 2)
        return cls(tokens.reshape(data[0], data[1], _FOLDED), data[2 + tokens.size :])

    def grey(self) -> NDArray[np.float32]:
        return np.asarray(cv2.imdecode(np.frombuffer(self.thumbnail, np.uint8), cv2.IMREAD_GRAYSCALE), np.float32)


@dataclass(frozen=True, eq=False)
class Look:
    summary: NDArray[Any]
    """One `SUMMARY`."""
    detail: Detail


class Looker:
    """Safe to share between threads."""

    def __init__(self, weights: Path | None) -> None:
        self._backbone = Backbone(weights, layers=(LAYER,))

    def look(self, pixels: Pixels, *, plots: bool = True) -> Look:
        columns, rows = _sides(pixels, TOKENS)
        small = _resized(pixels, _sides(pixels, (2 * THUMBNAIL_PX) ** 2))
        tokens = unit(self._backbone.tokens(_resized(small, (columns * PATCH, rows * PATCH))))
        summary = np.zeros((), SUMMARY)
        summary["regions"] = unit(np.array([part.mean(axis=(0, 1)) for part in _regions(tokens)]))
        if plots and (curve := curve_of(pixels)):
            summary["curve"], summary["aspect"] = curve.shapes, curve.aspect
        # Sums of features keep the angles between tokens well enough to pair them, in a quarter of the room.
        folded = (tokens - tokens.mean(axis=(0, 1)) / 2).reshape(rows, columns, -1, _FOLDED).sum(axis=2)
        whole = np.rint(127 * folded / np.abs(folded).max(axis=2, keepdims=True)).astype(np.int8)
        grey = cv2.cvtColor(_resized(small, _sides(pixels, THUMBNAIL_PX**2)), cv2.COLOR_RGB2GRAY)
        return Look(summary, Detail(whole, cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()))


def on_paper(photo: Photo) -> Pixels:
    """Plots are often saved with a transparent background: it becomes white, or black behind light ink."""
    if photo.alpha is None:
        return photo.pixels
    paper = np.full_like(photo.pixels, 0 if min(cv2.mean(photo.pixels, photo.alpha)[:3]) > 160 else 255)
    cover = photo.alpha.astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(photo.pixels, paper, cover, 1 - cover), np.uint8)


def unit(vectors: NDArray[Any]) -> NDArray[np.float32]:
    singles = vectors.astype(np.float32, copy=False)
    lengths = np.sqrt(np.einsum("...i,...i", singles, singles))[..., None]
    return np.asarray(singles / np.maximum(lengths, np.float32(1e-9)))


def _sides(pixels: Pixels, area: int) -> tuple[int, int]:
    proportion = min(max(pixels.shape[1] / pixels.shape[0], 1 / _LONGEST), _LONGEST)
    return round((area * proportion) ** 0.5), round((area / proportion) ** 0.5)


def _resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    method = cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)


def _regions(tokens: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    rows, columns = tokens.shape[:2]
    high, wide = round(0.62 * rows), round(0.62 * columns)
    corners = [(top, left) for top in (0, rows - high) for left in (0, columns - wide)]
    places = [((rows - high) // 2, (columns - wide) // 2), *corners]
    return [tokens, *(tokens[top : top + high, left : left + wide] for top, left in places)]
