"""The workspace: a folder of objects, each with numbered passes. It can be moved or copied."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from station.errors import StationError
from station.workspace.disks import delete, entry_in
from station.workspace.files import PARTIAL, exclusively, make_folder, rename_folder
from station.workspace.names import clean_name, folder_of, key_of, name_of
from station.workspace.passes import Pass
from station.workspace.records import PassInfo, Source


class Workspace:
    """Nothing is created until something is stored."""

    def __init__(self, root: str | os.PathLike[str] = ".") -> None:
        self.root = Path(root)

    def __repr__(self) -> str:
        return f"Workspace({str(self.root)!r})"

    @property
    def config_file(self) -> Path:
        return self.root / "station.yaml"

    def objects(self) -> list[str]:
        return sorted({name_of(folder.parent.name) for folder in self.root.glob("objects/*/pass-*")})

    def passes(self, name: str) -> list[Pass]:
        """An object's passes, oldest first. The first fixes the object's axes and scale."""
        name = clean_name(name)
        return [Pass.open(name, folder) for _, folder in _numbered(self.folder(name))]

    @contextmanager
    def writing(self, name: str, source: Source) -> Iterator[None]:
        """Be the only writer of an object's passes, and refuse frames that may not join them."""
        name = clean_name(name)
        self.check_addition(name, source)
        make_folder(self.folder(name))
        self._respell(name)
        with exclusively(
            self.folder(name) / ".lock", f"{name}: another capture or import is writing it; wait for that to end"
        ):
            yield

    def is_being_written(self, name: str) -> bool:
        try:
            with FileLock(self.folder(name) / ".lock", timeout=0):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def no_such_object(self, name: str) -> StationError:
        return StationError(f"{name}: no such object in {self.root.absolute()}; see `station list`")

    def check_addition(self, name: str, source: Source) -> None:
        """Raise unless frames of this source may be stored under this name."""
        name = clean_name(name)
        for other in self.objects():
            if other != name and key_of(other) == key_of(name):
                raise StationError(
                    f"{name!r}: differs from the stored {other!r} only in case or unseen characters; "
                    "use that or another name"
                )
        if any((held.info.source == "simulated") != (source == "simulated") for held in self.passes(name)):
            raise StationError(f"{name}: simulated and real frames cannot share an object; use another name")
        if opposite := {"real": "simulated", "simulated": "real"}.get(source):
            for other in self.objects():
                if any(held.info.source == opposite for held in self.passes(other)):
                    raise StationError(
                        f"{self.root}: holds {opposite} frames of {other}, and {source} ones cannot join them; "
                        "use a new workspace"
                    )

    def start_pass(self, name: str, info: PassInfo, *, replacing: Pass | None = None) -> Pass:
        """Add an empty pass, inside `writing`. One that it replaces is set aside, and hands on its number."""
        draft = self.draft_pass(name, info)
        if replacing is None:
            return self.publish(draft)
        self.set_aside(replacing)
        return _renamed(draft, replacing.folder.name)

    def draft_pass(self, name: str, info: PassInfo) -> Pass:
        """Begin a pass, inside `writing`, that no reader sees before `publish`."""
        name = clean_name(name)
        delete(draft := self.folder(name) / PARTIAL)
        return Pass.create(name, draft, info)

    def publish(self, draft: Pass) -> Pass:
        number = 1 + max((number for number, _ in _numbered(draft.folder.parent)), default=0)
        return _renamed(draft, f"pass-{number}")

    def set_aside(self, held: Pass) -> Path:
        """Take a pass out of its object, inside `writing`. Its files stay, in the folder that is returned."""
        names = (f"set-aside-{number}" for number in count(1))
        return _renamed(held, next(name for name in names if not held.folder.with_name(name).exists())).folder

    def set_aside_passes(self) -> list[Path]:
        return sorted(self.root.glob("objects/*/set-aside-*"))

    def folder(self, name: str) -> Path:
        return entry_in(self.root / "objects", folder_of(name))

    def _respell(self, name: str) -> None:
        """Where case is ignored, the folder that a failed capture of `Cup` left would give its name to `cup`."""
        folder = self.folder(name)
        for other in list(folder.parent.iterdir()):
            is_twin = (spelt := name_of(other.name)) != name and spelt.casefold() == name.casefold()
            if is_twin and other.samefile(folder) and not self.is_being_written(name):
                rename_folder(other, folder.name)


def _numbered(parent: Path) -> list[tuple[int, Path]]:
    found = ((folder.name.removeprefix("pass-"), folder) for folder in parent.glob("pass-*"))
    return sorted((int(number), folder) for number, folder in found if number.isdecimal())


def _renamed(held: Pass, name: str) -> Pass:
    return replace(held, folder=rename_folder(held.folder, name))
