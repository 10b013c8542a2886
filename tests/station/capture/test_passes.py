import io
import json
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from station.calibration.pose import wrap_signed
from station.capture.host import notify
from station.capture.plan import plan_grid
from station.capture.request import Request
from station.capture.run import capture
from station.drivers.devices import Picture
from station.errors import StationError
from station.evaluation.truth import read_truth
from station.export.folder import export_folder
from station.photos import read_photo
from station.rig.config import parse_config, preset
from station.rig.simulated import simulated_rig
from station.simulators.objects import built_in
from station.training.sources import sources_of
from station.views.posed import posed_views
from station.workspace.verify import verify


def trained_on(workspace):
    return [held.folder.name for held, _ in sources_of(workspace, "cup").passes]


def test_the_test_views_are_the_papers():
    plan = plan_grid(simulated_rig().config, test=True)
    assert (len(plan.shots), plan.table_angles[1], plan.lights) == (288, 11.25, ("middle",))


@pytest.mark.parametrize("test_first", [False, True])
def test_test_views_have_trainings_origin_and_are_never_trained_on(workspace, make_rig, tmp_path, test_first):
    rig = make_rig(capture={"anchors": False})
    rig.world.bump_object(15)
    passes = {
        test: capture(workspace, "cup", rig=rig, step=45, request=Request(test=test)).stored
        for test in (test_first, not test_first)
    }
    assert trained_on(workspace) == [passes[False].folder.name]
    assert export_folder(workspace, tmp_path / "out").frames == 48
    poses = {(view.pose.phi_x, view.pose.phi_y): view.pose for view in posed_views(sources_of(workspace, "cup").passes)}
    truth = read_truth(passes[True].folder)
    assert len(truth) == 24 and max(abs(pose.t_x) for pose in poses.values()) > 3
    for file, [true] in truth.items():
        pose = poses[true.pose["phi_x"], true.pose["phi_y"]]
        assert file.exists() and true.name == "cup" and true.box[2] > 20
        assert [true.pose[key] for key in ("t_x", "t_y", "t_z")] == pytest.approx([pose.t_x, pose.t_y, 100], abs=0.5)


@pytest.mark.usefixtures("no_masks")
@pytest.mark.parametrize(("zoom", "distance", "turn"), [(1.25, 1, 0), (1, 1.5, 0), (1, 1, 130)])
def test_a_further_pass_is_put_in_the_firsts_axes_and_scale(workspace, make_rig, zoom, distance, turn):
    rig = make_rig(capture={"anchors": False})
    capture(workspace, "cup", rig=rig)
    rig.world.zoom, rig.world.distance = zoom, distance
    rig.world.slip_table(turn)
    held = capture(workspace, "cup", rig=rig, step=120, request=Request(zoom_mm=50)).stored
    assert (held.info.label, trained_on(workspace)) == ("zoom 50 mm", ["pass-1", "pass-2"])
    for frame in held.frames():
        assert frame.pose.t_z == pytest.approx(100 * zoom / distance, rel=0.03)
        assert abs(wrap_signed(frame.pose.phi_y - frame.exposure.reported_phi_y - turn)) < 1.5


@pytest.mark.usefixtures("no_masks")
def test_an_object_on_its_side_gets_axes_of_its_own(workspace, make_rig):
    rig = make_rig(capture={"anchors": False})
    capture(workspace, "cup", rig=rig)
    cup = built_in("cup")
    rig.world.swap_object(replace(cup, points=(cup.points - cup.centre)[:, [1, 2, 0]] + cup.centre))
    result = capture(workspace, "cup", rig=rig, step=120, request=Request(label="lying"))
    assert trained_on(workspace) == ["pass-1"] and "pass-2: is left out" in sources_of(workspace, "cup").apart[0]
    assert "not in the axes of pass-1" in result.report.read_text("utf-8")
    assert verify(workspace).files == 48 + 6


def test_frames_on_another_disk(workspace, make_rig, tmp_path):
    disk = tmp_path / "disk"
    rig = make_rig(capture={"frames_folder": "disk", "step_deg": 120})
    with pytest.raises(StationError, match="frames_folder is not there"):
        capture(workspace, "cup", rig=rig)
    disk.mkdir()
    held = capture(workspace, "cup", rig=rig).stored
    assert len(list(disk.rglob("*.png"))) == 6 and not list(held.folder.rglob("*.png")) and not verify(workspace).damage
    shutil.rmtree(disk / "cup")
    with pytest.raises(StationError, match="connect its disk"):
        capture(workspace, "cup", rig=rig)
    assert len(verify(workspace).damage) == 1


def test_sixteen_bits_are_kept(workspace, make_rig):
    rig = make_rig()
    take = rig.camera.take
    rig.camera.take = lambda: Picture(take().pixels.astype(np.uint16) * 256 + 77, {})
    held = capture(workspace, "cup", rig=rig, step=120).stored
    assert set((cv2.imread(held.path(held.frames()[0]), cv2.IMREAD_UNCHANGED) % 256).ravel()) == {77}


def test_a_cameras_own_files_are_kept_whole_and_released_once_stored(workspace, make_rig):
    rig, profile, exif = make_rig(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif[ExifTags.Base.Model] = "D850"
    take, on_camera, on_disk_at_release = rig.camera.take, set(), set()

    def take_pair():
        jpeg, raw = io.BytesIO(), f"RAW {rig.clock.now()}".encode()
        Image.fromarray(take().pixels).save(jpeg, "JPEG", quality=95, exif=exif, icc_profile=profile)
        on_camera.add(raw)

        def release():
            on_camera.remove(raw)
            on_disk_at_release.update({raw} & {file.read_bytes() for file in workspace.root.rglob("*.nef")})

        return Picture(None, {}, {".jpg": jpeg.getvalue(), ".nef": raw}, release)

    rig.camera.take = take_pair
    held = capture(workspace, "cup", rig=rig, step=120).stored
    assert not on_camera and {held.read(frame.originals[0]) for frame in held.frames()} == on_disk_at_release
    with Image.open(path := held.path(held.frames()[0])) as image:
        assert (image.getexif()[ExifTags.Base.Model], image.info["icc_profile"]) == ("D850", profile)
    assert read_photo(path).simulated and verify(workspace).files == 12
    held.path(held.frames()[1].originals[0]).write_bytes(b"")
    assert capture(workspace, "cup", rig=rig, step=120).retaken == 1


def test_the_lab_is_told_of_success_and_failure_and_text_stays_text(workspace, make_rig):
    name, script = "<b>$(cup)", "import os, json; print(json.dumps(dict(os.environ)), file=open('told', 'a'))"
    rig = make_rig(meshes={name: built_in("cup")}, capture={"notify": [sys.executable, "-c", script]})
    result = capture(workspace, name, rig=rig, step=120, request=Request(notes={"operator": "<script>"}))
    with pytest.raises(StationError):
        capture(workspace, name, rig=rig, step=90)
    good, bad = map(json.loads, (workspace.root / "told").read_text("utf-8").splitlines())
    assert (good["STATION_OUTCOME"], good["STATION_OBJECT"]) == ("finished", name)
    assert bad["STATION_OUTCOME"] == "failed" and "other settings" in bad["STATION_MESSAGE"]
    page = Path(good["STATION_REPORT"]).read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page
    assert page.count("<img") == 6 + 3 and "Complete: all 6 frames" in page
    assert "told" not in (result.stored.folder / "journal.jsonl").read_text("utf-8")


def test_a_notify_program_is_looked_for_from_the_workspace(tmp_path):
    name, text = ("tell.cmd", "echo> told") if os.name == "nt" else ("tell", "#!/bin/sh\necho > told")
    (tmp_path / name).write_text(text)
    (tmp_path / name).chmod(0o755)
    notify(["./" + name], tmp_path, {})
    assert (tmp_path / "told").exists()


def test_a_notify_command_that_fails_does_not_fail_the_capture(workspace, make_rig, caplog):
    rig = make_rig(capture={"notify": [str(workspace.root / "missing")]})
    assert capture(workspace, "cup", rig=rig, step=180).taken == 4 and "capture.notify" in caplog.text


@pytest.mark.parametrize(("kind", "line"), [("serial", "{send: ["), ("zaber", "{send: ["), ("manual", "{}")])
def test_a_rig_with_no_middle_light_is_told_what_to_add(kind, line):
    text = re.sub(r"(_deg:) +# FILL IN: the highest", r"\1 90", preset(kind).decode())
    text = re.sub(r"(_deg:) +# FILL IN", r"\1 0 #", text)
    with pytest.raises(StationError, match=f"{re.escape(f'middle: {line}')}.*`test_light: bright`"):
        plan_grid(parse_config(text, kind), test=True)
    for remedy, light in (
        (("# middle:", "middle:"), "middle"),
        (("\ncapture:", "\ncapture:\n  test_light: dark"), "dark"),
    ):
        assert plan_grid(parse_config(text.replace(*remedy), kind), test=True).lights == (light,)
