"""The tasks on a Dask cluster whose workers see the workspace under the same path."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

from station.errors import StationError, install_advice
from station.progress import Progress
from station.training.tasks import Failure, Result, Tasks, attempt
from station.workspace.disks import delete
from station.workspace.files import store_file
from station.workspace.models import Method, Shelf
from station.workspace.store import Workspace

CONNECT_S, PATIENCE_S = 10, 120
"""How long to wait for the scheduler, and for it to have any worker."""
_LOOK_S, _LOOKS = 0.05, 40
"""The scheduler is asked for its workers after so many looks at the tasks."""
_STARTING = Lock()


@dataclass(frozen=True)
class _Job:
    root: str
    method: Method
    grey: bool
    release: str
    token: str
    """Also in a file of the workspace, by which a worker knows that it sees this one, and not a copy."""


class Cluster:
    """It connects when there is a task. Dask gives the tasks of a worker that dies to another."""

    def __init__(self, shelf: Shelf, address: str, progress: Progress) -> None:
        if not find_spec("distributed"):
            raise StationError(f"--scheduler needs Dask; {install_advice('cluster')}")
        self._shelf, self._address, self._progress = shelf, address, progress
        self._job = _Job(str(shelf.workspace.root.absolute()), shelf.method, shelf.grey, _release(), uuid4().hex)
        self._client: Any = None

    def run(self, title: str, calls: Mapping[str, Callable[[Tasks], Result]]) -> Iterator[tuple[str, Result | Failure]]:
        if not calls:
            return
        client = self._connected()
        try:
            names = {client.submit(_perform, self._job, name, call, pure=False): name for name, call in calls.items()}
            self._progress(title, 0, len(calls))
            while names:
                for future in self._finished(list(names)):
                    name = names.pop(future)
                    yield name, self._result(name, future)
                    self._progress(title, len(calls) - len(names), len(calls))
        except StationError:
            raise
        except Exception as error:  # Dask tells of a lost scheduler in many ways.
            raise StationError(
                f"{self._address}: the scheduler was lost ({type(error).__name__}); train again to go on"
            ) from error

    def close(self) -> None:
        if self._client:
            self._client.close()
            delete(_token_file(self._shelf, self._job))

    def _connected(self) -> Any:
        from distributed import Client

        if not self._client:
            try:
                self._client = Client(self._address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError, TypeError) as error:
                raise StationError(
                    f"{self._address}: no Dask scheduler answers there; start one with `dask scheduler`, "
                    "and give its address, such as tcp://host:8786"
                ) from error
            for stale in self._shelf.folder.glob(".run-*"):
                delete(stale)
            store_file(_token_file(self._shelf, self._job), b"")
        return self._client

    def _finished(self, futures: list[Any]) -> list[Any]:
        manned = time.monotonic()
        while time.monotonic() - manned < PATIENCE_S:
            for _ in range(_LOOKS):
                if done := [future for future in futures if future.done()]:
                    return done
                time.sleep(_LOOK_S)
            if self._client.nthreads():
                manned = time.monotonic()
        raise StationError(f"{self._address}: has had no worker for {PATIENCE_S} s; start one with `dask worker`")

    def _result(self, name: str, future: Any) -> Any:
        from distributed import KilledWorker

        if future.status != "error":
            return future.result()
        if isinstance(error := future.exception(), KilledWorker):
            return Failure(f"{name}: several workers died of it; give each 2 GB of memory or more")
        if isinstance(error, StationError):
            raise error
        raise StationError(f"{self._address}: a worker cannot run the station ({error!r}); install the same release")


def _perform(job: _Job, name: str, call: Callable[[Tasks], Result]) -> Result | Failure:
    with _STARTING:
        tasks = _tasks_of(job)
    return attempt(name, call, tasks)


@lru_cache(1)
def _tasks_of(job: _Job) -> Tasks:
    """A worker loads the pretrained network once a run."""
    shelf = Shelf(Workspace(job.root), job.method, grey=job.grey)
    if _release() != job.release:
        raise StationError(f"a worker has release {_release()} of the station; install {job.release} on every one")
    if not _token_file(shelf, job).exists():
        raise StationError(f"{job.root}: a worker does not see this workspace; mount it under that path on every one")
    return Tasks(shelf)


def _token_file(shelf: Shelf, job: _Job) -> Path:
    return shelf.folder / f".run-{job.token}"


def _release() -> str:
    return version("turntable-station")
