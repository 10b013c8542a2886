"""A controller whose lines are set in station.yaml. A move is sent once, and judged by the position that follows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from station.drivers.board import REPLY_S, TRIES, Board
from station.drivers.clock import Clock
from station.drivers.devices import AxisSpec, ControllerReset, DeviceError, DeviceTimeout, LightSpec
from station.drivers.guardian import LastWords
from station.drivers.sent_lights import SentLights
from station.drivers.serial_lines.axes import Place, SerialAxis, WaypointArm
from station.drivers.serial_lines.language import Lines, numbers, search
from station.drivers.serial_link import OpenPort, open_serial

POLL_S = 0.05
QUIET_S = 0.2
BRAKING_S = 10.0


class SerialController(Board):
    needs_homing = False
    homes_singly = True

    def __init__(
        self,
        port: str,
        lines: Lines,
        *,
        baud: int = 115200,
        setup: Sequence[str] = (),
        clock: Clock | None = None,
        open_port: OpenPort = open_serial,
    ) -> None:
        super().__init__("controller", port, baud, clock, open_port)
        self.lines = lines
        self.resting: dict[str, Place] = {}
        """Each axis's numbers, in the controller's units."""
        self._setup = setup
        self._all_off: Sequence[str] = ()
        self._axes: dict[str, SerialAxis] = {}
        self._closing = False

    def axis(self, spec: AxisSpec) -> SerialAxis:
        self._axes[spec.axis] = (WaypointArm if spec.waypoints else SerialAxis)(self, spec)
        return self._axes[spec.axis]

    def lights(self, lights: Mapping[str, LightSpec], all_off: Sequence[str]) -> SentLights:
        self._all_off = all_off
        return SentLights(self.command, lights, all_off)

    def home(self, axes: Collection[str]) -> None:
        for axis in axes:
            if not self._carry_out(axis, str(self.lines.home).format(axis=axis), self.lines.home_s):
                raise DeviceTimeout(f"{self.name}: homing {axis} did not end; check its switch, or raise lines.home_s")
            self.resting[axis] = self._read(axis) if self.lines.position else self._axes[axis].start

    def move(self, axis: str, line: str, target: Place, expected_s: float) -> None:
        self.confirm()
        timeout_s = 1.5 * expected_s + self.lines.move_s
        deadline, done = self._clock.now() + timeout_s, self._carry_out(axis, line, timeout_s)
        if not self.lines.position:
            if not done:
                raise DeviceTimeout(
                    f"{self.name}: {line} did not end in {timeout_s:.0f} s; check lines.done and move_s"
                )
            self.resting[axis] = target
            return
        # A `done` may be an old one, or a poll's answer from before the move began.
        while not self._at(axis, place := self._read(axis, expected=target), target) and self._clock.now() < deadline:
            list(self._replies(QUIET_S))
        # With no `done`, a count of nought may be an arrival or a restart.
        if not any(place) and not (done and self._at(axis, place, target)):
            raise self._lost_position()
        if not self._at(axis, place, target):
            raise self._alarmed(f"{axis} stopped at {_shown(place)} instead of {_shown(target)}; look for a collision")
        self.resting[axis] = place

    def confirm(self) -> None:
        if not (self.lines.position and self._axes):
            list(self._replies(POLL_S))
            return
        for axis, resting in self.resting.items():
            if not self._at(axis, place := self._read(axis, expected=resting), resting):
                if not any(place):
                    raise self._lost_position()
                raise self._alarmed(f"{axis} went from {_shown(resting)} to {_shown(place)} by itself; look at the rig")

    def command(self, line: str) -> None:
        """Send a line that is safe to repeat."""
        if self.lines.ok is None:
            self._say(line)
        else:
            self._ask(line, self.lines.ok)

    def _say(self, line: str) -> None:
        self._link.send((line + self.lines.ending).encode("ascii"))

    def _ask(self, line: str, pattern: str | None, axis: str = "") -> str:
        for attempt in range(TRIES):
            self._say(line)
            for reply in self._replies(REPLY_S):
                if found := search(pattern, reply, axis):
                    # Late answers to the earlier tries must not be taken for answers to the next line.
                    list(self._replies(QUIET_S if attempt else 0))
                    return found[found.re.groups] or ""
        raise DeviceTimeout(
            f"{self.name}: nothing like {pattern!r} in answer to {line}; check its power, and its port, baud and lines "
            "in station.yaml"
        )

    def _carry_out(self, axis: str, line: str, timeout_s: float) -> bool:
        """Whether the controller said that it is done."""
        self._say(line)
        deadline = self._clock.now() + timeout_s
        while self._clock.now() < deadline:
            # Without the pause, a first poll could be answered before the motor starts.
            if any(search(self.lines.done, reply, axis) for reply in self._replies(POLL_S)):
                return True
            if self.lines.poll:
                self._say(self.lines.poll.format(axis=axis))
        return False

    def _read(self, axis: str, expected: Place | None = None) -> Place:
        """One answer is believed if it is exactly as expected. Any other must come twice."""
        previous = expected
        for _ in range(TRIES):
            place = numbers(self._ask(str(self.lines.position).format(axis=axis), self.lines.position_reply, axis))
            if len(place) == len(self._axes[axis].start) and previous and self._at(axis, place, previous):
                return place
            previous = place
        if len(place) != len(self._axes[axis].start):
            raise DeviceError(
                f"{self.name}: gives {_shown(place)!r} as {axis}'s position; correct lines.position_reply"
            )
        return place

    def _at(self, axis: str, place: Place, target: Place) -> bool:
        return self._axes[axis].near(place, target)

    def _replies(self, timeout_s: float) -> Iterator[str]:
        for line in self._link.lines(timeout_s):
            if search(self.lines.alarm, line):
                raise self._alarmed(f"says {line!r}; look for a collision or a pressed stop button")
            if search(self.lines.banner, line):
                raise self._lost_position()
            if search(self.lines.error, line) and not self._closing:
                raise DeviceError(f"{self.name}: refused a command with {line!r}; check its lines in station.yaml")
            yield line

    def _greet(self, clear_alarm: bool) -> None:
        banner = next((line for line in self._link.lines(self.lines.boot_s) if search(self.lines.banner, line)), None)
        self.identity = banner or "a controller with lines from station.yaml"
        # With no position to judge by, a restart has to be assumed.
        self.restarted = banner is not None or not self.lines.position
        if clear_alarm and self.lines.clear:
            self._say(self.lines.clear)
            list(self._link.lines(REPLY_S))
        self._halt()
        for line in self._setup:
            self.command(line)
        for name, axis in self._axes.items():
            self.resting[name] = self._read(name) if self.lines.position else axis.start

    def _halt(self) -> None:
        # Sent blind first, so that they get through whatever the controller answers. It ends any half line, too.
        for text, wait_s in self._last_words():
            self._link.send(text.encode("ascii"))
            self._clock.sleep(wait_s)
        self._closing = True
        try:
            with suppress(ControllerReset):
                list(self._replies(QUIET_S))
                for axis in self._axes if self.lines.position else ():
                    self._await_rest(axis)
        finally:
            self._closing = False

    def _await_rest(self, axis: str) -> None:
        deadline, place = self._clock.now() + BRAKING_S, self._read(axis)
        while self._clock.now() < deadline:
            list(self._replies(QUIET_S))
            if self._at(axis, place, place := self._read(axis)):
                return
        raise self._alarmed(f"{axis} does not stop; cut the motors' power, and check lines.stop in station.yaml")

    def _last_words(self) -> LastWords:
        lines = ["", *([self.lines.stop] if self.lines.stop else []), *self._all_off]
        return [(line + self.lines.ending, POLL_S) for line in lines]


def _shown(place: Place) -> str:
    return " ".join(f"{value:g}" for value in place)
