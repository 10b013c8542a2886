"""What a rig asks of its devices. Every call blocks until it is done, and every wait has a timeout."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from station.errors import StationError


class DeviceError(StationError):
    """A device cannot be reached, refused a command, or is not where it should be."""


class DeviceTimeout(DeviceError):
    """A device stayed silent."""


class Device(Protocol):
    """Something that is opened and closed. Making one touches no hardware."""

    @property
    def identity(self) -> str:
        """What the open device says that it is."""

    def open(self) -> None: ...

    def close(self) -> None:
        """Leave the device safe. Harmless if it is not open."""


class Controller(Device, Protocol):
    """A board that drives axes, lamps or both. Closing it stops motion gently and switches its lamps off."""

    def home(self) -> None:
        """Drive its axes to their switches."""

    def confirm(self) -> None:
        """Raise if it has reset, raised an alarm or moved since its last command."""


class Part(Protocol):
    def problems(self) -> list[str]:
        """Settings of the open controller under which this part cannot be trusted, each with its remedy."""


class Axis(Part, Protocol):
    """A motor, in its controller's own degrees. The rig decides which angle a position stands for."""

    @property
    def step_deg(self) -> float:
        """The smallest move."""

    @property
    def travel_deg(self) -> tuple[float, float]:
        """The lowest and highest position that the controller allows; infinite if it sets none."""

    def position_deg(self) -> float: ...

    def move_to(self, position_deg: float) -> float:
        """Block until at rest; return the position that the controller reports."""


class Turntable(Axis, Protocol):
    """The axis that turns the object. Positions do not wrap at 360."""


class Arm(Axis, Protocol):
    """The axis that raises the camera. It must hold its position between moves."""


class Lights(Part, Protocol):
    def switch(self, light: str | None) -> None:
        """Show the named light and no other. None is darkness."""


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[np.uint8]
    """(H, W, 3), RGB."""
    controls: Mapping[str, float]
    """The locked controls, in the camera's own units."""


class Camera(Device, Protocol):
    def lock(self, earlier: Mapping[str, float]) -> None:
        """Fix exposure, white balance and focus; at the `controls` of an earlier picture, where it has them."""

    def take(self) -> Picture:
        """A picture whose exposure began after this call did."""
