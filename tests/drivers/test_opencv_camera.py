import threading

import cv2
import pytest

from station.drivers.devices import CameraFault, DeviceError
from station.drivers.opencv_camera import OpenCVCamera
from station.simulators.sensor import FakeSensor
from station.simulators.world import World


@pytest.fixture
def world():
    return World()


@pytest.fixture
def sensor(world):
    return FakeSensor(world)


class DirectShow(FakeSensor):
    """As OpenCV's backend: it has another name for the temperature, and a new rate or size loses the format."""

    fourcc = None

    def get(self, key):
        return super().get(self._own(key))

    def set(self, key, value):
        if key in (cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT):
            self.fourcc = value if key == cv2.CAP_PROP_FOURCC else None
        return super().set(self._own(key), value)

    def _own(self, key):
        return {cv2.CAP_PROP_WHITE_BALANCE_BLUE_U: cv2.CAP_PROP_WB_TEMPERATURE, cv2.CAP_PROP_WB_TEMPERATURE: -1}.get(
            key, key
        )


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


def flashes(world):
    return [lambda level=level: world.bright_lamp.ramp(world.clock.now(), level, 1e-6) for level in (1, 0)]


@pytest.mark.parametrize("lag_s", [0, 0.05, 0.4])
def test_a_measured_lag_makes_pictures_fresh_with_no_frame_to_spare(world, lag_s):
    camera = opened(FakeSensor(world, buffers=9, lag_s=lag_s), clock=world.clock)
    camera.lag_s = camera.measure_lag(*flashes(world))
    assert lag_s <= camera.lag_s <= lag_s + 0.005
    assert lights_seen(world, camera) == [True, False] * 3
    began_s = world.clock.now()
    camera.take()
    assert world.clock.now() - began_s <= camera.lag_s + 2 / 30


def test_a_lag_is_measured_and_counted_off_without_timestamps(world):
    camera = opened(DirectShow(world, lag_s=0.3), clock=world.clock, backend="dshow")
    camera.lag_s = camera.measure_lag(*flashes(world))
    assert lights_seen(world, camera) == [True, False] * 3


def test_a_lamp_that_changes_nothing_gives_no_lag(world, sensor):
    assert opened(sensor, clock=world.clock).measure_lag(lambda: None, lambda: None) is None


def test_a_read_that_blocks_for_ever_times_out_and_is_not_released_under_its_feet(sensor):
    camera = OpenCVCamera(0, width=64, height=48, timeout_s=0.5, open_video=lambda *_: sensor)
    sensor.read = (never := threading.Event()).wait
    with pytest.raises(CameraFault, match="stuck"):
        camera.open()
    assert sensor.isOpened()
    never.set()


def test_directshow_is_flushed_by_reading_and_has_its_own_word_for_manual(world):
    sensor = DirectShow(world)
    consume = sensor.grab
    sensor.grab, sensor.read = lambda: True, lambda: consume() and sensor.retrieve()
    assert lights_seen(world, opened(sensor, backend="dshow")) == [True, False] * 3
    assert sensor.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 0


def test_directshow_keeps_its_format_and_locks_a_webcam_with_a_fixed_lens(world):
    sensor = DirectShow(world)
    del sensor.properties[cv2.CAP_PROP_AUTOFOCUS], sensor.properties[cv2.CAP_PROP_FOCUS]
    controls = opened(sensor, backend="dshow", fourcc="MJPG").take().controls
    assert controls.keys() == {"exposure", "white_balance"} and controls["white_balance"] == 4600
    assert sensor.fourcc == cv2.VideoWriter.fourcc(*"MJPG")


@pytest.mark.parametrize("backend", ["dshow", "msmf", "avfoundation"])
def test_a_camera_that_does_not_open_may_need_the_systems_leave(sensor, backend):
    sensor.release()
    with pytest.raises(CameraFault, match=r"Privacy & .ecurity > Camera"):
        opened(sensor, backend=backend)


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
