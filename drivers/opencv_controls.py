"""What each of OpenCV's backends can do, and how it locks exposure, white balance and focus."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
from numpy.typing import NDArray

from station.drivers.devices import DeviceError


class VideoSource(Protocol):
    """The part of `cv2.VideoCapture` that the driver uses."""

    def isOpened(self) -> bool: ...

    def getBackendName(self) -> str: ...

    def get(self, property_id: int, /) -> float: ...

    def set(self, property_id: int, value: float, /) -> bool: ...

    def grab(self) -> bool: ...

    def read(self) -> tuple[bool, NDArray[Any] | None]: ...

    def retrieve(self) -> tuple[bool, NDArray[Any] | None]: ...

    def release(self) -> None: ...


@dataclass(frozen=True)
class _Control:
    value: int
    switch: int | None = None
    """The property that turns its automatic off, if setting the value does not."""
    manual: float = 0


@dataclass(frozen=True)
class Backend:
    api: int
    controls: Mapping[str, _Control]
    reads_back: bool = False
    grab_consumes: bool = True
    stamps: bool = False
    """Whether CAP_PROP_POS_MSEC is the time of a frame on the monotonic clock."""
    restarts: bool = False
    """Whether a new rate or size restarts the stream, in a format of the backend's own choice."""
    access: str = ""
    """What the system may want before it lets a program use a camera."""


_FOCUS = _Control(cv2.CAP_PROP_FOCUS, cv2.CAP_PROP_AUTOFOCUS)
_WHITE = _Control(cv2.CAP_PROP_WB_TEMPERATURE, cv2.CAP_PROP_AUTO_WB)
_EXPOSURE = _Control(cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_EXPOSURE)
# V4L2's "manual" is 1, which means "automatic" on Windows.
_V4L2_EXPOSURE = _Control(cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_EXPOSURE, manual=1)
# DirectShow has the temperature under this name alone. Its switch would also set the factory's value.
_DSHOW_WHITE = _Control(cv2.CAP_PROP_WHITE_BALANCE_BLUE_U)
_WINDOWS_ACCESS = "let desktop apps use it (Settings > Privacy & security > Camera), "
_MACOS_ACCESS = "let your terminal use it (System Settings > Privacy & Security > Camera), "
BACKENDS = {
    "v4l2": Backend(
        cv2.CAP_V4L2,
        {"exposure": _V4L2_EXPOSURE, "white_balance": _WHITE, "focus": _FOCUS},
        reads_back=True,
        stamps=True,
    ),
    "dshow": Backend(
        cv2.CAP_DSHOW,
        {"exposure": _EXPOSURE, "white_balance": _DSHOW_WHITE, "focus": _FOCUS},
        grab_consumes=False,
        restarts=True,
        access=_WINDOWS_ACCESS,
    ),
    "msmf": Backend(
        cv2.CAP_MSMF,
        # Setting a value ends its automatic. The switches would also write 0, which may be out of range.
        {
            "exposure": _Control(cv2.CAP_PROP_EXPOSURE),
            "white_balance": _Control(cv2.CAP_PROP_TEMPERATURE),
            "focus": _Control(cv2.CAP_PROP_FOCUS),
        },
        access=_WINDOWS_ACCESS,
    ),
    "avfoundation": Backend(cv2.CAP_AVFOUNDATION, {}, access=_MACOS_ACCESS),
}
CONTROLS = ("exposure", "white_balance", "focus")


def lock_control(video: VideoSource, backend: Backend, name: str, wanted: float | None) -> float | None:
    """The value now held, or None if there is nothing to hold."""
    control = backend.controls.get(name)
    remedy = f"fix it on the camera itself and list {name} under camera.unlocked in station.yaml"
    if control is None:
        raise DeviceError(f"this backend cannot lock the {name}; {remedy}")
    reads_back = backend.reads_back
    # A lens with no autofocus cannot drift. A property that does not exist reads as -1.
    if name == "focus" and wanted is None and video.get(control.switch or control.value) == -1:
        return None
    if control.switch is not None:
        switched = video.set(control.switch, control.manual)
        if not switched or (reads_back and video.get(control.switch) != control.manual):
            raise DeviceError(f"its automatic {name} cannot be switched off; {remedy}")
    value = video.get(control.value) if wanted is None else wanted
    # `set` can report success for a value that the camera did not take.
    if not video.set(control.value, value) or (reads_back and video.get(control.value) != value):
        raise DeviceError(
            f"did not take {name} {value:g} and holds {video.get(control.value):g}; "
            f"set camera.{name} in station.yaml to a value that it supports, or {remedy}"
        )
    return value
