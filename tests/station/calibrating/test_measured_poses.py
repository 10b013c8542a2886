import csv
from dataclasses import astuple

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from station import Station, StationError
from station.calibration.camera import Intrinsics
from station.calibration.pose import angle_between, centre_of, rotation
from station.calibration.rigid import rigid
from station.calibration.sight import pose_of, sight_from_camera, straightening
from station.capture.applying import apply_calibration
from station.capture.empty import capture_empty
from station.capture.request import Request
from station.capture.run import capture
from station.cli.app import app
from station.export.folder import export_folder
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, render
from station.training.sources import sources_of
from station.views.posed import posed_views
from station.workspace.empties import empty_for
from station.workspace.verify import verify

UNCHECKED = {"anchors": False}
"""Half as many pictures."""
BUMPED = {"camera_tilt_deg": [1.0, 0.5, -1.0]}


def assert_true_poses(station, rig, name):
    rig.receive(name)
    for frame in (stored.record for stored in station.frames(name)):
        truth = rig.world.camera_from_object(frame.exposure.reported_phi_x, frame.exposure.requested_phi_y)
        found = np.array(frame.camera_from_object)
        assert angle_between(found[:, :3], truth[:3, :3]) < 0.1
        # The origin is estimated from only 24 silhouettes, whose pixels are a millimetre across.
        assert np.linalg.norm(found[:, 3] - truth[:3, 3]) < 1.5
        assert angle_between(frame.pose.rotation, sight_from_camera(truth[:3, 3]) @ truth[:3, :3]) < 0.3
        seen = rig.world.build.lens(320, 240).project(truth[None, :3, 3])[0] - centre_of(320, 240)
        assert (frame.pose.t_x, frame.pose.t_y) == pytest.approx(seen, abs=2)


def test_every_frame_has_its_true_pose(measured, make_rig):
    assert_true_poses(measured, rig := make_rig(), "cup")
    frames = [stored.record for stored in measured.frames("cup")]
    truths = [rig.world.camera_from_object(f.exposure.reported_phi_x, f.exposure.requested_phi_y) for f in frames]
    apart = np.array(
        [
            (np.linalg.inv(t)[:3] @ [*np.array(f.camera_from_object)[:, 3], 1])
            for f, t in zip(frames, truths, strict=True)
        ]
    )
    assert np.linalg.norm(apart - apart.mean(axis=0), axis=1).max() < 0.5
    depths = np.array([truth[2, 3] for truth in truths])
    assert [frame.pose.t_z for frame in frames] == pytest.approx(100 * np.median(depths) / depths, abs=0.4)
    report = (measured.workspace.passes("cup")[0].folder / "report.html").read_text()
    assert "calibrated by rig-1" in report and ">Masks<" in report


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-90, 90), st.floats(0, 360), st.floats(-180, 180), st.floats(-150, 150), st.floats(-150, 150))
def test_six_values_give_back_the_rotation(phi_x, phi_y, phi_z, x, y):
    lens, origin = Intrinsics(width=641, height=481, fx=500, fy=500, cx=320, cy=240), np.array([x, y, 500])
    wanted = rotation(phi_x, phi_y, phi_z)
    pose = pose_of(rigid(sight_from_camera(origin).T @ wanted, origin), lens, 100, phi_y)
    assert angle_between(pose.rotation, wanted) < 0.05
    assert (pose.t_x, pose.t_y) == pytest.approx((x, y), abs=0.01)
    assert sight_from_camera(origin) @ origin == pytest.approx([0, 0, np.linalg.norm(origin)], abs=1e-9)


def test_training_sees_what_an_ideal_camera_would_at_that_pose(measured, make_rig):
    mesh = make_rig().world.mesh
    for view in posed_views(sources_of(measured.workspace, "cup").passes)[:32:6]:
        origin, (x, y) = np.array(view.frame.camera_from_object)[:, 3], view.frame_from_upright()[:, 2]
        focal = view.frame.intrinsics.fx * np.linalg.norm(origin) / origin[2]
        turn = view.pose.rotation
        facing = np.column_stack([turn, (0, 0, np.linalg.norm(origin)) - turn @ mesh.centre])
        true = (
            render(mesh, facing, Intrinsics(width=320, height=240, fx=focal, fy=focal, cx=x, cy=y), BRIGHT).cover > 0.5
        )
        assert ((view.straightened()[1] > 127) ^ true).sum() < 0.04 * true.sum()


def test_straightening_undoes_distortion_and_slant():
    lens = Intrinsics(width=640, height=480, fx=500, fy=505, cx=325, cy=236, distortion=(-0.3, 0.1, 0.002, 0, 0))
    origin = np.array([130.0, -80, 400])
    source = cv2.convertMaps(*straightening(rigid(np.eye(3), origin), lens), cv2.CV_32FC2)[0]
    x, y = lens.project(origin[None])[0]
    for column, row in [(round(x) + 90, round(y) - 60), (round(x) - 100, round(y) + 70)]:
        square_on = np.array([column - x, row - y, 0]) * origin[2] / np.sqrt(500 * 505)
        point = origin + sight_from_camera(origin).T @ square_on
        assert source[row, column] == pytest.approx(lens.project(point[None])[0], abs=0.05)


def test_export_and_import_keep_the_cameras(measured, tmp_path):
    assert not export_folder(measured.workspace, tmp_path / "out").notes
    other = Station(tmp_path / "other")
    assert not other.import_folder(tmp_path / "out").problems
    ours, theirs = (
        {(r.sha256, r.intrinsics, r.camera_from_object, astuple(r.pose)) for r in (f.record for f in one.frames("cup"))}
        for one in (measured, other)
    )
    assert ours == theirs and other.import_folder(tmp_path / "out").unchanged == 48
    with (table := tmp_path / "out/poses.csv").open() as file:
        rows = list(csv.DictReader(file))
    rows[0]["r11"], rows[1]["fx"] = "1e308", ""
    with table.open("w") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    first, second = other.import_folder(tmp_path / "out").problems
    assert "not a rotation" in first and "also needs fx" in second


def test_a_bumped_camera_is_noticed_and_a_new_calibration_mends_the_capture(station, make_rig):
    held = station.capture("duck", rig=make_rig(build=BUMPED, capture=UNCHECKED)).stored
    assert not held.calibration() and "does not agree with rig-1" in (held.folder / "report.html").read_text()
    assert station.frames("duck")[0].record.camera_from_object is None
    assert (
        "duck, pass-1: has nominal angles" in export_folder(station.workspace, held.folder.parents[3] / "out").notes[0]
    )
    assert "nominal angles" in CliRunner().invoke(app, ["--workspace", str(station.workspace.root), "list"]).stdout
    assert ["duck, pass-1: has nominal" in note for note in station.train(method="paper").notes] == [True]
    stored = held.frames()
    station.calibrate(rig=make_rig(build=BUMPED))
    applied = apply_calibration(station.workspace)
    assert applied.passes == [held] and "cup, pass-1: does not agree with rig-2" in applied.problems[0]
    assert held.frames() == stored and "does not agree" not in (held.folder / "report.html").read_text()
    assert_true_poses(station, make_rig(build=BUMPED), "duck")
    trained = station.train(method="paper")
    assert (trained.built, trained.current, trained.notes) == (["duck"], ["cup"], [])


def test_a_calibrated_capture_gives_answers_a_metric_pose(station):
    station.train(method="paper")
    recognizer = station.recognizer(
        method="paper", scale=(85, 118), camera=station.workspace.root / "calibrations/rig-1"
    )
    for frame in station.frames("cup")[16:32:5]:
        found, true = np.array(recognizer.recognize(frame.path)[0].camera_from_object), frame.record.camera_from_object
        assert np.linalg.norm(found[:, 3] - np.array(true)[:, 3]) < 0.05 * true[2][3]
        assert angle_between(found[:, :3], np.array(true)[:, :3]) < 15


def test_poor_masks_are_not_blamed_on_the_camera(station, make_rig):
    one_ring = {"lowest_deg": 30, "highest_deg": 30, "lights": ["bright"]} | UNCHECKED
    rig = make_rig(studio={"backdrop": "white", "table": "white", "worn": True, "offset_mm": [10, 5]}, capture=one_ring)
    rig.world.swap_object(built_in("jug"))
    assert station.capture("duck", rig=rig, step=15).stored.calibration()


def test_test_views_have_their_true_poses(station, make_rig):
    held = capture(
        station.workspace, "cup", rig=(rig := make_rig(capture=UNCHECKED)), step=40, request=Request(test=True)
    ).stored
    with (held.folder / "truth.csv").open() as file:
        for row, frame in zip(csv.DictReader(file), held.frames(), strict=True):
            truth = rig.world.camera_from_object(frame.exposure.reported_phi_x, frame.exposure.requested_phi_y)
            stated = rotation(*(float(row[angle]) for angle in ("phi_x", "phi_y", "phi_z")))
            assert angle_between(stated, sight_from_camera(truth[:3, 3]) @ truth[:3, :3]) < 0.3


def test_another_object_before_the_same_backdrop_has_axes_of_its_own(station, make_rig):
    (rig := make_rig()).world.swap_object(built_in("duck"))
    assert capture(station.workspace, "cup", rig=rig, step=180, request=Request(label="again")).stored.info.axes


def test_masks_take_the_empty_table_of_the_same_settings(station, make_rig):
    [held], before = station.workspace.passes("cup"), sources_of(station.workspace, "cup").made_from()
    capture_empty(station.workspace, make_rig(size=(160, 120)))
    assert empty_for(held) is None
    empty = capture_empty(station.workspace, rig := make_rig())
    assert empty_for(held)[0] == empty and len(empty.frames()) == 18 and not rig.world.lit
    assert station.objects() == ["cup"] and not sources_of(station.workspace, "cup").made(before)
    assert_true_poses(station, rig, "cup")
    empty.path(empty.frames()[0]).write_bytes(b"")
    assert empty_for(held) is None and len(verify(station.workspace).damage) == 1
    with pytest.raises(StationError, match="duck: has no capture"):
        capture_empty(station.workspace, rig, like="duck")
