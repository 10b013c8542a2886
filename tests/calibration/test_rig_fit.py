import re
from dataclasses import replace

import numpy as np
import pytest

from station.calibration.boards import parse_board
from station.calibration.camera_fit import CameraCalibration
from station.calibration.detection import Sighting
from station.calibration.plan import LEAD_DEG, Stop, duration_s, plan_views
from station.calibration.pose import angle_between
from station.calibration.rig import CircleArm, FreeArm
from station.calibration.rig_fit import fit_rig, misfit_px
from station.calibration.rigid import position
from station.calibration.views import Refusal, View
from station.errors import StationError

PLAN = plan_views((0, 90))
RING = [Stop(None, angle, (1, 1)) for angle in range(0, 360, 15)]


def fitted(truth, rig, plan=PLAN):
    return fit_rig(rig.views(plan), rig.board, CameraCalibration(intrinsics=truth.lens))


def assert_same_poses(geometry, rig, elevations, approach=(1, 1), about=None):
    """`about`: where the camera's pose defines the azimuth, for arms that have no axis to do so."""
    align = (
        np.linalg.inv(rig.camera_from_table(about, 0)) @ geometry.camera_from_table(about, 0) if about else np.eye(4)
    )
    assert angle_between(align[:3, :3], np.eye(3)) < 3
    assert align[2, 2] == pytest.approx(1, abs=1e-6)
    for at in [(x, y, approach) for x in elevations for y in (0, 130, 355)]:
        found, true = geometry.camera_from_table(*at), rig.camera_from_table(*at) @ align
        assert angle_between(found[:3, :3], true[:3, :3]) < 0.1
        assert np.linalg.norm(position(found) - position(true)) < 0.5


def test_one_sweep_gives_lens_axes_mount_and_backlash(truth):
    rig = truth.Hinges(noise=0.03)
    result = fit_rig(rig.views(PLAN), rig.board, None)
    assert isinstance(result.geometry.arm, CircleArm)
    assert not result.faults
    for approach in ((1, 1), (-1, -1)):
        assert_same_poses(result.geometry, rig, (0, 47, 90), approach)
    true = {"fx": 700, "arm_tilt_deg": 2, "arm_miss_mm": 6, "arm_height_mm": 25, "arm_radius_mm": 420}
    for name, value in (true | {"table_backlash_deg": 0.4, "arm_backlash_deg": 0.25, "arm_side_mm": 7}).items():
        estimate = result.evidence.estimates[name]
        assert abs(estimate.value - value) < 4 * estimate.std < 0.2 * value


def test_intervals_hold_the_truth_on_a_rough_table(truth):
    rig, hits = truth.Hinges(scatter=0.2), []
    true = {"fx": 700, "cy": 235, "k1": -0.15, "table_scale": 1, "table_backlash_deg": 0.4, "arm_scale": 1}
    true |= {"arm_zero_deg": 0, "arm_tilt_deg": 2, "arm_radius_mm": 420, "arm_height_mm": 25, "arm_miss_mm": 6}
    for seed in range(6):
        result = fit_rig(rig.views(plan_views((0, 90), table_deg_s=10), seed), rig.board, None)
        hits += [result.evidence.estimates[name].holds(value) for name, value in true.items()]
        assert result.table_scatter_deg == pytest.approx(0.2, abs=0.07)
        assert result.evidence.held_out_px > result.commanded_rms_px > 1.5 * result.evidence.rms_px
    assert np.mean(hits) > 0.88


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"table": lambda phi, way: phi / 2}, "table turns 0.500 degrees .* by 2"),
        ({"table": lambda phi, way: phi * 8}, "table turns 8.000"),
        ({"table": lambda phi, way: -phi}, "table.reversed"),
        ({"arm": lambda phi, way: 0.55 * phi + 10}, "arm turns 0.550 degrees .* by 1.81"),
        ({"arm": lambda phi, way: 110 - phi}, "arm.reversed"),
        ({"arm": lambda phi, way: 40}, "camera hardly moves"),
        ({"arm": lambda phi, way: phi - 6 * (phi > 50 or way < 0)}, "arm slips"),
    ],
)
def test_a_mistake_is_named_with_its_setting(truth, mistake, words):
    (fault,) = fitted(truth, truth.Hinges(**mistake)).faults
    assert re.search(words, fault)


def test_an_arm_off_its_zero_still_gives_true_poses(truth):
    rig = truth.Hinges(arm=lambda phi, way: phi + 5)
    result = fitted(truth, rig)
    assert not result.faults
    assert "add 5.0 to arm.start_deg" in result.evidence.warnings[0]
    assert_same_poses(result.geometry, rig, (0, 80))


@pytest.mark.parametrize(("jump", "faults", "warnings"), [(3, 1, 0), (1, 0, 1), (0, 0, 0)])
def test_a_slipping_belt_is_placed(truth, jump, faults, warnings):
    result = fitted(truth, truth.Hinges(table=lambda phi, way: phi - jump * (phi > 200)), RING)
    assert (len(result.faults), len(result.evidence.warnings)) == (faults, warnings)
    assert all("on the way to 210" in text for text in result.faults + result.evidence.warnings)
    assert "table_backlash_deg" not in result.evidence.estimates


def test_a_table_that_stands_still_is_refused(truth):
    with pytest.raises(Refusal, match="check its motor"):
        fitted(truth, truth.Hinges(table=lambda phi, way: 0), RING)


@pytest.mark.parametrize("wrong", [5, 90])
def test_a_photo_with_the_wrong_angle_is_rejected_alone(truth, wrong):
    rig = truth.Hinges()
    views = rig.views(PLAN)
    views[30] = replace(views[30], phi_y=views[30].phi_y + wrong)
    result = fit_rig(views, rig.board, CameraCalibration(intrinsics=truth.lens))
    assert [view.name for view in result.evidence.views if view.rejected] == ["30.png"]
    assert not result.faults
    assert_same_poses(result.geometry, rig, (45,))


@pytest.mark.parametrize(
    "odd",
    [{"radius": lambda phi: 420 + 25 * np.sin(np.radians(3 * phi))}, {"arm": lambda phi, way: phi + phi**2 / 900}],
)
def test_an_arm_on_no_even_circle_gets_a_pose_an_elevation(truth, odd):
    rig = truth.Hinges(**odd)
    result = fitted(truth, rig)
    assert isinstance(result.geometry.arm, FreeArm)
    assert not result.faults
    assert_same_poses(result.geometry, rig, (20, 37, 90), about=20)
    with pytest.raises(StationError, match="20 to 90 degrees, not at 10"):
        result.geometry.camera_from_table(10, 0)


@pytest.mark.parametrize("mount", [(1, 2, 0), (0, 0, 90), (0, 0, 180)])
def test_loose_markers_at_unknown_places_under_a_camera_any_way_up(truth, mount):
    rig, rng = truth.Hinges(board=parse_board("aruco:30:DICT_4X4_50"), mount=mount), np.random.default_rng(0)
    places = {3: ((0, 0, 10), (80, 0, 0)), 7: ((0, 0, 200), (-50, 60, 0)), 9: ((20, 0, 80), (-10, -70, 15))}
    views = []
    for n, stop in enumerate(RING):
        camera = rig.camera_from_table(40, stop.phi_y)
        seen = [
            truth.sighting(rig.board, camera @ truth.motion(*place), rng, ids=4 * marker + np.arange(4))
            for marker, place in places.items()
            if (n + marker) % 5
        ]
        ids, pixels = np.concatenate([s.ids for s in seen]), np.concatenate([s.pixels for s in seen])
        views.append(View(str(n), Sighting((640, 480), ids, pixels), None, stop.phi_y))
    result = fit_rig(views, rig.board, CameraCalibration(intrinsics=truth.lens))
    assert result.axis == pytest.approx(rig.camera_from_room(40)[:3, 2], abs=0.002)
    assert result.geometry.table.scale == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize(("spec", "turns"), [("chessboard:8x6:20", (0, 2)), ("chessboard:6x6:20", (0, 1, 2, 3))])
def test_a_chessboard_that_looks_the_same_when_turned(truth, spec, turns):
    rig = truth.Hinges(board=parse_board(spec))
    views = rig.views(PLAN)
    for view, quarters in zip(views, np.random.default_rng(1).choice(turns, len(views)), strict=True):
        view.seen.pixels[:] = np.rot90(view.seen.pixels.reshape(6, -1, 2), quarters).reshape(-1, 2)
    result = fit_rig(views, rig.board, CameraCalibration(intrinsics=truth.lens))
    assert len(result.evidence.used) == len(views)
    assert_same_poses(result.geometry, rig, (10, 70))


def test_a_bumped_camera_shows_and_a_moved_board_does_not(truth):
    rig = truth.Hinges()
    geometry = fitted(truth, rig).geometry
    check = [Stop(45, angle, (1, 1)) for angle in (0, 120, 240)]
    elsewhere = replace(rig, placed=truth.motion((0, 0, 10), (-20, 15, 0)))
    assert misfit_px(geometry, elsewhere.views(check), rig.board) < 0.2
    assert misfit_px(geometry, replace(elsewhere, mount=(1.5, -1.8, 1)).views(check), rig.board) > 1.5


def test_a_camera_bumped_during_the_sweep_is_refused(truth):
    rig = truth.Hinges()
    views = rig.views(RING)[:14] + replace(rig, mount=(2.5, -2, 1)).views(RING)[14:]
    with pytest.raises(Refusal, match="did the board or the camera move"):
        fit_rig(views, rig.board, CameraCalibration(intrinsics=truth.lens))


def test_another_resolution_is_refused(truth):
    rig = truth.Hinges()
    with pytest.raises(StationError, match="640 x 480, but the camera was calibrated at 1280 x 480"):
        fit_rig(rig.views(RING), rig.board, CameraCalibration(intrinsics=replace(truth.lens, width=1280)))


@pytest.mark.parametrize("arm_range", [None, (0, 90), (-10, 120), (25, 60), (0, 25)])
@pytest.mark.parametrize("table_deg_s", [8, 20])
def test_a_plan_keeps_to_limits_and_time_and_takes_up_slack(arm_range, table_deg_s):
    plan = plan_views(arm_range, table_deg_s=table_deg_s)
    assert duration_s(plan, table_deg_s=table_deg_s) < 300
    angles = np.array([(stop.phi_x or 0, stop.phi_y) for stop in plan])
    low, high = arm_range or (0, 0)
    assert ((angles >= (low, 0)) & (angles <= (high, 360))).all()
    for axis in (0, 1) if arm_range else (1,):
        moves, claimed = np.diff(angles[:, axis]), np.array([stop.approach[axis] for stop in plan[1:]])
        assert moves[0] > 0
        assert (moves * claimed)[moves != 0].min() >= LEAD_DEG - 1e-9
        assert set(claimed) == {1, -1}


def test_one_ring_of_a_lying_board_cannot_give_the_lens(truth):
    rig = truth.Hinges()
    with pytest.raises(Refusal, match="focal length"):
        fit_rig(rig.views(RING), rig.board, None)


def test_sharp_pictures_of_few_stops_show_no_false_scatter(truth):
    rig = truth.Hinges(noise=0.005, table=lambda phi, way: 1.003 * phi)
    result = fitted(truth, rig, [Stop(x, y, (1, 1)) for x in (30, 60) for y in (0, 90, 180, 270)])
    assert result.table_scatter_deg < 0.01
