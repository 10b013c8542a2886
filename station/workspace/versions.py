"""What training keeps of an object: a folder for each state of its frames and settings, and which of them were used.

Every file is written whole or not at all, so one that exists is finished work. The model that answers is a copy of one.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from station.workspace.disks import entry_in
from station.workspace.files import duplicate, store_file
from station.workspace.models import Shelf
from station.workspace.names import folder_of
from station.workspace.records import Record


class Version:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model, self.album, self.tokens, self.trial = (
            folder / f"{part}.npz" for part in ("model", "album", "tokens", "trial")
        )
        self.check = folder / "check.json"


class Choice(Record, frozen=True):
    used: tuple[str, ...] = ()
    """The digests of the last models that answered, the latest last."""
    declined: tuple[str, ...] = ()
    """Those of newer ones, which training must not put in use."""
    reason: str = ""


class Versions:
    def __init__(self, shelf: Shelf, name: str) -> None:
        self.folder, self._in_use = entry_in(shelf.folder / "versions", folder_of(name)), shelf.path(name)
        self._choice = self.folder / "choice.json"

    def __getitem__(self, digest: str) -> Version:
        # Escaped, since a digest may come from a stranger's pack.
        return Version(self.folder / folder_of(digest[:16]))

    def choice(self) -> Choice:
        try:
            return Choice.model_validate_json(self._choice.read_bytes())
        except (OSError, ValidationError):
            return Choice()

    def previous(self, current: str | None) -> str | None:
        choice = self.choice()
        return next((each for each in reversed(choice.used) if each not in (current, *choice.declined)), None)

    def decline(self, digest: str, reason: str) -> None:
        choice = self.choice()
        self._choose(Choice(used=choice.used, declined=(*choice.declined[-1:], digest), reason=reason))

    def use(self, digest: str, current: str | None) -> None:
        """The choice is written first, so that a kill loses no earlier model."""
        self._choose(Choice(used=tuple(each for each in (self.previous(current), current, digest) if each)))
        self.put_in_use(digest)

    def put_in_use(self, digest: str) -> None:
        """Replace the model that answers, in one step."""
        duplicate(self[digest].model, self._in_use)

    def keep_only(self, digests: Iterable[str | None]) -> None:
        kept = {self[digest].folder for digest in digests if digest}
        for folder in set(self.folder.glob("*/")) - kept:
            shutil.rmtree(folder, ignore_errors=True)

    def _choose(self, choice: Choice) -> None:
        store_file(self._choice, choice.model_dump_json(indent=1).encode())
