"""Who does the tasks: by default, threads of this process."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from typing import Protocol

from station.progress import Progress
from station.threads import WORKERS
from station.training.tasks import Failure, Result, Tasks, attempt
from station.workspace.models import Shelf

DEFAULT_WORKERS = min(2, WORKERS)
"""Each object also uses several threads. A second fills the time in which the first can use only one."""
_LOOK_S = 0.5
"""On Windows, Ctrl-C is noticed only between two waits."""


class Workers(Protocol):
    def run(self, title: str, calls: Mapping[str, Callable[[Tasks], Result]]) -> Iterator[tuple[str, Result | Failure]]:
        """Each object's result, as it comes."""

    def close(self) -> None: ...


class Threads:
    """No process is started, so none outlives a kill."""

    def __init__(self, shelf: Shelf, count: int, progress: Progress) -> None:
        self._count, self._progress, self._alone, self._closed = count, progress, True, False
        self._tasks, self._pool = Tasks(shelf, self._relay), ThreadPoolExecutor(count)

    def run(self, title: str, calls: Mapping[str, Callable[[Tasks], Result]]) -> Iterator[tuple[str, Result | Failure]]:
        self._alone = min(self._count, len(calls)) <= 1
        if self._alone:
            for done, (name, call) in enumerate(calls.items()):
                self._progress(title, done, len(calls))
                yield name, attempt(name, call, self._tasks)
            return
        names = {self._pool.submit(attempt, name, call, self._tasks): name for name, call in calls.items()}
        self._progress(title, 0, len(calls))
        while names:
            for future in wait(names, _LOOK_S, FIRST_COMPLETED).done:
                yield names.pop(future), future.result()
                self._progress(title, len(calls) - len(names), len(calls))

    def close(self) -> None:
        self._closed = True
        self._pool.shutdown(cancel_futures=True)

    def _relay(self, task: str, done: int, total: int, /) -> None:
        # Nothing else can stop a thread after an interrupt.
        if self._closed:
            raise CancelledError
        if self._alone:
            self._progress(task, done, total)
