"""A network of one hidden layer, small enough to train with NumPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from station.learned.compiled import compiled

Singles = NDArray[np.float32]
Rows = NDArray[np.intp]

_BATCH, _RATE, _DECAY = 256, 0.004, 0.15


class Network(NamedTuple):
    first: Singles
    first_bias: Singles
    second: Singles
    second_bias: Singles

    def __call__(self, features: Singles) -> Singles:
        return np.maximum(features @ self.first + self.first_bias, 0) @ self.second + self.second_bias


def softmax(logits: Singles) -> Singles:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True), np.float32)


def fit_network(
    features: NDArray[Any],
    slope: Callable[[Singles, Rows], Singles],
    rng: np.random.Generator,
    *,
    hidden: int,
    outputs: int,
    steps: int,
    dropout: float = 0.3,
) -> Network:
    """By AdamW. `slope` gives the loss's gradient for the outputs of some rows of `features`."""
    sample = features[rng.integers(len(features), size=4096)].astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    width = features.shape[1]
    net = Network(
        rng.standard_normal((width, hidden), np.float32) / np.float32(np.sqrt(width)),
        np.zeros(hidden, np.float32),
        rng.standard_normal((hidden, outputs), np.float32) * np.float32(0.01),
        np.zeros(outputs, np.float32),
    )
    moments = [np.zeros((2, part.size), np.float32) for part in net]
    # Drawing them anew for each step would cost as much as the step.
    kept = (rng.random((8 * _BATCH, width)) > dropout) / np.float32(1 - dropout) / spread
    for step in range(1, steps + 1):
        rows, start = rng.integers(len(features), size=_BATCH), rng.integers(7 * _BATCH)
        given = (features[rows] - mean) * kept[start : start + _BATCH]
        inner = np.maximum(given @ net.first + net.first_bias, 0)
        outer = slope(inner @ net.second + net.second_bias, rows)
        back = (outer @ net.second.T) * (inner > 0)
        slopes = (given.T @ back, back.sum(axis=0), inner.T @ outer, outer.sum(axis=0))
        rate = _RATE * min(step / 50, 1 - step / (steps + 1))
        for part, change, moment in zip(net, slopes, moments, strict=True):
            settings = np.array([rate, 1 - 0.99**step, _DECAY * (part.ndim == 2)], np.float32)
            _adam(part.ravel(), change.ravel(), moment, *settings)
    first = net.first / spread[:, None]
    return net._replace(first=first, first_bias=net.first_bias - mean @ first)


@compiled
def _adam(values: Singles, slopes: Singles, moments: Singles, rate: float, filled: float, decay: float) -> None:
    mean, square = moments[0], moments[1]
    for at in range(len(values)):
        # The floors keep an idle unit's moments from becoming denormal, and so a hundred times slower.
        mean[at] += np.float32(0.1) * (slopes[at] + np.float32(1e-12) - mean[at])
        square[at] += np.float32(0.01) * (slopes[at] * slopes[at] + np.float32(1e-8) - square[at])
        values[at] -= rate * (mean[at] / np.sqrt(square[at] / filled) + decay * values[at])
