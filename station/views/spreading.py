"""Choosing views that lie far apart, by their lines of sight."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats


def farthest_first(directions: Floats, *, below: float = math.inf, start: Floats | float = -1.0) -> Iterator[int]:
    """Of these unit vectors, each next is the farthest from those before it, while its cosine to them is `below`.

    `start` stands for those cosines at the outset, and so chooses the first.
    """
    nearness = np.full(len(directions), start)
    while nearness[index := int(nearness.argmin())] < below:
        yield index
        nearness = np.maximum(nearness, directions @ directions[index])


def spread(directions: Floats, count: int) -> NDArray[np.intp]:
    """Up to `count` different ones of these unit vectors, each far from those before it."""
    # Not the very farthest: at even spacing, every view of a square could be one that mirrors itself in an eighth turn.
    rng = np.random.default_rng(0)
    chosen = [int(np.abs(directions[:, 2]).argmin())]
    nearness = directions @ directions[chosen[0]]
    while len(chosen) < count and nearness.min() < 1 - 1e-6:
        chosen.append(int(rng.choice(np.flatnonzero(1 - nearness > 0.5 * (1 - nearness.min())))))
        nearness = np.maximum(nearness, directions @ directions[chosen[-1]])
    return np.array(chosen)
