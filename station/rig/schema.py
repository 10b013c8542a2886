"""What station.yaml may hold."""

import difflib
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from station.drivers.serial_lines.language import Line, Lines
from station.rig.policy import CaptureConfig, Elevation, Name, SafetyConfig
from station.rig.simulator_section import SimulatorConfig
from station.rig.wiring import BUILT_IN, SIMULATED, WIRED, check_wiring
from station.workspace.settings import RecognitionConfig
from station.workspace.settings_text import Conflict, Section

CONTROLLER_GROUP = "station.controllers"
CAMERA_GROUP = "station.cameras"

Backend = Literal["v4l2", "dshow", "msmf", "avfoundation"]
_USUAL_BACKENDS: dict[str, Backend] = {"win32": "dshow", "darwin": "avfoundation"}


def _as_text(name: object) -> object:
    """Zaber's axes have numbers for names."""
    return str(name) if type(name) in (int, float) else name


def _check_driver(key: str, driver: str, ours: Sequence[str], group: str | None) -> None:
    """`group` holds the entry points of third parties' drivers. The simulator has no counterparts of their boards."""
    if driver in ours or driver in (known := [*ours, *sorted(entry_points(group=group).names if group else ())]):
        return
    nearest = difflib.get_close_matches(driver.lower(), known, n=1)
    choice = f"choose from {', '.join(known)}" + (", or install the package that has it" if group else "")
    cause = f"is {driver!r}, which is not {'installed' if group else 'simulated'}"
    raise Conflict(f"{key}.driver", f"{cause}; {f'did you mean {nearest[0]}?' if nearest else choice}")


class ControllerConfig(Section, frozen=True):
    driver: str = Field(min_length=1)
    port: str = ""
    baud: int | None = Field(default=None, gt=0)
    homing: bool = False
    setup: list[Line] = Field(default_factory=list)
    lines: Lines | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.driver in WIRED and not self.port:
            raise Conflict("port", "is missing; add it")
        if self.driver == "serial" and not self.lines:
            raise Conflict("lines", "is missing; copy it from `station init --rig serial`")
        for key, drivers in (("lines", ["serial"]), ("setup", ["marlin", "serial"]), ("options", [])):
            if getattr(self, key) and self.driver in BUILT_IN and self.driver not in drivers:
                raise Conflict(key, f"means nothing to the driver {self.driver}; remove it")
        return self


class AxisConfig(Section, frozen=True):
    controller: str | None = None
    axis: Annotated[Line, BeforeValidator(_as_text)] | None = None
    homing: bool | None = None
    reversed: bool = False
    backlash_deg: float = Field(default=1, ge=0, le=10)
    steps_per_deg: float | None = Field(default=None, gt=0)


class TableConfig(AxisConfig, frozen=True):
    controller: str
    speed_deg_s: float = Field(default=20, ge=0.1, le=180)
    start_deg: float = Field(default=0, ge=-360, le=360)
    endless: bool = False


class ArmConfig(AxisConfig, frozen=True):
    """With `fixed_deg` there is no arm: start and limits are all that one elevation."""

    fixed_deg: Elevation | None = None
    speed_deg_s: float = Field(default=5, ge=0.1, le=45)
    start_deg: float = Field(ge=-180, le=180)
    min_deg: float = Field(ge=-180, le=180)
    max_deg: float = Field(ge=-180, le=180)
    waypoints: dict[Annotated[Elevation, Field(strict=False)], Line] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _fixed(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("fixed_deg") is not None:
            return given | dict.fromkeys(("start_deg", "min_deg", "max_deg"), given["fixed_deg"])
        return given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if (self.controller is None) == (self.fixed_deg is None):
            raise Conflict("controller", "or fixed_deg, for a camera with no arm, is needed; give one of the two")
        if self.min_deg > self.max_deg:
            raise Conflict("max_deg", "is below min_deg; swap them")
        if not self.min_deg <= self.start_deg <= self.max_deg:
            raise Conflict("start_deg", "lies outside min_deg to max_deg; correct one of the three")
        if self.waypoints and self.start_deg not in self.waypoints:
            raise Conflict("start_deg", "is not among the waypoints; teach one for it")
        return self


class LightConfig(Section, frozen=True):
    pwm: float = Field(default=0, ge=0, le=1)
    relay: bool = False
    send: list[Line] = Field(default_factory=list)


class LampsConfig(Section, frozen=True):
    """With no `controller` there is one light, which is always on."""

    controller: str | None = None
    rise_s: float = Field(default=0.1, ge=0, le=60)
    lights: dict[Name, LightConfig] = Field(default_factory=lambda: {"room": LightConfig()}, min_length=1, max_length=8)
    all_off: list[Line] = Field(default_factory=list)


class CameraConfig(Section, frozen=True):
    driver: str = Field(min_length=1)
    device: int | str
    backend: Backend = _USUAL_BACKENDS.get(sys.platform, "v4l2")
    width: int = Field(ge=16, le=16384)
    height: int = Field(ge=16, le=16384)
    fps: float = Field(default=30, ge=1, le=120)
    fourcc: Annotated[str, Field(pattern=r"^[ -~]{4}$")] | None = None
    queued_frames: int = Field(default=4, ge=1, le=100)
    lag_s: float | None = Field(default=None, ge=0, le=10)
    timeout_s: float = Field(default=30, gt=0, le=3600)
    raw: bool = False
    options: dict[str, JsonValue] = Field(default_factory=dict)
    exposure: float | None = None
    white_balance: float | None = None
    focus: float | None = None
    unlocked: list[Literal["exposure", "white_balance", "focus"]] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _simulated(cls, given: object) -> object:
        """The fake sensor speaks V4L2 on every system."""
        return given | {"backend": "v4l2"} if isinstance(given, dict) and given.get("device") == SIMULATED else given


class Config(Section, frozen=True):
    format: Literal[1] = 1
    simulator: SimulatorConfig | None = None
    controllers: dict[Name, ControllerConfig] = Field(min_length=1)
    table: TableConfig
    arm: ArmConfig
    lamps: LampsConfig = LampsConfig()
    camera: CameraConfig
    capture: CaptureConfig = CaptureConfig()
    safety: SafetyConfig = SafetyConfig()
    recognition: RecognitionConfig | None = None

    def driver_of(self, part: AxisConfig | LampsConfig) -> str | None:
        return self.controllers[part.controller].driver if part.controller else None

    def is_driven(self, part: AxisConfig | LampsConfig) -> bool:
        """Whether a program works it. If not, it is fixed or worked by hand."""
        return self.driver_of(part) not in (None, "manual")

    def homes(self, axis: AxisConfig) -> bool:
        """Whether the axis can find its angle unaided. One that is fixed or set by hand can, and without moving."""
        if axis.controller is None or not self.is_driven(axis):
            return True
        return self.controllers[axis.controller].homing if axis.homing is None else axis.homing

    @property
    def only_elevations(self) -> list[float] | None:
        """Those of a fixed camera or of taught waypoints, which replace the grid's. None if any will do."""
        if self.arm.fixed_deg is not None:
            return [self.arm.fixed_deg]
        return sorted(self.arm.waypoints) or None

    @model_validator(mode="after")
    def _wired(self) -> Self:
        for name, board in self.controllers.items():
            _check_driver(f"controllers.{name}", board.driver, BUILT_IN, None if self.simulator else CONTROLLER_GROUP)
        _check_driver("camera", self.camera.driver, ("opencv", "gphoto2"), CAMERA_GROUP)
        check_wiring(self)
        self.capture.check_lights(self.lamps.lights)
        return self

    @model_validator(mode="after")
    def _wholly_simulated_or_real(self) -> Self:
        devices: dict[str, int | str] = {"camera.device": self.camera.device}
        devices |= {f"controllers.{name}.port": board.port for name, board in self.controllers.items() if board.port}
        for key, device in devices.items():
            if self.simulator and device != SIMULATED:
                raise Conflict(key, "is real, but the rig is simulated; run `station init --rig grbl` in a new folder")
            if not self.simulator and device == SIMULATED:
                raise Conflict(key, "is simulated, but there is no simulator section; add one, or name a real device")
        return self
