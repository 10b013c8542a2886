"""The threads that work on photos, behind a short queue. Their memory is bounded by the pixels that they hold."""

import asyncio
import ctypes
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Condition, Lock
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from station.service.limits import Limits, busy

Result = TypeVar("Result")

_IS_GLIBC, _M_ARENA_MAX = platform.libc_ver()[0] == "glibc", -8


def use_one_heap() -> None:
    """Before any thread starts. Glibc would give each its own, and keep in it the most that it ever held."""
    if _IS_GLIBC:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


class Workers:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._pool = limits, ThreadPoolExecutor(limits.workers, "photo")
        self._free_pixels, self._freed, self._first_in_line = limits.photo_pixels, Condition(), Lock()
        self.load = 0
        """The photos that are waiting or being worked on."""

    def require_room(self) -> None:
        if self.load >= self._limits.workers + self._limits.waiting:
            raise busy()

    async def run(self, request: Request, pixels: int, work: Callable[[], Result]) -> Result:
        """Work that has not begun is dropped when its client leaves, or has waited too long."""
        self.require_room()
        self.load += 1
        job = self._pool.submit(self._within, pixels, work)
        done, left = asyncio.wrap_future(job), asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait(
                list[asyncio.Future[Any]]([done, left]),
                timeout=self._limits.wait_s,
                return_when=asyncio.FIRST_COMPLETED,
            )
            if job.cancel():
                raise ClientDisconnect if left.done() else busy()
            return await done
        finally:
            self.load -= 1
            left.cancel()
            done.cancel()
            # An error's traceback holds this frame, and these hold the error: the photo would await the collector.
            del job, done

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _within(self, pixels: int, work: Callable[[], Result]) -> Result:
        # Only the first in line waits for room, or small photos would pass a large one for ever.
        with self._first_in_line, self._freed:
            self._freed.wait_for(lambda: self._free_pixels >= pixels)
            self._free_pixels -= pixels
        try:
            # The largest photos' arrays lie outside the heap, and would come on top of its free parts.
            if _IS_GLIBC and 2 * pixels > self._limits.photo_pixels:
                ctypes.CDLL(None).malloc_trim(0)
            return work()
        finally:
            with self._freed:
                self._free_pixels += pixels
                self._freed.notify()
