"""A rig: devices that are opened together, used together, and left safe whatever happens."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import cv2
from pydantic import JsonValue

from station.drivers.clock import Clock, SystemClock
from station.drivers.devices import Arm, Camera, Controller, Device, DeviceError, Lights, Picture, Turntable
from station.drivers.grbl.controller import GrblController
from station.drivers.grbl.parts import GrblArm, GrblAxis, GrblLights, Outputs
from station.drivers.opencv_camera import CONTROLS, OpenCVCamera, OpenVideo
from station.drivers.serial_link import OpenPort, open_serial
from station.errors import StationError
from station.rig.joint import Joint
from station.rig.schema import Config
from station.workspace.records import Source

log = logging.getLogger(__name__)


class RigNotReady(StationError):
    def __init__(self, problems: list[str]) -> None:
        super().__init__(" | ".join(problems))
        self.problems = problems


class Rig:
    """Making one opens nothing. `ports` gives the opener for a controller's name."""

    source: Source = "real"

    def __init__(
        self,
        config: Config,
        *,
        clock: Clock | None = None,
        ports: Callable[[str], OpenPort] = lambda _: open_serial,
        open_video: OpenVideo = cv2.VideoCapture,
    ) -> None:
        self.config = config
        self.clock = clock or SystemClock()
        boards = {
            name: GrblController(
                board.port, baud=board.baud, homing=board.homing, clock=self.clock, open_port=ports(name)
            )
            for name, board in config.controllers.items()
        }
        table, arm, lamps, camera = config.table, config.arm, config.lamps, config.camera
        table_axis: Turntable = GrblAxis(boards[table.controller], table.axis, speed_deg_s=table.speed_deg_s)
        arm_axis: Arm = GrblArm(boards[arm.controller], arm.axis, speed_deg_s=arm.speed_deg_s)
        self.controllers: Mapping[str, Controller] = boards
        self.table = Joint("table", table_axis, table)
        self.arm = Joint("arm", arm_axis, arm, (arm.min_deg, arm.max_deg))
        self.lights: Lights = GrblLights(
            boards[lamps.controller], {name: Outputs(light.pwm, light.relay) for name, light in lamps.lights.items()}
        )
        self.camera: Camera = OpenCVCamera(
            camera.device,
            **camera.model_dump(include={"width", "height", "backend", "fps", "fourcc", "queued_frames", "unlocked"}),
            controls=camera.model_dump(include=set(CONTROLS), exclude_none=True),
            open_video=open_video,
        )
        self.light: str | None = None
        """The light that is on."""

    def receive(self, name: str) -> dict[str, JsonValue]:
        """Have the named object on the table; return what a pass should record about that.

        On a real rig the operator has put it there.
        """
        return {}

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Open every device, or report all that is wrong. On any exit, motion stops and the lamps go off."""
        with ExitStack() as opened:
            self.light = None
            self.table.forget()
            self.arm.forget()
            # The camera is first, and so closed last: releasing it can be slow, and must not delay the brakes.
            faults = self._open(self.camera, opened)
            failed = {name: self._open(board, opened) for name, board in self.controllers.items()}
            faults += [fault for found in failed.values() for fault in found]
            for part, controller in (
                (self.table.axis, self.config.table.controller),
                (self.arm.axis, self.config.arm.controller),
                (self.lights, self.config.lamps.controller),
            ):
                if not failed[controller]:
                    faults += part.problems()
            if faults:
                raise RigNotReady(faults)
            yield

    def find_zero(self) -> None:
        """Home what has switches, and take table and arm to stand at their `start_deg`.

        For an axis that does not home, the caller must know that to be so, or `declare` otherwise.
        """
        for name, board in self.controllers.items():
            if self.config.controllers[name].homing:
                board.home()
        self.table.declare(self.config.table.start_deg)
        self.arm.declare(self.config.arm.start_deg)

    def switch(self, light: str | None) -> None:
        if light != self.light:
            self.lights.switch(light)
            self.light = light
            self.clock.sleep(self.config.lamps.rise_s)

    def settle(self) -> None:
        self.clock.sleep(self.config.capture.settle_s)

    def take(self, light: str) -> Picture:
        """A fresh picture under that light, through which no controller reset or moved."""
        self.switch(light)
        picture = self.camera.take()
        for board in self.controllers.values():
            board.confirm()
        return picture

    def _open(self, device: Device, opened: ExitStack) -> list[str]:
        opened.callback(_close, device)
        try:
            device.open()
        except DeviceError as error:
            return [str(error)]
        if "SIMULATED" in device.identity and self.source != "simulated":
            return [f"a device of this real rig is a simulator ({device.identity}); use `station init --rig sim`"]
        return []


def _close(device: Device) -> None:
    # Not raised: it would hide the error that ended the work.
    try:
        device.close()
    except DeviceError as error:
        log.warning("warning: the rig may still be moving or lit: %s", error)
