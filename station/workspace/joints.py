"""How a flipped pass stands to the object's first: a layer beside the pass, with the evidence for it or a refusal."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, ValidationError

from station.calibration.pose import Pose
from station.workspace.empties import empty_for
from station.workspace.files import store_file
from station.workspace.passes import Pass
from station.workspace.records import Record

LAYER = "layers/joint.json"

LEARNED_FROM = {"sha256", "pose", "light", "mask", "intrinsics", "camera_from_object"}
"""What of a frame's record the layers and the models depend on."""

Rows = tuple[tuple[float, float, float, float], ...]

_unstored: dict[Path, bytes] = {}
"""Layers that the disk would not take."""


class Place(Record, frozen=True):
    """A frame's pose in the first pass's axes, about its origin, and at its recorded scale."""

    pose: Pose
    camera_from_object: Rows | None = None


class Fit(Record, frozen=True):
    partner: str
    """The pass that it was compared with: the first, or a flipped one that is joined."""
    first_from_own: Rows
    """Three rows of a similarity, between the two passes' pixels at `t_z` 100, counted from their origins."""
    tilt_deg: float
    """Between the object's upright axis and the table's: 180 is upside down."""
    gap: float
    """By how much the two passes' outlines miss each other, as a share of the object's size."""
    likeness: float
    """Of their colours: 1 is equal, and 0 unrelated."""
    overlap: float
    """The share of this pass's surface that both have seen."""
    symmetric: bool
    """Other rotations fit as well, and the object looks the same under them."""


class Joint(Record, frozen=True):
    version: str
    """Of the code that found it."""
    first: str
    made_from: dict[str, str]
    """The `digest_of` each pass that took part, by its folder's name."""
    fit: Fit | None = None
    places: dict[str, Place] = Field(default_factory=dict)
    """By file."""
    refusal: str | None = None
    """Why there is no fit, and what to do about it."""
    lasting: bool = True
    """False if the frames could not be studied at all, which is worth another try."""


def digest_of(held: Pass) -> str:
    """Changes whenever a frame, a pose, a light, a mask or a calibration does."""
    digest = hashlib.sha256(json.dumps(held.calibration().get("geometry")).encode())
    _, empty = empty_for(held) or (held, [])
    for frame in (*held.frames(), *empty):
        digest.update(frame.model_dump_json(include=LEARNED_FROM).encode())
    return digest.hexdigest()


def stored_joint(held: Pass, passes: Sequence[Pass], first: Pass) -> Joint | None:
    """None if there is none, or if the passes are no longer those that it was found from."""
    try:
        joint = Joint.model_validate_json(_layer(held))
    except ValidationError:
        return None
    now = {other.folder.name: digest_of(other) for other in passes if other.folder.name in joint.made_from}
    is_own = joint.first == first.folder.name and held.folder.name in now
    return joint if is_own and now == joint.made_from else None


def store_joint(held: Pass, joint: Joint) -> None:
    """On a full or read-only disk it lasts as long as the process, and is found anew by the next."""
    path, data = _path(held), joint.model_dump_json(exclude_none=True).encode()
    try:
        store_file(path, data)
        _unstored.pop(path, None)
    except OSError:
        _unstored[path] = data


def joint_mark(held: Pass) -> str:
    """Changes whenever the layer does. Empty if there is none."""
    return hashlib.sha256(data).hexdigest() if held.info.flipped and (data := _layer(held)) else ""


def _layer(held: Pass) -> bytes:
    """Empty if there is none."""
    try:
        return _unstored.get(path := _path(held)) or path.read_bytes()
    except OSError:
        return b""


def _path(held: Pass) -> Path:
    return held.folder.absolute() / LAYER
