"""Lines of text over a serial port, with deadlines."""

import errno
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import serial

from station.drivers.clock import Clock
from station.drivers.devices import DeviceError, LinkLost
from station.drivers.guardian import Guardian, LastWords

READ_TIMEOUT_S = 0.05

_OPEN_FAILURES = {
    errno.ENOENT: "no such port; plug the controller in, or correct its port in station.yaml",
    errno.EACCES: "permission denied; close other programs that use it, and on Linux join the group dialout",
    errno.EAGAIN: "in use by another program; close that, or wait for the other capture to end",
    errno.EBUSY: "in use by another program; close that, or wait for the other capture to end",
}


class Port(Protocol):
    """The part of `serial.Serial` that drivers use. A read gives up after `READ_TIMEOUT_S`."""

    def readline(self) -> bytes: ...

    def write(self, data: bytes, /) -> int | None: ...

    def close(self) -> None: ...


OpenPort = Callable[[str, int], Port]


def open_serial(port: str, baud: int) -> Port:
    opened = serial.serial_for_url(
        port, baud, timeout=READ_TIMEOUT_S, write_timeout=2, exclusive=True, do_not_open=True
    )
    if sys.platform != "win32" and isinstance(opened, serial.Serial):
        import termios

        # At a rate that it has no name for, such as Marlin's 250000, macOS takes no further change of mode.
        opened.baudrate = baud if hasattr(termios, f"B{baud}") else 115200
        opened.open()
        # DTR then stays up after closing, so the next opening does not reboot an Arduino and let its arm go slack.
        with suppress(termios.error):
            modes = termios.tcgetattr(opened.fileno())
            modes[2] &= ~termios.HUPCL
            termios.tcsetattr(opened.fileno(), termios.TCSANOW, modes)
        try:
            opened.baudrate = baud
        except BaseException:
            opened.close()
            raise
    else:
        opened.open()
    return opened


def _errno_of(error: Exception) -> int:
    """On Windows, pyserial gives the system's error only within its text."""
    quoted = re.search(r"Error\((\d+),", str(error))
    return getattr(error, "errno", None) or (int(quoted[1]) if quoted else 0)


class SerialLink:
    """Opens the port at once, which can reboot an Arduino."""

    def __init__(self, port: str, baud: int, clock: Clock, open_port: OpenPort = open_serial) -> None:
        self._name, self._baud = port, baud
        self._guardian: Guardian | None = None
        self._clock = clock
        self._partial = b""
        self._whole: deque[str] = deque()
        try:
            self._port = open_port(port, baud)
        except (OSError, ValueError) as error:
            unknown = f"cannot be opened ({error}); check its port and baud in station.yaml"
            kind = LinkLost if isinstance(error, OSError) else DeviceError
            raise kind(f"{port}: {_OPEN_FAILURES.get(_errno_of(error), unknown)}") from error

    def send(self, data: bytes) -> None:
        with self._connected():
            self._port.write(data)

    def lines(self, timeout_s: float) -> Iterator[str]:
        """Whole lines as they come, without the empty ones, until the time is up."""
        deadline = self._clock.now() + timeout_s
        while self._whole or self._clock.now() < deadline:
            if self._whole:
                yield self._whole.popleft()
                continue
            with self._connected():
                # A read that times out returns half a line without complaint.
                self._partial += self._port.readline()
            *whole, self._partial = re.split(rb"[\r\n]", self._partial)
            self._whole.extend(filter(None, (line.decode("latin-1").strip() for line in whole)))

    def guard(self, words: LastWords) -> None:
        """Have these sent if the process is killed. A port that is faked inside the process dies with it."""
        if sys.platform != "win32" and isinstance(self._port, serial.Serial):
            self._guardian = Guardian(self._name, self._baud, words, self._port.fileno())
        elif isinstance(self._port, serial.SerialBase):
            self._guardian = Guardian(self._name, self._baud, words)

    def close(self) -> None:
        if self._guardian:
            self._guardian.dismiss()
        with suppress(OSError):
            self._port.close()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LinkLost(f"{self._name}: the connection was lost; check the cable and the power") from error
