import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from station.drivers.devices import CameraFault, DeviceError
from station.drivers.gphoto_camera import GPhotoCamera
from station.simulators.dslr import MODEL, FakeGPhoto
from station.simulators.world import World


@pytest.fixture
def body():
    body = FakeGPhoto(World(), 64, 48)
    yield body
    body.unblock.set()


def opened(body, **options):
    options = {"width": 64, "height": 48, "raw": body.raw, **options}
    camera = GPhotoCamera("auto", clock=body.world.clock, library=body, **options)
    camera.open()
    camera.lock({})
    return camera


def is_lit(body, camera, level):
    body.world.bright_lamp.ramp(body.world.clock.now(), level, 1e-6)
    return np.asarray(Image.open(io.BytesIO(camera.take().files[".jpg"]))).max() > 100


@pytest.mark.parametrize("raw", [False, True])
def test_each_shot_gets_its_own_jpeg_however_late_the_shutter_or_the_file(body, raw):
    body.raw = raw
    camera = opened(body)
    assert [is_lit(body, camera, level) for level in (1, 0, 1, 0)] == [True, False, True, False]


def test_a_jpeg_that_was_given_up_on_is_not_taken_for_the_next(body):
    body.raw, body.jpeg_late_s = True, 24
    camera = opened(body)
    with pytest.raises(CameraFault, match=r"gave only IMG_0001\.DNG"):
        is_lit(body, camera, 1)
    body.jpeg_late_s = 5
    assert not is_lit(body, camera, 0)


def test_files_come_untouched_and_stay_on_the_card_until_released(body):
    body.raw = True
    camera = opened(body)
    first, _ = camera.take(), camera.take()
    assert list(first.files.items()) == [(".jpg", body.card["IMG_0001.JPG"]), (".dng", body.card["IMG_0001.DNG"])]
    assert MODEL.encode() in first.files[".jpg"]
    first.release()
    camera.close()
    assert sorted(body.card) == ["IMG_0002.DNG", "IMG_0002.JPG"]


@pytest.mark.parametrize(
    ("call", "doing"), [("capture", "capturing"), ("file_get", "downloading"), ("file_delete", "deleting")]
)
def test_a_camera_that_blocks_for_ever_times_out_and_can_be_reopened(body, call, doing):
    is_lit(body, opened(body), 1)  # The renderer's first call is slow.
    camera = opened(body, timeout_s=0.6)
    camera.take().release()
    body.blocks_in.add(call)
    with pytest.raises(CameraFault, match=f"stuck .* while {doing}"):
        camera.take()
    camera.close()
    camera.open()
    assert is_lit(body, camera, 1)


def test_autofocus_is_named_before_the_run_and_when_it_fails(body):
    body.settings["focusmode"] = "One Shot"
    with pytest.raises(DeviceError, match=r"focus is automatic \(focusmode: One Shot\)"):
        opened(body)
    with pytest.raises(CameraFault, match="found no focus"):
        opened(body, unlocked=["focus"]).take()


def test_a_camera_held_by_the_desktop_gets_the_remedy(body):
    body.claimed = True
    with pytest.raises(CameraFault, match=r"gvfs.*unmount.*-53"):
        opened(body)


def test_options_are_written_and_checked(body):
    opened(body, options={"iso": 400})
    assert body.settings["iso"] == "400"
    with pytest.raises(DeviceError, match="did not take isoo 400"):
        opened(body, options={"isoo": 400})


def test_a_wrong_size_and_raw_alone_are_refused(body):
    with pytest.raises(DeviceError, match="delivers 64 x 48, not 6000 x 48"):
        opened(body, width=6000).take()
    body.raw = True
    with pytest.raises(DeviceError, match="no JPEG"):
        opened(body, raw=False).take()


ON_THE_VIRTUAL_CAMERA = """
import os, sys, gphoto2
os.environ.update(VCAMERADIR=sys.argv[1], IOLIBS=os.environ["IOLIBS"].replace("iolibs", "vusb"))
from station.drivers.clock import SystemClock
from station.drivers.gphoto_camera import GPhotoCamera
camera = GPhotoCamera("auto", width=64, height=48, clock=SystemClock())
camera.open()
camera.lock({})
sys.stdout.buffer.write(camera.take().files[".jpg"])
camera.close()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs the virtual camera in gphoto2's wheel")
def test_the_real_library_takes_a_picture_on_its_own_virtual_camera(tmp_path):
    Image.new("RGB", (64, 48), "red").save(tmp_path / "a.jpg")
    sent = subprocess.run([sys.executable, "-c", ON_THE_VIRTUAL_CAMERA, tmp_path], capture_output=True, check=True)
    assert sent.stdout == (tmp_path / "a.jpg").read_bytes()
