"""Zaber stages through the vendor's zaber-motion. It has met no physical stage.

Commands are in the devices' own microsteps. The library is therefore never asked to identify a device, which is when
it would call the vendor's web service: a rig needs no network.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from station.drivers.board import TRIES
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
from station.drivers.guardian import Guardian
from station.drivers.sent_lights import SentLights
from station.errors import install_advice

if TYPE_CHECKING:
    from zaber_motion.ascii import Connection, Response

POLL_S = 0.02
HOMING_S = 300.0
BRAKING_S = 10.0
SPEED_UNIT = 1.6384
"""Of a speed setting, for one microstep a second."""

_ALARMS = {"FS": "it stalled", "FE": "a limit switch was hit", "FD": "its driver is off", "WM": "it was pushed"}

OpenZaber = Callable[[str, int], "Connection"]


def open_zaber(port: str, baud: int) -> "Connection":
    from zaber_motion.ascii import Connection

    return Connection.open_serial_port(port, baud, direct=True, exclusive=True)


class ZaberController:
    """A chain of devices on one port. An axis is "1", the address of a device, or "1.2" for its second axis.

    A lamp's line is a command as the manual gives it, such as "/1 io set do 1 1".
    """

    homes_singly = True

    def __init__(self, port: str, *, baud: int, clock: Clock, connect: OpenZaber = open_zaber) -> None:
        self.name = f"Zaber on {port}"
        self.identity = ""
        self.restarted = False
        self.clock = clock
        self._port, self._baud, self._connect = port, baud, connect
        self._connection: Connection | None = None
        self._opened = ExitStack()
        self._axes: dict[str, ZaberAxis] = {}
        self._all_off: Sequence[str] = ()

    def axis(self, spec: AxisSpec) -> "ZaberAxis":
        self._axes[spec.axis] = ZaberAxis(self, spec)
        return self._axes[spec.axis]

    def lights(self, lights: Mapping[str, LightSpec], all_off: Sequence[str]) -> SentLights:
        self._all_off = all_off
        return SentLights(self.ask, lights, all_off)

    @property
    def needs_homing(self) -> bool:
        return not all(axis.referenced for axis in self._axes.values())

    def open(self, *, clear_alarm: bool = False) -> None:
        try:
            from zaber_motion import MotionLibException
        except ImportError:
            raise DeviceError(f"{self.name}: needs its library; {install_advice('zaber')}") from None
        try:
            self._connection = self._opened.enter_context(self._connect(self._port, self._baud))
        except MotionLibException as error:
            raise LinkLost(f"{self.name}: cannot be opened ({error.message}); check its cable and its port") from error
        try:
            self._halt()
            for axis in self._axes.values():
                axis.greet(clear_alarm)
            devices = sorted({line.split()[0] for line in (*self._stops, *self._all_off)})
            self.identity = ", ".join(f"Zaber {self.ask(f'{device} get version').data}" for device in devices)
            if self._connect is open_zaber:
                words = [(f"{line}\n", 0.05) for line in (*self._stops, *self._all_off)]
                self._opened.callback(Guardian(self._port, self._baud, words).dismiss)
        except BaseException:
            self._release()
            raise

    def close(self) -> None:
        if self._connection is not None:
            try:
                self._halt()
            finally:
                self._release()

    def home(self, axes: Collection[str]) -> None:
        for axis in axes:
            self._axes[axis].home()

    def confirm(self) -> None:
        for axis in self._axes.values():
            axis.confirm()

    def ask(self, line: str) -> "Response":
        """The library's message numbers and checksums keep a late or garbled reply from passing for this one's."""
        import zaber_motion as zaber

        if self._connection is None:
            raise DeviceError(f"{self.name}: not open; connect the rig first")
        address, *words = line.removeprefix("/").split()
        if not address.isdecimal():
            raise DeviceError(f"{self.name}: {line!r} names no device; begin it with an address, such as /1")
        axis = int(words.pop(0)) if words and words[0].isdecimal() else 0
        for _ in range(TRIES):
            try:
                return self._connection.generic_command(" ".join(words), int(address), axis)
            except (zaber.RequestTimeoutException, zaber.InvalidPacketException, zaber.InvalidResponseException):
                continue
            except zaber.CommandFailedException as error:
                flag, reason = error.details.warning_flag, error.details.response_data
                raise self.fault(flag) or DeviceError(
                    f"{self.name}: refused {line} with {reason}; check station.yaml against its manual"
                ) from error
            except zaber.MotionLibException as error:
                raise LinkLost(f"{self.name}: the connection was lost; check the cable and the power") from error
        raise DeviceTimeout(f"{self.name}: no answer to {line}; check its power, cable and address")

    def fault(self, flag: str) -> DeviceError | None:
        """A reply carries the gravest of the device's warning flags. Those with F are all faults."""
        if flag.startswith("F") or flag in _ALARMS:
            return MotionAlarm(f"{self.name}: {_ALARMS.get(flag, 'it has a fault')} ({flag}); look for a collision")
        if flag in ("WR", "WH"):
            return ControllerReset(f"{self.name}: it restarted and has lost its position; check its power supply")
        return None

    @property
    def _stops(self) -> list[str]:
        return [f"{axis.address} stop" for axis in self._axes.values()]

    def _halt(self) -> None:
        with ExitStack() as rest:
            # The lamps go off even if an axis does not answer.
            for line in self._all_off:
                rest.callback(self.ask, line)
            for axis in self._axes.values():
                rest.callback(axis.stop)

    def _release(self) -> None:
        self._connection = None
        self._opened.close()


class ZaberAxis:
    def __init__(self, controller: ZaberController, spec: AxisSpec) -> None:
        device, _, axis = spec.axis.partition(".")
        self.address = f"/{device} {axis or 1}"
        self.referenced = False
        self.step_deg = 0.0
        self.travel_deg = (-math.inf, math.inf)
        self._controller, self._steps_per_deg = controller, spec.steps_per_deg
        self._resting = 0

    def greet(self, clear_alarm: bool) -> None:
        if clear_alarm:
            self._ask("warnings clear")
            if self._ask("").warning_flag == "FD":
                self._ask("driver enable")
        fault = self._controller.fault(self._ask("").warning_flag)
        if isinstance(fault, MotionAlarm):
            raise fault
        self.referenced = fault is None
        if not (steps_per_deg := self._steps_per_deg or self._get("limit.cycle.dist") / 360):
            raise DeviceError(
                f"{self._controller.name}: {self.address} is not rotary; set steps_per_deg in station.yaml"
            )
        self.step_deg = 1 / steps_per_deg
        self.travel_deg = (self._get("limit.min") * self.step_deg, self._get("limit.max") * self.step_deg)
        self._resting = self._get("pos")

    def position_deg(self) -> float:
        return self._resting * self.step_deg

    def home(self) -> None:
        self.referenced = False
        self._ask("home")
        self._await_rest(HOMING_S)
        self.referenced, self._resting = True, self._get("pos")
        self.confirm()

    def move_to(self, position_deg: float, speed_deg_s: float) -> float:
        self._controller.confirm()
        target, speed = round(position_deg / self.step_deg), speed_deg_s / self.step_deg
        expected_s = abs(target - self._resting) / speed
        # Absolute, and refused by a device that has restarted, so safe to repeat.
        self._ask(f"move abs {target} {max(1, round(speed * SPEED_UNIT))}")
        self._await_rest(1.5 * expected_s + BRAKING_S)
        self._resting = target
        self.confirm()
        return self.position_deg()

    def confirm(self) -> None:
        reply = self._ask("get pos")
        fault = self._controller.fault(reply.warning_flag)
        if fault and (self.referenced or isinstance(fault, MotionAlarm)):
            raise fault
        if abs(int(reply.data) - self._resting) * self.step_deg > 0.05:
            raise MotionAlarm(
                f"{self._controller.name}: {self.address} is at {reply.data}, not {self._resting}; "
                "look for a collision or a turned knob"
            )

    def stop(self) -> None:
        self._ask("stop")
        self._await_rest(BRAKING_S)

    def problems(self) -> list[str]:
        return []

    def _await_rest(self, timeout_s: float) -> None:
        clock = self._controller.clock
        began_s = clock.now()
        while self._ask("").status != "IDLE":
            if (waited_s := clock.now() - began_s) > timeout_s:
                raise MotionAlarm(f"{self._controller.name}: {self.address} does not come to rest; look at the rig")
            clock.sleep(max(POLL_S, waited_s / 20))

    def _get(self, setting: str) -> int:
        return int(self._ask(f"get {setting}").data)

    def _ask(self, command: str) -> "Response":
        return self._controller.ask(f"{self.address} {command}")
