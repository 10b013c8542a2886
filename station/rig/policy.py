"""The sections of station.yaml that say what to capture, and what may happen with nobody there."""

from collections.abc import Collection
from typing import Annotated, Self

from pydantic import Field, model_validator

from station.workspace.settings_text import Conflict, Section

Elevation = Annotated[float, Field(ge=-90, le=90)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")]

MIDDLE = "middle"
"""The light of that name is for test views, and is not in the grid unless `capture.lights` lists it."""


class CaptureConfig(Section, frozen=True):
    step_deg: float = Field(default=4.5, gt=0, le=360)
    lowest_deg: Elevation = 0
    highest_deg: Elevation = 90
    settle_s: float = Field(default=0.3, ge=0, le=600)
    lights: list[Name] = Field(default_factory=list)
    test_light: Name = MIDDLE
    anchors: bool = True
    tolerance_deg: float = Field(default=1, ge=0.1, le=10)
    light_tolerance: float = Field(default=0.02, ge=0.001, le=1)
    patience_s: float = Field(default=300, ge=0, le=86400)
    frames_folder: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = None
    notify: list[Annotated[str, Field(pattern=r"^[^\x00]*$")]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lowest_deg > self.highest_deg:
            raise Conflict("highest_deg", "is below lowest_deg; swap them")
        return self

    def check_lights(self, wired: Collection[str]) -> None:
        if len(set(self.lights) & set(wired)) < len(self.lights):
            raise Conflict("capture.lights", f"names a light twice, or an unknown one; choose from {', '.join(wired)}")


class SafetyConfig(Section, frozen=True):
    home_arm_unattended: bool = False
    clear_radius_mm: float | None = Field(default=None, gt=0)
    pivot_height_mm: float = 0
    margin_mm: float = Field(default=20, ge=0)
    keep_awake: bool = True
