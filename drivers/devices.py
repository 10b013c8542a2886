"""What a rig asks of its devices. Every call blocks until it is done, and every wait has a timeout."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from station.errors import StationError


class DeviceError(StationError):
    """A device refused a command, or is not where it should be. Trying again is not known to be safe."""


class DeviceTimeout(DeviceError):
    """A device stayed silent. Safe to reconnect and retry, once the position is proved again."""


class LinkLost(DeviceError):
    """A port is gone or unusable. Safe to reconnect and retry, once the position is proved again."""


class CameraFault(DeviceError):
    """A camera is gone, frozen or stuck. Safe to reopen it and retake."""


class ControllerReset(DeviceError):
    """A controller restarted: its lamps went off and its count of the position is lost."""


class MotionAlarm(DeviceError):
    """A limit, collision, stall or emergency stop. Nothing may move until an operator has looked."""


RECOVERABLE = (DeviceTimeout, LinkLost, CameraFault, ControllerReset)

SIMULATOR_MARK = "SIMULATED"
"""Every simulated device has this in its `identity`, so that it cannot pass for a real one."""

Prompt = Callable[[str], None]
"""Gives the operator an instruction, and returns once it is carried out."""


@dataclass(frozen=True)
class AxisSpec:
    role: str
    """`table` or `arm`. An arm must hold its position between moves."""
    axis: str
    """The controller's own name for it."""
    homes: bool = False
    start_deg: float = 0.0
    steps_per_deg: float | None = None
    waypoints: Mapping[float, str] = field(default_factory=dict)


@dataclass(frozen=True)
class LightSpec:
    pwm: float = 0.0
    relay: bool = False
    send: Sequence[str] = ()


class Axis(Protocol):
    """A motor, in its controller's own degrees, which do not wrap. The rig decides which angle they stand for."""

    @property
    def step_deg(self) -> float:
        """The smallest move."""

    @property
    def travel_deg(self) -> tuple[float, float]:
        """The lowest and highest position that the controller allows; infinite if it sets none."""

    def position_deg(self) -> float: ...

    def move_to(self, position_deg: float, speed_deg_s: float) -> float:
        """Block until at rest; return the position that the controller reports."""

    def problems(self) -> list[str]:
        """Settings of the open controller under which it cannot be trusted, each with its remedy."""


class Lights(Protocol):
    def switch(self, light: str | None) -> None:
        """Show the named light and no other. None is darkness."""

    def problems(self) -> list[str]: ...


class Device(Protocol):
    """Making one touches no hardware."""

    @property
    def identity(self) -> str:
        """What the open device says that it is."""

    def close(self) -> None:
        """Leave the device safe. Harmless if it is not open."""


class Controller(Device, Protocol):
    """A board that drives axes, lamps or both. Closing it stops motion gently and switches its lamps off."""

    @property
    def restarted(self) -> bool:
        """Whether it was seen to start afresh when it was last opened."""

    @property
    def needs_homing(self) -> bool:
        """Whether it refuses moves, and perhaps lamps, until it is homed."""

    @property
    def homes_singly(self) -> bool:
        """Whether, as it is now, it can home one axis and leave the others still."""

    def open(self, *, clear_alarm: bool = False) -> None:
        """Raises `MotionAlarm` if it is found in one, unless an operator has asked to clear it."""

    def axis(self, spec: AxisSpec) -> Axis:
        """Called before `open`."""

    def lights(self, lights: Mapping[str, LightSpec], all_off: Sequence[str]) -> Lights:
        """Called before `open`."""

    def home(self, axes: Collection[str]) -> None:
        """Drive these axes to their switches; all of its axes, unless it `homes_singly`."""

    def confirm(self) -> None:
        """Raise if it has reset, raised an alarm or moved since its last command."""


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[np.uint8] | NDArray[np.uint16] | None
    """(H, W, 3), RGB. None if the first of `files` has to be decoded for them."""
    controls: Mapping[str, float]
    """The locked controls, in the camera's own units."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The camera's own files, untouched, by suffix (".jpg", ".cr2"). The first is the one that a frame shows."""
    release: Callable[[], None] = lambda: None
    """Lets the camera delete its files. Call it, from any thread, once the copies are stored and verified, or if the
    picture is not wanted. It never blocks or raises."""


class Camera(Device, Protocol):
    def open(self) -> None: ...

    def lock(self, earlier: Mapping[str, float]) -> None:
        """Fix exposure, white balance and focus; at the `controls` of an earlier picture, where it has them."""

    def take(self) -> Picture:
        """A picture whose exposure began after this call did, and has ended when it returns."""
