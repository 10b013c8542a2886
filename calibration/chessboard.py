"""A plain chessboard's corners. OpenCV finds a patch of it, which is checked and grown to the board's true edges.

Asked for a whole board, OpenCV loses its far rows at a slant, and bends to a wrong count by dropping or inventing rows.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from station.calibration.boards import MAX_SIDE, Ints
from station.calibration.corners import (
    Flags,
    Grey,
    evened,
    local_maps,
    mapped,
    refine_crossings,
    rescaled,
    sample,
    smoothed,
    within,
)
from station.calibration.pose import Floats

_SEARCH_SIDE = 960
_NEIGHBOURS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
_QUARTERS = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]) * 0.25


def find_grids(grey: Grey, size: tuple[int, int]) -> Iterator[Floats]:
    """(rows, columns, 2) corners, NaN where unclear, from ever more costly searches. `size` is only a hint."""
    image, small = smoothed(grey), within(grey, _SEARCH_SIDE)
    for seed in _seeds(small, size):
        # A patch that was read along a diagonal grows into a grid that is half empty.
        if (grid := _grown(image, rescaled(seed, small, grey))) is not None and np.isfinite(grid).mean() > 0.6:
            yield grid


def upright(grey: Grey, grid: Floats, shape: tuple[int, int]) -> Floats:
    """Ordered as seen from the front, with a black square at the top left where the board allows."""
    if grid.shape[:2] != shape:
        grid = grid.transpose(1, 0, 2)
    if np.linalg.det([np.nanmean(np.diff(grid, axis=axis), axis=(0, 1)) for axis in (1, 0)]) < 0:
        grid = grid[::-1]
    middles = (grid[1:, 1:] + grid[:-1, :-1]) / 2
    row, column = np.nonzero(np.isfinite(middles[..., 0]))
    shades, odd = sample(grey.astype(np.float32), middles[row, column]), (row + column) % 2 == 1
    return grid[::-1, ::-1] if (shades - shades.mean()) @ odd < 0 else grid


def _seeds(grey: Grey, size: tuple[int, int]) -> Iterator[Floats]:
    # Only the sector-based detector: the older one can take minutes on noise.
    def search(image: Grey, least: tuple[int, int], flags: int = 0) -> Iterator[Floats]:
        found, corners, meta = cv2.findChessboardCornersSBWithMeta(image, least, flags | cv2.CALIB_CB_LARGER)
        if found:
            yield np.asarray(corners, np.float64).reshape(*meta.shape[:2], 2)

    yield from search(grey, (3, 3))
    yield from search(evened(grey), (3, 3), cv2.CALIB_CB_EXHAUSTIVE)
    # Squeezing the picture undoes some of a steep slant.
    for squeeze in ((0.5, 1.0), (1.0, 0.5)):
        narrow = np.asarray(cv2.resize(grey, None, None, *squeeze, cv2.INTER_AREA), np.uint8)
        yield from (rescaled(seed, narrow, grey) for seed in search(narrow, (3, 3)))
    yield from search(grey, size, cv2.CALIB_CB_ACCURACY)


def _grown(image: NDArray[np.float32], seed: Floats) -> Floats | None:
    places = np.indices(seed.shape[:2]).reshape(2, -1).T
    pixels, clear, colours = _crossings(image, places, seed.reshape(-1, 2), places)
    colour = colours[clear].sum() > clear.sum() / 2
    clear &= colours == colour
    if clear.sum() < max(8, len(clear) / 2):
        return None
    places, pixels = places[clear], pixels[clear]
    for _ in range(MAX_SIDE):
        around = {*map(tuple, (places[:, None] + _NEIGHBOURS).reshape(-1, 2).tolist())}
        fresh = np.array(sorted(around - {*map(tuple, places.tolist())}))
        found, clear, colours = _crossings(image, places, pixels, fresh)
        if not (clear := clear & (colours == colour)).any() or np.ptp(places, axis=0).max() >= MAX_SIDE:
            break
        places, pixels = np.concatenate([places, fresh[clear]]), np.concatenate([pixels, found[clear]])
    # Once more, now that every corner has neighbours all round.
    pixels, clear, _ = _crossings(image, places, pixels, places)
    places -= places.min(axis=0)
    grid = np.full((*(places.max(axis=0) + 1), 2), np.nan)
    grid[tuple(places[clear].T)] = pixels[clear]
    # One crossing alone in its line is a chance pattern beside the board.
    rows, columns = (np.flatnonzero(np.isfinite(grid[..., 0]).sum(axis=axis) > 1) for axis in (1, 0))
    return grid[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if min(len(rows), len(columns)) >= 3 else None


def _crossings(image: NDArray[np.float32], known: Ints, pixels: Floats, at: Ints) -> tuple[Floats, Flags, Flags]:
    """Where they are, whether each is clear, and which of the two colourings of the whole board it speaks for."""
    maps = local_maps(known.astype(float), pixels, at.astype(float))
    found, clear = refine_crossings(image, known.astype(float), pixels, at.astype(float), 0.5)
    lighter = sample(image, mapped(maps, _QUARTERS)) @ [1, 1, -1, -1] > 0
    return found, clear, lighter == (at.sum(axis=1) % 2 == 0)
