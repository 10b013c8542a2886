"""A home-made controller that speaks the lines of the `serial` preset. One axis may be a robot arm."""

import re
from collections.abc import Mapping, Sequence

from station.drivers.devices import SIMULATOR_MARK
from station.simulators.line_firmware import LineFirmware
from station.simulators.steppers import Motor
from station.simulators.waiting import Waiting
from station.simulators.world import Quantity

_NUMBER = r"-?\d+(?:\.\d+)?"


class FakeSerial(LineFirmware):
    """`joints` makes an axis a robot arm with encoders. Its joints lie in one plane, so they sum to its elevation."""

    def __init__(
        self,
        motors: Mapping[str, Motor],
        lamps: Sequence[Quantity] = (),
        joints: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        super().__init__(motors, lamps)
        self._joints = dict(joints or {})
        self._alarmed = False
        self._owes_done: str | None = None

    def trip(self, *, collision: bool) -> None:
        self.steppers.stop_dead(self.now)
        self._alarmed, self._owes_done = True, None
        self._say("ALARM")

    def power_up(self) -> None:
        self._alarmed, self._owes_done = False, None
        super().power_up()

    def _boot(self) -> None:
        self._say(f"READY {SIMULATOR_MARK}")

    def _work(self) -> None:
        super()._work()
        if self._owes_done and not self.steppers.queue:
            self._say(f"DONE {self._owes_done}")
            self._owes_done = None

    def _execute(self, line: str) -> Waiting:
        """Nothing blocks, so that STOP is always heard."""
        if lamp := re.fullmatch(r"LAMP (\d) (ON|OFF)", line):
            self._light(int(lamp[1]) - 1, float(lamp[2] == "ON"))
            self._say("OK")
        elif line == "CLEAR":
            self._alarmed = False
            self._say("OK")
        elif self._alarmed:
            self._say("ALARM")
        elif line == "STOP":
            self._owes_done = None
            self._brake()
            self._say("OK")
        elif (order := re.fullmatch(rf"([A-Z]+) (\S+)((?: {_NUMBER})*)", line)) and order[2] in self.axes:
            self._order(order[1], order[2], [float(value) for value in order[3].split()])
        else:
            self._say("ERROR unknown")
        return iter(())

    def _order(self, verb: str, axis: str, values: list[float]) -> None:
        scale, motor = self._steps_per_deg(axis), self._motor(axis)
        if verb == "POS" and axis in self._joints:
            *fixed, _ = self._joints[axis]
            self._say(
                " ".join(["POS", axis, *(f"{angle:.2f}" for angle in (*fixed, motor.joint.at(self.now) - sum(fixed)))])
            )
        elif verb == "POS":
            self._say(f"POS {axis} {self._count(axis) / scale:.3f}")
        elif verb == "STATE":
            self._say(f"{'BUSY' if self.steppers.queue else 'IDLE'} {axis}")
        elif self.steppers.queue:
            self._say("ERROR busy")
        elif verb == "MOVE" and len(values) == 2 and values[1] > 0:
            self._go(axis, round(values[0] * scale), values[1])
            self._owes_done = axis
        elif verb == "JOINTS" and axis in self._joints and values:
            self._joints[axis] = values
            self._go(axis, self._count(axis) + round((sum(values) - motor.joint.at(self.now)) / motor.deg_per_step), 20)
            self._owes_done = axis
        elif verb == "HOME" and self._seek(axis):
            self._owes_done = axis
        else:
            self._say("ERROR unknown")
