"""A stand-in for the `gphoto2` module, with one still camera attached. Its RAW files are TIFFs of 16 bits."""

import io
import threading
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageCms

from station.drivers.devices import SIMULATOR_MARK
from station.simulators.faults import CameraHealth, Faults
from station.simulators.render import expose
from station.simulators.world import World

FOLDER = "/store_00010001/DCIM/100STILL"
MODEL = f"Still camera {SIMULATOR_MARK}"

_EXIF_MODEL = 0x0110


class GPhoto2Error(Exception):
    def __init__(self, code: int) -> None:
        super().__init__(f"[{code}]")
        self.code = code


@dataclass
class _Widget:
    value: str

    def get_value(self) -> str:
        return self.value

    def set_value(self, value: str) -> None:
        self.value = value


class FakeGPhoto:
    """Set its attributes to make the camera awkward."""

    GPhoto2Error = GPhoto2Error
    GP_CAPTURE_IMAGE, GP_FILE_TYPE_NORMAL, GP_EVENT_TIMEOUT, GP_EVENT_FILE_ADDED = 0, 1, 1, 2

    def __init__(
        self, world: World, width: int, height: int, *, raw: bool = False, health: CameraHealth | None = None
    ) -> None:
        self.world, self.size, self.raw = world, (width, height), raw
        self.health = health or CameraHealth(Faults())
        self.card: dict[str, bytes] = {}
        self.settings = {"focusmode": "Manual", "autoexposuremode": "Manual", "whitebalance": "Daylight", "iso": "100"}
        self.shutter_lag_s = (0.1, 2.0)
        """Each exposure comes some time within this after its trigger."""
        self.jpeg_late_s = 1.5
        """In a pair, after the RAW file."""
        self.claimed = False
        """By another program: error -53."""
        self.blocks_in: set[str] = set()
        """Of `capture`, `file_get` and `file_delete`: the next such call does not return until `unblock` is set."""
        self.unblock = threading.Event()
        self.coming: list[tuple[float, str]] = []
        self._shots = 0
        self._profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

    @property
    def Camera(self) -> Any:
        return type("Camera", (_Camera,), {"body": self})

    def present(self) -> bool:
        self.health.update(now := self.world.clock.now())
        return now >= self.health.back_at_s

    def shoot(self) -> str:
        """Returns the name of the first file."""
        self._shots += 1
        self.health.pictures += 1
        clock, rng = self.world.clock, np.random.default_rng([self.world.seed, self._shots])
        clock.sleep(rng.uniform(*self.shutter_lag_s))
        pixels, jpeg, exif = (
            expose(self.world.light_on_sensor(clock.now(), *self.size), rng),
            io.BytesIO(),
            Image.Exif(),
        )
        exif[_EXIF_MODEL] = MODEL
        Image.fromarray(pixels).save(jpeg, "JPEG", quality=98, subsampling=0, exif=exif, icc_profile=self._profile)
        name = f"IMG_{self._shots % 10000:04}"
        self.card[f"{name}.JPG"] = jpeg.getvalue()
        if not self.raw:
            return f"{name}.JPG"
        self.card[f"{name}.DNG"] = cv2.imencode(".tif", pixels[..., ::-1].astype(np.uint16) * 257)[1].tobytes()
        self.coming.append((clock.now() + self.jpeg_late_s, f"{name}.JPG"))
        return f"{name}.DNG"


class _Camera:
    body: FakeGPhoto
    _unpluggings = -1

    @classmethod
    def autodetect(cls) -> dict[str, str]:
        return {MODEL: "usb:001,004"} if cls.body.present() else {}

    def init(self) -> None:
        if self.body.claimed:
            raise GPhoto2Error(-53)
        self._unpluggings = self.body.health.unpluggings

    def exit(self) -> None:
        self._unpluggings = -1

    def get_single_config(self, name: str) -> _Widget:
        self._enter("get_single_config")
        if name not in self.body.settings:
            raise GPhoto2Error(-2)
        return _Widget(self.body.settings[name])

    def set_single_config(self, name: str, widget: _Widget) -> None:
        self.body.settings[name] = widget.value

    def capture(self, kind: int) -> SimpleNamespace:
        self._enter("capture")
        if self.body.settings.get("focusmode", "Manual") != "Manual":
            raise GPhoto2Error(-1)
        return SimpleNamespace(folder=FOLDER, name=self.body.shoot())

    def wait_for_event(self, timeout_ms: int) -> tuple[int, SimpleNamespace | None]:
        self._enter("wait_for_event")
        clock, coming = self.body.world.clock, self.body.coming
        if coming and min(coming)[0] <= clock.now():
            coming.remove(due := min(coming))
            return FakeGPhoto.GP_EVENT_FILE_ADDED, SimpleNamespace(folder=FOLDER, name=due[1])
        clock.sleep(timeout_ms / 1000)
        return FakeGPhoto.GP_EVENT_TIMEOUT, None

    def file_get_info(self, folder: str, name: str) -> SimpleNamespace:
        return SimpleNamespace(file=SimpleNamespace(size=len(self.body.card[name])))

    def file_get(self, folder: str, name: str, kind: int) -> SimpleNamespace:
        self._enter("file_get")
        return SimpleNamespace(get_data_and_size=lambda: memoryview(self.body.card[name]))

    def file_delete(self, folder: str, name: str) -> None:
        self._enter("file_delete")
        del self.body.card[name]

    def _enter(self, call: str) -> None:
        body = self.body
        if call in body.blocks_in:
            body.blocks_in.remove(call)
            body.unblock.wait()
            raise GPhoto2Error(-7)
        if not body.present() or self._unpluggings != body.health.unpluggings:
            raise GPhoto2Error(-52)
        if body.world.clock.now() < body.health.thaws_at_s:
            raise GPhoto2Error(-10)
