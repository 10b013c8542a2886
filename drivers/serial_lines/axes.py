"""An axis of such a controller, and an arm of many joints that follows taught waypoints."""

import math
from typing import TYPE_CHECKING

from station.drivers.devices import AxisSpec, DeviceError
from station.drivers.serial_lines.language import numbers

if TYPE_CHECKING:
    from station.drivers.serial_lines.controller import SerialController

Place = tuple[float, ...]
"""A position as the controller gives it: one number, or one for each joint."""


class SerialAxis:
    travel_deg = (-math.inf, math.inf)

    def __init__(self, controller: "SerialController", spec: AxisSpec) -> None:
        self.step_deg = 1 / spec.steps_per_deg if spec.steps_per_deg else 0.001
        self.start: Place = (0.0,)
        """Where it is taken to be on opening and after homing, if the controller cannot say."""
        self._controller, self._spec, self._lines = controller, spec, controller.lines
        self._unit_deg = self.step_deg if self._lines.position_in_steps and not spec.waypoints else 1.0

    def near(self, place: Place, target: Place) -> bool:
        slack = (self._lines.tolerance + self.step_deg / 2) / self._unit_deg
        return len(place) == len(target) and all(
            abs(one - other) <= slack for one, other in zip(place, target, strict=True)
        )

    def position_deg(self) -> float:
        return self._controller.resting[self._spec.axis][0] * self._unit_deg

    def move_to(self, position_deg: float, speed_deg_s: float) -> float:
        steps = round(position_deg / self.step_deg)
        # Three decimals, because few firmwares read an exponent.
        values = {"position": round(position_deg, 3) + 0.0, "steps": steps, "speed": round(speed_deg_s, 3)}
        line = str(self._lines.move).format(axis=self._spec.axis, waypoint="", **values)
        expected_s = abs(position_deg - self.position_deg()) / speed_deg_s
        self._controller.move(self._spec.axis, line, (steps * self.step_deg / self._unit_deg,), expected_s)
        return self.position_deg()

    def problems(self) -> list[str]:
        return []


class WaypointArm(SerialAxis):
    """Its positions are elevations. It passes through every waypoint on its way, since only that path was taught."""

    def __init__(self, controller: "SerialController", spec: AxisSpec) -> None:
        super().__init__(controller, spec)
        self.travel_deg = (min(spec.waypoints), max(spec.waypoints))
        # A waypoint that is a name, stored in the controller, has no numbers to compare; then its elevation serves.
        self._places = {
            elevation: numbers(text) if self._lines.position else (elevation,)
            for elevation, text in spec.waypoints.items()
        }
        self.start = self._places[spec.start_deg]

    def position_deg(self) -> float:
        if (elevation := self._elevation()) is None:
            raise DeviceError(self.problems()[0])
        return elevation

    def move_to(self, position_deg: float, speed_deg_s: float) -> float:
        if position_deg not in self._places:
            raise DeviceError(f"arm: no waypoint is taught for {position_deg:g} degrees; add one under arm.waypoints")
        here = self.position_deg()
        low, high = sorted((here, position_deg))
        path = sorted((stop for stop in self._places if low <= stop <= high and stop != here), reverse=here == high)
        for stop in path:
            values = {"position": stop, "steps": 0, "speed": round(speed_deg_s, 3), "axis": self._spec.axis}
            line = str(self._lines.move_waypoint).format(waypoint=self._spec.waypoints[stop], **values)
            self._controller.move(self._spec.axis, line, self._places[stop], abs(stop - here) / speed_deg_s)
            here = stop
        return here

    def problems(self) -> list[str]:
        if self._elevation() is not None:
            return []
        return [
            f"{self._controller.name}: the arm stands at none of its waypoints, so no taught path leads on; "
            "bring it to one with its own controls"
        ]

    def _elevation(self) -> float | None:
        resting = self._controller.resting[self._spec.axis]
        return next((elevation for elevation, place in self._places.items() if self.near(resting, place)), None)
