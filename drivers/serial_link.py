"""Lines of text over a serial port, with deadlines."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import serial

from station.drivers.clock import Clock
from station.drivers.devices import DeviceError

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
    return serial.serial_for_url(port, baud, timeout=READ_TIMEOUT_S, write_timeout=2, exclusive=True)


class SerialLink:
    """Opens the port at once, which reboots an Arduino."""

    def __init__(self, port: str, baud: int, clock: Clock, open_port: OpenPort = open_serial) -> None:
        self._name = port
        self._clock = clock
        self._partial = b""
        try:
            self._port = open_port(port, baud)
        except (OSError, ValueError) as error:
            unknown = f"cannot be opened ({error}); check its port and baud in station.yaml"
            raise DeviceError(f"{port}: {_OPEN_FAILURES.get(getattr(error, 'errno', 0), unknown)}") from error

    def send(self, data: bytes) -> None:
        with self._connected():
            self._port.write(data)

    def lines(self, timeout_s: float) -> Iterator[str]:
        """Whole lines as they come, without the empty ones, until the time is up."""
        deadline = self._clock.now() + timeout_s
        while self._clock.now() < deadline:
            with self._connected():
                # A read that times out returns half a line without complaint.
                self._partial += self._port.readline()
            if self._partial.endswith(b"\n"):
                line, self._partial = self._partial.decode("latin-1").strip(), b""
                if line:
                    yield line

    def close(self) -> None:
        self._port.close()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DeviceError(f"{self._name}: the connection was lost; check the cable and the power") from error
