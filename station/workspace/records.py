"""What is stored about a pass and its frames. Captured and imported frames are one type."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, JsonValue

from station.calibration.camera import Intrinsics
from station.calibration.pose import Pose

FORMAT = 1

Source = Literal["real", "simulated", "imported"]
PassFile = Annotated[str, Field(pattern=r"^[a-z]+/[\w+-][\w.+-]*$")]
"""A file one folder below its pass, so that a record cannot point elsewhere."""


class Record(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    pass


class Stored(Record, frozen=True):
    """A file of a pass, and what it held when it was written."""

    file: PassFile
    sha256: str


class Exposure(Record, frozen=True):
    """How a rig took a frame."""

    requested_phi_x: float
    requested_phi_y: float
    reported_phi_x: float
    reported_phi_y: float
    time: AwareDatetime
    camera: dict[str, JsonValue]


class Frame(Stored, frozen=True):
    """One picture of an object. It never changes; computed masks and poses are layers over it."""

    width: int
    height: int
    source: Source
    light: str
    pose: Pose
    mask: Stored | None = None
    """A mask that came with the frame."""
    intrinsics: Intrinsics | None = None
    camera_from_object: tuple[tuple[float, float, float, float], ...] | None = None
    """The metric pose: three rows of rotation and shift in millimetres."""
    exposure: Exposure | None = None


class PassInfo(Record, frozen=True):
    """The head of a pass, written once."""

    format: int = FORMAT
    source: Source
    started: AwareDatetime
    centred: bool
    """Whether each pose's `t_x` and `t_y` place the origin. If not, it is found from the silhouettes."""
    expected: int
    """Frames in the whole pass."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """What made the pass. A capture resumes only under the same."""


class Withdrawal(Record, frozen=True):
    """Takes an earlier frame out of its pass. The file stays."""

    withdrawn: PassFile
    reason: str


class Event(Record, frozen=True):
    """Something that happened during a pass, such as its start, a stop or a retake."""

    event: str
    time: AwareDatetime
    details: dict[str, JsonValue] = Field(default_factory=dict)


Entry = Frame | Withdrawal | Event
