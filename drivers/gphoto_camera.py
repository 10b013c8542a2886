"""A still camera through libgphoto2. Written from that library's sources; it has met no physical camera."""

import io
import sys
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any, TypeVar

from PIL.JpegImagePlugin import JpegImageFile

from station.drivers.clock import Clock
from station.drivers.devices import CameraFault, DeviceError, Picture
from station.drivers.worker import Worker
from station.errors import install_advice

_SHOWN = (".jpg", ".jpeg")
_EVENT_MS = 100
_MANUAL: list[tuple[str, tuple[str, ...], Callable[[str], bool]]] = [
    ("focus", ("focusmode",), lambda value: value.startswith(("manual", "mf"))),
    ("exposure", ("autoexposuremode", "expprogram"), lambda value: value in ("m", "manual", "bulb")),
    ("exposure", ("iso",), lambda value: "auto" not in value),
    ("white_balance", ("whitebalance",), lambda value: not value.startswith(("auto", "awb"))),
]
"""The names that makers give each control's mode, and whether a value of it is a fixed one."""
_FAILURES = {
    -53: "another program holds it, most often the desktop's file manager (gvfs, or ptpcamerad on macOS); "
    "unmount the camera there, or close that program",
    -105: "not found; plug it in, switch it on, and turn off its sleep timer",
    -110: "is busy; wait until its card's lamp is out",
}

CameraPath = tuple[str, str]
Result = TypeVar("Result")


class GPhotoCamera:
    """`device` is a model's name, or "auto" for the only camera. `options` are gphoto2 settings, written on locking."""

    def __init__(
        self,
        device: str,
        *,
        width: int,
        height: int,
        clock: Clock,
        raw: bool = False,
        timeout_s: float = 30,
        options: Mapping[str, Any] | None = None,
        unlocked: Collection[str] = (),
        library: Any = None,
    ) -> None:
        self.name = f"camera {device}"
        self.identity = ""
        self._model, self._size, self._raw = device, (width, height), raw
        self._clock, self._timeout_s = clock, timeout_s
        self._options, self._unlocked = options or {}, unlocked
        self._gp = library
        self._session: tuple[Worker, Any] | None = None
        self._released: deque[CameraPath] = deque()
        self._owed = False
        """Whether a shot was triggered whose files have not all come."""

    def open(self) -> None:
        if self._gp is None:
            try:
                import gphoto2
            except ImportError:
                remedy = install_advice("dslr")
                if sys.platform == "win32":
                    remedy = "there is none for Windows, so capture on Linux or macOS, or use `station import`"
                raise DeviceError(f"{self.name}: needs gphoto2; {remedy}") from None
            self._gp = gphoto2
        self._session = Worker(self.name, self._timeout_s), self._gp.Camera()
        # After a new start, the same name may stand for another picture.
        self._released = deque()
        try:
            self.identity = self._run("opening", self._start)
        except DeviceError:
            self.close()
            raise

    def close(self) -> None:
        if self._session:
            with suppress(CameraFault):
                self._run("deleting", self._delete_released)
            (worker, camera), self._session = self._session, None
            with suppress(self._gp.GPhoto2Error):
                worker.finish(camera.exit)

    def lock(self, earlier: Mapping[str, float]) -> None:
        """Its dials and its lens cannot be set from here, only checked."""
        self._run("reading its settings", self._lock)

    def take(self) -> Picture:
        self._run("deleting", self._delete_released)
        paths = self._run("capturing", self._shoot)
        files = {_suffix(path): self._run("downloading", partial(self._download, path=path)) for path in paths}
        self._check_size(files[_suffix(paths[0])])
        return Picture(None, {}, files, partial(self._released.extend, paths))

    def _run(self, doing: str, call: Callable[[Any], Result]) -> Result:
        if self._session is None:
            raise DeviceError(f"{self.name}: not open; connect the rig first")
        worker, camera = self._session
        try:
            return worker.run(doing, partial(call, camera))
        except self._gp.GPhoto2Error as error:
            # libgphoto2 has no code for a lens that cannot focus: it gives its general one.
            if doing == "capturing" and error.code == -1:
                raise CameraFault(
                    f"{self.name}: would not shoot, most likely because it found no focus; "
                    "focus by hand and switch the lens to MF"
                ) from error
            cause = _FAILURES.get(error.code, f"failed while {doing}; check its cable, its battery and its card")
            raise CameraFault(f"{self.name}: {cause} (gphoto2 error {error.code})") from error

    def _start(self, camera: Any) -> str:
        present = list(self._gp.Camera.autodetect().items())
        chosen = [(model, port) for model, port in present if self._model in ("auto", "sim", model)]
        if not chosen:
            raise self._gp.GPhoto2Error(-105)
        if len(chosen) > 1:
            models = ", ".join(model for model, _ in chosen)
            raise DeviceError(f"{self.name}: could be any of {models}; name one as camera.device, or unplug the others")
        if len(present) > 1:
            ports = self._gp.PortInfoList()
            ports.load()
            camera.set_port_info(ports[ports.lookup_path(chosen[0][1])])
        camera.init()
        return str(chosen[0][0])

    def _lock(self, camera: Any) -> None:
        for name, value in self._options.items():
            if (widget := self._widget(camera, name)) is not None:
                with suppress(self._gp.GPhoto2Error, TypeError):
                    widget.set_value(str(value) if isinstance(widget.get_value(), str) else value)
                    camera.set_single_config(name, widget)
                widget = self._widget(camera, name)
            if widget is None or widget.get_value() not in (value, str(value)):
                raise DeviceError(f"{self.name}: did not take {name} {value}; see `gphoto2 --get-config {name}`")
        automatic = [
            f"its {control} is automatic ({name}: {value})"
            for control, names, fixed in _MANUAL
            if control not in self._unlocked
            for name in names
            if (widget := self._widget(camera, name)) is not None and not fixed((value := widget.get_value()).lower())
        ]
        if automatic:
            raise DeviceError(
                f"{self.name}: {' and '.join(automatic)}, so frames would differ, and autofocus fails on plain views; "
                "set it to manual on the camera, or list it under camera.unlocked in station.yaml"
            )

    def _widget(self, camera: Any, name: str) -> Any:
        try:
            return camera.get_single_config(name)
        except self._gp.GPhoto2Error as error:
            if error.code not in (-2, -6):
                raise
            return None

    def _shoot(self, camera: Any) -> list[CameraPath]:
        """The files of one shot, the one to show first. `capture` returns only once the exposure is over."""
        # Files of a shot that was given up may still come. They stay on the camera.
        while self._next_file(camera, self._timeout_s / 4 if self._owed else 0):
            pass
        self._owed = True
        first = camera.capture(self._gp.GP_CAPTURE_IMAGE)
        paths, shot = [(first.folder, first.name)], PurePosixPath(first.name).stem
        while len(paths) < 1 + self._raw:
            if (path := self._next_file(camera, self._timeout_s / 2)) is None:
                raise CameraFault(f"{self.name}: gave only {first.name}; set it to RAW+JPEG, or camera.raw to false")
            # On a card a pair shares its name. From memory each file gets the next number.
            if _suffix(path) != _suffix(paths[0]) and (PurePosixPath(path[1]).stem == shot or path[1] > first.name):
                paths.append(path)
        paths.sort(key=lambda path: _suffix(path) not in _SHOWN)
        if _suffix(paths[0]) not in _SHOWN:
            raise DeviceError(
                f"{self.name}: gave {first.name} and no JPEG; set it to JPEG, or to RAW+JPEG with camera.raw: true"
            )
        self._owed = False
        return paths

    def _next_file(self, camera: Any, patience_s: float) -> CameraPath | None:
        began_s = self._clock.now()
        while self._clock.now() - began_s <= patience_s + self._timeout_s / 10:
            kind, path = camera.wait_for_event(_EVENT_MS if patience_s else 1)
            if kind == self._gp.GP_EVENT_FILE_ADDED:
                return path.folder, path.name
            if kind == self._gp.GP_EVENT_TIMEOUT and self._clock.now() - began_s >= patience_s:
                break
        return None

    def _download(self, camera: Any, path: CameraPath) -> bytes:
        size = camera.file_get_info(*path).file.size
        file = camera.file_get(*path, self._gp.GP_FILE_TYPE_NORMAL)
        data = bytes(file.get_data_and_size())
        if not data or size not in (0, len(data)):
            raise CameraFault(f"{self.name}: sent {len(data):,} of {path[1]}'s {size:,} bytes; check its cable")
        return data

    def _delete_released(self, camera: Any) -> None:
        while self._released:
            # A file that will not go costs only room on the card.
            with suppress(self._gp.GPhoto2Error):
                camera.file_delete(*self._released.popleft())

    def _check_size(self, data: bytes) -> None:
        try:
            # Image.open would take 100 megapixels for an attack.
            with JpegImageFile(io.BytesIO(data)) as image:
                width, height = image.size
        except (OSError, SyntaxError) as error:
            raise CameraFault(f"{self.name}: sent a file that is no picture; check its cable and its card") from error
        if sorted((width, height)) != sorted(self._size):
            raise DeviceError(
                f"{self.name}: delivers {width} x {height}, not {self._size[0]} x {self._size[1]}; "
                "correct camera.width and camera.height in station.yaml"
            )


def _suffix(path: CameraPath) -> str:
    return PurePosixPath(path[1]).suffix.lower()
