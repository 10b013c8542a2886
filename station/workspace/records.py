"""What is stored about a pass and its frames. Captured and imported frames are one type."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, JsonValue

from station.calibration.camera import Intrinsics
from station.calibration.pose import Pose

FORMAT = 1
FLIPPED = "flipped"
"""The label of a flipped pass that was given none."""

Source = Literal["real", "simulated", "imported"]
PassFile = Annotated[str, Field(pattern=r"^[a-z]+/[\w+-][\w.+-]*$")]
"""A file one folder below its pass, so that a record cannot point elsewhere."""


class Record(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    pass


class Stored(Record, frozen=True):
    """A file of a pass, and what it held when it was written."""

    file: PassFile
    sha256: str


class Quality(Record, frozen=True):
    """What was measured in a captured picture."""

    brightness: float
    """The mean, from 0 to 255."""
    clipped: float
    """The share of the pixels that are white."""
    sharpness: float
    """Near 1 for crisp edges, and near 0 for blurred ones."""
    change: float | None = None
    """The RMS difference from the stop before, under the same light, if that was taken in the same go."""


class Exposure(Record, frozen=True):
    """How a rig took a frame."""

    requested_phi_x: float
    requested_phi_y: float
    reported_phi_x: float
    reported_phi_y: float
    time: AwareDatetime
    camera: dict[str, JsonValue]
    quality: Quality | None = None


class Frame(Stored, frozen=True):
    """One picture of an object. It never changes; computed masks and poses are layers over it."""

    width: int
    height: int
    source: Source
    light: str
    pose: Pose
    mask: Stored | None = None
    """A mask that came with the frame."""
    originals: tuple[Stored, ...] | None = None
    """The camera's other files of the same exposure, such as its RAW."""
    intrinsics: Intrinsics | None = None
    camera_from_object: tuple[tuple[float, float, float, float], ...] | None = None
    """The metric pose: three rows of rotation and shift in millimetres."""
    exposure: Exposure | None = None

    @property
    def files(self) -> list[Stored]:
        return [stored for stored in (self, self.mask, *(self.originals or ())) if stored]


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
    label: str = ""
    """Tells an object's captures apart."""
    test: bool = False
    """Test views are never trained on."""
    flipped: bool = False
    """The object was turned over. The frames' poses are the rig's, and a layer joins them to the first pass."""
    axes: str = ""
    """Captures whose poses are in the same axes have the same word here."""
    turned_deg: float = 0
    """Added to the table's angle to give a pose in those axes."""
    t_z: float = 100
    size_mm: tuple[float, float] | None = None
    """The object's width and height, as the operator gave them."""
    arm_set: str | None = None
    """When an arm with no home switch had last been put at its start by hand."""
    frames_at: str | None = None
    """The folder of its files, if that is not the pass's own. A relative one counts from the pass's."""


class Withdrawal(Record, frozen=True):
    """Takes an earlier frame out of its pass. The file stays."""

    withdrawn: PassFile
    reason: str


class Confirmation(Record, frozen=True):
    """The rig was checked after these frames were taken, and their poses and lights hold."""

    confirmed: list[PassFile]


class Event(Record, frozen=True):
    """Something that happened during a pass, such as its start, a stop or a retake."""

    event: str
    time: AwareDatetime
    details: dict[str, JsonValue] = Field(default_factory=dict)


def event(what: str, /, **details: JsonValue) -> Event:
    """One that happens now."""
    return Event(event=what, time=datetime.now(UTC), details=details)


Entry = Frame | Withdrawal | Confirmation | Event
