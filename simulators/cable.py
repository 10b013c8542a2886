"""A fake board as its host meets it: through a cable that can be pulled and a line that can lose things."""

import math
from typing import Protocol

from station.simulators.faults import ALARMS, Fault, Faults, Kind
from station.simulators.steppers import Steppers

_REPLY_KINDS: tuple[Kind, ...] = ("lost_reply", "garbled_reply", "late_reply")


class Firmware(Protocol):
    """Bytes go in through `receive` and come out in `output`. Its owner tells it the time with `advance`."""

    output: bytearray

    @property
    def next_event_s(self) -> float: ...

    @property
    def steppers(self) -> Steppers: ...

    @property
    def halted(self) -> bool:
        """Whether nothing but a reboot makes it listen again."""

    def power_up(self) -> None: ...

    def advance(self, time_s: float) -> None: ...

    def receive(self, data: bytes) -> None: ...

    def trip(self, *, collision: bool) -> None:
        """Stop dead and raise the alarm, as at a collision or at the emergency stop."""


class FaultyBoard:
    """Firmware to which ordered faults happen. Unplugged, it keeps its power: moves finish and lamps burn on."""

    def __init__(self, firmware: Firmware, faults: Faults | None = None, name: str | None = None) -> None:
        self.firmware = firmware
        self.output = bytearray()
        self.unpluggings = 0
        self.stop_pressed = False
        """An emergency stop stays down, through any reboot. A collision leaves no such trace."""
        self._faults, self._name = faults or Faults(), name
        self._commands = 0
        self._now = 0.0
        self._back_at_s = self._late_until_s = -math.inf
        self._late = bytearray()

    @property
    def plugged(self) -> bool:
        return self._now >= self._back_at_s

    @property
    def next_event_s(self) -> float:
        due = self._due()
        late_s = self._late_until_s if self._late else math.inf
        return min(self.firmware.next_event_s, late_s, max(due.at_s, self._now) if due else math.inf)

    def power_up(self) -> None:
        self._late.clear()
        self._late_until_s = -math.inf
        self.firmware.power_up()
        if self.stop_pressed:
            self.firmware.trip(collision=False)

    def advance(self, time_s: float) -> None:
        while True:
            self._now = max(self._now, min(time_s, self.next_event_s))
            self.firmware.advance(self._now)
            if (fault := self._due()) and fault.at_s <= self._now:
                self._strike(fault)
            self._carry()
            if self._now >= time_s:
                return

    def receive(self, data: bytes) -> None:
        self._commands += 1
        self.firmware.receive(data)
        self._carry()

    def _due(self) -> Fault | None:
        if not self._faults.waiting:
            return None
        kinds: list[Kind] = ["reset", "unplug_port", "alarm"]
        if self.firmware.steppers.moving:
            kinds.append("collision")
        return self._faults.next(kinds, self._commands, self._name)

    def _strike(self, fault: Fault) -> None:
        self._faults.fire(fault, self._now)
        if fault.kind in ALARMS:
            self.stop_pressed |= fault.kind == "alarm"
            self.firmware.trip(collision=fault.kind == "collision")
        elif fault.kind == "reset":
            self.power_up()
        else:
            self.unpluggings += 1
            self._back_at_s = max(self._back_at_s, self._now + fault.duration_s)

    def _carry(self) -> None:
        """A late line holds up those behind it, as on a real cable."""
        said, rng = self.firmware.output, self._faults.rng
        for line in said.splitlines(keepends=True):
            fault = self._faults.next(_REPLY_KINDS, self._commands, self._name)
            if fault and fault.at_s <= self._now and line.strip():
                self._faults.fire(fault, self._now)
                if fault.kind == "lost_reply":
                    continue
                if fault.kind == "late_reply":
                    self._late_until_s = max(self._late_until_s, self._now + fault.duration_s)
                else:
                    # One flipped bit, which often makes one digit another.
                    line[rng.randrange(len(line))] ^= 1 << rng.choice((0, 0, 1, 1, 2, 3, 4, 5, 6, 7))
            self._late += line
        said.clear()
        if self._now >= self._late_until_s:
            self.output += self._late
            self._late.clear()
