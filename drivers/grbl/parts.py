"""The table, the arm and the lamps of a GRBL board. They may share one controller or have their own."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from station.drivers.devices import AxisSpec, LightSpec
from station.drivers.grbl.replies import AXES

if TYPE_CHECKING:
    from station.drivers.grbl.controller import GrblController

_ORIGIN_AT_SWITCH = 8
"""A bit of grblHAL's $22."""


class GrblAxis:
    def __init__(self, controller: "GrblController", spec: AxisSpec) -> None:
        self._controller = controller
        self._axis = spec.axis
        self._must_hold = spec.role == "arm"

    @property
    def step_deg(self) -> float:
        return 1 / self._own_setting(100)

    @property
    def travel_deg(self) -> tuple[float, float]:
        setting = self._controller.setting
        # These two put machine space where their own configuration says, and only they know its ends.
        elsewhere = self._controller.dialect == "fluidnc" or int(setting(22)) & _ORIGIN_AT_SWITCH
        if elsewhere or not (self._controller.homing and (setting(20) or setting(21))):
            return -math.inf, math.inf
        # After homing, machine space is negative and a switch sits at one of its ends. Keep clear of both.
        margin = setting(27) / 2
        return margin - self._own_setting(130), -margin

    def position_deg(self) -> float:
        return self._controller.position(self._axis)

    def move_to(self, position_deg: float, speed_deg_s: float) -> float:
        return self._controller.move(self._axis, position_deg, speed_deg_s)

    def problems(self) -> list[str]:
        index = AXES.index(self._axis)
        found = [
            f"{self._controller.name}: ${base + index} is 0, so {self._axis} cannot move; set it to the axis's {what}"
            for base, what in ((100, "steps a degree"), (110, "top speed"), (120, "acceleration"))
            if self._own_setting(base) <= 0
        ]
        # FluidNC lists no $1, and keeps its motors on unless its configuration says otherwise.
        if self._must_hold and self._controller.setting(1, 255) != 255:
            found.append(
                f"{self._controller.name}: releases its motors between moves, so the arm can sag unnoticed; send $1=255"
            )
        return found

    def _own_setting(self, number_for_x: int) -> float:
        return self._controller.setting(number_for_x + AXES.index(self._axis))


class GrblLights:
    """`pwm` is the duty of the spindle pin, D11, and `relay` the coolant pin, A3."""

    def __init__(self, controller: "GrblController", lights: Mapping[str, LightSpec]) -> None:
        self._controller = controller
        self._lights = lights

    def switch(self, light: str | None) -> None:
        outputs = LightSpec() if light is None else self._lights[light]
        spindle = "M5"
        if outputs.pwm:
            lowest, highest = self._controller.setting(31, 0), self._controller.setting(30)
            spindle = f"M3 S{lowest + outputs.pwm * (highest - lowest):.1f}"
        self._controller.set_outputs(spindle, "M8" if outputs.relay else "M9")

    def problems(self) -> list[str]:
        if any(outputs.pwm for outputs in self._lights.values()) and self._controller.setting(32, 0):
            return [f"{self._controller.name}: is in laser mode, which can keep the PWM lamp dark; send $32=0"]
        return []
