"""Two ways to reach fake firmware: inside the process in simulated time, or over a pseudo-terminal in real time."""

import errno
import os
import select
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from station.drivers.clock import Clock, SystemClock
from station.drivers.serial_link import READ_TIMEOUT_S
from station.errors import StationError
from station.simulators.cable import FaultyBoard, Firmware


class FakePort:
    """Stands for an open `serial.Serial`. Opening throws waiting input away and, as on an Arduino, reboots."""

    def __init__(self, board: Firmware | FaultyBoard, clock: Clock, *, reboots: bool = True) -> None:
        self._board = board = board if isinstance(board, FaultyBoard) else FaultyBoard(board)
        self._clock = clock
        board.advance(clock.now())
        if not board.plugged:
            raise FileNotFoundError(errno.ENOENT, "unplugged")
        self._unpluggings = board.unpluggings
        board.output.clear()
        if reboots:
            board.power_up()

    def write(self, data: bytes, /) -> int:
        self._advance()
        self._board.receive(data)
        return len(data)

    def readline(self) -> bytes:
        board, now = self._board, self._advance()
        deadline = now + READ_TIMEOUT_S
        while not board.output and now < deadline:
            # At least a microsecond, or rounding could keep the clock just short of the event.
            self._clock.sleep(max(1e-6, min(deadline, board.next_event_s) - now))
            now = self._advance()
        line = bytes(board.output[: board.output.find(b"\n") + 1 or None])
        del board.output[: len(line)]
        # The time on the wire at 115200 baud. Without it, a host that kept asking would stop the clock.
        self._clock.sleep(len(line) / 11520)
        return line

    def _advance(self) -> float:
        self._board.advance(now := self._clock.now())
        if self._board.unpluggings != self._unpluggings:
            raise OSError(errno.EIO, "unplugged")
        return now

    def close(self) -> None:
        """The firmware runs on, lamps and all."""


@contextmanager
def pseudo_terminal(firmware: Firmware | FaultyBoard) -> Iterator[str]:
    """Serve `firmware` on a serial device, whose path is given. Not on Windows.

    A pseudo-terminal has no DTR line, so this is a board that does not reboot when its port is opened.
    """
    if sys.platform == "win32":
        raise StationError("Windows has no pseudo-terminals; use FakePort, inside the process")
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
