"""The object density of equation 18 for a pose, and the climb to its nearest maximum.

Densities are logs over the background's. The greater of object and background density is then never below 0, and
that is what a covered cell, or one beyond the photo, counts.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from station.paper.features import CELLS, Floats32
from station.paper.model import PEAK_STEPS, RING, WEIGHT_STEPS

Words = NDArray[np.uint32]
Ints = NDArray[np.int64]
Place = tuple[int, int, int, int, int]
"""A pose on a canvas: the node, the pixel corner at the object's middle (x, y), and steps of roll and of size."""

ROLL_STEP_DEG = 2.0
SIZE_STEP = 1.02
_MOST_TRIES = 300
# Twelve plain moves, place first. Then a neighbouring view together with a shift: a face that was matched in the
# wrong view lies elsewhere in the right one, and neither move alone would gain.
_MOVES = np.array(
    [sign * np.eye(6, dtype=np.int64)[axis] for axis in (2, 3, 1, 0, 4, 5) for sign in (1, -1)]
    + [(up, 0, 0, y, 0, 0) for up in (1, -1) for y in (-2, 2)]
    + [(0, around, x, y, 0, 0) for around in (1, -1) for x in (-2, 2) for y in (-2, 0, 2)]
)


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
def moved(place: Place, move: Ints, stride: int, nodes: int) -> Place:
    """`place` after steps of phi_x, phi_y, x, y, roll and size. The elevation stays where the model ends."""
    node, x, y, roll, size = place
    if 0 <= node + move[0] * RING < nodes:
        node += move[0] * RING
    node += (node + move[1]) % RING - node % RING
    return node, x + stride * move[2], y + stride * move[3], roll + move[4], size + move[5]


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
    moves = _MOVES if cell == CELLS[0] else _MOVES[:12]
    move = failures = 0
    for _ in range(_MOST_TRIES):
        other = moved(place, moves[move], stride, len(gains))
        if other != place and abs(other[3]) <= free[0] and free[1] <= other[4] <= free[2]:
            value = quality(features, cell, stride, starts, cells, gains, other, seen)
            if value > best:
                best, place, failures = value, other, 0
                move = move if move < 12 else 0
                continue
        failures += 1
        if failures == len(moves):
            break
        # The plain moves go round until all twelve have failed, and only then are the others tried.
        move = (move + 1) % 12 if failures < 12 else failures
    return best, place
