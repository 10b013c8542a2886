"""What every controller on a serial port shares: opening, closing, and an alarm that stays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from station.drivers.clock import Clock, SystemClock
from station.drivers.devices import ControllerReset, DeviceError, LinkLost, MotionAlarm
from station.drivers.guardian import LastWords
from station.drivers.serial_link import OpenPort, SerialLink, open_serial

REPLY_S = 2.0
TRIES = 7
"""Of a question that is safe to repeat. With `REPLY_S`, it sets how late a reply may be."""

Answer = TypeVar("Answer")


class Board(ABC):
    def __init__(self, kind: str, port: str, baud: int, clock: Clock | None, open_port: OpenPort = open_serial) -> None:
        self.name = f"{kind} on {port}"
        self.identity = ""
        self.restarted = False
        self._clock = clock or SystemClock()
        self._connect = partial(SerialLink, port, baud, self._clock, open_port)
        self._open_link: SerialLink | None = None
        self._alarm: MotionAlarm | None = None

    def open(self, *, clear_alarm: bool = False) -> None:
        self._open_link = self._connect()
        earlier, self._alarm = self._alarm, None
        try:
            self._greet(clear_alarm)
            # Opening may have rebooted the board, which wipes its own memory of the alarm.
            if earlier and not clear_alarm:
                raise earlier
            self._open_link.guard(self._last_words())
        except BaseException:
            self._alarm = self._alarm or earlier
            self._release()
            raise

    def close(self) -> None:
        """Raises `MotionAlarm` only for one that has not been reported yet."""
        if self._open_link is None:
            return
        reported, self._alarm = self._alarm, None
        try:
            self._halt()
        except MotionAlarm:
            if not reported:
                raise
        finally:
            self._alarm = reported or self._alarm
            self._release()

    @abstractmethod
    def _greet(self, clear_alarm: bool) -> None:
        """Bring the board to rest with its lamps off, and learn its settings and position."""

    @abstractmethod
    def _halt(self) -> None:
        """Bring it to rest gently, with its motors on and its lamps off."""

    @abstractmethod
    def _last_words(self) -> LastWords:
        """As `_halt`, for a guardian that reads no replies."""

    @property
    def _link(self) -> SerialLink:
        if self._alarm:
            raise self._alarm
        if self._open_link is None:
            raise DeviceError(f"{self.name}: not open; connect the rig first")
        return self._open_link

    def _alarmed(self, cause: str) -> MotionAlarm:
        """From here on nothing is sent but what closing sends."""
        self._alarm = MotionAlarm(f"{self.name}: {cause}")
        return self._alarm

    def _agreed(self, ask: Callable[[], Answer]) -> Answer:
        """An answer that came twice running. One alone may be garbled and still look right."""
        previous = ask()
        for _ in range(TRIES):
            if (answer := ask()) == previous:
                return answer
            previous = answer
        raise self._garbled()

    def _lost_position(self) -> ControllerReset:
        return ControllerReset(f"{self.name}: it restarted and has lost its position; check its power supply and cable")

    def _garbled(self) -> LinkLost:
        return LinkLost(f"{self.name}: its replies keep changing; check the cable, and that nothing else uses the port")

    def _release(self) -> None:
        link, self._open_link = self._open_link, None
        if link:
            link.close()
