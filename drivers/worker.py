"""A timeout for libraries whose calls can block for ever."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from station.drivers.devices import CameraFault

Result = TypeVar("Result")

_LOOK_S = 0.2
"""On Windows, Ctrl-C is noticed only between two waits."""


class Worker:
    """Runs one camera's calls on one thread. A stuck thread is abandoned, and does not keep the program alive."""

    def __init__(self, name: str, timeout_s: float) -> None:
        self._name, self._timeout_s = name, timeout_s
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._stuck = False
        threading.Thread(target=self._serve, name=name, daemon=True).start()

    def run(self, doing: str, call: Callable[[], Result]) -> Result:
        result: Future[Result] = Future()
        if not self._stuck:
            self._jobs.put((call, result))
            looks = math.ceil(self._timeout_s / _LOOK_S)
            if any(wait([result], self._timeout_s / looks).done for _ in range(looks)):
                return result.result()
        self._stuck = True
        raise CameraFault(
            f"{self._name}: stuck for {self._timeout_s:g} s while {doing}; check its cable and power, "
            "or raise camera.timeout_s in station.yaml if it is that slow"
        )

    def finish(self, release: Callable[[], object]) -> None:
        """`release` waits its turn behind a stuck call: freeing a device that is in use can crash the process."""
        if self._stuck:
            self._jobs.put((release, Future()))
        try:
            with suppress(CameraFault):
                self.run("closing", release)
        finally:
            self._jobs.put(None)

    def _serve(self) -> None:
        while job := self._jobs.get():
            call, result = job
            try:
                result.set_result(call())
            except BaseException as error:
                result.set_exception(error)
            # A picture must not stay alive for as long as the thread waits.
            del job, call, result
