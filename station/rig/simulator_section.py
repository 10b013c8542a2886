"""The `simulator` section of station.yaml."""

from typing import Annotated, Literal

from pydantic import Field

from station.workspace.settings_text import Section

Pair = Annotated[list[float], Field(min_length=2, max_length=2)]
Triple = Annotated[list[float], Field(min_length=3, max_length=3)]
Backlash = Annotated[float, Field(ge=0, le=10)]


class FaultConfig(Section, frozen=True):
    """As `station.simulators.faults.Fault`."""

    kind: Literal[
        "lost_reply",
        "garbled_reply",
        "late_reply",
        "reset",
        "unplug_port",
        "alarm",
        "collision",
        "unplug_camera",
        "freeze_camera",
    ]
    at_s: float = Field(default=0, ge=0)
    at_command: int = Field(default=0, ge=0)
    duration_s: float = Field(default=3, gt=0, allow_inf_nan=True)
    controller: str | None = None


class BuildConfig(Section, frozen=True):
    """As `station.simulators.build.Build`. What is left out is straight, or drawn from the seed `crooked`."""

    crooked: int | None = Field(default=None, ge=0)
    distance_mm: float | None = Field(default=None, gt=0)
    pivot_height_mm: float | None = None
    focal: float | None = Field(default=None, gt=0)
    aspect: float | None = Field(default=None, gt=0)
    centre: Pair | None = None
    distortion: Annotated[list[float], Field(min_length=5, max_length=5)] | None = None
    table_tilt_deg: Triple | None = None
    table_offset_mm: Triple | None = None
    arm_tilt_deg: Triple | None = None
    arm_offset_mm: Triple | None = None
    camera_tilt_deg: Triple | None = None
    camera_offset_mm: Triple | None = None
    arm_zero_deg: float | None = None
    table_scale: float | None = None
    arm_scale: float | None = None
    table_backlash_deg: Backlash | None = None
    arm_backlash_deg: Backlash | None = None


class StudioConfig(Section, frozen=True):
    """As `station.simulators.studio.Studio`, with its colours by name."""

    backdrop: Literal["black", "white", "grey", "green", "blue"] = "black"
    worn: bool = False
    table: Literal["black", "white", "grey", "wood"] | None = "black"
    table_radius_mm: float = Field(default=90, gt=0)
    offset_mm: Pair = Field(default_factory=lambda: [0.0, 0.0])


class SlipConfig(Section, frozen=True):
    """The table's belt jumps."""

    at_s: float = Field(ge=0)
    by_deg: float


class SimulatorConfig(Section, frozen=True):
    seed: int = Field(default=0, ge=0)
    meshes: dict[str, str] = Field(default_factory=dict)
    rests: dict[str, Triple] = Field(default_factory=dict)
    """How the object lies in a flipped pass, by the pass's label: degrees about x, then y, then z."""
    reboots: bool = True
    faults: list[FaultConfig] = Field(default_factory=list)
    build: BuildConfig | None = None
    studio: StudioConfig | None = None
    slips: list[SlipConfig] = Field(default_factory=list)
