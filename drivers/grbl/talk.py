"""Lines to and from a GRBL board, when replies can be lost, garbled or late. They never overtake one another."""

from collections.abc import Iterator
from contextlib import suppress

from station.drivers.board import REPLY_S, TRIES, Board
from station.drivers.devices import DeviceError, DeviceTimeout, MotionAlarm
from station.drivers.grbl.replies import Report, Vector, explain, is_alarm, is_banner, parse_report

BOOT_S = 3.0
BRAKING_S = 10.0
POLL_S = 0.2
"""GRBL's documentation advises at most five status queries a second."""

_HOLD, _RESET = b"!", b"\x18"


class GrblTalk(Board):
    _seeking = False
    _offset: Vector | None = None
    _offset_once: Vector | None = None

    def command(self, line: str) -> list[str]:
        """Send a line that is safe to repeat, and return what comes before its `ok`."""
        for _ in range(TRIES):
            if (answer := self._send(line)) is not None:
                return answer
        raise DeviceTimeout(f"{self.name}: no answer to {line}; check its power, cable and hold button")

    def _send(self, line: str, timeout_s: float = REPLY_S) -> list[str] | None:
        """None if no `ok` came, although the board is alive."""
        # LF alone: CR LF would draw two replies.
        self._link.send(line.encode("ascii") + b"\n")
        answer: list[str] = []
        for reply in self._replies(timeout_s):
            if reply == "ok":
                return answer
            if reply.startswith("error:"):
                # grblHAL repeats an error until it gets an empty line.
                self._link.send(b"\n")
                list(self._replies(POLL_S))
                raise DeviceError(f"{self.name}: refused {line} with {explain(reply)}")
            answer.append(reply)
        self._catch_up()
        return None

    def _catch_up(self) -> None:
        """Read whatever is late, so that it is not taken for the answer to the next line."""
        if self._report().state.startswith(("Hold", "Door")) and self._report().state.startswith(("Hold", "Door")):
            raise self._alarmed("is held by its hold button or door switch; find out why, and release it")
        list(self._replies(POLL_S))

    def _replies(self, timeout_s: float) -> Iterator[str]:
        for line in self._link.lines(timeout_s):
            if is_banner(line) or line.endswith("to unlock]"):
                raise self._after_reset()
            if is_alarm(line):
                raise self._alarmed(explain(line))
            yield line

    def _report(self, heard: list[str] | None = None) -> Report:
        """With `heard`, other lines go there and raise nothing."""
        for _ in range(TRIES):
            self._link.send(b"?")
            for line in self._replies(REPLY_S) if heard is None else self._link.lines(REPLY_S):
                if report := parse_report(line):
                    if report.offset:
                        # An offset is kept for long, so it must come twice.
                        self._offset = report.offset if report.offset == self._offset_once else None
                        self._offset_once = report.offset
                    return report
                if heard is not None:
                    heard.append(line)
        raise DeviceTimeout(f"{self.name}: no GRBL answers; check its power, and its port and baud in station.yaml")

    def _after_reset(self) -> DeviceError:
        """A power blip zeroes the position. The abort button, which a stop switch is often wired to, does not."""
        self._seeking = False
        if self._agreed(lambda: any(self._report([]).machine or ())):
            return self._alarmed("was stopped by its reset button; find out why")
        return self._lost_position()

    def _wake(self, clear_alarm: bool) -> list[str]:
        """Wait for a board that was just opened. Returns what it said from its banner on."""
        self._seeking, self._offset, self._offset_once = False, None, None
        self.restarted = any(map(is_banner, self._link.lines(BOOT_S)))
        if not self.restarted:
            # A board that does not reboot on opening may still be moving, lit, or holding half a line.
            with suppress(*[MotionAlarm] if clear_alarm else []):
                self._halt()
            self._alarm = None
        # Start-up blocks answer after the banner, and may fail there without harm.
        said = list(self._link.lines(POLL_S))
        self._report(said)
        return said + list(self._link.lines(POLL_S))

    def _halt(self) -> None:
        """Brake, then reset. From rest a reset keeps the position, drops queued moves and switches the outputs off."""
        heard: list[str] = []
        deaf = False
        try:
            self._link.send(_HOLD)
            deadline = self._clock.now() + BRAKING_S
            # Homing heeds no hold, and after a limit alarm nothing answers. Then only the reset will do.
            while not self._seeking and not self._at_rest(heard) and self._clock.now() < deadline:
                self._clock.sleep(POLL_S)
        except DeviceTimeout:
            deaf = True
        finally:
            self._link.send(_RESET)
        for line in self._link.lines(BOOT_S):
            # A report that was only late shows that it was not deaf.
            deaf &= parse_report(line) is None
            if is_banner(line):
                break
            heard.append(line)
        else:
            self._report(heard)
            deaf = False
        # Our own reset is what breaks off homing.
        if alarms := [line for line in heard if is_alarm(line) and not (self._seeking and line == "ALARM:6")]:
            raise self._alarmed(explain(alarms[0]))
        if deaf:
            raise self._alarmed("answered nothing but a reset, as after a limit alarm; look for a collision")

    def _at_rest(self, heard: list[str]) -> bool:
        # Named, not inferred: a garbled "Run" must not bring the reset while it moves.
        return self._report(heard).state.startswith(("Idle", "Hold:0", "Alarm", "Door:0", "Door:1", "Sleep", "Check"))
