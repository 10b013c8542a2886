import errno
import os
import shutil
from itertools import count, pairwise
from types import SimpleNamespace

import pytest

from station.calibration.pose import wrap_signed
from station.capture.plan import plan_grid
from station.capture.run import capture
from station.errors import StationError
from station.photos import read_photo
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_rig, simulated_settings
from station.simulators.objects import built_in

pytestmark = pytest.mark.usefixtures("no_masks")

BOARD = {"driver": "grbl", "port": "sim"}
RIGS = {
    "homing": {},
    "no switches": {"homing": False},
    "reversed": {"table": {"reversed": True}, "arm": {"reversed": True}},
    "other start": {"table": {"start_deg": -30}, "arm": {"start_deg": 0, "min_deg": 0}},
    "endless": {"homing": False, "table": {"endless": True}},
    "three ports": {
        "controllers": {"turn": BOARD, "lamps": BOARD},
        "table": {"controller": "turn", "start_deg": 0},
        "lamps": {"controller": "lamps"},
    },
}


@pytest.mark.parametrize("kind", RIGS)
def test_every_frame_shows_its_recorded_pose_and_light(workspace, make_rig, assert_true_to_life, kind):
    rig = make_rig(**RIGS[kind])
    result = capture(workspace, "cup", rig=rig)
    assert (result.taken, result.retaken, result.kept) == (48, 0, 0)
    assert_true_to_life(result.stored, rig.world.mesh)
    assert not rig.world.lit
    assert rig.world.phi_x == pytest.approx(rig.config.arm.start_deg)
    assert wrap_signed(rig.world.phi_y - rig.config.table.start_deg) == pytest.approx(0, abs=0.02)
    assert (rig.world.phi_y > 1000) == (kind == "endless")
    assert "fault" not in [event.event for event in result.stored.events()]


@pytest.mark.parametrize(
    ("kind", "camera", "changes", "count"),
    [
        ("manual", "opencv", {}, 16),
        ("grbl", "gphoto2", {"camera": {"raw": True}}, 16),
        ("grbl", "opencv", {"arm": {"controller": None, "axis": None, "fixed_deg": 30}}, 8),
        ("grbl", "opencv", {"lamps": {"controller": None, "lights": {"room": {}}}}, 8),
        ("grbl", "opencv", {"controllers": {"hand": {"driver": "manual"}}, "arm": {"controller": "hand"}}, 16),
        ("grbl", "opencv", {"controllers": {"hand": {"driver": "manual"}}, "lamps": {"controller": "hand"}}, 16),
    ],
)
def test_other_rigs_capture_and_resume(workspace, interrupt, kind, camera, changes, count):
    settings = simulated_settings(kind, camera, width=128, height=96)
    settings["capture"]["step_deg"] = 90
    for section, values in changes.items():
        settings[section] |= values
    rig = SimulatedRig(Config.model_validate(settings))
    interrupt(rig, 6)
    result = capture(workspace, "cup", rig=rig)
    assert (result.kept, result.taken, result.stored.unconfirmed()) == (6, count - 6, set())
    assert "fault" not in [event.event for event in result.stored.events()]


def test_a_frame_records_how_it_was_taken(workspace, make_rig):
    name = "Krug ü 杯 1923/45"
    held = capture(workspace, name, rig=make_rig(meshes={name: built_in("cup")}), step=100).stored
    frames = held.frames()
    assert workspace.objects() == [name]
    assert [one.light == other.light for one, other in pairwise(frames)] == [False, True] * 3 + [False]
    exposure = frames[2].exposure
    assert exposure.requested_phi_y == 100 != exposure.reported_phi_y == frames[2].pose.phi_y
    assert exposure.camera == {"exposure": 156, "white_balance": 4600, "focus": 40}
    assert exposure.time >= held.info.started
    assert held.info.source == frames[0].source == "simulated"
    assert read_photo(held.path(frames[0])).simulated


def test_the_default_grid_is_the_papers():
    plan = plan_grid(simulated_rig().config)
    assert (len(plan.shots), plan.elevations[-1], plan.table_angles[-1]) == (3360, 90, 355.5)


def test_the_duration_is_foretold(workspace, make_rig):
    rig = make_rig(camera={"width": 48, "height": 36}, capture={"step_deg": 20})
    plan = plan_grid(rig.config)
    capture(workspace, "cup", rig=rig)
    assert plan.seconds(plan.stops()) == pytest.approx(rig.clock.now(), rel=0.15)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"step": 0}, "choose one from 0.1 to 360"),
        ({}, {"step": float("nan")}, "choose one from 0.1 to 360"),
        ({}, {"step": 0.5}, "the limit is 100,000"),
        ({"arm": {"max_deg": 75}}, {}, "the arm only from -2 to 75"),
        ({}, {"name": "vase"}, "no such object; choose from cup"),
    ],
)
def test_an_impossible_capture_is_refused_before_any_device_opens(workspace, make_rig, changes, options, message):
    rig = make_rig(**changes)
    with pytest.raises(StationError, match=message):
        capture(workspace, **{"name": "cup", **options}, rig=rig)
    assert (rig.clock.now(), workspace.objects()) == (0, [])


def test_too_small_a_disk_is_refused_with_the_size_needed(workspace, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100_000_000))
    rig = simulated_rig()
    with pytest.raises(StationError, match="needs up to 852 MB and the disk has 100 MB free"):
        capture(workspace, "cup", rig=rig)
    assert rig.clock.now() == 0


def test_soft_limits_are_checked_before_the_first_frame(workspace, make_rig):
    rig = make_rig()
    rig.firmware["main"].machine.settings[130] = 200
    with pytest.raises(StationError, match="table: 225 degrees is outside its travel"):
        capture(workspace, "cup", rig=rig)
    assert workspace.objects() == []


def test_a_disk_that_fills_up_stops_the_capture_and_it_resumes(workspace, make_rig, assert_true_to_life, monkeypatch):
    rig, syncs = make_rig(), count()

    def fsync(descriptor):
        if next(syncs) > 80:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(StationError, match=r"No space left.*repeat the command"):
        patch.setattr(os, "fsync", fsync)
        capture(workspace, "cup", rig=rig)
    assert not rig.world.lit
    result = capture(workspace, "cup", rig=rig)
    assert 0 < result.kept < 48
    assert_true_to_life(result.stored, rig.world.mesh)
