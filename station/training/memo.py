"""What the last run found, so that a run with nothing to do opens neither a journal nor a model.

A file's size and time only tell whether to look again. What is built is decided by content.
"""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from station.training.tasks import Standing
from station.views import VERSION
from station.workspace.empties import EMPTY
from station.workspace.files import mark_of, write_durably
from station.workspace.joints import LAYER
from station.workspace.models import Shelf
from station.workspace.passes import HEAD, JOURNAL
from station.workspace.versions import Versions

_FILE = TypeAdapter(dict[str, tuple[str, Standing]])


class Memo:
    def __init__(self, shelf: Shelf, settings: str, names: Iterable[str]) -> None:
        self._shelf, self._path = shelf, shelf.folder / ".seen.json"
        common = f"{version('turntable-station')} {VERSION} {settings} {_passes_mark(shelf.workspace.root / EMPTY)}"
        # Taken before any journal is read, so that frames which arrive during the run are noticed by the next.
        self._frames = {name: common + _passes_mark(shelf.workspace.folder(name)) for name in names}
        self._seen: dict[str, tuple[str, Standing]] = {}
        with suppress(OSError, ValidationError):
            self._seen = _FILE.validate_json(self._path.read_bytes())

    def unchanged(self) -> dict[str, Standing]:
        seen = {name: self._seen[name] for name in self._frames if name in self._seen}
        return {name: standing for name, (mark, standing) in seen.items() if mark == self._mark(name)}

    def keep(self, standings: Mapping[str, Standing]) -> None:
        seen = {
            name: (self._mark(name), each) for name, each in standings.items() if each.lasting and not each.problems
        }
        if seen != self._seen:
            with suppress(OSError):
                write_durably(self._path, _FILE.dump_json(seen))

    def _mark(self, name: str) -> str:
        kept = mark_of([self._shelf.path(name), *sorted(Versions(self._shelf, name).folder.glob("*/*"))])
        return hashlib.sha256(f"{self._frames[name]} {kept}".encode()).hexdigest()


def _passes_mark(folder: Path) -> str:
    return mark_of(held / part for held in sorted(folder.glob("pass-*")) for part in (HEAD, JOURNAL, LAYER))
