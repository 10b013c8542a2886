"""Which images are copies of each other, even if recompressed, resized, turned or mirrored."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from station.photos import Pixels
from station.pretrained.backbone import Singles
from station.texture.gaussians import Labels

_SIDE = 32
_ALIKE = 0.6
_ROWS_AT_ONCE = 512


def thumbnail(pixels: Pixels) -> Singles:
    # Through a larger one, as the means of a fine texture differ by less than a grey level.
    middle = cv2.resize(np.ascontiguousarray(pixels[..., 1]), (4 * _SIDE, 4 * _SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(middle.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.float32)


def turned(square: NDArray[Any], way: int) -> NDArray[Any]:
    """One of a square's eight symmetries."""
    square = np.rot90(square, way % 4)
    return square[::-1] if way % 8 >= 4 else square


def groups_of(thumbnails: Sequence[Singles]) -> Labels:
    """A number for each image, shared by its copies."""
    signs, phases = _prints(thumbnails, 0)
    firsts: dict[bytes, int] = {}
    pairs = [np.array([(number, firsts.setdefault(each.tobytes(), number)) for number, each in enumerate(thumbnails)])]
    for way in range(8):
        other_signs, other_phases = _prints(thumbnails, way)
        for start in range(0, len(signs), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            alike = (signs[rows] @ other_signs.T > _ALIKE) & (phases[rows] @ other_phases.T > _ALIKE)
            pairs.append(np.argwhere(alike) + np.array([start, 0]))
    ends = np.concatenate(pairs).T
    return np.asarray(connected_components(coo_array((np.ones(ends.shape[1]), ends), (len(signs),) * 2))[1], np.intp)


def _prints(thumbnails: Sequence[Singles], way: int) -> tuple[Singles, Singles]:
    """Every place counts alike in one, and every frequency in the other.

    A scale bar that all images share fills only a few places, and a regular weave only a few frequencies.
    """
    squares = [np.ascontiguousarray(turned(each, way), np.float32) for each in thumbnails]
    details = np.stack([square - cv2.blur(square, (3, 3)) for square in squares])
    spectra = np.fft.rfft2(details)
    phases = np.fft.irfft2(spectra / (np.abs(spectra) + 1e-3))
    signs = (np.sign(details) / _SIDE).astype(np.float32)
    return signs.reshape(len(squares), -1), phases.reshape(len(squares), -1).astype(np.float32)
