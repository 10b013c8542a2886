"""What all commands share: the workspace in use, messages and progress on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from station.errors import StationError
from station.progress import Progress

if TYPE_CHECKING:
    from station.workspace.store import Workspace

LOG_EVERY_S = 10.0
_LEAST_TIMED_S = 1.0
_open: list[Progress] = []

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def workspace_of(context: typer.Context) -> "Workspace":
    from station.workspace.store import Workspace

    return Workspace(context.obj)


def say(message: str) -> None:
    """A message for the person, kept apart from the results."""
    print(message, file=sys.stderr, flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def finish(summary: str | None, problems: list[str]) -> None:
    """End a batch: its problems, its summary, and a failure if there were any."""
    for problem in problems:
        say(f"error: {problem}")
    if summary:
        print(f"{summary}; {count(len(problems), 'error')}" if problems else summary)
    if problems:
        raise typer.Exit(1)


@contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    """One item's failure does not stop the batch."""
    try:
        yield
    except StationError as error:
        problems.append(str(error))


@contextmanager
def as_note() -> Iterator[None]:
    """A failure beside the command's job does not fail the command."""
    try:
        yield
    except StationError as error:
        say(f"note: {error}")


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """A bar with the time left on a terminal; a plain line now and then in a log.

    What it gives reports to whichever display is open at the time, so a recogniser may keep it for later photos.
    """
    if _open:
        yield _to_the_open_display
        return
    with _display() as show:
        _open.append(show)
        try:
            yield _to_the_open_display
        finally:
            _open.clear()


def _to_the_open_display(task: str, done: int, total: int, /) -> None:
    for show in _open:
        show(task, done, total)


@contextmanager
def _display() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _LoggedProgress()
        return

    from rich import console, progress

    columns = (
        progress.SpinnerColumn("line"),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        "left",
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bars:
        shown: dict[str, progress.TaskID] = {}

        def show(task: str, done: int, total: int, /) -> None:
            if task not in shown:
                if shown:
                    bars.remove_task(shown.popitem()[1])
                shown[task] = bars.add_task(task, total=total, completed=done)
            bars.update(shown[task], completed=done, total=total)

        notice = logging.getLogger("station.compiling")
        notice.handlers, notice.propagate = [logging.StreamHandler()], False
        notice.setLevel(logging.INFO)
        show("Starting", 0, 1)
        yield show


class _LoggedProgress:
    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}
        self._logged = time.monotonic()

    def __call__(self, task: str, done: int, total: int, /) -> None:
        # The clock starts after the first item, which may have waited for code to compile.
        if not done:
            self._starts.pop(task, None)
            return
        now = time.monotonic()
        start, first = self._starts.setdefault(task, (now, done))
        if now - self._logged >= LOG_EVERY_S:
            self._logged, line = now, f"{task}: {done}/{total}"
            if done > first and now - start >= _LEAST_TIMED_S:
                line += f", {timedelta(seconds=round((now - start) / (done - first) * (total - done)))} left"
            say(line)
