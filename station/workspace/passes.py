"""One pass of an object on disk: its head, its journal and its files."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from station.errors import StationError
from station.workspace import journal
from station.workspace.files import make_folder, store_file, write_durably
from station.workspace.records import FORMAT, Confirmation, Entry, Event, Frame, PassInfo, Stored, Withdrawal

HEAD = "pass.json"
JOURNAL = "journal.jsonl"
NOTED = "noted"
CALIBRATED = "calibrated"


@dataclass(frozen=True)
class Pass:
    object: str
    folder: Path
    info: PassInfo
    as_stored: bool = False
    """Its masks are only read. Making them would take minutes, and write to the workspace."""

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

    def unconfirmed(self) -> set[str]:
        """The files of captured frames that no check of the rig has followed yet. They may be wrong."""
        waiting: set[str] = set()
        for entry in self.journal().entries:
            if isinstance(entry, Frame) and entry.exposure:
                waiting.add(entry.file)
            elif isinstance(entry, Withdrawal):
                waiting.discard(entry.withdrawn)
            elif isinstance(entry, Confirmation):
                waiting.difference_update(entry.confirmed)
        return waiting

    def events(self) -> list[Event]:
        return [entry for entry in self.journal().entries if isinstance(entry, Event)]

    def notes(self) -> dict[str, str]:
        """Of two notes with one key, the later holds."""
        return {
            key: str(text) for event in self.events() if event.event == NOTED for key, text in event.details.items()
        }

    def calibration(self) -> dict[str, JsonValue]:
        """The `name` and `geometry` of the one that gives a capture its poses now. Empty on nominal angles."""
        return next((event.details for event in reversed(self.events()) if event.event == CALIBRATED), {})

    @property
    def files_folder(self) -> Path:
        return self.folder / (self.info.frames_at or "")

    def require_files(self) -> None:
        """Tell a disk that is not there from frames that are lost."""
        if not self.files_folder.is_dir():
            raise StationError(
                f"{self.files_folder}: holds the frames of {self.object}, and is not there; "
                f"connect its disk, or correct frames_at in {self.folder / HEAD}"
            )

    def store(self, file: str, data: bytes) -> Stored:
        """Put a file on the disk. Record it afterwards: an entry must never outlive its file."""
        stored = Stored(file=file, sha256=hashlib.sha256(data).hexdigest())
        self.require_files()
        store_file(self.path(stored), data)
        return stored

    def record(self, entries: Iterable[Entry]) -> None:
        journal.append(self.folder / JOURNAL, entries)

    def path(self, stored: Stored) -> Path:
        return self.files_folder / stored.file

    def read(self, stored: Stored) -> bytes:
        """A file's bytes, only if they are the ones that were recorded."""
        path = self.path(stored)
        remedy = "restore it from a backup, or repeat the command that made it"
        try:
            data = path.read_bytes()
        except OSError as error:
            self.require_files()
            raise StationError(f"{path}: {error.strerror}; {remedy}") from error
        if hashlib.sha256(data).hexdigest() != stored.sha256:
            raise StationError(f"{path}: changed since it was stored; {remedy}")
        return data
