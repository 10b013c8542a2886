"""What training asks of a method."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from station.progress import Progress, silent
from station.training.sources import Sources
from station.workspace.models import Shelf
from station.workspace.versions import Version

if TYPE_CHECKING:
    from station.answers import Finder, Subject
    from station.recognition.deciding import Rule

Digests = Mapping[str, str]
"""Which version of each object."""


class Examinee(NamedTuple):
    finder: "Finder"
    rule: "Rule"
    subjects: Mapping[str, "Subject"]
    alike: Sequence[str] = ()
    """Look-alikes that the finder's claims would not show."""


class Builder(Protocol):
    """Its steps write only what a version lacks, so any of them may be repeated. Threads may share it."""

    def settings_mark(self) -> str:
        """Changes whenever a setting may have, and costs next to nothing."""

    def digest(self, sources: Sources) -> str:
        """Of the frames and settings, by their content."""

    def digest_in(self, model: Path) -> str:
        """Reads the whole file, and raises if it is damaged."""

    def caches(self, version: Version) -> list[Path]:
        """What a finished version holds beside its model, its trial and its check."""

    def begin(self) -> None:
        """Raises if nothing could be built."""

    def prepare(self, name: str, sources: Sources, version: Version) -> None:
        """All that reads frames."""

    def build(self, name: str, version: Version, companions: Sequence[Version]) -> None:
        """The rest, once every object is prepared."""

    def share(self, folder: Path, digests: Digests) -> list[str]:
        """Bring what the models in `folder` have in common up to date. Returns a line for each that it cannot serve."""

    def examinee(self, name: str) -> Examinee:
        """The object among the others on the shelf's stage."""


def builder_of(shelf: Shelf, progress: Progress = silent) -> Builder:
    # Late, so that neither method waits for the other's libraries.
    if shelf.method == "paper":
        from station.training.paper import PaperBuilder

        return PaperBuilder(shelf, progress)
    from station.training.learned import LearnedBuilder

    return LearnedBuilder(shelf, progress)


def seeded(task: str) -> np.random.Generator:
    """The same numbers on any machine and in any order of work."""
    return np.random.default_rng(list(hashlib.sha256(task.encode()).digest()))
