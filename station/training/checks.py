"""What is stored of a model's self-check."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from station.workspace.files import store_file
from station.workspace.records import Record

FORMAT = 1

Kind = Literal["left_out", "trained", "clutter"]


class Coverage(Record, frozen=True):
    frames: int
    views: int
    """Those that the model was made from."""
    lowest_deg: int
    highest_deg: int
    gap_from_deg: int
    gap_deg: int
    """The widest between table angles."""


class Showing(Record, frozen=True):
    """How the object fared at one place in one photo."""

    kind: Kind
    phi_x: float
    phi_y: float
    named: bool
    posed: bool
    sound: bool
    """It would be named and posed if there were no other object, so a new look-alike is not held against a model."""
    taken_for: str | None = None
    resembles: str | None = None
    """The object that would be answered if this one were unknown."""
    picture: str = ""
    """A JPEG in base 64, of a few that went wrong."""


class Check(Record, frozen=True):
    format: Literal[1] = 1
    time: AwareDatetime
    showings: tuple[Showing, ...]
    coverage: Coverage
    symmetry: str
    alike: tuple[str, ...] = ()
    notes: tuple[str, ...]
    picture: str

    @staticmethod
    def load(path: Path) -> "Check | None":
        try:
            return Check.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            return None

    def save(self, path: Path) -> None:
        store_file(path, self.model_dump_json(exclude_none=True).encode())

    def renamed(self, old: str, new: str | None) -> "Check":
        """With another name for one of the other objects, or without that object."""
        showings = (
            each.model_copy(update={key: new for key in ("taken_for", "resembles") if getattr(each, key) == old})
            for each in self.showings
        )
        alike = filter(None, (new if each == old else each for each in self.alike))
        return self.model_copy(update={"showings": tuple(showings), "alike": tuple(alike)})


def score_of(showings: Sequence[Showing]) -> float:
    """In percent. Models of one object are compared by it."""
    return 100 * sum(showing.sound for showing in showings) / max(len(showings), 1)
