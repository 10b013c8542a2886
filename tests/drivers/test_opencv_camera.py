import cv2
import pytest

from station.drivers.devices import DeviceError
from station.drivers.opencv_camera import OpenCVCamera
from station.simulators.sensor import FakeSensor
from station.simulators.world import World


@pytest.fixture
def world():
    return World()


@pytest.fixture
def sensor(world):
    return FakeSensor(world)


def opened(sensor, earlier=None, **options):
    camera = OpenCVCamera(0, **{"width": 64, "height": 48, **options}, open_video=lambda *_: sensor)
    camera.open()
    camera.lock(earlier or {})
    return camera


def lights_seen(world, camera):
    seen = []
    for turn, pause_s in enumerate([0.51, 0, 0.013, 0.071, 3.02, 0.1]):
        world.clock.sleep(pause_s)
        world.bright_lamp.ramp(world.clock.now(), float(turn % 2 == 0), 1e-6)
        seen.append(camera.take().pixels.max() > 100)
    return seen


@pytest.mark.parametrize("fps", [30, 1])
def test_no_picture_was_exposed_before_the_call(world, sensor, fps):
    assert lights_seen(world, opened(sensor, fps=fps)) == [True, False] * 3


def test_a_deeper_queue_needs_the_setting(world):
    assert lights_seen(world, opened(FakeSensor(world, buffers=5))) != [True, False] * 3
    assert lights_seen(world, opened(FakeSensor(world, buffers=5), queued_frames=5)) == [True, False] * 3


def test_directshow_is_flushed_by_reading_and_has_its_own_word_for_manual(world, sensor):
    sensor.grab = lambda: True
    assert lights_seen(world, opened(sensor, backend="dshow")) == [True, False] * 3
    assert sensor.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 0


def test_controls_come_from_the_settings_then_from_earlier_then_from_the_camera(sensor):
    camera = opened(sensor, {"exposure": 90, "focus": 7}, controls={"exposure": 100})
    assert camera.take().controls == {"exposure": 100, "white_balance": 4600, "focus": 7}
    switches = (cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_AUTO_WB, cv2.CAP_PROP_AUTOFOCUS)
    assert [sensor.get(switch) for switch in switches] == [1, 0, 0]


def test_a_fixed_lens_needs_no_lock(sensor):
    del sensor.properties[cv2.CAP_PROP_AUTOFOCUS], sensor.properties[cv2.CAP_PROP_FOCUS]
    assert "focus" not in opened(sensor).take().controls


def test_an_automatic_that_stays_on_is_refused_until_the_user_accepts_it(sensor):
    del sensor.properties[cv2.CAP_PROP_AUTO_WB]
    with pytest.raises(DeviceError, match=r"white_balance cannot be switched off.*camera\.unlocked"):
        opened(sensor)
    assert set(opened(sensor, unlocked=["white_balance"]).take().controls) == {"exposure", "focus"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"controls": {"exposure": 9999}}, "did not take exposure 9999 and holds 5000"),
        ({"width": 8}, "delivers 16 x 48, not 8 x 48"),
        ({"backend": "avfoundation"}, "cannot lock the exposure"),
    ],
)
def test_what_the_camera_cannot_do_is_refused(sensor, options, message):
    with pytest.raises(DeviceError, match=message):
        opened(sensor, **options)


def test_a_frozen_or_unplugged_camera_is_noticed(sensor):
    camera, last = opened(sensor), sensor.read()
    sensor.read = lambda: last
    camera.take()
    with pytest.raises(DeviceError, match="repeats one picture"):
        camera.take()
    sensor.release()
    with pytest.raises(DeviceError, match="delivers no picture"):
        camera.take()


def test_a_missing_camera_is_named_and_opencv_adds_no_noise(tmp_path, capfd):
    with pytest.raises(DeviceError, match="video9: cannot be opened"):
        OpenCVCamera(str(tmp_path / "video9"), width=640, height=480).open()
    assert capfd.readouterr().err == ""
