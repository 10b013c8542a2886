"""Interpolation between views by a sine-cosine series in the two angles."""

from functools import cache

import numpy as np
from scipy import fft, linalg, sparse

from station.calibration.pose import Floats

_SAMPLES = 720
_MERGE_DEG = 4.5
_SMALLEST_WEIGHT = 0.02


class Series:
    """The series through any values at the given views that bends least between them.

    Its value anywhere is a weighted sum of the views' values, so one set of weights serves every feature of every
    cell. The views may be a grid, a ring or scattered.
    """

    def __init__(self, angles: Floats) -> None:
        """`angles` has a row of phi_x and phi_y for each frame."""
        # Frames from nearly one place count as one view, which also bounds the size of the fit.
        bins = np.rint(angles / _MERGE_DEG).astype(int) % round(360 / _MERGE_DEG)
        _, first, view, counts = np.unique(bins, axis=0, return_index=True, return_inverse=True, return_counts=True)
        self._view_from_frames = sparse.csr_array((1 / counts[view], (view, np.arange(len(angles)))))
        means = angles[first] + self._view_from_frames @ ((angles - angles[first][view] + 180) % 360 - 180)
        # On the samples of the kernel's table, or rounding would leave the fit without a stable solution.
        self.views: Floats = np.rint(means * _SAMPLES / 360) * 360 / _SAMPLES
        gram = _kernel(self.views, self.views, 0.0)
        self._fit = linalg.lu_factor(gram + 1e-4 * np.eye(len(gram)))

    def weights(self, nodes: Floats, width_deg: float) -> sparse.csr_array:
        """(nodes, frames): the series' mean over a square of `width_deg` around each node.

        The tiny and the negative weights are dropped, so that pooled variances stay positive.
        """
        weights = linalg.lu_solve(self._fit, _kernel(self.views, nodes, width_deg)).T
        weights[weights < _SMALLEST_WEIGHT * weights.max(axis=1, keepdims=True)] = 0
        weights /= weights.sum(axis=1, keepdims=True)
        return (sparse.csr_array(weights) @ self._view_from_frames).astype(np.float32)


def _kernel(a: Floats, b: Floats, width_deg: float) -> Floats:
    x, y = (np.rint(np.subtract.outer(a[:, i], b[:, i]) * _SAMPLES / 360).astype(np.int32) % _SAMPLES for i in (0, 1))
    return np.asarray(_kernel_table(width_deg)[x, y])


@cache
def _kernel_table(width_deg: float) -> Floats:
    """The sum over all harmonics, each weighted by how freely the fit may use it."""
    x, y = fft.fftfreq(_SAMPLES, 1 / _SAMPLES)[:, None], fft.rfftfreq(_SAMPLES, 1 / _SAMPLES)
    # This fall-off makes the series run straight from view to view on a ring, with no overshoot.
    spectrum = (1 + x**2 + y**2) ** -1.5 * np.sinc(x * width_deg / 360) * np.sinc(y * width_deg / 360)
    return np.asarray(fft.irfft2(spectrum, norm="forward"), np.float64)
