"""station.json: what an export knows of one object's images, and the other program's format has no place for."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from station.errors import StationError
from station.workspace.records import Record

MANIFEST = "station.json"


class Trust(Record, frozen=True):
    """Which parts of a camera can be relied on."""

    pose: Literal["measured", "nominal"]
    intrinsics: Literal["measured", "guessed"]
    scale: Literal["metric", "guessed"]


class ImageNote(Trust, frozen=True):
    light: str
    pass_label: str
    phi_y: float
    """From straight above, a camera's matrix cannot tell this from a roll."""


class Manifest(Record, frozen=True):
    object: str
    pixels_per_mm: float = Field(gt=0)
    """At the origin, where `t_z` is 100."""
    warnings: list[str]
    images: dict[str, ImageNote]
    """By file name."""


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    try:
        return Manifest.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError as error:
        raise StationError(f"{path}: is damaged; export again, or delete it to import without it") from error
