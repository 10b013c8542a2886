"""Time as the drivers see it, so that a simulation can supply its own."""

import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since some fixed moment."""

    def sleep(self, seconds: float, /) -> None: ...


class SystemClock:
    def now(self) -> float:
        # On Linux it is the monotonic clock, which stamps frames. On Windows that one may tick only every 16 ms.
        return time.perf_counter()

    def sleep(self, seconds: float, /) -> None:
        time.sleep(seconds)
