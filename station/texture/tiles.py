"""Texture has a scale, so an image is never shrunk to fit: it is cut into tiles of one size."""

import math
from collections.abc import Sequence

import numpy as np

from station.errors import StationError
from station.photos import Pixels
from station.pretrained.backbone import PATCH

TILE_PX = 14 * PATCH
LEAST_TILE_PX = 16
MOST_TILE_PX = 4096
_FEWEST_PATCHES = 8

Corner = tuple[int, int]
"""Top, left."""


def tile_for(shorter_sides: Sequence[int]) -> int:
    """The usual tile, or one that nine images in ten hold: a stray thumbnail must not set the scale."""
    side = min(sorted(shorter_sides)[len(shorter_sides) // 10], TILE_PX)
    return side // PATCH * PATCH if side >= _FEWEST_PATCHES * PATCH else max(side, LEAST_TILE_PX)


def patches_of(tile: int) -> int:
    """Along its side, once it is resized for the features."""
    return min(max(round(tile / PATCH), _FEWEST_PATCHES), TILE_PX // PATCH)


def grid(pixels: Pixels, tile: int, name: str, *, halves: bool = False) -> tuple[list[int], list[int]]:
    """Tops and lefts of tiles that cover the image. With `halves`, another lies between each two."""
    height, width = pixels.shape[:2]
    if 2 * min(height, width) < tile:
        raise StationError(
            f"{name}: has {width} x {height} pixels, under half a tile of {tile}; "
            "take a larger field at the same magnification, or train with a smaller --tile"
        )
    return _starts(height, tile, halves), _starts(width, tile, halves)


def cut(pixels: Pixels, corner: Corner, tile: int) -> Pixels:
    """Mirrored where the image is smaller."""
    part = pixels[corner[0] : corner[0] + tile, corner[1] : corner[1] + tile]
    return np.pad(part, ((0, tile - part.shape[0]), (0, tile - part.shape[1]), (0, 0)), "symmetric")


def _starts(length: int, tile: int, halves: bool) -> list[int]:
    # A thin margin is not worth another row of tiles.
    count, spare = math.ceil(length / tile - 0.25), max(length - tile, 0)
    if count == 1:
        return [spare // 2]
    steps = 2 * (count - 1)
    return [spare * step // steps for step in range(0, steps + 1, 1 if halves else 2)]
