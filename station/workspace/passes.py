"""One pass of an object on disk: its head, its journal and its files."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from station.errors import StationError
from station.workspace import journal
from station.workspace.files import make_folder, write_durably
from station.workspace.records import FORMAT, Entry, Frame, PassInfo, Stored, Withdrawal

HEAD = "pass.json"
JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Pass:
    object: str
    folder: Path
    info: PassInfo

    @classmethod
    def open(cls, name: str, folder: Path) -> "Pass":
        head = folder / HEAD
        try:
            text = head.read_bytes()
            if (version := json.loads(text)["format"]) > FORMAT:
                raise StationError(f"{head}: format {version} is from a newer release; upgrade the station")
            return cls(name, folder, PassInfo.model_validate_json(text))
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise StationError(f"{head}: missing or damaged; restore it from a backup") from error

    @classmethod
    def create(cls, name: str, folder: Path, info: PassInfo) -> "Pass":
        make_folder(folder)
        write_durably(folder / JOURNAL, b"")
        write_durably(folder / HEAD, info.model_dump_json(indent=2).encode())
        return cls(name, folder, info)

    def journal(self) -> journal.Journal:
        try:
            return journal.read(self.folder / JOURNAL)
        except FileNotFoundError as error:
            raise StationError(f"{self.folder / JOURNAL}: missing; restore it from a backup") from error

    def frames(self) -> list[Frame]:
        """The frames that stand, in the order taken."""
        standing: dict[str, Frame] = {}
        for entry in self.journal().entries:
            if isinstance(entry, Frame):
                standing[entry.file] = entry
            elif isinstance(entry, Withdrawal):
                standing.pop(entry.withdrawn, None)
        return list(standing.values())

    def store(self, file: str, data: bytes) -> Stored:
        """Put a file on the disk. Record it afterwards: an entry must never outlive its file."""
        stored = Stored(file=file, sha256=hashlib.sha256(data).hexdigest())
        make_folder(self.path(stored).parent)
        write_durably(self.path(stored), data)
        return stored

    def record(self, entries: Iterable[Entry]) -> None:
        journal.append(self.folder / JOURNAL, entries)

    def path(self, stored: Stored) -> Path:
        return self.folder / stored.file

    def read(self, stored: Stored) -> bytes:
        """A file's bytes, only if they are the ones that were recorded."""
        path = self.path(stored)
        remedy = "restore it from a backup, or repeat the command that made it"
        try:
            data = path.read_bytes()
        except OSError as error:
            raise StationError(f"{path}: {error.strerror}; {remedy}") from error
        if hashlib.sha256(data).hexdigest() != stored.sha256:
            raise StationError(f"{path}: changed since it was stored; {remedy}")
        return data
