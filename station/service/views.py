"""Pictures of the artefacts, made from their frames when a visitor first asks, and kept in memory."""

import asyncio
import errno
import json
import logging
import os
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from station.export.spin import pictures_of, portrait_of, spin_views
from station.service.limits import Refusal
from station.views.posed import View, posed_views
from station.workspace.files import mark_of
from station.workspace.inventory import shares_axes
from station.workspace.passes import JOURNAL
from station.workspace.store import Workspace

log = logging.getLogger(__name__)

_KEPT_BYTES = 150_000_000
_MOST_WAITING = 32
_WAIT_S, _RETRY_S = 5.0, 300.0
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_CHANGES = frozenset({"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir"})
_thread = threading.local()


class Gallery:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._closed = workspace, False
        # A thread for each kind, so that a card's picture does not wait behind hundreds of views.
        self._pools = {
            kind: ThreadPoolExecutor(1, kind, _only_reading, (workspace.root / "objects",))
            for kind in ("portrait", "spin")
        }
        self._made: OrderedDict[tuple[str, str, str], Future[bytes]] = OrderedDict()

    async def portrait(self, name: str) -> bytes:
        """A WebP file."""
        return await self._get("portrait", name, portrait_of)

    async def spin(self, name: str) -> bytes:
        """JSON."""
        return await self._get(
            "spin", name, lambda views: json.dumps(pictures_of(spin_views(views), self._go_on)).encode()
        )

    def close(self) -> None:
        self._closed = True
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def _journals(self, name: str) -> list[Path]:
        return sorted(self._workspace.folder(name).glob(f"pass-*/{JOURNAL}"))

    async def _get(self, kind: str, name: str, make: Callable[[Sequence[View]], bytes]) -> bytes:
        key = kind, name, mark_of(await asyncio.to_thread(self._journals, name))
        later = Refusal(503, "the view is being prepared; try again in a moment", retry_s=1)
        if key not in self._made:
            if sum(not each.done() for each in self._made.values()) >= _MOST_WAITING:
                raise later
            self._made[key] = self._pools[kind].submit(self._make, name, make)
        self._made.move_to_end(key)
        job = self._made[key]
        await asyncio.wait([asyncio.wrap_future(job)], timeout=_WAIT_S)
        self._trim()
        if not job.done():
            raise later
        if not job.result():
            # Their disk may be back by then.
            asyncio.get_running_loop().call_later(_RETRY_S, self._made.pop, key, None)
            raise Refusal(404, "there is no view of this artefact")
        return job.result()

    def _make(self, name: str, make: Callable[[Sequence[View]], bytes]) -> bytes:
        try:
            passes = self._workspace.passes(name)
            # A flipped pass may first have to be joined, which is training's work.
            upright = [
                held for held in passes if not (held.info.test or held.info.flipped) and shares_axes(held, passes)
            ]
            chosen = [(held, frames) for held in upright if (frames := held.frames()) and not held.unconfirmed()]
            return make(posed_views(chosen, progress=self._go_on)) if chosen else b""
        except Exception as error:  # Whatever state the frames are in, the rest of the page works without them.
            if not self._closed:
                log.warning("note: %s has no view: %s", name, error)
            return b""

    def _go_on(self, task: str, done: int, total: int, /) -> None:
        if self._closed:
            raise CancelledError

    def _trim(self) -> None:
        sizes = {key: len(job.result()) for key, job in self._made.items() if job.done()}
        excess = sum(sizes.values()) - _KEPT_BYTES
        for key, size in sizes.items():
            if excess > 0:
                excess -= size
                del self._made[key]


def _only_reading(folder: Path) -> None:
    """To this thread the folder is a read-only disk. Masks that are missing there are made, but not stored."""
    _thread.folder = folder.absolute()
    _watch_writes()


@cache
def _watch_writes() -> None:
    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CHANGES and (folder := getattr(_thread, "folder", None)) and not isinstance(arguments[0], int):
            path = Path(os.fsdecode(arguments[0])).absolute()
            if path.is_relative_to(folder) and (event != "open" or arguments[2] & _WRITING):
                raise OSError(errno.EROFS, "the service only reads the workspace", str(path))

    sys.addaudithook(refuse)
