"""Pictures of the artefacts, made when a visitor first asks, and kept in memory."""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from math import inf
from pathlib import Path

from station.service.limits import Refusal
from station.service.pictures import FramePictures, ModelPictures, Pictures
from station.views.masks import LAYER
from station.workspace.files import mark_of
from station.workspace.models import Shelf
from station.workspace.store import Workspace

log = logging.getLogger(__name__)

_KEPT_BYTES = {"portrait": 20_000_000, "spin": 60_000_000}
_MOST_WAITING = 16
_WAIT_S, _RETRY_S = 5.0, 300.0


@dataclass(frozen=True)
class _Made:
    data: bytes
    """Empty if there is nothing to make it from."""
    mark: str
    until: float = inf
    """It is a makeshift for frames that could not be read, whose disk may be back by then."""


class Gallery:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._closed = workspace, False
        # A thread for each kind, so that a card's picture does not wait behind hundreds of views.
        self._pools = {kind: ThreadPoolExecutor(1, kind) for kind in _KEPT_BYTES}
        self._jobs: dict[str, dict[str, Future[_Made]]] = {kind: {} for kind in _KEPT_BYTES}
        """The latest asked for last."""

    async def portrait(self, name: str) -> bytes:
        """A WebP file."""
        return await self._get("portrait", name, lambda pictures: pictures.portrait())

    async def spin(self, name: str) -> bytes:
        """JSON."""
        return await self._get("spin", name, lambda pictures: json.dumps(pictures.all_round(self._go_on)).encode())

    def close(self) -> None:
        self._closed = True
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def _model(self, name: str) -> Path:
        return Shelf(self._workspace, "learned", grey=False).path(name)

    def _mark(self, name: str) -> str:
        """Of what training writes. The journals change with every frame of a capture that is under way."""
        return mark_of([self._model(name), *sorted(self._workspace.folder(name).glob(f"pass-*/{LAYER}"))])

    async def _get(self, kind: str, name: str, make: Callable[[Pictures], bytes]) -> bytes:
        mark, jobs = await asyncio.to_thread(self._mark, name), self._jobs[kind]
        later = Refusal(503, "the view is being prepared; try again in a moment", retry_s=1)
        job = jobs.pop(name, None)
        if not job or (job.done() and (job.result().mark != mark or job.result().until < time.monotonic())):
            if sum(not each.done() for each in jobs.values()) >= _MOST_WAITING:
                raise later
            job = self._pools[kind].submit(self._make, name, mark, make)
        jobs[name] = job
        await asyncio.wait([asyncio.wrap_future(job)], timeout=_WAIT_S)
        self._trim(kind)
        if not job.done():
            raise later
        if not job.result().data:
            raise Refusal(404, "there is no view of this artefact")
        return job.result().data

    def _make(self, name: str, mark: str, make: Callable[[Pictures], bytes]) -> _Made:
        until, model = inf, self._model(name)
        sources: list[Callable[[], Pictures | None]] = [
            lambda: FramePictures.of(self._workspace, name),
            lambda: ModelPictures(model) if model.exists() else None,
        ]
        for source in sources:
            try:
                if pictures := source():
                    return _Made(make(pictures), mark, until)
            except Exception as error:  # Whatever state the files are in, the rest of the page works without them.
                if self._closed:
                    break
                log.warning("note: the pictures of %s are small or missing: %s", name, error)
                until = time.monotonic() + _RETRY_S
        return _Made(b"", mark, until)

    def _go_on(self, task: str, done: int, total: int, /) -> None:
        if self._closed:
            raise CancelledError

    def _trim(self, kind: str) -> None:
        sizes = {name: len(job.result().data) for name, job in self._jobs[kind].items() if job.done()}
        excess = sum(sizes.values()) - _KEPT_BYTES[kind]
        for name, size in sizes.items():
            if excess > 0:
                excess -= size
                del self._jobs[kind][name]
