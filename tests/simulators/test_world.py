import cv2
import pytest

from station.errors import StationError
from station.simulators.sensor import FakeSensor
from station.simulators.world import World


def test_the_sensor_hands_out_four_stale_frames_after_a_pause():
    world = World()
    sensor = FakeSensor(world)
    sensor.set(cv2.CAP_PROP_AUTO_EXPOSURE, 1)
    world.clock.sleep(1.01)
    world.bright_lamp.ramp(world.clock.now(), 1, 0.001)
    assert [sensor.read()[1].max() > 100 for _ in range(7)] == [False] * 5 + [True] * 2


def test_frames_that_are_only_grabbed_take_time_but_are_never_rendered():
    world = World()
    world.mesh = None
    sensor = FakeSensor(world)
    assert all(sensor.grab() for _ in range(30))
    assert world.clock.now() == pytest.approx(1)


def test_mishaps_begin_and_end_on_time_and_the_motor_knows_nothing():
    world = World()
    world.bright_lamp.ramp(0, 1, 0.001)
    world.slip_table(5, at_s=10, for_s=10)
    world.drift_light(0.5, over_s=20, at_s=10)
    seen = [(sight.phi_y, sight.lamps[0]) for sight in map(world.sight, (5, 14, 40))]
    assert seen == [(0, 1), (5, pytest.approx(0.9)), (0, 0.5)] and world.table.at(14) == 0
    world.clock.sleep(12)
    world.put_right()
    assert (world.sight(11).phi_y, world.phi_y) == (5, 0)


def test_the_next_process_finds_the_rig_where_its_last_move_ended(tmp_path):
    World(memory=tmp_path / "rig.json").table.ramp(0, 40, duration_s=5)
    assert World(memory=tmp_path / "rig.json").phi_y == 40


def test_a_damaged_memory_is_named(tmp_path):
    (tmp_path / "rig.json").write_text("{")
    with pytest.raises(StationError, match=r"rig\.json: damaged"):
        World(memory=tmp_path / "rig.json")
