"""What the fake boards that work line by line have in common: motors, two lamps, a boot and a queue of commands."""

import math
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence

from station.simulators.steppers import Motor, Move, Steppers
from station.simulators.waiting import Waiting, until
from station.simulators.world import LAMP_RISE_S, Quantity

HOMING_DEG_S = 25.0


class LineFirmware(ABC):
    boot_s = 0.3
    ending = "\n"

    def __init__(self, motors: Mapping[str, Motor], lamps: Sequence[Quantity] = ()) -> None:
        self.output = bytearray()
        self.axes = list(motors)
        self.steppers = Steppers(list(motors.values()))
        self.acceleration = 120.0
        """Degrees a second squared."""
        self.halted = False
        self.now = 0.0
        self._lamps = lamps
        self._partial = b""
        self._lines: deque[str] = deque()
        self._task: Waiting = iter(())
        self._wake_s = self._listens_at_s = math.inf

    @property
    def next_event_s(self) -> float:
        return min(self._wake_s, self.steppers.next_event_s)

    def power_up(self) -> None:
        self.steppers.stop_dead(self.now)
        self.steppers.recount((0,) * len(self.axes))
        for lamp in range(len(self._lamps)):
            self._light(lamp, 0)
        self.halted, self._partial, self._listens_at_s = False, b"", self.now + self.boot_s
        self._lines.clear()
        self._task = self._serve()
        self._work()

    def advance(self, time_s: float) -> None:
        while (event_s := self.next_event_s) <= time_s:
            self.now = event_s
            self._work()
        self.now = time_s

    def receive(self, data: bytes) -> None:
        if self.now >= self._listens_at_s:
            *lines, self._partial = re.split(rb"[\r\n]", self._partial + data)
            for line in lines:
                if line and not self.halted:
                    self._accept(line.decode("latin-1"))
                    self._work()

    @abstractmethod
    def _boot(self) -> None: ...

    @abstractmethod
    def _execute(self, line: str) -> Waiting: ...

    def _accept(self, line: str) -> None:
        """Called as a line arrives, even while an earlier one is still at work."""
        self._lines.append(line)

    def _serve(self) -> Waiting:
        while self.now < self._listens_at_s:
            yield self._listens_at_s
        self._boot()
        while True:
            yield from until(lambda: self._lines)
            yield from self._execute(self._lines.popleft())

    def _work(self) -> None:
        self.steppers.advance(self.now)
        if self.steppers.held and not self.steppers.moving:
            # Braking has ended, and what was queued is dropped.
            self.steppers.stop_dead(self.now)
        self._wake_s = math.inf if self.halted else next(self._task, math.inf)

    def _say(self, *lines: str) -> None:
        self.output += "".join(line + self.ending for line in lines).encode("latin-1")

    def _light(self, lamp: int, level: float) -> None:
        if 0 <= lamp < len(self._lamps):
            self._lamps[lamp].ramp(self.now, level, LAMP_RISE_S)

    def _motor(self, axis: str) -> Motor:
        return self.steppers.motors[self.axes.index(axis)]

    def _steps_per_deg(self, axis: str) -> float:
        return 1 / abs(self._motor(axis).deg_per_step)

    def _count(self, axis: str) -> int:
        return self.steppers.position(self.now)[self.axes.index(axis)]

    def _with(self, axis: str, steps: int) -> tuple[int, ...]:
        return tuple(
            steps if name == axis else count for name, count in zip(self.axes, self.steppers.planned(), strict=True)
        )

    def _go(self, axis: str, steps: int, speed_deg_s: float) -> None:
        scale = self._steps_per_deg(axis)
        self.steppers.add(Move(self._with(axis, steps), speed_deg_s * scale, self.acceleration * scale), self.now)

    def _brake(self) -> None:
        if self.steppers.moving:
            self.steppers.hold(self.now)

    def _seek(self, axis: str) -> bool:
        """Set off for the switch, which becomes zero. False if there is none."""
        if (gap := self._motor(axis).steps_to_switch(self.now)) is None:
            return False
        self.steppers.recount(self._with(axis, -gap))
        self._go(axis, 0, HOMING_DEG_S)
        return True
