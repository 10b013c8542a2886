"""Which ports and cameras there are. Nothing is opened, since opening a port reboots an Arduino."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cv2_enumerate_cameras import enumerate_cameras
from serial.tools.list_ports import comports

from station.drivers.opencv_controls import BACKENDS


@dataclass(frozen=True)
class Found:
    device: str
    """As station.yaml should name it: by a name that survives replugging, where there is one."""
    description: str


def list_ports() -> list[Found]:
    return [Found(_lasting(port.device, "/dev/serial/by-id"), port.description) for port in sorted(comports())]


def list_cameras(backend: str) -> list[Found]:
    """Video cameras under that `camera.backend`, and still cameras if gphoto2 is installed."""
    found = []
    # The backend of another system has no cameras here.
    with suppress(NotImplementedError):
        for video in enumerate_cameras(BACKENDS[backend].api):
            device = _lasting(str(video.path), "/dev/v4l/by-id") if backend == "v4l2" else str(video.index)
            found.append(Found(device, video.name))
    with suppress(ImportError):
        import gphoto2

        found += [Found(model, f"gphoto2, on {port}") for model, port in gphoto2.Camera.autodetect().items()]
    return found


def lock_key(device: int | str) -> str:
    """One name for all the ways to write a port or a camera."""
    if isinstance(device, int):
        return f"/dev/video{device}"
    if not device.startswith("/"):
        return device.removeprefix("\\\\.\\").casefold()
    # macOS has two devices for each port.
    return re.sub(r"^/dev/tty\.", "/dev/cu.", os.path.realpath(device))


def _lasting(device: str, folder: str) -> str:
    return next((str(link) for link in sorted(Path(folder).glob("*")) if os.path.realpath(link) == device), device)
