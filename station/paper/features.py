"""Local wavelet features (equations 1 and 2).

A cell of 2, 4 or 8 pixels (scale -1, -2 or -3) has six: the log of its Haar low-pass coefficient for red, green and
blue, then the log of its summed high-pass magnitudes for each. They are held as bytes, `STEPS` to a natural log.
Grey features are those of a picture whose three channels are equal.
"""

from functools import cache

import cv2
import numba
import numpy as np
import pywt
from numpy.typing import NDArray

from station.photos import Pixels

Floats32 = NDArray[np.float32]

CELLS = (8, 4, 2)
"""The three scales' cell sizes, coarse to fine."""
STEPS = 40

# Grey levels added under the log, which would otherwise blow up the noise of dark and of flat cells.
_LOW_OFFSET = 12.0
_HIGH_OFFSET = 1.0


def as_grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


def grid_features(pixels: Pixels, cell: int) -> Floats32:
    """(6, rows, columns), unrounded, for the grid of whole cells from the top left corner."""
    rows, columns = pixels.shape[0] // cell, pixels.shape[1] // cell
    # The transform's earlier steps only pass on their low band, and Haar's is the mean of a block.
    whole = pixels[: rows * cell, : columns * cell].astype(np.float32)
    blocks = cv2.resize(whole, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA)
    low, high = pywt.dwt2(blocks.transpose(2, 0, 1), "haar")
    return np.concatenate([_log(low / 2, _LOW_OFFSET), _log(np.abs(high).sum(axis=0) / 2, _HIGH_OFFSET)])


def sliding_features(pixels: Pixels, cell: int, stride: int) -> NDArray[np.uint32]:
    """`grid_features`, rounded, for a cell every `stride` pixels. Each has two words: three bytes low, three high."""
    half = cell // 2
    sums = np.asarray(cv2.boxFilter(pixels, cv2.CV_16U, (half, half), anchor=(0, 0), normalize=False), np.uint16)
    rows, columns = (np.maximum(np.subtract(pixels.shape[:2], cell), 0) // stride + 1).tolist()
    words = np.empty((rows, columns, 2), np.uint32)
    _slide(sums.reshape(len(sums), -1), half, stride, *_log_tables(cell), words)
    return words


def unpacked(words: NDArray[np.uint32]) -> Pixels:
    """(..., 6) bytes from (..., 2) words."""
    return words.view(np.uint8)[..., [0, 1, 2, 4, 5, 6]]


def _log(value: NDArray[np.floating], offset: float) -> Floats32:
    return np.asarray(STEPS * np.log1p(value / offset), np.float32)


@cache
def _log_tables(cell: int) -> tuple[Pixels, Pixels]:
    values = np.arange(3 * 255 * cell**2, dtype=np.float32) / cell**2
    low, high = (np.rint(_log(values, offset)).clip(0, 255).astype(np.uint8) for offset in (_LOW_OFFSET, _HIGH_OFFSET))
    return low, high


@numba.njit(cache=True, nogil=True)
def _slide(
    sums: NDArray[np.uint16], half: int, stride: int, low: Pixels, high: Pixels, words: NDArray[np.uint32]
) -> None:
    length = sums.shape[1] - 3 * half
    total, change = np.empty(length, np.uint16), np.empty(length, np.uint16)
    for row in range(words.shape[0]):
        top, bottom = sums[row * stride], sums[row * stride + half]
        top_right, bottom_right = top[3 * half :], bottom[3 * half :]
        for i in range(length):
            a, b, c, d = np.int16(top[i]), np.int16(top_right[i]), np.int16(bottom[i]), np.int16(bottom_right[i])
            total[i] = a + b + c + d
            change[i] = abs(np.int16(a + b - c - d)) + abs(np.int16(a - b + c - d)) + abs(np.int16(a - b - c + d))
        line = words[row]
        for column in range(words.shape[1]):
            # Unsigned, to spare numba's test for a negative index.
            r = np.uint64(3 * stride * column)
            g, k = r + np.uint64(1), r + np.uint64(2)
            line[column, 0] = low[total[r]] | low[total[g]] << 8 | low[total[k]] << 16
            line[column, 1] = high[change[r]] | high[change[g]] << 8 | high[change[k]] << 16
