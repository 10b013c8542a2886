"""Something costly that several threads may ask for at the same time."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import TypeVar

Made = TypeVar("Made")


def once(make: Callable[[], Made]) -> Callable[[], Made]:
    cached, lock = cache(make), Lock()

    def get() -> Made:
        with lock:
            return cached()

    return get
