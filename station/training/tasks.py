"""The pieces of a training run. Each reads and writes the workspace only, and may run anywhere, or twice."""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from station.errors import StationError
from station.progress import Progress, silent
from station.training.builder import Digests, builder_of
from station.training.checks import FORMAT, Check
from station.training.sources import Sources, sources_of
from station.workspace.arrays import opened
from station.workspace.disks import delete, windows_remedy
from station.workspace.files import duplicate
from station.workspace.inventory import nominal_note
from station.workspace.models import Shelf
from station.workspace.records import Record
from station.workspace.versions import Version, Versions

Result = TypeVar("Result")


class Standing(Record, frozen=True):
    """How an object's model stands to its frames."""

    in_use: str | None = None
    """The digest of the model that answers, if it is whole."""
    wanted: str | None = None
    """That of the frames and settings, if there are frames to train on."""
    finished: bool = False
    """Nothing is missing in the wanted version."""
    lasting: bool = True
    """Another look would find the same, as long as no file of the workspace changes."""
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Failure:
    line: str


class Tasks:
    def __init__(self, shelf: Shelf, progress: Progress = silent) -> None:
        self.shelf, self._progress, self.builder = shelf, progress, builder_of(shelf, progress)

    def in_use(self, name: str) -> str | None:
        return self.digest_in(self.shelf.path(name))

    def digest_in(self, model: Path) -> str | None:
        """None if it is missing or damaged."""
        with suppress(StationError):
            return self.builder.digest_in(model)
        return None

    def survey(self, name: str) -> Standing:
        """Reads the journals and what training kept, and deletes what is damaged of that."""
        in_use = self.in_use(name)
        sources = sources_of(self.shelf.workspace, name, progress=self._progress)
        problems, notes = [*sources.unfinished], [*sources.apart]
        notes += [note for held, _ in sources.passes for note in nominal_note(held)]
        wanted = self.builder.digest(sources) if sources.passes else None
        if not wanted and not in_use and self.shelf.path(name).exists():
            problems.append(f"{self.shelf.path(name)}: is damaged, and has no frames to be rebuilt from; remove it")
        elif not wanted and not problems:
            forget = "has no frames to train on, but is still recognised; `station remove` forgets it"
            notes.append(f"{name}: {forget if in_use else 'has no frames to train on; capture or import some'}")
        return Standing(
            in_use=in_use,
            wanted=wanted,
            finished=bool(wanted and self._tidied(name, wanted, sources)),
            lasting=not sources.apart,
            problems=tuple(problems),
            notes=tuple(notes),
        )

    def begin(self) -> None:
        self.builder.begin()

    def prepare(self, name: str, wanted: str, in_use: str | None) -> None:
        versions = Versions(self.shelf, name)
        if in_use and not versions[in_use].model.exists():
            duplicate(self.shelf.path(name), versions[in_use].model)
        sources = sources_of(self.shelf.workspace, name, progress=self._progress)
        if self.builder.digest(sources) != wanted:
            raise StationError(f"{name}: its frames changed during training; train again")
        self.builder.prepare(name, sources, versions[wanted])

    def build(self, name: str, wanted: str, companions: Digests) -> None:
        others = [Versions(self.shelf, other)[digest] for other, digest in companions.items()]
        self.builder.build(name, Versions(self.shelf, name)[wanted], others)

    def stage(self, in_use: Digests, new: Digests) -> None:
        """Lay out the collection as it would be with the new models, where recognition does not look."""
        for stale in self.shelf.stage.glob("*.npz"):
            delete(stale)
        for name in {**in_use, **new}:
            model = Versions(self.shelf, name)[new[name]].model if name in new else self.shelf.path(name)
            duplicate(model, self.shelf.staged(name))
        self.builder.share(self.shelf.stage, {**in_use, **new})

    def check(self, name: str, wanted: str, rival: str | None) -> str | None:
        """Returns why the model of the digest `rival` is the better one, if it is."""
        from station.training.checking import objection, self_check
        from station.training.trial import Trial

        versions = Versions(self.shelf, name)
        version, examinee = versions[wanted], self.builder.examinee(name)
        if not (check := Check.load(version.check)):
            check = self_check(name, Trial.load(version.trial), examinee)
            check.save(version.check)
        return objection(name, check, versions[rival], examinee) if rival else None

    def share(self, in_use: Digests) -> list[str]:
        return self.builder.share(self.shelf.folder, in_use)

    def _tidied(self, name: str, wanted: str, sources: Sources) -> bool:
        """Whether the version is finished."""
        version = Versions(self.shelf, name)[wanted]
        caches = self.builder.caches(version)
        for path in caches:
            if not _is_whole(path):
                delete(path)
        if self.digest_in(version.model) != wanted:
            delete(version.model)
        if not _has_trial(version, sources):
            delete(version.trial)
            delete(version.check)
        parts = (version.model, version.trial, *caches)
        return all(path.exists() for path in parts) and Check.load(version.check) is not None


def attempt(name: str, task: Callable[[Tasks], Result], tasks: Tasks) -> Result | Failure:
    """One object's fault, of whatever kind, must not cost the others their night."""
    try:
        return task(tasks)
    except Exception as error:
        return Failure(_line(name, error))


def _line(name: str, error: Exception) -> str:
    if isinstance(error, StationError):
        return str(error)
    if isinstance(error, OSError):
        remedy = windows_remedy(error) or "check the disk's room and permissions"
        return f"{error.filename or name}: {error.strerror}; {remedy}, then train again"
    if isinstance(error, MemoryError):
        return f"{name}: the memory ran out; close other programs, or train with --workers 1"
    return f"{name}: training failed ({' '.join(repr(error).split())}); please report this"


def _is_whole(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as file:
            return file.testzip() is None
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile):
        return False


def _has_trial(version: Version, sources: Sources) -> bool:
    with suppress(StationError), opened(version.trial, FORMAT) as (head, _):
        return bool(head["tests"] == sources.tests_digest) and _is_whole(version.trial)
    return False
