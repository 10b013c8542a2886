"""What a recogniser says about a photo, whichever method it uses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from station.calibration.pose import Pose, wrap_signed, wrap_turn
from station.calibration.symmetry import Symmetry, symmetry_to_json
from station.photos import Pixels

Polygon = tuple[tuple[float, float], ...]
Metric = tuple[tuple[float, ...], ...]
"""3 x 4: a rotation, then a shift."""

_UPRIGHT = math.cos(math.radians(5))


@dataclass(frozen=True, kw_only=True)
class Found:
    """One object. Pixels are those of the photo as displayed."""

    name: str
    confidence: float
    box: tuple[int, int, int, int]
    """x, y, width and height, hidden parts included."""
    pose: Pose
    outline: tuple[Polygon, ...]
    """The silhouette's closed borders, holes included."""
    model: str = ""
    """The model that gave the answer: its method, and a digest of what it was made from."""
    symmetry: Symmetry = ()
    """The pose is one of those that these turns lead to."""
    camera_from_object: Metric | None = None
    """In millimetres. It needs the photo's camera, and a calibrated capture."""

    @property
    def undetermined(self) -> tuple[str, ...]:
        """The pose values that no photo can tell, since the object looks the same at every angle about an axis."""
        axes = [turn.axis for turn in self.symmetry if turn.fold == 0]
        if all(abs(z) > _UPRIGHT for _, _, z in axes):
            return ("phi_y",) if axes else ()
        return "phi_x", "phi_y", "phi_z"

    def rounded_pose(self, digits: int) -> dict[str, float]:
        """For showing: never -0.0, nor a table angle of 360."""
        pose = {name: round(value, digits) for name, value in asdict(self.pose).items()}
        pose |= {"phi_y": wrap_turn(pose["phi_y"]), "phi_z": wrap_signed(pose["phi_z"])}
        return {name: round(value, digits) + 0.0 for name, value in pose.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "confidence": round(self.confidence, 4),
            "box": self.box,
            "pose": self.rounded_pose(2),
            "undetermined": self.undetermined,
            "symmetry": symmetry_to_json(self.symmetry),
            "camera_from_object": self.camera_from_object and [_rounded(row, 5) for row in self.camera_from_object],
            "model": self.model,
            "outline": [[_rounded(point, 1) for point in polygon] for polygon in self.outline],
        }


def _rounded(values: Sequence[float], digits: int) -> list[float]:
    return [round(float(value), digits) + 0.0 for value in values]


@dataclass(frozen=True, kw_only=True)
class Answer:
    """One photo of a batch: its objects, the most confident first, or why it could not be read."""

    file: str
    objects: tuple[Found, ...] = ()
    seconds: float = 0.0
    error: str | None = None
    context: str | None = None
    """The one that was named, or the likeliest."""

    def to_json(self) -> dict[str, Any]:
        if self.error is not None:
            return {"file": self.file, "error": self.error}
        line = {"file": self.file, "seconds": round(self.seconds, 4), "objects": [o.to_json() for o in self.objects]}
        return line | ({"context": self.context} if self.context else {})


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a method knows of an object, whatever the photo."""

    name: str
    model: str
    """Names the model: its method, and a digest of what it was made from."""
    symmetry: Symmetry = ()
    px_per_mm: float | None = None
    """At the origin, where `t_z` is 100. Only a calibrated capture gives it."""
    least_log_odds: float = -math.inf
    """Under the paper's rule, which has no threshold, no weaker claim is an answer."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Claim:
    """One explanation of a part of a photo."""

    subject: Subject
    pose: Pose
    log_odds: float
    """That this object is there, against clutter, when all objects are equally likely."""
    outline: Callable[[], tuple[Polygon, ...]]
    """Never empty, as the box is taken from it. Called only for answers, and for the best claims of several views."""
    refined: Callable[[], Pose] | None = None
    """A finer pose, for a method that spends the time on answers only."""
    metric: Callable[[], Metric] | None = None
    """Added by whoever knows the camera."""


Sighting = Sequence[Claim]
"""Rival claims to the same pixels, the likeliest first. Those of one object are its possible poses."""


class Finder(Protocol):
    def sightings(self, pixels: Pixels) -> Sequence[Sighting]:
        """All that may be an object, unlikely ones too: a context or another view may yet confirm them."""
