"""Two ways to reach fake firmware: inside the process in simulated time, or over a pseudo-terminal in real time."""

import os
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from station.drivers.clock import Clock, SystemClock
from station.drivers.serial_link import READ_TIMEOUT_S


class Firmware(Protocol):
    output: bytearray

    @property
    def next_event_s(self) -> float: ...

    def power_up(self) -> None: ...

    def advance(self, time_s: float) -> None: ...

    def receive(self, data: bytes) -> None: ...


class FakePort:
    """Stands for an open `serial.Serial`. Opening throws waiting input away and, as on an Arduino, reboots."""

    def __init__(self, firmware: Firmware, clock: Clock, *, reboots: bool = True) -> None:
        self._firmware = firmware
        self._clock = clock
        firmware.advance(clock.now())
        firmware.output.clear()
        if reboots:
            firmware.power_up()

    def write(self, data: bytes, /) -> int:
        self._firmware.advance(self._clock.now())
        self._firmware.receive(data)
        return len(data)

    def readline(self) -> bytes:
        firmware, now = self._firmware, self._clock.now()
        deadline = now + READ_TIMEOUT_S
        firmware.advance(now)
        while not firmware.output and now < deadline:
            # At least a microsecond, or rounding could keep the clock just short of the event.
            self._clock.sleep(max(1e-6, min(deadline, firmware.next_event_s) - now))
            firmware.advance(now := self._clock.now())
        line = bytes(firmware.output[: firmware.output.find(b"\n") + 1])
        del firmware.output[: len(line)]
        return line

    def close(self) -> None:
        """The firmware runs on, lamps and all."""


@contextmanager
def pseudo_terminal(firmware: Firmware) -> Iterator[str]:
    """Serve `firmware` on a serial device, whose path is given. Not on Windows.

    A pseudo-terminal has no DTR line, so this is a board that does not reboot when its port is opened.
    """
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    clock, stopping = SystemClock(), threading.Event()

    def serve() -> None:
        firmware.advance(clock.now())
        firmware.power_up()
        while not stopping.is_set():
            wait_s = max(0, min(READ_TIMEOUT_S, firmware.next_event_s - clock.now()))
            readable, _, _ = select.select([ours], [], [], wait_s)
            firmware.advance(clock.now())
            if readable:
                firmware.receive(os.read(ours, 4096))
            if firmware.output:
                del firmware.output[: os.write(ours, firmware.output)]

    thread = threading.Thread(target=serve, name="fake firmware", daemon=True)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        stopping.set()
        thread.join()
        os.close(ours)
        os.close(theirs)
