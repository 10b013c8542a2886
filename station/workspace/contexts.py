"""How often each object occurs in a place: a file for each in contexts/, good for every method."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt, ValidationError

from station.errors import StationError
from station.workspace.disks import delete, entry_in
from station.workspace.files import store_file, storing
from station.workspace.names import clean_name, folder_of, name_of
from station.workspace.records import Record
from station.workspace.store import Workspace

AUTO = "auto"


class Context(Record, frozen=True):
    format: Literal[1] = 1
    photos: PositiveInt
    counts: dict[str, PositiveInt] = Field(min_length=1)
    """Of the objects that occur at all, the commonest first."""
    counted_by: str
    """`truth.csv`, or the method that recognised them."""


class Contexts:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.root / "contexts"

    def names(self) -> list[str]:
        return sorted(name_of(path.stem) for path in self._folder.glob("[!.]*.json"))

    def load(self, name: str) -> Context:
        path = self._stored(name)
        try:
            return Context.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise StationError(f"{path}: is damaged, or from a newer version; learn it again, or remove it") from error

    def all(self) -> dict[str, Context]:
        return {name: self.load(name) for name in self.names()}

    def allowed(self, name: str) -> str:
        """The name as it would be stored. Raises if no context may have it."""
        if (name := clean_name(name, "context")).casefold() == AUTO:
            raise StationError(f"{name}: means that the context is inferred; choose another name")
        if other := next((each for each in self.names() if each != name and each.casefold() == name.casefold()), None):
            raise StationError(f"{name}: differs from the context {other} only in case; use that or another name")
        return name

    def save(self, name: str, context: Context) -> None:
        """It replaces one of that name."""
        with storing(self._folder):
            store_file(self._path(self.allowed(name)), context.model_dump_json(indent=1).encode())

    def remove(self, name: str) -> None:
        delete(self._stored(name))

    def rename_object(self, old: str, new: str | None) -> None:
        """In every context. With no new name it is dropped, and so is a context that held nothing else."""
        for name in self.names():
            try:
                context = self.load(name)
            except StationError:
                continue
            if old not in context.counts:
                continue
            renamed = ((new if each == old else each, count) for each, count in context.counts.items() if each != new)
            if counts := {each: count for each, count in renamed if each}:
                self.save(name, context.model_copy(update={"counts": counts}))
            else:
                self.remove(name)

    def _path(self, name: str) -> Path:
        return entry_in(self._folder, f"{folder_of(name)}.json")

    def _stored(self, name: str) -> Path:
        if (name := clean_name(name, "context")) not in (names := self.names()):
            choice = f"choose from {', '.join(names)}, or " if names else ""
            raise StationError(f"{self._folder}: holds no context {name!r}; {choice}run `station context learn`")
        return self._path(name)
