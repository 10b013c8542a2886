"""Parts with no electronics: an operator who is prompted, a camera that is fixed, a light that is always on."""

import math
from collections.abc import Collection, Mapping, Sequence

from station.drivers.devices import AxisSpec, LightSpec, Prompt


class FixedAxis:
    step_deg = 0.0

    def __init__(self, angle_deg: float) -> None:
        self.travel_deg = (angle_deg, angle_deg)
        self._angle_deg = angle_deg

    def position_deg(self) -> float:
        return self._angle_deg

    def move_to(self, position_deg: float, speed_deg_s: float) -> float:
        return self._angle_deg

    def problems(self) -> list[str]:
        return []


class SteadyLight:
    def switch(self, light: str | None) -> None:
        """There is nothing to switch."""

    def problems(self) -> list[str]:
        return []


class ManualAxis(FixedAxis):
    """Every prompt names an angle on the rig's own scale, so no error gathers and no zero can be lost."""

    def __init__(self, spec: AxisSpec, prompt: Prompt) -> None:
        super().__init__(spec.start_deg)
        self.travel_deg = (-math.inf, math.inf)
        self._role, self._prompt = spec.role, prompt

    def move_to(self, position_deg: float, speed_deg_s: float) -> float:
        if self._role == "table":
            self._prompt(f"Turn the table to {round(position_deg, 3) % 360:g} degrees")
        else:
            self._prompt(f"Set the camera's elevation to {round(position_deg, 3):g} degrees")
        self._angle_deg = position_deg
        return position_deg


class ManualLights(SteadyLight):
    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt

    def switch(self, light: str | None) -> None:
        self._prompt(f"Switch on the light '{light}' and no other" if light else "Switch the lamps off")


class Operator:
    """The controller of all that is worked by hand. Closing asks nothing, since nobody may be there to answer."""

    identity = "the operator"
    restarted = needs_homing = False
    homes_singly = True

    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt

    def open(self, *, clear_alarm: bool = False) -> None:
        """There is nothing to open."""

    def close(self) -> None:
        """There is nothing to close."""

    def home(self, axes: Collection[str]) -> None:
        """The next prompt names an absolute angle anyway."""

    def confirm(self) -> None:
        """Only the pictures can show what the operator did."""

    def axis(self, spec: AxisSpec) -> ManualAxis:
        return ManualAxis(spec, self._prompt)

    def lights(self, lights: Mapping[str, LightSpec], all_off: Sequence[str]) -> ManualLights:
        return ManualLights(self._prompt)
