"""A normal distribution of tile features for each class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular

from station.pretrained.backbone import Singles
from station.workspace.models import Method

Labels = NDArray[np.intp]
Doubles = NDArray[np.float64]

_SHRINKAGE = 1.0
"""Of the covariance, in mean variances. There are fewer images than features, as a rule."""
_LEAST_SIGMA = 1.0
"""In the paper's features, of which 40 are a natural log."""
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Gaussians:
    means: Singles
    """(classes, features), after `whitening`."""
    sigmas: Singles
    whitening: Singles
    """(features, features) for the covariance that the classes share; empty if features count as independent."""

    def measure(self, features: Singles) -> tuple[Doubles, Doubles]:
        """Log densities, (tiles, classes), and the log of each tile's mean squared distance from its likeliest."""
        white = features @ self.whitening if self.whitening.size else features
        classes = zip(self.means, self.sigmas, strict=True)
        squares = np.stack([np.square((white - mean) / sigma).sum(axis=1, dtype=float) for mean, sigma in classes], 1)
        densities = -squares / 2 - np.log(self.sigmas).sum(axis=1, dtype=float)
        nearest = squares[np.arange(len(squares)), densities.argmax(axis=1)]
        return densities, np.log(nearest / features.shape[1] + _TINY)

    def local(self, described: Singles) -> Doubles:
        """What each part of a tile says for each class. The mean is the tile's log densities, but for a constant."""
        if not self.whitening.size:
            return self.measure(described[0])[0][None]
        return np.asarray(described @ self._slopes - np.square(self.means).sum(axis=1) / 2, float)

    @cached_property
    def _slopes(self) -> Singles:
        return self.whitening @ self.means.T


def fit(features: Singles, labels: Labels, method: Method) -> Gaussians:
    """The paper's has a mean and a deviation for each class, cell and feature, as in equation 28."""
    classes = range(labels.max() + 1)
    means = np.stack([features[labels == label].mean(axis=0) for label in classes])
    if method == "paper":
        sigmas = np.stack([features[labels == label].std(axis=0) for label in classes])
        return Gaussians(means, np.maximum(sigmas, _LEAST_SIGMA), np.empty((0, 0), np.float32))
    spread = features.std(axis=0) + _TINY
    residuals = (features - means[labels]) / spread
    covariance, identity = residuals.T @ residuals / len(labels), np.eye(len(spread), dtype=np.float32)
    covariance += identity * (_SHRINKAGE * covariance.diagonal().mean() + _TINY)
    whitening = np.asarray(solve_triangular(cholesky(covariance), identity) / spread[:, None], np.float32)
    return Gaussians(means @ whitening, np.ones_like(means), whitening)
