"""From a driver's name in station.yaml to the device: ours, or a third party's through an entry point."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

import cv2

from station.drivers.clock import Clock, SystemClock
from station.drivers.devices import Camera, Controller, DeviceError, Prompt
from station.drivers.gphoto_camera import GPhotoCamera
from station.drivers.grbl.controller import GrblController
from station.drivers.manual import Operator
from station.drivers.marlin.controller import MarlinController
from station.drivers.opencv_camera import OpenCVCamera, OpenVideo
from station.drivers.opencv_controls import CONTROLS
from station.drivers.serial_lines.controller import SerialController
from station.drivers.serial_link import OpenPort, open_serial
from station.drivers.zaber import OpenZaber, ZaberController, open_zaber
from station.errors import StationError
from station.rig.schema import CAMERA_GROUP, CONTROLLER_GROUP, CameraConfig, ControllerConfig
from station.rig.wiring import GRBL_FAMILY


def ask_on_terminal(instruction: str) -> None:
    print(f"{instruction}, then press Enter. ", end="", file=sys.stderr, flush=True)
    if not sys.stdin.readline():
        raise DeviceError("this rig is worked by hand, but nobody can answer; run the command in a terminal")


@dataclass
class Host:
    """What drivers get from the computer. A simulation supplies its own; `ports` and `zaber` go by controller name."""

    clock: Clock = field(default_factory=SystemClock)
    prompt: Prompt = ask_on_terminal
    ports: Callable[[str], OpenPort] = lambda _: open_serial
    zaber: Callable[[str], OpenZaber] = lambda _: open_zaber
    open_video: OpenVideo = cv2.VideoCapture
    gphoto2: Any = None
    """Stands in for that module."""


def make_controller(name: str, board: ControllerConfig, host: Host) -> Controller:
    baud = board.baud or (250000 if board.driver == "marlin" else 115200)
    link: dict[str, Any] = {"baud": baud, "clock": host.clock, "open_port": host.ports(name)}
    if board.driver in GRBL_FAMILY:
        return GrblController(board.port, homing=board.homing, **link)
    if board.driver == "marlin":
        return MarlinController(board.port, setup=board.setup, **link)
    if board.driver == "serial" and board.lines:
        return SerialController(board.port, board.lines, setup=board.setup, **link)
    if board.driver == "zaber":
        return ZaberController(board.port, baud=baud, clock=host.clock, connect=host.zaber(name))
    if board.driver == "manual":
        return Operator(lambda instruction: host.prompt(instruction))
    controller: Controller = _plugin(CONTROLLER_GROUP, board.driver)(board, host)
    return controller


def make_camera(camera: CameraConfig, host: Host) -> Camera:
    common: dict[str, Any] = camera.model_dump(include={"width", "height", "timeout_s", "unlocked"}) | {
        "clock": host.clock
    }
    if camera.driver == "opencv":
        return OpenCVCamera(
            camera.device,
            **common,
            **camera.model_dump(include={"backend", "fps", "fourcc", "queued_frames", "lag_s"}),
            controls=camera.model_dump(include=set(CONTROLS), exclude_none=True),
            open_video=host.open_video,
        )
    if camera.driver == "gphoto2":
        return GPhotoCamera(str(camera.device), **common, raw=camera.raw, options=camera.options, library=host.gphoto2)
    made: Camera = _plugin(CAMERA_GROUP, camera.driver)(camera, host)
    return made


def _plugin(group: str, driver: str) -> Any:
    try:
        return entry_points(group=group)[driver].load()
    except (ImportError, AttributeError, KeyError) as error:
        raise StationError(f"the driver {driver!r} cannot be loaded ({error}); reinstall its package") from error
