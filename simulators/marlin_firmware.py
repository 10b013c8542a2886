"""A stand-in for Marlin 2.1.1, line for line where the tests replay recordings of the real firmware.

Fans 0 and 1 are the two lamps. Left out: heaters, the extruder, relative moves, blending, most of M503 and M115.
"""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import xor

from station.drivers.devices import SIMULATOR_MARK
from station.simulators.line_firmware import LineFirmware
from station.simulators.steppers import Motor
from station.simulators.waiting import Waiting, until
from station.simulators.world import Quantity

MAX_LINE = 95
BUSY_S = 2.0
PLANNER_BLOCKS = 15

_QUIET = ("G21", "G90", "M17", "M42", "M84", "M92", "M110")


class FakeMarlin(LineFirmware):
    def __init__(
        self, motors: Mapping[str, Motor], lamps: Sequence[Quantity] = (), travel: Mapping[str, float] | None = None
    ) -> None:
        super().__init__(
            {axis: motors.get(axis) or Motor(deg_per_step=1 / (400 if axis == "Z" else 80)) for axis in "XYZ"}, lamps
        )
        self.travel = dict.fromkeys("XYZ", 200.0) | dict(travel or {})
        self._forget()

    def trip(self, *, collision: bool) -> None:
        """A stalled driver and the kill button both end in `kill`. The fans' pins stay as they are."""
        self._kill()

    def _forget(self) -> None:
        self.acceleration, self._feed, self._last_line = 3000.0, 1500.0, 0
        self._target = dict.fromkeys("XYZ", 0.0)
        self._homed: set[str] = set()
        self._clamping = True

    def _boot(self) -> None:
        self._forget()
        self._say("start", "PowerUp", "Marlin 2.1.1", *self._settings())

    def _kill(self, *cause: str) -> None:
        self.steppers.stop_dead(self.now)
        self._say(*cause, "Error:Printer halted. kill() called!")
        self.halted = True

    def _accept(self, line: str) -> None:
        line = line[:MAX_LINE].partition(";")[0].strip()
        if numbered := re.match(r"N(\d+) *([^*]*)(?:\*(\d+))?", line):
            number, command = int(numbered[1]), numbered[2]
            if command.startswith("M110") and (given := re.search(r"N(\d+)", command)):
                number = int(given[1])
            if number != self._last_line + 1 and not command.startswith("M110"):
                return self._ask_again("Line Number is not Last Line Number+1")
            if numbered[3] is None:
                return self._ask_again("No Checksum with line number")
            if int(numbered[3]) != reduce(xor, line[: numbered.end(2)].encode("latin-1")):
                return self._ask_again("checksum mismatch")
            self._last_line, line = number, command
        line = line.partition("*")[0]
        if line == "M112":
            return self._kill("echo:M112 Shutdown")
        if line == "M410":
            self.steppers.stop_dead(self.now)
            self._target = {axis: self._count(axis) / self._steps_per_deg(axis) for axis in self.axes}
        return self._lines.append(line) if line else None

    def _ask_again(self, cause: str) -> None:
        self._say(f"Error:{cause}, Last Line: {self._last_line}", f"Resend: {self._last_line + 1}", "ok")

    def _execute(self, line: str) -> Waiting:
        code, _, rest = line.partition(" ")
        words = {letter: float(value) for letter, value in re.findall(r"([A-Z])(-?\d+\.?\d*)", rest)}
        if code in ("G0", "G1"):
            yield from until(lambda: len(self.steppers.queue) < PLANNER_BLOCKS)
            self._feed = words.get("F", self._feed)
            for axis in sorted(words.keys() & self._target.keys()):
                clamped = self._clamping and axis in self._homed
                self._head_for(axis, min(max(words[axis], 0), self.travel[axis]) if clamped else words[axis])
        elif code in ("M400", "G4", "M410"):
            yield from self._finish()
        elif code == "G28":
            yield from self._home([axis for axis in self.axes if axis in rest] or self.axes, words.get("R", 5))
        elif code in ("M106", "M107"):
            self._light(int(words.get("P", 0)), words.get("S", 255) / 255 if code == "M106" else 0)
        elif code == "M204":
            self.acceleration = words.get("T", self.acceleration)
        elif code == "M211" and "S" in words:
            self._clamping = bool(words["S"])
        else:
            self._say(*self._answer(code, line))
        self._say("ok")

    def _answer(self, code: str, line: str) -> list[str]:
        if code == "M114":
            where = " ".join(f"{axis}:{value:z.2f}" for axis, value in self._target.items())
            counts = " ".join(f"{axis}:{count}" for axis, count in zip(self.axes, self.steppers.planned(), strict=True))
            return [f"{where} E:0.00 Count {counts}"]
        if code == "M115":
            return [f"FIRMWARE_NAME:Marlin 2.1.1 ({SIMULATOR_MARK}) SOURCE_CODE_URL:github.com/MarlinFirmware/Marlin"]
        if code == "M118":
            return [line[5:]]
        if code == "M211":
            ends = " ".join(f"{axis}{value:.2f}" for axis, value in self.travel.items())
            return [
                f"  M211 {'S1 ; ON' if self._clamping else 'S0 ; OFF'}",
                f"  Min:  X0.00 Y0.00 Z0.00   Max:  {ends}",
            ]
        if code == "M503":
            return self._settings()
        return [] if code in _QUIET else [f'echo:Unknown command: "{line}"']

    def _settings(self) -> list[str]:
        steps = " ".join(f"{axis}{self._steps_per_deg(axis):.2f}" for axis in self.axes)
        return [
            f"echo:  M92 {steps} E500.00",
            "echo:  M203 X300.00 Y300.00 Z5.00 E25.00",
            "echo:  M201 X3000.00 Y3000.00 Z100.00 E10000.00",
            f"echo:  M204 P3000.00 R3000.00 T{self.acceleration:.2f}",
        ]

    def _head_for(self, axis: str, position: float) -> None:
        self._target[axis] = position
        self._go(axis, round(position * self._steps_per_deg(axis)), min(self._feed / 60, 5 if axis == "Z" else 300))

    def _home(self, axes: Sequence[str], raised: float) -> Waiting:
        if raised:
            self._head_for("Z", max(self._target["Z"], raised))
        for axis in axes:
            yield from self._finish()
            if not self._seek(axis):
                self._kill("echo:Homing Failed")
                yield from until(lambda: False)
            yield from self._finish()
            self._target[axis] = 0
            self._homed.add(axis)
        self._say(*self._answer("M114", ""))

    def _finish(self) -> Waiting:
        busy_s = self.now + BUSY_S
        while self.steppers.queue:
            yield busy_s
            if self.now >= busy_s:
                self._say("echo:busy: processing")
                busy_s += BUSY_S
