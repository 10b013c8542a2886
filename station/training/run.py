"""Build the models that are missing or out of date."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from station.errors import StationError
from station.progress import Progress, silent
from station.training.learned import LearnedBuilder
from station.training.paper import PaperBuilder
from station.training.sources import Sources, sources_of
from station.workspace.inventory import nominal_note
from station.workspace.models import DEFAULT_METHOD, Method, Shelf
from station.workspace.store import Workspace


@dataclass
class Trained:
    """Names of objects, and what went wrong."""

    built: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A line for each capture or object that was left out. Its earlier model, if any, stays."""
    notes: list[str] = field(default_factory=list)


class Builder(Protocol):
    """A method's training, in three rounds, so that the second can use what the first made of every object."""

    def is_current(self, name: str, sources: Sources) -> bool: ...

    def begin(self) -> None:
        """Raises if nothing could be built."""

    def prepare(self, name: str, sources: Sources) -> None: ...

    def build(self, name: str, sources: Sources) -> None: ...

    def finish(self) -> None:
        """Bring whatever the objects share up to date."""


def train(
    workspace: Workspace, *, method: Method = DEFAULT_METHOD, grey: bool = False, progress: Progress = silent
) -> Trained:
    """One object's fault does not stop the others. Each model is replaced in one step, so recognition can go on."""
    shelf, names = Shelf(workspace, method, grey=grey), workspace.objects()
    if not names:
        raise StationError(f"{workspace.root.absolute()}: holds no frames; run `station capture` or `station import`")
    builder, trained = _builder(workspace, shelf, method, grey, progress), Trained()
    due: dict[str, Sources] = {}
    for name in names:
        with _noting(trained, shelf.path(name)):
            if not (sources := _sources(workspace, name, trained, progress)).passes:
                continue
            if builder.is_current(name, sources):
                trained.current.append(name)
            else:
                due[name] = sources
    if due:
        builder.begin()
    for name, sources in list(due.items()):
        del due[name]
        with _noting(trained, shelf.path(name)):
            builder.prepare(name, sources)
            due[name] = sources
    for name, sources in due.items():
        with _noting(trained, shelf.path(name)):
            builder.build(name, sources)
            trained.built.append(name)
    with _noting(trained, shelf.folder):
        builder.finish()
    trained.notes += [
        f"{name}: has no frames here, but is still recognised; delete {shelf.path(name)} to forget it"
        for name in sorted(set(shelf.names()) - set(names))
    ]
    return trained


def _builder(workspace: Workspace, shelf: Shelf, method: Method, grey: bool, progress: Progress) -> Builder:
    return PaperBuilder(shelf, grey, progress) if method == "paper" else LearnedBuilder(workspace, shelf, progress)


def _sources(workspace: Workspace, name: str, trained: Trained, progress: Progress) -> Sources:
    sources = sources_of(workspace, name, progress=progress)
    trained.problems += sources.unfinished
    trained.notes += [*sources.apart, *(note for held, _ in sources.passes for note in nominal_note(held))]
    if not (sources.passes or sources.unfinished):
        trained.notes.append(f"{name}: has no frames to train on; capture or import some")
    return sources


@contextmanager
def _noting(trained: Trained, path: Path) -> Iterator[None]:
    try:
        yield
    except StationError as error:
        trained.problems.append(str(error))
    except OSError as error:
        trained.problems.append(
            f"{path}: cannot be built ({error.strerror}); check the disk's room and permissions, then train again"
        )
