"""What a recogniser says about a photo, whichever method it uses."""

from dataclasses import asdict, dataclass
from typing import Any

from station.calibration.pose import Pose, wrap_signed, wrap_turn

Polygon = tuple[tuple[float, float], ...]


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
            "outline": [[(round(x, 1), round(y, 1)) for x, y in polygon] for polygon in self.outline],
        }


@dataclass(frozen=True, kw_only=True)
class Answer:
    """One photo of a batch: its objects, the most confident first, or why it could not be read."""

    file: str
    objects: tuple[Found, ...] = ()
    seconds: float = 0.0
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        if self.error is not None:
            return {"file": self.file, "error": self.error}
        return {"file": self.file, "seconds": round(self.seconds, 4), "objects": [o.to_json() for o in self.objects]}
