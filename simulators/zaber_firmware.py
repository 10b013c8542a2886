"""A chain of Zaber rotary stages, for the vendor's real library to talk to. Outputs 1 and 2 are the two lamps.

It follows the vendor's client libraries; there is no recording of a real stage to hold it to.
"""

import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from station.drivers.clock import Clock
from station.drivers.devices import SIMULATOR_MARK
from station.drivers.serial_link import OpenPort, SerialLink
from station.drivers.zaber import SPEED_UNIT
from station.errors import StationError
from station.simulators.line_firmware import LineFirmware
from station.simulators.steppers import Motor
from station.simulators.waiting import Waiting
from station.simulators.world import Quantity

if TYPE_CHECKING:
    from zaber_motion.ascii import Connection

_COMMAND = re.compile(r"/(\d+)(?: (\d+))?(?: (\d+))? ?([^:]*)(:..)?")


class FakeZaber(LineFirmware):
    """`motors` go by "device.axis"."""

    boot_s = 0.0
    ending = "\r\n"

    def __init__(
        self, motors: Mapping[str, Motor], lamps: Sequence[Quantity] = (), travel: Mapping[str, float] | None = None
    ) -> None:
        super().__init__(motors, lamps)
        self.flags: dict[str, set[str]] = {}
        self._travel = travel or {}
        self._active = ""
        self._homing = False

    def trip(self, *, collision: bool) -> None:
        self.steppers.stop_dead(self.now)
        self._homing = False
        for axis in [self._active] if collision else self.axes:
            self.flags[axis].add("FS" if collision else "FD")

    def _boot(self) -> None:
        self.flags, self._homing = {axis: {"WR"} for axis in self.axes}, False

    def _execute(self, line: str) -> Waiting:
        if self._homing and not self.steppers.queue:
            self.flags[self._active].discard("WR")
            self._homing = False
        if found := _COMMAND.fullmatch(line):
            device, number, message, command, checked = found.groups()
            axis = f"{device}.{max(1, int(number or 0))}"
            data = self._obey(axis, command.split())
            status = "BUSY" if self.steppers.queue and axis == self._active else "IDLE"
            verdict = "RJ" if data.startswith(("BAD", "DRIVER")) else "OK"
            words = [
                f"{int(device):02}",
                number or "0",
                message,
                verdict,
                status,
                min(self.flags.get(axis) or {"--"}),
                data,
            ]
            reply = " ".join(filter(None, words))
            self._say(f"@{reply}:{-sum(reply.encode()) & 0xFF:02X}" if checked else f"@{reply}")
        return iter(())

    def _obey(self, axis: str, words: list[str]) -> str:
        match words:
            case ["get", "version"]:
                return f"7.38-{SIMULATOR_MARK}"
            case ["io", "set", "do", output, level]:
                self._light(int(output) - 1, float(level))
            case _ if axis not in self.axes:
                return "BADAXIS"
            case ["get", setting]:
                scale = self._steps_per_deg(axis)
                limits = {"limit.min": 0, "limit.max": self._travel.get(axis, 400) * scale}
                known = {"pos": self._count(axis), "limit.cycle.dist": 360 * scale, **limits}
                return str(round(known[setting])) if setting in known else "BADCOMMAND"
            case ["stop"]:
                if axis == self._active:
                    self._homing = False
                    self._brake()
            case ["warnings", "clear"]:
                self.flags[axis].discard("FS")
            case ["driver", "enable"]:
                self.flags[axis].discard("FD")
            case ["home"] | ["move", *_] if "FD" in self.flags[axis]:
                return "DRIVERDISABLED"
            case ["home"]:
                if not self.steppers.queue:
                    self._active, self._homing = axis, self._seek(axis)
            case ["move", "abs", steps, speed]:
                scale = self._steps_per_deg(axis)
                if "WR" in self.flags[axis] or not 0 <= int(steps) <= self._travel.get(axis, 400) * scale:
                    return "BADDATA"
                self._active = axis
                self._go(axis, int(steps), int(speed) / SPEED_UNIT / scale)
            case [_, *_]:
                return "BADCOMMAND"
        return "0"


def connect_library(open_port: OpenPort, clock: Clock, port: str, baud: int) -> "Connection":
    """zaber-motion, with its lines carried to a fake port. A lost reply costs half a second of real time."""
    from zaber_motion import DeviceDbSourceType, Library, MotionLibException
    from zaber_motion.ascii import Connection, Transport

    # The driver needs no device data. This keeps a test that asks for some off the vendor's web service.
    Library.set_device_db_source(DeviceDbSourceType.FILE, "no-device-database")
    link, transport = SerialLink(port, baud, clock, open_port), Transport.open()

    def carry() -> None:
        with suppress(MotionLibException):
            try:
                while True:
                    link.send(transport.read().encode("ascii") + b"\n")
                    # All is read before any is passed on: from then on, the driver's thread has the clock.
                    first = list(islice(link.lines(1), 1))
                    for line in first + list(link.lines(0.001)):
                        transport.write(line)
            except StationError as error:
                transport.close_with_error(str(error))

    connection = Connection.open_custom(transport)
    connection.default_request_timeout = 500
    threading.Thread(target=carry, name="fake Zaber cable", daemon=True).start()
    return connection
