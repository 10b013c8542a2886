"""Firmware's work that takes time, written as generators."""

import math
from collections.abc import Callable, Iterator

Waiting = Iterator[float]
"""It yields the moment at which to go on; infinity means "when anything changes"."""


def until(done: Callable[[], object]) -> Waiting:
    while not done():
        yield math.inf
