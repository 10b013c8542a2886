"""A rig: devices that are opened together, used together, and left safe whatever happens."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

from pydantic import JsonValue

from station.calibration.boards import Board
from station.drivers.devices import (
    RECOVERABLE,
    SIMULATOR_MARK,
    AxisSpec,
    Camera,
    Controller,
    Device,
    DeviceError,
    Lights,
    LightSpec,
    MotionAlarm,
    Picture,
)
from station.drivers.discovery import lock_key
from station.drivers.manual import FixedAxis, SteadyLight
from station.drivers.opencv_camera import OpenCVCamera
from station.errors import StationError
from station.rig.catalogue import Host, make_camera, make_controller
from station.rig.joint import Joint
from station.rig.schema import ArmConfig, Config, TableConfig
from station.rig.wiring import SIMULATED
from station.workspace.records import Source

log = logging.getLogger(__name__)


class RigNotReady(StationError):
    """`recoverable` if every problem is a device that may yet come back."""

    def __init__(self, problems: list[str], *, recoverable: bool = False) -> None:
        super().__init__(" | ".join(problems))
        self.problems = problems
        self.recoverable = recoverable


class RigInAlarm(RigNotReady, MotionAlarm):
    """One of the problems is a controller that was found in an alarm."""


class Rig:
    """Making one opens nothing."""

    source: Source = "real"

    def __init__(self, config: Config, host: Host | None = None) -> None:
        self.config = config
        self.host = host or Host()
        self.clock = self.host.clock
        self.controllers: Mapping[str, Controller] = {
            name: make_controller(name, board, self.host) for name, board in config.controllers.items()
        }
        self.table = self._joint("table", config.table)
        self.arm = self._joint("arm", config.arm)
        lamps = config.lamps
        specs = {name: LightSpec(light.pwm, light.relay, light.send) for name, light in lamps.lights.items()}
        self.lights: Lights = (
            self.controllers[lamps.controller].lights(specs, lamps.all_off) if lamps.controller else SteadyLight()
        )
        self.camera: Camera = make_camera(config.camera, self.host)
        self.light: str | None = None
        """The light that is on."""
        self.alarm: MotionAlarm | None = None
        """One that came to light only while the rig was being closed. Leaving `connected` raises it."""
        self._steady_at = 0.0
        self._light_in_doubt = False

    @property
    def lock_keys(self) -> list[str]:
        """Its ports and camera, named so that two ways to write one device agree. Empty if it is simulated."""
        devices = [board.port for board in self.config.controllers.values() if board.port]
        return sorted(lock_key(device) for device in (*devices, self.config.camera.device) if device != SIMULATED)

    @property
    def attended(self) -> bool:
        """Whether an axis or the lamps are worked by hand, so that every extra view costs the operator a prompt."""
        return any(board.driver == "manual" for board in self.config.controllers.values())

    @property
    def switches_lamps(self) -> bool:
        """Whether a program can switch them."""
        return self.config.is_driven(self.config.lamps)

    @property
    def needs_homing(self) -> bool:
        """Whether an open controller refuses moves, and perhaps lamps, until it is homed."""
        return any(board.needs_homing for board in self.controllers.values())

    @property
    def homes_separately(self) -> bool:
        """Whether, as the open rig is now, the table can home while the arm stays still."""
        shared = self.config.table.controller
        return shared != self.config.arm.controller or self.controllers[shared].homes_singly

    def receive(self, name: str, rest: str | None = None) -> dict[str, JsonValue]:
        """Have the named object on the table; return what a pass should record about that.

        `rest` is the label of a pass for which it is turned over. On a real rig the operator has put it there.
        """
        return {}

    def receive_board(self, board: Board | None) -> None:
        """Likewise, have a printed board on the table, or with None nothing at all."""

    @contextmanager
    def connected(self, *, clear_alarms: bool = False, camera: bool = True) -> Iterator[None]:
        """Open every device, or report all that is wrong. On any exit, motion stops and the lamps go off.

        `clear_alarms` is for an operator who has looked at the rig, and for nobody else. Work that takes no
        picture goes without the `camera`, so that a broken one cannot strand the arm.
        """
        self.alarm = None
        self.table.forget()
        self.arm.forget()
        try:
            if faults := self._open(clear_alarms, camera):
                kind = RigInAlarm if any(isinstance(fault, MotionAlarm) for fault in faults) else RigNotReady
                raise kind(list(map(str, faults)), recoverable=all(isinstance(one, RECOVERABLE) for one in faults))
            yield
        finally:
            self._close(logging.WARNING)
            if self.alarm and not isinstance(sys.exception(), MotionAlarm):
                raise self.alarm

    def reconnect(self) -> None:
        """Within `connected`: close every device and open it again, once. It may be repeated after it has raised.

        Afterwards the lamps are off, the camera needs `lock`, and each joint says whether it is still `known`.
        """
        self._close(logging.DEBUG)
        faults = [self.alarm] if self.alarm else self._open(clear_alarms=False)
        if faults:
            raise min(faults, key=lambda fault: (not isinstance(fault, MotionAlarm), isinstance(fault, RECOVERABLE)))
        for joint in (self.table, self.arm):
            joint.reconsider()

    def reopen_camera(self, controls: Mapping[str, float]) -> None:
        """Leave the controllers alone; reopen the camera and lock it at those `controls` of an earlier picture."""
        self.camera.close()
        self.camera.open()
        self.camera.lock(controls)

    def home(self, *, table: bool = True, arm: bool = True) -> None:
        """Home those of the two that can, the arm first, and give them their `start_deg`."""
        joints = [joint for joint, wanted in ((self.arm, arm), (self.table, table)) if wanted and joint.can_home]
        if len(joints) == 1 and not self.homes_separately:
            raise StationError(f"{joints[0].name}: its controller homes table and arm together; home both")
        for name in dict.fromkeys(joint.config.controller for joint in joints):
            together = [joint for joint in joints if joint.config.controller == name]
            for joint in together:
                joint.forget()
                joint.last_deg = None
            if name is not None:
                self.controllers[name].home([joint.config.axis or joint.name for joint in together])
            for joint in together:
                joint.homed()

    def find_zero(self) -> None:
        """Home what has switches, and take table and arm to stand at their `start_deg`.

        For an axis that does not home, the caller must know that to be so, or `declare` otherwise.
        """
        self.home()
        for joint in (self.table, self.arm):
            joint.declare(joint.config.start_deg)

    @contextmanager
    def slowed(self, share: float = 0.25) -> Iterator[None]:
        """Moves run at that share of their speed. Homing keeps the controller's own."""
        for joint in (self.table, self.arm):
            joint.speed_deg_s = share * joint.config.speed_deg_s
        try:
            yield
        finally:
            for joint in (self.table, self.arm):
                joint.speed_deg_s = joint.config.speed_deg_s

    @contextmanager
    def straight(self) -> Iterator[None]:
        """Moves go straight to their angle, and leave the gears' slack on either side, where it can be measured."""
        self.table.straight = self.arm.straight = True
        try:
            yield
        finally:
            self.table.straight = self.arm.straight = False

    def switch(self, light: str | None) -> None:
        """Returns at once, so that a lamp can rise during a move. `take` and `lock` wait until it is steady."""
        if light != self.light or self._light_in_doubt:
            self._light_in_doubt = True
            self.lights.switch(light)
            self.light, self._light_in_doubt = light, False
            self._steady_at = self.clock.now() + self.config.lamps.rise_s

    def settle(self) -> None:
        self.clock.sleep(self.config.capture.settle_s)

    def lock(self, controls: Mapping[str, float]) -> None:
        """Lock the camera under the first light, and measure its lag unless that is known."""
        self._shine(next(iter(self.config.lamps.lights)))
        self.camera.lock(controls)
        if isinstance(self.camera, OpenCVCamera) and self.camera.lag_s is None and self.camera.stamped:
            self.camera.lag_s = self.measure_lag()

    def measure_lag(self) -> float | None:
        """By switching a lamp: for how many seconds a locked video camera's new frames still show the past.

        None for a still camera, or if no change of light can be made or seen.
        """
        if not (isinstance(self.camera, OpenCVCamera) and self.switches_lamps):
            return None
        lamps = self.config.lamps
        lag_s = self.camera.measure_lag(partial(self.switch, next(iter(lamps.lights))), partial(self.switch, None))
        self._confirm()
        # The lamp's rise is in the figure, and is waited for anyway. If rise_s is overstated, the settling pays.
        return None if lag_s is None else max(0, lag_s - min(lamps.rise_s, self.config.capture.settle_s / 5))

    def take(self, light: str) -> Picture:
        """A fresh picture under that light, through which no controller reset or moved."""
        self._shine(light)
        picture = self.camera.take()
        self._confirm()
        return picture

    def _shine(self, light: str) -> None:
        self.switch(light)
        self.clock.sleep(max(0, self._steady_at - self.clock.now()))

    def _confirm(self) -> None:
        for board in self.controllers.values():
            board.confirm()

    def _joint(self, name: str, config: TableConfig | ArmConfig) -> Joint:
        homes, waypoints = self.config.homes(config), config.waypoints if isinstance(config, ArmConfig) else {}
        spec = AxisSpec(name, config.axis or name, homes, config.start_deg, config.steps_per_deg, waypoints)
        axis = self.controllers[config.controller].axis(spec) if config.controller else FixedAxis(config.start_deg)
        return Joint(name, axis, config, can_home=homes, motorised=self.config.is_driven(config))

    def _open(self, clear_alarms: bool, camera: bool = True) -> list[DeviceError]:
        self.light, self._light_in_doubt = None, False
        faults: list[DeviceError] = []
        if camera:
            with _noting(faults):
                self.camera.open()
                self._require_real(self.camera)
        for name, board in self.controllers.items():
            joints = [joint for joint in (self.table, self.arm) if joint.config.controller == name]
            with _noting(faults):
                board.open(clear_alarm=clear_alarms)
                self._require_real(board)
                problems = [problem for joint in joints for problem in joint.axis.problems()]
                problems += self.lights.problems() if self.config.lamps.controller == name else []
                faults += map(DeviceError, problems)
                if board.restarted or board.needs_homing:
                    for joint in joints:
                        joint.forget()
        return faults

    def _require_real(self, device: Device) -> None:
        if SIMULATOR_MARK in device.identity and self.source != "simulated":
            raise DeviceError(
                f"a device of this real rig is a simulator ({device.identity}); use `station init --rig sim`"
            )

    def _close(self, level: int) -> None:
        # Not raised: they would hide the error that ended the work.
        faults: list[DeviceError] = []
        with ExitStack() as closing:
            # The camera is closed last: releasing it can be slow, and must not delay the brakes.
            for device in (self.camera, *self.controllers.values()):
                closing.enter_context(_noting(faults))
                closing.callback(device.close)
        self.light = None
        for fault in faults:
            if isinstance(fault, MotionAlarm):
                self.alarm = self.alarm or fault
            else:
                log.log(level, "warning: the rig may still be moving or lit: %s", fault)


@contextmanager
def _noting(faults: list[DeviceError]) -> Iterator[None]:
    try:
        yield
    except DeviceError as error:
        faults.append(error)
