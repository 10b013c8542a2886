"""Restoring an object's previous model, and renaming or removing the object wherever the workspace names it."""

import csv
import io
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from station.errors import StationError
from station.progress import Progress, silent
from station.tables import encode_table
from station.training.checks import Check
from station.training.tasks import Tasks
from station.workspace.contexts import Contexts
from station.workspace.disks import delete, patiently
from station.workspace.files import storing, write_durably
from station.workspace.models import DEFAULT_METHOD, Method, Shelf, changing_models, shelves
from station.workspace.names import clean_name, key_of, name_of
from station.workspace.passes import Pass
from station.workspace.store import Workspace
from station.workspace.versions import Versions


@dataclass(frozen=True)
class Belongings:
    """What removing an object deletes, and what it leaves."""

    name: str
    passes: int
    """Those set aside too."""
    files_bytes: int
    elsewhere: list[Path]
    """Its frames' folders outside the workspace. They stay, since a copy of the workspace may use them too."""


def restore(
    workspace: Workspace, name: str, *, method: Method = DEFAULT_METHOD, grey: bool = False, progress: Progress = silent
) -> None:
    """Put the previous model back in use. Training keeps it there until the frames change, or it is told to accept."""
    shelf, name = Shelf(workspace, method, grey=grey), _known(workspace, name)
    with changing_models(workspace), storing(shelf.folder), threadpool_limits(1, "blas"):
        tasks, versions = Tasks(shelf, progress), Versions(shelf, name)
        current = tasks.in_use(name)
        if not (previous := versions.previous(current)) or not versions[previous].model.exists():
            raise StationError(f"{name}: has no previous model in {shelf.folder.absolute()}; nothing was changed")
        if tasks.digest_in(versions[previous].model) != previous:
            raise StationError(f"{versions[previous].model}: is damaged, and cannot be restored; nothing was changed")
        if current:
            versions.decline(current, "that was restored")
        versions.put_in_use(previous)
        tasks.share({each: digest for each in shelf.names() if (digest := tasks.in_use(each))})


def rename(workspace: Workspace, old: str, new: str) -> None:
    """Nothing needs training afterwards. If it is interrupted, the same call finishes it."""
    old, new, begun = clean_name(old), clean_name(new), workspace.root / "models" / ".renaming"
    intent = json.dumps([old, new]).encode()
    with _changing(workspace, _known(workspace, old), new):
        both = all(_pass_folders(workspace.folder(name)) for name in (old, new))
        if both or not (begun.exists() and begun.read_bytes() == intent):
            if taken := [each for each in _names(workspace) if key_of(each) == key_of(new) and each != old]:
                raise StationError(f"{taken[0]}: exists already; choose another name, or remove that object first")
            if new == old:
                raise StationError(f"{old}: is its name already; give another")
            write_durably(begun, intent)
        _follow(workspace, old, new)
        for held in _passes(workspace, old):
            if (truth := held.files_folder / "truth.csv").exists():
                _rename_in_truth(truth, new)
        for source, target in zip(_places(workspace, old), _places(workspace, new), strict=True):
            if source.exists():
                # What a failed import or training left under the new name holds neither a pass nor a model.
                if target.is_dir() and not target.samefile(source):
                    delete(target)
                patiently(source.rename, target)
        delete(begun)


def belongings(workspace: Workspace, name: str) -> Belongings:
    folder = workspace.folder(name := _known(workspace, name))
    elsewhere = [held.files_folder.resolve() for held in _passes(workspace, name) if held.info.frames_at]
    size = sum(path.lstat().st_size for path in folder.rglob("*"))
    return Belongings(name, len(_pass_folders(folder)), size, elsewhere)


def remove(workspace: Workspace, name: str) -> Belongings:
    """Its frames, its models of every method, and its place in the contexts. It does not ask."""
    gone = belongings(workspace, name)
    with _changing(workspace, gone.name):
        _follow(workspace, gone.name, None)
        for place in _places(workspace, gone.name):
            delete(place)
    return gone


def _pass_folders(folder: Path) -> list[Path]:
    return [*folder.glob("pass-*"), *folder.glob("set-aside-*")]


def _passes(workspace: Workspace, name: str) -> Iterator[Pass]:
    """Those that can be read: a damaged one is a good reason to remove an object."""
    for folder in _pass_folders(workspace.folder(name)):
        with suppress(StationError):
            yield Pass.open(name, folder)


def _names(workspace: Workspace) -> set[str]:
    aside = (name_of(folder.parent.name) for folder in workspace.set_aside_passes())
    return {*workspace.objects(), *aside, *(name for shelf in shelves(workspace) for name in shelf.names())}


def _known(workspace: Workspace, name: str) -> str:
    if (name := clean_name(name)) not in _names(workspace):
        raise workspace.no_such_object(name)
    return name


def _places(workspace: Workspace, name: str) -> list[Path]:
    """The frames are last, so that the object is known until all is done."""
    models = (place for shelf in shelves(workspace) for place in (Versions(shelf, name).folder, shelf.path(name)))
    return [*models, workspace.folder(name)]


@contextmanager
def _changing(workspace: Workspace, *names: str) -> Iterator[None]:
    with changing_models(workspace), storing(workspace.root):
        for name in names:
            if workspace.folder(name).is_dir() and workspace.is_being_written(name):
                raise StationError(f"{name}: a capture or import is writing it; wait for that to end")
        yield


def _follow(workspace: Workspace, old: str, new: str | None) -> None:
    """Change the name, or drop it, where other files mention it."""
    Contexts(workspace).rename_object(old, new)
    for shelf in shelves(workspace):
        shutil.rmtree(shelf.stage, ignore_errors=True)
        if shelf.method == "learned" and shelf.folder.exists():
            from station.training import naming

            naming.rename(shelf.folder, old, new)
        for path in shelf.folder.glob("versions/*/*/check.json"):
            if (check := Check.load(path)) and (renamed := check.renamed(old, new)) != check:
                renamed.save(path)


def _rename_in_truth(path: Path, new: str) -> None:
    header, *rows = list(csv.reader(io.StringIO(path.read_text("utf-8-sig", "replace")))) or [[]]
    renamed = (
        [new if key == "object" and cell else _number(cell) for key, cell in zip(header, row, strict=False)]
        for row in rows
    )
    write_durably(path, encode_table(header, renamed))


def _number(cell: str) -> str | float:
    """Or a negative one would be taken for a formula."""
    with suppress(ValueError):
        return int(cell)
    with suppress(ValueError):
        return float(cell)
    return cell
