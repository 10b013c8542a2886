"""The object density of equation 18 for a pose, and the climb to its nearest maximum.

Densities are logs over the background's. The greater of object and background density is then never below 0, and
that is what a covered cell, or one beyond the photo, counts.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from station.paper.features import Floats32
from station.paper.model import PEAK_STEPS, RING, WEIGHT_STEPS

Words = NDArray[np.uint32]
Ints = NDArray[np.int64]
Place = tuple[int, int, int, int, int]
"""A pose on a canvas: the node, the pixel corner at the object's middle (x, y), and steps of roll and of size."""

ROLL_STEP_DEG = 2.0
SIZE_STEP = 1.02
_SKETCH_STEPS = 5  # Four cells' densities then fit in a byte.
_MOST_MOVES = 24


@numba.njit(cache=True, nogil=True, fastmath=True)
def sweep(features: Floats32, cells: NDArray[np.int16], densities: Floats32, margin: int) -> Floats32:
    """For each sketch, its best summed density on the grid of `features`, and that place's column and row."""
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

    # Rows lie end to end, so a cell's vote for every place at once is one long addition.
    best, sums, all_maps = np.zeros((len(cells), 3), np.float32), np.empty(rows * pitch, np.uint16), maps.ravel()
    starts = np.empty(cells.shape[1], np.int64)
    for sketch in range(len(cells)):
        for i in range(len(starts)):
            column, row, index = cells[sketch, i, 0], cells[sketch, i, 1], cells[sketch, i, 2]
            starts[i] = index * maps.shape[1] + (row + margin + 1) * pitch + column
        sums[:] = 0
        for i in range(0, len(starts), 8):
            a, b, c, d = (
                all_maps[starts[i] :],
                all_maps[starts[i + 1] :],
                all_maps[starts[i + 2] :],
                all_maps[starts[i + 3] :],
            )
            e, f, g, h = (
                all_maps[starts[i + 4] :],
                all_maps[starts[i + 5] :],
                all_maps[starts[i + 6] :],
                all_maps[starts[i + 7] :],
            )
            for j in range(len(sums)):
                sums[j] += np.uint16(np.uint8(a[j] + b[j] + c[j] + d[j])) + np.uint8(e[j] + f[j] + g[j] + h[j])
        top = np.uint16(0)
        for j in range(len(sums)):
            top = max(top, sums[j])
        j = 0
        while sums[j] != top:
            j += 1
        row, column = j // pitch, j % pitch
        if column > columns + margin // 2:
            row, column = row + 1, column - pitch
        best[sketch, 0], best[sketch, 1], best[sketch, 2] = top / _SKETCH_STEPS, column, row
    return best


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _squares(seen: np.uint32, means: np.uint32, weights: np.uint32) -> np.float32:
    total = np.float32(0)
    for shift in (0, 8, 16):
        z = np.float32(
            np.int32(
                (np.int32(seen >> shift & 255) - np.int32(means >> shift & 255)) * np.int32(weights >> shift & 255)
            )
        )
        total += z * z
    return total


@numba.njit(cache=True, nogil=True, fastmath=True)
def quality(
    features: Words, cell: int, stride: int, starts: Ints, cells: Words, gains: Floats32, place: Place, seen: Words
) -> float:
    """Equations 18 and 19 at one scale. `seen` is (2, cells) of room to work in."""
    node, x, y, roll, size = place
    first, last = starts[node], starts[node + 1]
    low, high = cells[0, first:last], cells[1, first:last]
    low_weights, high_weights = cells[2, first:last], cells[3, first:last]
    reach, turn = cell / stride * SIZE_STEP**size, math.radians(roll * ROLL_STEP_DEG)
    cos, sin = np.float32(reach * math.cos(turn)), np.float32(reach * math.sin(turn))
    left, top = np.float32((x - cell / 2) / stride + 0.51), np.float32((y - cell / 2) / stride + 0.51)
    rows, columns = np.float32(features.shape[0]), np.float32(features.shape[1])
    flat, pitch = features.ravel(), np.int32(features.shape[1])
    seen_low, seen_high = seen[0], seen[1]
    for i in range(last - first):
        u = np.float32(np.int32(low[i] >> 24)) - np.float32(127.5)
        v = np.float32(np.int32(high[i] >> 24)) - np.float32(127.5)
        column, row = left + cos * u + sin * v, top - sin * u + cos * v
        inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        seen_low[i] = np.int32(np.int32(row) * pitch + np.int32(column)) + 1 if inside else 0
    for i in range(last - first):
        at = np.uint64(seen_low[i])
        if at:
            seen_low[i], seen_high[i] = (
                flat[np.uint64(2) * at - np.uint64(2)] | 1 << 24,
                flat[np.uint64(2) * at - np.uint64(1)],
            )
    total = np.float32(0)
    for i in range(last - first):
        squares = _squares(seen_low[i], low[i], low_weights[i]) + _squares(seen_high[i], high[i], high_weights[i])
        peak = np.float32(np.int32((low_weights[i] >> 24) * (seen_low[i] >> 24))) * np.float32(1 / PEAK_STEPS)
        total += max(peak - squares * np.float32(1 / WEIGHT_STEPS**2), np.float32(0))
    return float(total * gains[node])


@numba.njit(cache=True, nogil=True)
def moved(place: Place, axis: int, steps: int, nodes: int) -> Place:
    """`place`, moved along axis 0 to 5: phi_x, phi_y, x, y, roll, size. Unmoved if the model ends there."""
    node, x, y, roll, size = place
    if axis == 0 and 0 <= node + steps * RING < nodes:
        node += steps * RING
    elif axis == 1:
        node += (node + steps) % RING - node % RING
    return (
        node,
        x + steps * (axis == 2),
        y + steps * (axis == 3),
        roll + steps * (axis == 4),
        size + steps * (axis == 5),
    )


@numba.njit(cache=True, nogil=True)
def climb(
    features: Words,
    cell: int,
    stride: int,
    starts: Ints,
    cells: Words,
    gains: Floats32,
    place: Place,
    seen: Words,
    free: tuple[int, int, int],
) -> tuple[float, Place]:
    """The best place that small moves lead to. `free` bounds the steps of roll, and those of size below and above."""
    best = quality(features, cell, stride, starts, cells, gains, place, seen)
    axis, settled = 2, 0
    for _ in range(6 * _MOST_MOVES):
        settled += 1
        step = stride if axis in (2, 3) else 1
        for steps in (step, -step):
            while True:
                other = moved(place, axis, steps, len(gains))
                if other == place or abs(other[3]) > free[0] or not free[1] <= other[4] <= free[2]:
                    break
                value = quality(features, cell, stride, starts, cells, gains, other, seen)
                if value <= best:
                    break
                best, place, settled = value, other, 1
                step = 0
            if step == 0:
                break
        if settled == 6:
            break
        axis = (axis + 1) % 6
    return best, place
