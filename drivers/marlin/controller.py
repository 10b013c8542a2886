"""The conversation with one Marlin board. It never saves a setting.

Marlin's `ok` says neither that a line worked nor which line it answers, so it is ignored. Each command is followed by
an M118 with a fresh number, whose echo shows that all before it is done.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

from station.drivers.board import REPLY_S, TRIES, Board
from station.drivers.clock import Clock
from station.drivers.devices import (
    AxisSpec,
    ControllerReset,
    DeviceError,
    DeviceTimeout,
    LightSpec,
    LinkLost,
    MotionAlarm,
)
from station.drivers.guardian import LastWords
from station.drivers.marlin import replies
from station.drivers.marlin.replies import Words, numbered
from station.drivers.sent_lights import SentLights
from station.drivers.serial_link import OpenPort, open_serial

BOOT_S = 3.0
HOMING_S = 300.0
BRAKING_S = 10.0
SILENT_S = 60.0
"""Silence looks like a halt, which needs an operator. So a board that may only be late gets this long to show it."""
LEG_S = 1.0
"""Marlin has no gentle stop. So a long move is fed in legs this long, one ahead, and stopping is feeding no more."""
ROUNDING_DEG = 0.006

_FIRST_LINE = 1000
"""A board that expects a lower number has restarted."""


class MarlinController(Board):
    """One unit of an axis is one degree. `setup` is sent at every opening."""

    needs_homing = False
    homes_singly = True

    def __init__(
        self,
        port: str,
        *,
        baud: int = 250000,
        setup: Sequence[str] = (),
        clock: Clock | None = None,
        open_port: OpenPort = open_serial,
    ) -> None:
        super().__init__("Marlin", port, baud, clock, open_port)
        self.limits: tuple[Words, Words] | None = None
        self.resting: Words = {}
        self._setup = setup
        self._all_off: Sequence[str] = ()
        self._axes: list[str] = []
        self._settings: dict[str, Words] = {}
        self._number = _FIRST_LINE
        self._greeted = self._may_be_late = False

    def axis(self, spec: AxisSpec) -> "MarlinAxis":
        self._axes.append(spec.axis)
        return MarlinAxis(self, spec)

    def lights(self, lights: Mapping[str, LightSpec], all_off: Sequence[str]) -> SentLights:
        self._all_off = all_off
        return SentLights(self.command, lights, all_off)

    def setting(self, code: str, letter: str) -> float:
        if (value := self._settings.get(code, {}).get(letter, 0)) <= 0:
            raise DeviceError(f"{self.name}: M503 lists no {code} {letter} above 0; set it under setup in station.yaml")
        return value

    def home(self, axes: Collection[str]) -> None:
        for axis in axes:
            before = self.resting
            # Without R0, homing X or Y raises Z first.
            self.command(f"G28 {axis} R0", HOMING_S)
            self.resting = self._agreed(self._position)
            if moved := [other for other in self._axes if other != axis and self.resting[other] != before[other]]:
                raise self._alarmed(f"homing {axis} moved {moved[0]} too; put the table and the arm on X and Y")

    def move(self, axis: str, target: float, speed_deg_s: float) -> float:
        self.confirm()
        start, speed = self.resting[axis], min(speed_deg_s, self.setting("M203", axis))
        legs = max(1, math.floor(abs(target - start) / speed / LEG_S))
        leg_s, began_s = abs(target - start) / speed / legs, self._clock.now()
        for leg in range(legs):
            self._listen(began_s + (leg - 1) * leg_s - self._clock.now())
            self.command(f"G1 {axis}{start + (target - start) * (leg + 1) / legs:.3f} F{speed * 60:.1f}")
        acceleration = min(self.setting("M201", axis), self.setting("M204", "T"))
        self.command("M400", 1.5 * (2 * leg_s + legs * speed / acceleration) + REPLY_S)
        if (reported := self._position_unless({**self.resting, axis: target})) is not None:
            raise DeviceError(
                f"{self.name}: {axis} stopped at {reported[axis]:.2f} instead of {target:.2f}; "
                "if its soft endstops cut the move short, add M211 S0 to its setup in station.yaml"
            )
        self.resting[axis] = target
        return target

    def confirm(self) -> None:
        if self._position_unless(self.resting) is not None:
            raise DeviceError(f"{self.name}: its position changed by itself; check that nothing else uses the port")

    def command(self, line: str, timeout_s: float = REPLY_S) -> list[str]:
        """Send a line once, wait until it is done, and return what the board said meanwhile."""
        answer: list[str] = []
        sending = self._next(line)
        for wait_s in (timeout_s, *[REPLY_S] * (TRIES - 2), SILENT_S if self._may_be_late else REPLY_S):
            self._link.send((sending + self._next(f"M118 sync {self._number + 1}")).encode("ascii"))
            sending = ""
            for reply in self._link.lines(wait_s):
                self._raise_on_fault(reply)
                if reply != f"sync {self._number}":
                    answer.append(reply)
                elif refusal := next(filter(replies.is_refusal, answer), None):
                    raise DeviceError(f"{self.name}: refused {line} with {refusal!r}; correct station.yaml")
                else:
                    return answer
        if any("busy:" in reply for reply in answer[-1:]):
            raise DeviceTimeout(f"{self.name}: is still busy with {line}; wait until it rests, or cut its power")
        if self._greeted:
            # A halted Marlin says so once. If that line was lost, its silence is all there is.
            raise self._alarmed("has fallen silent, as it does when it halts; look at the rig, then restart the board")
        raise DeviceTimeout(
            f"{self.name}: no Marlin answers; check its port and baud in station.yaml, and restart it if it has halted"
        )

    def _alarmed(self, cause: str) -> MotionAlarm:
        self._may_be_late = False
        return super()._alarmed(cause)

    def _next(self, line: str) -> str:
        self._number += 1
        return numbered(self._number, line.partition(";")[0].strip())

    def _listen(self, seconds: float) -> None:
        for line in self._link.lines(seconds):
            self._raise_on_fault(line)

    def _raise_on_fault(self, line: str) -> None:
        if cause := replies.alarm_in(line):
            # After an endstop Marlin goes on with the next leg. This is no time for a gentle stop.
            self._link.send(b"M410\n")
            raise self._alarmed(cause)
        last = replies.last_line(line)
        if line == "start" or (last is not None and last < _FIRST_LINE):
            raise self._lost_position()
        if last is not None:
            raise LinkLost(f"{self.name}: a command arrived damaged; check the cable, or try a lower baud")

    def _position(self) -> Words:
        for _ in range(TRIES):
            if position := replies.parse_position(self.command("M114")):
                return position
        raise self._garbled()

    def _position_unless(self, expected: Words) -> Words | None:
        """None if the position is as expected. Any other is believed only when it has come twice."""
        for ask in (self._position, partial(self._agreed, self._position)):
            position = ask()
            if all(abs(position[axis] - value) <= ROUNDING_DEG for axis, value in expected.items()):
                return None
        return position

    def _greet(self, clear_alarm: bool) -> None:
        self._greeted = self._may_be_late = False
        first = next((line for line in self._link.lines(BOOT_S) if line == "start" or replies.alarm_in(line)), "")
        self.restarted = first == "start"
        if not self.restarted:
            self._raise_on_fault(first)
        # A number that it cannot expect draws the one that it does, and so shows a restart that nobody saw.
        self._link.send(b"\n" + numbered(_FIRST_LINE - 1, "M400").encode("ascii"))
        for line in self._link.lines(BRAKING_S):
            if replies.alarm_in(line):
                self._raise_on_fault(line)
            if (last := replies.last_line(line)) is not None:
                self.restarted |= last < _FIRST_LINE
                break
        self._come_to_rest()
        self._greeted = self._may_be_late = True
        about = self._agreed(lambda: [line for line in self.command("M115") if line.startswith("FIRMWARE_NAME:")])
        self.identity = "".join(about).removeprefix("FIRMWARE_NAME:").partition(" SOURCE_CODE_URL")[0]
        # Motors would otherwise go off after two minutes at rest, in silence.
        for line in ("G21", "G90", "M84 S0", *self._setup, *(["M17"] if self._axes else [])):
            self.command(line)
        self._settings = self._agreed(lambda: replies.parse_settings(self.command("M503")))
        self.limits = self._agreed(self._limits)
        self.resting = self._agreed(self._position)

    def _limits(self) -> tuple[Words, Words] | None:
        try:
            return replies.parse_limits(self.command("M211"))
        except DeviceError as error:
            # A build with no soft endstops does not know the command.
            if type(error) is not DeviceError:
                raise
            return None

    def _come_to_rest(self) -> None:
        # M110 is taken whatever number the board expects.
        self._link.send(b"\n" + self._next(f"M110 N{self._number + 1}").encode("ascii"))
        try:
            self.command("M400", BRAKING_S)
        finally:
            # Unnumbered and unawaited, so that they get through whatever went wrong.
            self._link.send("".join(f"{line}\n" for line in self._all_off).encode("ascii"))
        self.command("M400")

    def _halt(self) -> None:
        link = self._link
        try:
            # Its complaints about lines sent before a restart may still be on their way.
            with suppress(ControllerReset):
                self._come_to_rest()
        finally:
            link.send("".join(text for text, _ in self._last_words()).encode("ascii"))

    def _last_words(self) -> LastWords:
        return [(f"\n{line}\n", 0.05) for line in self._all_off]


class MarlinAxis:
    def __init__(self, controller: MarlinController, spec: AxisSpec) -> None:
        self._controller, self._axis, self._homes = controller, spec.axis, spec.homes

    @property
    def step_deg(self) -> float:
        return 1 / self._controller.setting("M92", self._axis)

    @property
    def travel_deg(self) -> tuple[float, float]:
        # Only a homed axis is clamped.
        lowest, highest = (self._homes and self._controller.limits) or ({}, {})
        return lowest.get(self._axis, -math.inf), highest.get(self._axis, math.inf)

    def position_deg(self) -> float:
        """Marlin reports the target, but its motor stands at the nearest whole step."""
        return round(self._controller.resting[self._axis] / self.step_deg) * self.step_deg

    def move_to(self, position_deg: float, speed_deg_s: float) -> float:
        self._controller.move(self._axis, round(position_deg, 3), speed_deg_s)
        return self.position_deg()

    def problems(self) -> list[str]:
        if min(self._controller.setting("M201", self._axis), self._controller.setting("M204", "T")) > 1000:
            return [
                f"{self._controller.name}: {self._axis} accelerates like a printer's head, which can topple an object; "
                "add M204 T120 to its setup in station.yaml"
            ]
        return []
