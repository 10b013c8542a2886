"""The append-only log of a pass: one JSON line an entry, each with a checksum."""

import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from station.workspace.files import sync_file
from station.workspace.records import Entry

_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


@dataclass(frozen=True)
class Journal:
    entries: list[Entry]
    damaged_lines: list[int]
    """Numbers of whole lines that fail their checksum. Their entries are left out."""


def _line(entry_json: bytes) -> bytes:
    return b'{"crc32":"%08x","entry":%b}' % (zlib.crc32(entry_json), entry_json)


_ENTRY_START = len(_line(b"")) - 1


def read(path: Path) -> Journal:
    """A last line with no line end is a write that never finished, and is passed over."""
    journal = _parsed(path.read_bytes())
    return Journal(list(journal.entries), list(journal.damaged_lines))


# One command asks a journal many things in a row. Its bytes are the key, so the answer is never stale.
@lru_cache(maxsize=1)
def _parsed(data: bytes) -> Journal:
    journal = Journal([], [])
    for number, line in enumerate(data.split(b"\n")[:-1], 1):
        line = line.removesuffix(b"\r")
        entry_json = line[_ENTRY_START:-1]
        try:
            if line == _line(entry_json):
                journal.entries.append(_ENTRY.validate_json(entry_json))
                continue
        except ValidationError:
            pass
        journal.damaged_lines.append(number)
    return journal


def append(path: Path, entries: Iterable[Entry]) -> None:
    """Return once the entries are on the disk. The caller holds the object's lock."""
    data = b"".join(_line(_ENTRY.dump_json(entry, exclude_none=True)) + b"\n" for entry in entries)
    with path.open("r+b") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                # A torn line would swallow the next one.
                file.seek(0)
                file.truncate(file.seek(file.read().rfind(b"\n") + 1))
        file.write(data)
        file.flush()
        sync_file(file.fileno())
