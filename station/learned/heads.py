"""Fitting the two small networks on top of the tokens."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from station.learned.model import REGIONS
from station.learned.network import Network, Rows, Singles, fit_network, softmax
from station.learned.samples import Samples

_LEAST_COVER = 0.18
_EPOCHS = 16


def fit_locator(samples: Samples, rng: np.random.Generator) -> Network:
    """One object's own: from a token on it, to its region's logits and then the three values of `Samples.geometry`."""
    rows = np.flatnonzero(samples.cover > _LEAST_COVER)
    counts = (samples.regions[rows, :, None] == np.arange(REGIONS)).sum(axis=1, dtype=np.float32)
    shares, geometry = counts / counts.sum(axis=1, keepdims=True).clip(1), samples.geometry[rows]
    usual = geometry.mean(axis=0)

    def slope(outputs: Singles, batch: Rows) -> Singles:
        regions = softmax(outputs[:, :REGIONS]) * shares[batch].sum(axis=1, keepdims=True) - shares[batch]
        return np.hstack([regions, (3 * (outputs[:, REGIONS:] + usual - geometry[batch])).clip(-0.6, 0.6)])

    steps = max(300, _EPOCHS * len(rows) // 256)
    net = fit_network(samples.features[rows], slope, rng, hidden=384, outputs=REGIONS + 3, steps=steps)
    net.second_bias[REGIONS:] += usual
    return net


def fit_namer(features: NDArray[np.float16], covers: Sequence[Singles], rng: np.random.Generator) -> Network:
    """The collection's: from a token to the logits of each object and, last, of clutter.

    `features` holds each object's tokens in turn, and `covers` how much of each shows it.
    """
    count = len(covers)
    owners = np.repeat(np.arange(count), [len(cover) for cover in covers])
    # A thin object never fills a token.
    shares = np.minimum(2 * np.concatenate(covers), 1)

    def slope(outputs: Singles, batch: Rows) -> Singles:
        errors = softmax(outputs)
        errors[np.arange(len(batch)), owners[batch]] -= shares[batch]
        errors[:, -1] -= 1 - shares[batch]
        return errors

    return fit_network(features, slope, rng, hidden=384, outputs=count + 1, steps=max(600, 4 * len(features) // 256))
