"""Build the models that are missing or out of date."""

from contextlib import suppress
from dataclasses import dataclass, field

from station.errors import StationError
from station.paper.model import Model
from station.progress import Progress, silent
from station.training.sources import sources_of
from station.workspace.files import make_folder, write_durably
from station.workspace.inventory import nominal_note
from station.workspace.models import Method, Shelf
from station.workspace.store import Workspace


@dataclass
class Trained:
    """Names of objects, and what went wrong."""

    built: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A line for each capture or object that was left out. Its earlier model, if any, stays."""
    notes: list[str] = field(default_factory=list)


def train(
    workspace: Workspace, *, method: Method = "paper", grey: bool = False, progress: Progress = silent
) -> Trained:
    """One object's fault does not stop the others. Each model is replaced in one step, so recognition can go on."""
    shelf, names = Shelf(workspace, method, grey=grey), workspace.objects()
    if not names:
        raise StationError(f"{workspace.root.absolute()}: holds no frames; run `station capture` or `station import`")
    trained = Trained()
    for name in names:
        try:
            _train_object(workspace, shelf, name, grey, trained, progress)
        except StationError as error:
            trained.problems.append(str(error))
        except OSError as error:
            trained.problems.append(
                f"{shelf.path(name)}: cannot be built ({error.strerror}); "
                "check the disk's room and permissions, then train again"
            )
    trained.notes += [
        f"{name}: has no frames here, but is still recognised; delete {shelf.path(name)} to forget it"
        for name in sorted(set(shelf.names()) - set(names))
    ]
    return trained


def _train_object(
    workspace: Workspace, shelf: Shelf, name: str, grey: bool, trained: Trained, progress: Progress
) -> None:
    sources = sources_of(workspace, name)
    trained.problems += sources.unfinished
    trained.notes += [*sources.apart, *(note for held, _ in sources.passes for note in nominal_note(held))]
    if not sources.passes:
        if not sources.unfinished:
            trained.notes.append(f"{name}: has no frames to train on; capture or import some")
        return
    with suppress(StationError):
        if sources.made(Model.load(shelf.path(name)).made_from):
            trained.current.append(name)
            return

    # Late, so that a run with nothing to build does not wait for them.
    from station.paper.fitting import fit
    from station.views.posed import posed_views

    views = posed_views(sources.passes, progress=progress)
    model = fit(views, made_from=sources.made_from(), grey=grey, progress=progress)
    make_folder(shelf.folder)
    write_durably(shelf.path(name), model.to_bytes())
    trained.built.append(name)
