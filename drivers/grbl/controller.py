"""The conversation with one GRBL board. It never writes a setting, and never unlocks an alarm with `$X`."""

import math
from contextlib import suppress
from functools import partial

from station.drivers.clock import Clock, SystemClock
from station.drivers.devices import DeviceError, DeviceTimeout
from station.drivers.grbl.replies import AXES, Report, Vector, explain, is_banner, parse_report, parse_settings
from station.drivers.serial_link import OpenPort, SerialLink, open_serial

BOOT_S = 3.0
REPLY_S = 2.0
BRAKING_S = 10.0
POLL_S = 0.2
"""GRBL's documentation advises at most five status queries a second."""
ROUNDING_DEG = 0.003
"""Of a report in inches, the coarser kind."""

_HOLD, _RESET = b"!", b"\x18"
_REPORTS_PER_OFFSET = 31


class GrblController:
    """One unit of an axis is one degree. `homing` says whether the rig will call `home`."""

    def __init__(
        self,
        port: str,
        *,
        baud: int = 115200,
        homing: bool = False,
        clock: Clock | None = None,
        open_port: OpenPort = open_serial,
    ) -> None:
        self.name = f"GRBL on {port}"
        self.identity = ""
        self.homing = homing
        self._clock = clock or SystemClock()
        self._connect = partial(SerialLink, port, baud, self._clock, open_port)
        self._open_link: SerialLink | None = None
        self._settings: dict[int, float] = {}
        self._offset: Vector | None = None
        self._resting: Vector = ()
        self._seeking = False

    def open(self) -> None:
        self._open_link = self._connect()
        self._offset, self._settings, self._seeking = None, {}, False
        try:
            self._greet()
        except DeviceError:
            self._release()
            raise

    def close(self) -> None:
        if self._open_link is not None:
            try:
                self._halt()
            finally:
                self._release()

    def setting(self, number: int) -> float:
        if number not in self._settings:
            raise DeviceError(f"{self.name}: does not list ${number}; check that its firmware is GRBL 1.1")
        return self._settings[number]

    def position(self, axis: str) -> float:
        """The machine position at which the axis came to rest."""
        return self._resting[AXES.index(axis)]

    def home(self) -> None:
        # Each axis may search 1.5 times its travel, then finds the switch again slowly.
        seek_s = 60 * 1.5 * sum(self.setting(130 + index) for index in range(3)) / self.setting(25)
        locate_s = 60 * 20 * self.setting(27) / self.setting(24)
        self._seeking = True
        self.command("$H", timeout_s=seek_s + locate_s + 30)
        self._seeking = False
        self._resting = self._idle_position()

    def move(self, axis: str, target: float, speed_deg_s: float) -> float:
        """Go to a machine position, and return the one reported at rest."""
        # After an unnoticed reset the target would count from a false zero, and could drive the arm into its end.
        self.confirm()
        index = AXES.index(axis)
        speed = min(speed_deg_s, self.setting(110 + index) / 60)
        expected_s = abs(target - self._resting[index]) / speed + speed / self.setting(120 + index)
        # G53 passes by stored work offsets; G1, unlike G0, keeps to our speed.
        self.command(f"G21 G90 G94 G53 G1 {axis}{target:.3f} F{speed_deg_s * 60:.1f}")
        # The move's own `ok` only means "queued". A dwell is answered once the motion has ended.
        self.command("G4 P0.01", timeout_s=1.5 * expected_s + REPLY_S)
        self._resting = self._idle_position()
        if abs(self._resting[index] - target) > 0.5 / self.setting(100 + index) + ROUNDING_DEG:
            raise DeviceError(
                f"{self.name}: {axis} stopped at {self._resting[index]:.3f} instead of {target:.3f}; "
                "check the cable, and that no other program uses the port"
            )
        return self._resting[index]

    def confirm(self) -> None:
        if math.dist(self._idle_position(), self._resting) > ROUNDING_DEG:
            raise DeviceError(
                f"{self.name}: its position changed by itself; check its power, and that no other program uses the port"
            )

    def command(self, line: str, *, timeout_s: float = REPLY_S) -> list[str]:
        """Send a line and return what comes before its `ok`."""
        # LF alone: CR LF would draw two replies.
        self._link.send(line.encode("ascii") + b"\n")
        answer: list[str] = []
        for reply in self._link.lines(timeout_s):
            self._raise_on_fault(reply)
            if reply == "ok":
                return answer
            if reply.startswith("error:"):
                raise DeviceError(f"{self.name}: refused {line} with {explain(reply)}")
            answer.append(reply)
        raise DeviceTimeout(
            f"{self.name}: no answer to {line} in {timeout_s:.0f} s; check its power, cable and hold button"
        )

    @property
    def _link(self) -> SerialLink:
        if self._open_link is None:
            raise DeviceError(f"{self.name}: not open; connect the rig first")
        return self._open_link

    def _release(self) -> None:
        link, self._open_link = self._link, None
        link.close()

    def _greet(self) -> None:
        if not self._await_banner():
            # A board that does not reboot on opening may still be moving, lit, or holding half a line.
            self._halt()
        # Start-up blocks answer after the banner, and may fail there without harm.
        list(self._link.lines(POLL_S))
        self.identity = " ".join(line.strip("[]") for line in self.command("$I") if line.startswith("[VER:"))
        self._settings = parse_settings(self.command("$$"))
        if self.homing and not self.setting(22):
            raise DeviceError(f"{self.name}: homing is not enabled; send $22=1, or set homing: false in station.yaml")
        if not self.homing:
            if self._report().state == "Alarm":
                raise DeviceError(
                    f"{self.name}: locked until it is homed; set homing: true in station.yaml, "
                    "or, if it has no switches, send $22=0 and switch it off and on"
                )
            self._resting = self._idle_position()

    def _await_banner(self) -> bool:
        return any(map(is_banner, self._link.lines(BOOT_S)))

    def _halt(self) -> None:
        """Brake, then reset. From rest a reset keeps the position, drops queued moves and switches the outputs off."""
        try:
            self._link.send(_HOLD)
            deadline = self._clock.now() + BRAKING_S
            # Homing heeds no hold, and after a limit alarm nothing answers. Then only the reset will do.
            with suppress(DeviceTimeout):
                while not self._seeking and self._report(strict=False).moving and self._clock.now() < deadline:
                    self._clock.sleep(POLL_S)
        finally:
            self._link.send(_RESET)
        if not self._await_banner():
            raise DeviceTimeout(f"{self.name}: no GRBL answers; check its power, and its port and baud in station.yaml")

    def _report(self, *, strict: bool = True) -> Report:
        self._link.send(b"?")
        for line in self._link.lines(REPLY_S):
            if strict:
                self._raise_on_fault(line)
            if report := parse_report(line):
                self._offset = report.offset or self._offset
                return report
        raise DeviceTimeout(f"{self.name}: no status report in {REPLY_S:.0f} s; check its power and cable")

    def _idle_position(self) -> Vector:
        scale = 25.4 if self._settings.get(13) else 1.0
        for _ in range(_REPORTS_PER_OFFSET):
            report = self._report()
            if report.state != "Idle":
                raise DeviceError(f"{self.name}: is in state {report.state}, not Idle; check its buttons and switches")
            if report.machine:
                return tuple(scale * value for value in report.machine)
            if report.work and self._offset:
                return tuple(scale * (value + shift) for value, shift in zip(report.work, self._offset, strict=False))
            self._clock.sleep(POLL_S)
        raise DeviceError(f"{self.name}: reports no machine position; send $10=1")

    def _raise_on_fault(self, line: str) -> None:
        if line.startswith("ALARM:"):
            raise DeviceError(f"{self.name}: {explain(line)}")
        if is_banner(line):
            raise DeviceError(f"{self.name}: it restarted and has lost its position; check its power supply and cable")
