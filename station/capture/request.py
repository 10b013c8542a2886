"""What an operator asks of one capture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from station.errors import StationError
from station.workspace.records import FLIPPED

TEST_STEP_DEG = 11.25


@dataclass(frozen=True, kw_only=True)
class Request:
    test: bool = False
    """Take the paper's test views, which are never trained on."""
    flipped: bool = False
    """The object has been turned over, and the pass is to be joined to the first."""
    label: str = ""
    """Names a further pass of the object. The same label resumes it."""
    zoom_mm: float | None = None
    """The focal length that the operator has set."""
    distance_mm: float | None = None
    """From the camera to the arm's pivot."""
    size_mm: tuple[float, float] | None = None
    """The object's width as it turns, and its height above the table."""
    notes: Mapping[str, str] = field(default_factory=dict)
    uncalibrated: bool = False
    """Take nominal angles, though the workspace has a calibration."""
    restart: bool = False
    """Set the earlier capture aside and begin again."""
    home_arm: bool = False
    """The operator is watching, so an arm that was left along its path may home."""
    table_at_start: bool = False
    """The operator vouches for having turned a table with no switch to where the capture began."""

    def __post_init__(self) -> None:
        if self.flipped and self.test:
            raise StationError("test views are of the object as it stood in its first pass; leave out --flipped")
        lengths = [("zoom", self.zoom_mm), ("distance", self.distance_mm), *(("size", s) for s in self.size_mm or ())]
        for what, length in lengths:
            if length is not None and not 0 < length < math.inf:
                raise StationError(f"a {what} of {length:g} mm is not possible; give a length above 0")
        for text in (self.label, *self.notes, *self.notes.values()):
            if text != text.encode(errors="replace").decode() or len(text) > 10_000:
                raise StationError(f"{text[:30]!a} is not valid text, or is over 10,000 letters long; type it again")

    @property
    def pass_label(self) -> str:
        """Another zoom or distance is another pass, even with no label."""
        named = (f"{key.removesuffix('_mm')} {value:g} mm" for key, value in self._optics.items())
        return " ".join(self.label.split()) or ", ".join([*[FLIPPED] * self.flipped, *named])

    def settings(self) -> dict[str, JsonValue]:
        return dict(self._optics)

    @property
    def _optics(self) -> dict[str, float]:
        given = {"zoom_mm": self.zoom_mm, "distance_mm": self.distance_mm}
        return {key: value for key, value in given.items() if value is not None}
