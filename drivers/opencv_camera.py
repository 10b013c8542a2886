"""A video camera through OpenCV. Written from the sources of OpenCV's backends; it has met no physical camera."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from station.drivers.devices import DeviceError, Picture

ADAPTING_S = 2.0
"""How long the camera's own automatics get before their choice is fixed."""


class VideoSource(Protocol):
    """The part of `cv2.VideoCapture` that the driver uses."""

    def isOpened(self) -> bool: ...

    def getBackendName(self) -> str: ...

    def get(self, property_id: int, /) -> float: ...

    def set(self, property_id: int, value: float, /) -> bool: ...

    def grab(self) -> bool: ...

    def read(self) -> tuple[bool, NDArray[Any] | None]: ...

    def release(self) -> None: ...


OpenVideo = Callable[[Any, int], VideoSource]


@dataclass(frozen=True)
class _Control:
    value: int
    switch: int | None = None
    """The property that turns its automatic off, if setting the value does not."""
    manual: float = 0


@dataclass(frozen=True)
class _Backend:
    api: int
    controls: Mapping[str, _Control]
    reads_back: bool = False
    grab_consumes: bool = True


_FOCUS = _Control(cv2.CAP_PROP_FOCUS, cv2.CAP_PROP_AUTOFOCUS)
_WHITE = _Control(cv2.CAP_PROP_WB_TEMPERATURE, cv2.CAP_PROP_AUTO_WB)
_EXPOSURE = _Control(cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_EXPOSURE)
# V4L2's "manual" is 1, which means "automatic" on Windows.
_V4L2_EXPOSURE = _Control(cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_EXPOSURE, manual=1)
_BACKENDS = {
    "v4l2": _Backend(
        cv2.CAP_V4L2, {"exposure": _V4L2_EXPOSURE, "white_balance": _WHITE, "focus": _FOCUS}, reads_back=True
    ),
    "dshow": _Backend(
        cv2.CAP_DSHOW, {"exposure": _EXPOSURE, "white_balance": _WHITE, "focus": _FOCUS}, grab_consumes=False
    ),
    "msmf": _Backend(
        cv2.CAP_MSMF, {"exposure": _EXPOSURE, "white_balance": _Control(cv2.CAP_PROP_TEMPERATURE), "focus": _FOCUS}
    ),
    "avfoundation": _Backend(cv2.CAP_AVFOUNDATION, {}),
}
CONTROLS = ("exposure", "white_balance", "focus")


def frames_per_picture(queued_frames: int) -> int:
    """The queue, one frame that may have been mid-exposure, and the one that is kept."""
    return queued_frames + 2


class OpenCVCamera:
    """A control missing from `controls` is fixed where the camera put it; one in `unlocked` is left alone."""

    def __init__(
        self,
        device: int | str,
        *,
        width: int,
        height: int,
        backend: str = "v4l2",
        fps: float = 30,
        fourcc: str | None = None,
        queued_frames: int = 4,
        controls: Mapping[str, float] | None = None,
        unlocked: Collection[str] = (),
        open_video: OpenVideo = cv2.VideoCapture,
    ) -> None:
        self.name = f"camera {device}"
        self.identity = ""
        self._backend = _BACKENDS[backend]
        self._connect = partial(open_video, device, self._backend.api)
        self._size = (width, height)
        self._fps = fps
        self._fourcc = fourcc
        self._queued_frames = queued_frames
        self._wanted = dict(controls or {})
        self._lockable = [name for name in CONTROLS if name not in unlocked]
        self._locked: dict[str, float] = {}
        self._open_video: VideoSource | None = None
        self._previous: NDArray[Any] | None = None

    def open(self) -> None:
        # OpenCV would print a misleading warning of its own before our message.
        level = cv2.utils.logging.getLogLevel()
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        video = self._open_video = self._connect()
        cv2.utils.logging.setLogLevel(level)
        self._locked, self._previous = {}, None
        try:
            if not video.isOpened():
                raise DeviceError(
                    f"{self.name}: cannot be opened; plug it in, close other programs that use it, "
                    "and check camera.device and camera.backend in station.yaml"
                )
            self.identity = video.getBackendName()
            if self._fourcc:
                video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*self._fourcc))
            video.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
            video.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
            video.set(cv2.CAP_PROP_FPS, self._fps)
            self._read()
        except DeviceError:
            self.close()
            raise

    def close(self) -> None:
        video, self._open_video = self._open_video, None
        if video is not None:
            video.release()

    def lock(self, earlier: Mapping[str, float]) -> None:
        wanted = {**earlier, **self._wanted}
        if any(name not in wanted for name in self._lockable):
            self._drop(math.ceil(ADAPTING_S * self._fps))
        held = {name: self._lock(name, wanted.get(name)) for name in self._lockable}
        self._locked = {name: value for name, value in held.items() if value is not None}
        # New values reach the sensor a few frames late.
        self._drop(frames_per_picture(self._queued_frames))

    def take(self) -> Picture:
        self._drop(frames_per_picture(self._queued_frames) - 1)
        pixels = self._read()
        # A live sensor has noise. An unplugged one can go on returning its last frame, and success.
        if self._previous is not None and np.array_equal(pixels, self._previous):
            raise DeviceError(f"{self.name}: repeats one picture exactly; check its cable, its lens cap and the lamps")
        self._previous = pixels
        return Picture(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8), self._locked)

    @property
    def _video(self) -> VideoSource:
        if self._open_video is None:
            raise DeviceError(f"{self.name}: not open; connect the rig first")
        return self._open_video

    def _lock(self, name: str, wanted: float | None) -> float | None:
        """The value now held, or None if there is nothing to hold."""
        video, control = self._video, self._backend.controls.get(name)
        remedy = f"fix it on the camera itself and list {name} under camera.unlocked in station.yaml"
        if control is None:
            raise DeviceError(f"{self.name}: this backend cannot lock the {name}; {remedy}")
        reads_back = self._backend.reads_back
        if control.switch is not None:
            # A lens with no autofocus cannot drift. A property that does not exist reads as -1.
            if name == "focus" and wanted is None and reads_back and video.get(control.switch) == -1:
                return None
            switched = video.set(control.switch, control.manual)
            if not switched or (reads_back and video.get(control.switch) != control.manual):
                raise DeviceError(f"{self.name}: its automatic {name} cannot be switched off; {remedy}")
        value = video.get(control.value) if wanted is None else wanted
        # `set` can report success for a value that the camera did not take.
        if not video.set(control.value, value) or (reads_back and video.get(control.value) != value):
            raise DeviceError(
                f"{self.name}: did not take {name} {value:g} and holds {video.get(control.value):g}; "
                f"set camera.{name} in station.yaml to a value that it supports, or {remedy}"
            )
        return value

    def _drop(self, count: int) -> None:
        for _ in range(count):
            if not (self._video.grab() if self._backend.grab_consumes else self._video.read()[0]):
                raise self._silent()

    def _read(self) -> NDArray[Any]:
        delivered, pixels = self._video.read()
        if not delivered or pixels is None:
            raise self._silent()
        height, width = pixels.shape[:2]
        if (width, height) != self._size:
            raise DeviceError(
                f"{self.name}: delivers {width} x {height}, not {self._size[0]} x {self._size[1]}; "
                "set camera.width and camera.height in station.yaml to a size that it supports"
            )
        return pixels

    def _silent(self) -> DeviceError:
        return DeviceError(f"{self.name}: delivers no picture; check its cable, and that no other program uses it")
