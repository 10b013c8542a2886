"""What station.yaml may hold."""

import sys
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

SIMULATED = "sim"
"""The port and the camera device of a simulated rig."""

Elevation = Annotated[float, Field(ge=-90, le=90)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")]
Backend = Literal["v4l2", "dshow", "msmf", "avfoundation"]
_USUAL_BACKENDS: dict[str, Backend] = {"win32": "dshow", "darwin": "avfoundation"}


class Conflict(ValueError):
    """Settings that are each valid, but not together. `key` leads from the section to the one to change."""

    def __init__(self, key: str, text: str) -> None:
        super().__init__(text)
        self.key = tuple(key.split("."))


class Section(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False, strict=True):
    pass


class ControllerConfig(Section, frozen=True):
    driver: Literal["grbl"]
    port: str = Field(min_length=1)
    baud: int = Field(default=115200, gt=0)
    homing: bool = False


class AxisConfig(Section, frozen=True):
    controller: str
    axis: Literal["X", "Y", "Z"]
    reversed: bool = False
    backlash_deg: float = Field(default=1, ge=0, le=10)


class TableConfig(AxisConfig, frozen=True):
    speed_deg_s: float = Field(default=20, ge=0.1, le=180)
    start_deg: float = Field(default=0, ge=-360, le=360)
    endless: bool = False


class ArmConfig(AxisConfig, frozen=True):
    speed_deg_s: float = Field(default=5, ge=0.1, le=45)
    start_deg: float = Field(ge=-180, le=180)
    min_deg: float = Field(ge=-180, le=180)
    max_deg: float = Field(ge=-180, le=180)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_deg > self.max_deg:
            raise Conflict("max_deg", "is below min_deg; swap them")
        if not self.min_deg <= self.start_deg <= self.max_deg:
            raise Conflict("start_deg", "lies outside min_deg to max_deg; correct one of the three")
        return self


class LightConfig(Section, frozen=True):
    pwm: float = Field(default=0, ge=0, le=1)
    relay: bool = False


class LampsConfig(Section, frozen=True):
    controller: str
    rise_s: float = Field(default=0.1, ge=0, le=60)
    lights: dict[Name, LightConfig] = Field(min_length=1, max_length=8)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        first: dict[LightConfig, str] = {}
        for name, light in self.lights.items():
            if first.setdefault(light, name) != name:
                raise Conflict(f"lights.{name}", f"is the same as {first[light]}; change or remove it")
        return self


class CameraConfig(Section, frozen=True):
    driver: Literal["opencv"]
    device: int | str
    backend: Backend = _USUAL_BACKENDS.get(sys.platform, "v4l2")
    width: int = Field(ge=16, le=8192)
    height: int = Field(ge=16, le=8192)
    fps: float = Field(default=30, ge=1, le=120)
    fourcc: Annotated[str, Field(pattern=r"^[ -~]{4}$")] | None = None
    queued_frames: int = Field(default=4, ge=1, le=100)
    exposure: float | None = None
    white_balance: float | None = None
    focus: float | None = None
    unlocked: list[Literal["exposure", "white_balance", "focus"]] = Field(default_factory=list)


class CaptureConfig(Section, frozen=True):
    step_deg: float = Field(default=4.5, gt=0, le=360)
    lowest_deg: Elevation = 0
    highest_deg: Elevation = 90
    settle_s: float = Field(default=0.3, ge=0, le=600)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lowest_deg > self.highest_deg:
            raise Conflict("highest_deg", "is below lowest_deg; swap them")
        return self


class SimulatorConfig(Section, frozen=True):
    seed: int = Field(default=0, ge=0)
    meshes: dict[str, str] = Field(default_factory=dict)


class Config(Section, frozen=True):
    format: Literal[1] = 1
    simulator: SimulatorConfig | None = None
    controllers: dict[Name, ControllerConfig] = Field(min_length=1)
    table: TableConfig
    arm: ArmConfig
    lamps: LampsConfig
    camera: CameraConfig
    capture: CaptureConfig = CaptureConfig()

    def homes(self, axis: AxisConfig) -> bool:
        return self.controllers[axis.controller].homing

    @model_validator(mode="after")
    def _wired(self) -> Self:
        used = {"table": self.table.controller, "arm": self.arm.controller, "lamps": self.lamps.controller}
        for part, controller in used.items():
            if controller not in self.controllers:
                raise Conflict(f"{part}.controller", f"names no controller; choose from {', '.join(self.controllers)}")
        if (self.table.controller, self.table.axis) == (self.arm.controller, self.arm.axis):
            raise Conflict("arm.axis", "is the table's axis too; give the arm its own")
        ports: dict[str, str] = {}
        for name, board in self.controllers.items():
            if name not in used.values():
                raise Conflict(f"controllers.{name}", "drives nothing; remove it")
            if board.port != SIMULATED and ports.setdefault(board.port, name) != name:
                raise Conflict(f"controllers.{name}.port", f"is that of {ports[board.port]} too; list a board once")
        return self

    @model_validator(mode="after")
    def _wholly_simulated_or_real(self) -> Self:
        devices: dict[str, int | str] = {"camera.device": self.camera.device}
        devices |= {f"controllers.{name}.port": board.port for name, board in self.controllers.items()}
        for key, device in devices.items():
            if self.simulator and device != SIMULATED:
                raise Conflict(key, "is real, but the rig is simulated; run `station init --rig grbl` in a new folder")
            if not self.simulator and device == SIMULATED:
                raise Conflict(key, "is simulated, but there is no simulator section; add one, or name a real device")
        return self
