"""The table, the arm and the lamps of a GRBL board. They may share one controller or have their own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from station.drivers.grbl.controller import GrblController
from station.drivers.grbl.replies import AXES


class GrblAxis:
    def __init__(self, controller: GrblController, axis: str, *, speed_deg_s: float) -> None:
        self._controller = controller
        self._axis = axis
        self._speed_deg_s = speed_deg_s

    @property
    def step_deg(self) -> float:
        return 1 / self._own_setting(100)

    @property
    def travel_deg(self) -> tuple[float, float]:
        setting = self._controller.setting
        if not (self._controller.homing and (setting(20) or setting(21))):
            return -math.inf, math.inf
        # After homing, machine space is negative and a switch sits at one of its ends. Keep clear of both.
        margin = setting(27) / 2
        return margin - self._own_setting(130), -margin

    def position_deg(self) -> float:
        return self._controller.position(self._axis)

    def move_to(self, position_deg: float) -> float:
        return self._controller.move(self._axis, position_deg, self._speed_deg_s)

    def problems(self) -> list[str]:
        index = AXES.index(self._axis)
        return [
            f"{self._controller.name}: ${base + index} is 0, so {self._axis} cannot move; set it to the axis's {what}"
            for base, what in ((100, "steps a degree"), (110, "top speed"), (120, "acceleration"))
            if self._own_setting(base) <= 0
        ]

    def _own_setting(self, number_for_x: int) -> float:
        return self._controller.setting(number_for_x + AXES.index(self._axis))


class GrblArm(GrblAxis):
    def problems(self) -> list[str]:
        found = super().problems()
        if self._controller.setting(1) != 255:
            found.append(
                f"{self._controller.name}: releases its motors between moves, so the arm can sag unnoticed; send $1=255"
            )
        return found


@dataclass(frozen=True)
class Outputs:
    pwm: float = 0.0
    """Duty of the spindle pin, D11, from 0 to 1."""
    relay: bool = False
    """The coolant pin, A3."""


class GrblLights:
    def __init__(self, controller: GrblController, lights: Mapping[str, Outputs]) -> None:
        self._controller = controller
        self._lights = lights

    def switch(self, light: str | None) -> None:
        outputs = Outputs() if light is None else self._lights[light]
        spindle = "M5"
        if outputs.pwm:
            lowest, highest = self._controller.setting(31), self._controller.setting(30)
            spindle = f"M3 S{lowest + outputs.pwm * (highest - lowest):.1f}"
        self._controller.command(f"{spindle} {'M8' if outputs.relay else 'M9'}")

    def problems(self) -> list[str]:
        if any(outputs.pwm for outputs in self._lights.values()) and self._controller.setting(32):
            return [f"{self._controller.name}: is in laser mode, which can keep the PWM lamp dark; send $32=0"]
        return []
