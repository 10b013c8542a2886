import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from station.calibrating.opencv_yaml import encode_opencv_yaml, read_opencv_yaml
from station.calibrating.store import Calibrations
from station.calibration.boards import DEFAULT_BOARD, parse_board
from station.calibration.camera import Intrinsics
from station.calibration.pose import rotation
from station.calibration.rigid import rigid
from station.cli.app import app
from station.errors import StationError
from station.photos import encode_png
from station.simulators.board import photograph_board
from station.workspace.store import Workspace

LENS = Intrinsics(width=640, height=480, fx=700, fy=700, cx=321, cy=238, distortion=(-0.1, 0, 0, 0, 0))
STOPS = [(x, y) for x in (30, 55, 80) for y in (0, 80, 170, 290)]


def calibrate(workspace, *words):
    return CliRunner().invoke(app, ["--workspace", str(workspace), "calibrate", *map(str, words)])


def list_poses(folder, ratio=1):
    (folder / "poses.csv").write_text(
        "file,phi_x,phi_y\n" + "".join(f"{x}_{y}.png,{x},{y / ratio}\n" for x, y in STOPS)
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Photos of a board that was printed at 94 %, and a workspace calibrated from them."""
    root, board = tmp_path_factory.mktemp("Küche 杯"), parse_board(DEFAULT_BOARD).scaled(0.94)
    (photos := root / "photos").mkdir()
    for x, y in STOPS:
        pose = rigid(rotation(x, y), (0, 0, 400)) @ rigid(np.eye(3), (25, 0, 0))
        grey = photograph_board(board, pose, LENS, rng=np.random.default_rng(y))
        (photos / f"{x}_{y}.png").write_bytes(encode_png(grey, simulated=True))
    (photos / "a&b.jpg").write_bytes(b"")
    list_poses(photos)
    runs = [calibrate(root, kind, "--from", photos, "--ruler", 94, "--json") for kind in ("camera", "rig")]
    assert [run.exit_code for run in runs] == [0, 0], [run.exception for run in runs]
    return root, runs


@pytest.fixture
def root(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "moved")


def test_photos_give_a_stored_metric_pose(made, root):
    camera, rig = (json.loads(run.stdout) for run in made[1])
    assert [camera[key] for key in ("fx", "fy", "cx", "cy")] == pytest.approx([700, 700, 321, 238], abs=2)
    assert "rejected a&b.jpg: the file is empty" in made[1][0].stderr
    assert rig["axis"] == pytest.approx(rotation(30, 0)[:, 2], abs=0.002)
    saved = Calibrations(Workspace(root)).current_rig()
    assert (saved.name, saved.simulated, saved.result.evidence.rms_px) == ("rig-1", True, rig["rms_px"])
    pose = saved.result.geometry.camera_from_table(10, 200)
    assert pose[:3, :3] == pytest.approx(rotation(10, 200), abs=0.002)
    assert pose[:3, 3] == pytest.approx([0, 0, 400], abs=0.5)
    assert saved.report.read_text("utf-8").count("<svg") == 5
    assert "a&amp;b.jpg" in (root / "calibrations/camera-1/report.html").read_text("utf-8")


def test_a_wrong_ratio_is_reported_and_blocks_all_poses(root):
    list_poses(root / "photos", ratio=0.5)
    run = calibrate(root, "rig", "--from", root / "photos", "--json")
    assert run.exit_code == 1
    assert json.loads(run.stdout)["table_scale"] == pytest.approx(0.5, abs=0.001)
    store = Calibrations(Workspace(root))
    with pytest.raises(StationError, match=r"rig-2: the table turns 0\.500"):
        store.current_rig()
    assert "faulty" in calibrate(root, "list").stdout.splitlines()[-1]
    assert calibrate(root, "use", "rig-2").exit_code == 1
    assert calibrate(root, "use", "rig-1").exit_code == 0
    assert store.current_rig().name == "rig-1"


def test_another_lens_outdates_the_rig(root):
    (root / "wide.yml").write_bytes(encode_opencv_yaml(replace(LENS, fx=500)))
    assert calibrate(root, "camera", "--from", root / "wide.yml").exit_code == 0
    with pytest.raises(StationError, match=r"rig-1: .* than camera-2"):
        Calibrations(Workspace(root)).current_rig()


def test_a_damaged_calibration_is_named(root):
    (root / "calibrations/rig-1/calibration.json").write_text("{")
    with pytest.raises(StationError, match="is damaged"):
        Calibrations(Workspace(root)).current_rig()
    assert "camera-1" in calibrate(root, "list").stdout


def test_a_refusal_names_each_photo_and_stores_nothing(made, tmp_path):
    run = calibrate(tmp_path, "camera", "--from", made[0] / "photos", "--board", "charuco:6x6:25:18:DICT_4X4_50")
    assert f"try --board {DEFAULT_BOARD}" in str(run.exception)
    assert run.stderr.count("rejected") == len(STOPS) + 1
    assert not list(tmp_path.iterdir())


def test_sheets_for_both_papers(tmp_path):
    assert calibrate(tmp_path, "board", tmp_path / "out").exit_code == 0
    assert [path.read_bytes()[:5] for path in (tmp_path / "out").iterdir()] == [b"%PDF-"] * 2
    assert calibrate(tmp_path, "board", tmp_path, "--board", "9x6").exit_code == 2


def test_yaml_goes_both_ways_with_opencv(tmp_path):
    ours = cv2.FileStorage(encode_opencv_yaml(LENS).decode(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    theirs = cv2.FileStorage(str(tmp_path / "theirs.yml"), cv2.FILE_STORAGE_WRITE)
    for key in ("image_width", "image_height"):
        theirs.write(key, int(ours.getNode(key).real()))
    for key in ("camera_matrix", "distortion_coefficients"):
        theirs.write(key, ours.getNode(key).mat())
    theirs.release()
    assert read_opencv_yaml(tmp_path / "theirs.yml") == LENS


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("image_width", "width", "image_width is missing"),
        ("---", "---\nfisheye_model: 1", "lens model"),
        ("7.0", "-7.0", "camera_matrix is not"),
        ("[", "[[", "not YAML"),
    ],
)
def test_a_bad_yaml_file_is_refused(tmp_path, old, new, words):
    (tmp_path / "bad.yml").write_text(encode_opencv_yaml(LENS).decode().replace(old, new))
    with pytest.raises(StationError, match=words):
        read_opencv_yaml(tmp_path / "bad.yml")
