"""The search's first step: every sketch at every place of the coarsest grid."""

import numba
import numpy as np
from numpy.typing import NDArray

from station.paper.features import Floats32
from station.photos import Pixels

_SKETCH_STEPS = 5  # Four cells' densities then fit in a byte.
_NEAR_CELLS = 3
_CROWDING = 0.04


@numba.njit(cache=True, nogil=True, fastmath=True)
def _density_maps(features: Floats32, densities: Floats32, margin: int) -> Pixels:
    """Each density at every place, as a flat picture with `margin` zeros between its rows, above and below."""
    rows, columns = features.shape[1:]
    flat = features.reshape(6, -1)
    pitch = columns + margin
    maps = np.zeros((len(densities), (rows + 2 * margin + 2) * pitch + 64), np.uint8)
    values = np.empty(rows * columns, np.uint8)
    for index in range(len(densities)):
        normal = densities[index]
        for i in range(rows * columns):
            density = normal[12]
            for q in range(6):
                z = (flat[q, i] - normal[q]) * normal[6 + q]
                density -= z * z
            values[i] = np.int32(min(max(density * np.float32(_SKETCH_STEPS) + np.float32(0.5), 0), np.float32(63)))
        for row in range(rows):
            line, source = maps[index, (row + margin + 1) * pitch :], values[row * columns :]
            for column in range(columns):
                line[column] = source[column]

    return maps


@numba.njit(cache=True, nogil=True)
def _add_rows(maps: Pixels, starts: NDArray[np.int64], sums: NDArray[np.int16]) -> None:
    """Rows lie end to end, so a cell's vote for every place at once is one long addition."""
    sums[:] = 0
    for i in range(0, len(starts), 8):
        a, b, c, d = maps[starts[i] :], maps[starts[i + 1] :], maps[starts[i + 2] :], maps[starts[i + 3] :]
        e, f, g, h = maps[starts[i + 4] :], maps[starts[i + 5] :], maps[starts[i + 6] :], maps[starts[i + 7] :]
        for j in range(len(sums)):
            sums[j] += np.int16(np.uint8(a[j] + b[j] + c[j] + d[j])) + np.uint8(e[j] + f[j] + g[j] + h[j])


@numba.njit(cache=True, nogil=True)
def sweep(features: Floats32, cells: NDArray[np.int16], densities: Floats32, margin: int, places: int) -> Floats32:
    """(places, sketches, 3): each sketch's best summed densities on the grid of `features`, with column and row.

    Half of what a sketch scores two cells to the side is taken off, since clutter of its colours scores there too.
    """
    rows, columns = features.shape[1:]
    maps, pitch = _density_maps(features, densities, margin), columns + margin
    best, starts = np.zeros((places, len(cells), 3), np.float32), np.empty(cells.shape[1], np.int64)
    scores, sums = np.empty(rows * pitch, np.int16), np.zeros((rows + 4) * pitch, np.int16)
    here, above, below = sums[2 * pitch : -2 * pitch], sums, sums[4 * pitch :]
    left, right = sums[2 * pitch - 2 :], sums[2 * pitch + 2 :]
    for sketch in range(len(cells)):
        for i in range(len(starts)):
            column, row, density = cells[sketch, i, 0], cells[sketch, i, 1], cells[sketch, i, 2]
            starts[i] = density * maps.shape[1] + (row + margin + 1) * pitch + column
        _add_rows(maps.ravel(), starts, here)
        for j in range(len(scores)):
            scores[j] = 8 * here[j] - above[j] - below[j] - left[j] - right[j]
        for rank in range(places):
            top, j = scores[0], 0
            for i in range(len(scores)):
                top = max(top, scores[i])
            while scores[j] != top:
                j += 1
            for line_start in (j - pitch - 1, j - 1, j + pitch - 1):
                scores[max(line_start, 0) : max(line_start + 3, 0)] = 0
            row, column = j // pitch, j % pitch
            # The gap between two rows is the right margin of one and the left margin of the next.
            if column > columns + margin // 2:
                row, column = row + 1, column - pitch
            best[rank, sketch, 0], best[rank, sketch, 1], best[rank, sketch, 2] = top / 8 / _SKETCH_STEPS, column, row
    return best


@numba.njit(cache=True, nogil=True)
def shortlist(best: Floats32, nodes: NDArray[np.int64], count: int) -> list[tuple[int, int, int, float]]:
    """Node, column, row and score of the best results of `sweep`.

    Each choice marks down the others near it, since one patch of clutter tends to suit many of an object's views.
    """
    left, chosen = best.reshape(-1, 3).copy(), []
    for _ in range(min(count, len(left))):
        index = left[:, 0].argmax()
        score, column, row = left[index, 0], left[index, 1], left[index, 2]
        chosen.append((nodes[index % len(nodes)], int(column), int(row), float(score)))
        for other in range(len(left)):
            if max(abs(left[other, 1] - column), abs(left[other, 2] - row)) <= _NEAR_CELLS:
                left[other, 0] *= 1 - _CROWDING
        left[index, 0] = -1
    return chosen
