import errno
import json
import shutil
from dataclasses import astuple
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pycolmap
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from typer.testing import CliRunner

from station.calibration.camera import Intrinsics
from station.cli.app import app
from station.errors import StationError
from station.export.coco import instance
from station.export.folder import export_folder
from station.export.formats import export_as
from station.importing import import_folder
from station.photos import read_photo
from station.workspace.camera_columns import CAMERA_COLUMNS
from station.workspace.store import Workspace

CORNERS = np.array(list(product((-50.0, 50.0), repeat=3)))
FOLDER = "Würfel 立方 %3C1%3E"
LEFT_OUT = {"measured": (), "unscaled": CAMERA_COLUMNS[9:], "nominal": CAMERA_COLUMNS}


def load(path):
    return json.loads(path.read_text("ascii"))


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def overlap(mask, corners):
    """Of a mask with the outline of these pixels."""
    drawn = np.zeros(np.multiply(mask.shape, 8), np.uint8)
    cv2.fillConvexPoly(drawn, cv2.convexHull(np.rint(8 * corners + 3.5).astype(np.int32)), 255)
    drawn = cv2.resize(drawn, mask.shape[::-1], interpolation=cv2.INTER_AREA) > 127
    return (drawn & (mask > 0)).sum() / (drawn | (mask > 0)).sum()


def frames_of(workspace):
    return [(name, frame) for name in workspace.objects() for held in workspace.passes(name) for frame in held.frames()]


@pytest.fixture(scope="module")
def exported(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("Ausgang ü 出")
    for layout in ("bop", "colmap", "nerfstudio", "coco"):
        result = export_as(lab.workspace, folder / layout, layout)
        assert (result.frames, result.problems, result.notes) == (len(lab.cameras), [], [])
    return folder


def test_colmap_reads_its_model(lab, exported):
    folder = exported / "colmap" / FOLDER
    model = pycolmap.Reconstruction(folder / "sparse" / "0")
    assert (model.num_reg_images(), model.num_cameras()) == (len(lab.cameras), 1)
    for number, image in model.images.items():
        seen = np.array([image.project_point(corner) for corner in CORNERS]) - 0.5
        assert seen == pytest.approx(lab.seen(number - 1, CORNERS), abs=0.01)
        assert overlap(pixels(folder / "masks" / f"{image.name}.png"), seen) > 0.96
        assert pixels(folder / "images" / image.name).shape[1::-1] == (image.camera.width, image.camera.height)


def test_nerfstudio_cameras_are_upright_and_face_the_object(lab, exported):
    folder = exported / "nerfstudio" / FOLDER
    content = load(folder / "transforms.json")
    matrix = np.array([[content["fl_x"], 0, content["cx"]], [0, content["fl_y"], content["cy"]], [0, 0, 1]])
    distortion = np.array([content[key] for key in ("k1", "k2", "p1", "p2", "k3")])
    for index, frame in enumerate(content["frames"]):
        right, up, back, eye = np.array(frame["transform_matrix"])[:3].T
        assert up[2] > -1e-9 and back @ eye > 0.99 * np.linalg.norm(eye)
        local = (CORNERS - eye) @ np.column_stack([right, -up, -back])
        seen = cv2.projectPoints(local, np.zeros(3), np.zeros(3), matrix, distortion)[0][:, 0] - 0.5
        assert seen == pytest.approx(lab.seen(index, CORNERS), abs=0.01)
        assert [pixels(folder / frame[key]).ndim for key in ("mask_path", "file_path")] == [2, 3]


def test_a_bop_cube_has_its_size_and_projects_onto_its_masks(lab, exported):
    scene, models = exported / "bop" / "train" / "000001", exported / "bop" / "models"
    cameras, poses, infos = (load(scene / f"scene_{name}.json") for name in ("camera", "gt", "gt_info"))
    mesh = trimesh.load(models / "obj_000001.ply", process=False)
    assert load(models / "models_info.json")["1"]["diameter"] == pytest.approx(173, abs=5)
    assert 1e6 < mesh.volume < 1.15e6
    assert load(exported / "bop" / "dataset_info.json")["objects"] == {"1": lab.name}
    for key, [pose] in poses.items():
        local = CORNERS @ np.reshape(pose["cam_R_m2c"], (3, 3)).T + pose["cam_t_m2c"]
        seen = (local / local[:, 2:]) @ np.reshape(cameras[key]["cam_K"], (3, 3))[:2].T
        assert seen == pytest.approx(lab.seen(int(key), CORNERS, ideal=True), abs=0.01)
        mask = np.asarray(Image.open(scene / "mask_visib" / f"{int(key):06}_000000.png"))
        assert overlap(mask, seen) > 0.96
        y, x = np.nonzero(mask)
        assert infos[key][0]["bbox_obj"] == [x.min(), y.min(), np.ptp(x), np.ptp(y)]


# pycocotools decodes through an `__array__` that NumPy has deprecated.
@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_pycocotools_reads_masks_boxes_and_cameras(lab, exported):
    coco = COCO(exported / "coco" / "annotations.json")
    assert coco.cats[1]["name"] == lab.name and min(coco.anns) == 1
    for index, annotation in enumerate(coco.anns.values()):
        image, camera = coco.imgs[annotation["image_id"]], np.array(annotation["camera_from_object"])
        seen = Intrinsics(**image["intrinsics"]).project(CORNERS @ camera[:, :3].T + camera[:, 3])
        assert seen == pytest.approx(lab.seen(index, CORNERS), abs=0.01)
        assert overlap(coco.annToMask(annotation), seen) > 0.96
        assert coco_mask.toBbox(annotation["segmentation"]).tolist() == annotation["bbox"]
        assert (exported / "coco" / "images" / image["file_name"]).exists()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(arrays(bool, st.tuples(st.integers(1, 90), st.integers(1, 30))))
def test_run_lengths_are_those_of_pycocotools(region):
    wanted = coco_mask.encode(np.asfortranarray(region, np.uint8))
    assert instance(region, 1)["segmentation"] == {"size": wanted["size"], "counts": wanted["counts"].decode()}


def test_cluttered_scenes_are_labelled(lab, tmp_path):
    assert export_as(lab.workspace, tmp_path / "a", "coco", scenes=3).frames == 3
    coco = COCO(tmp_path / "a" / "annotations.json")
    assert len(coco.imgs) == 3 <= len(coco.anns)
    assert all(coco_mask.area(one["segmentation"]) == one["area"] > 0 for one in coco.anns.values())
    assert read_photo(tmp_path / "a" / "images" / coco.imgs[3]["file_name"]).simulated


@pytest.mark.parametrize(
    ("kind", "layout"),
    [*product(["measured"], ["bop", "colmap", "nerfstudio"]), ("unscaled", "colmap"), ("nominal", "nerfstudio")],
)
def test_import_returns_the_same_poses_and_no_guess(lab, exported, tmp_path, kind, layout):
    source, folder = lab.workspace, exported / layout
    if kind != "measured":
        source, folder = lab.without(tmp_path, LEFT_OUT[kind]), tmp_path / "out"
        export_as(source, folder, layout)
    copy = Workspace(tmp_path / "copy")
    assert not import_folder(copy, folder).problems
    for (name, before), (same, after) in zip(frames_of(source), frames_of(copy), strict=True):
        assert (name, before.light, before.intrinsics is None) == (same, after.light, after.intrinsics is None)
        # BOP's pictures are undistorted, which moves the origin a little.
        assert astuple(after.pose) == pytest.approx(astuple(before.pose), abs=0.02)
        assert np.array(after.camera_from_object or []) == pytest.approx(
            np.array(before.camera_from_object or []), abs=1e-6
        )
    assert import_folder(copy, folder).unchanged == len(lab.cameras)


def test_guesses_are_marked_on_the_terminal_and_in_the_export(lab, tmp_path):
    workspace = lab.without(tmp_path, LEFT_OUT["nominal"])
    done = CliRunner().invoke(
        app, ["--workspace", str(workspace.root), "export", str(tmp_path / "out"), "--format", "colmap"]
    )
    warning = "17 of 17 frames have nominal poses, a guessed scale and guessed intrinsics"
    assert done.exit_code == 0 and warning in done.stderr
    assert warning in (tmp_path / "out" / FOLDER / "sparse" / "0" / "cameras.txt").read_text("utf-8")
    note = json.loads((tmp_path / "out" / FOLDER / "station.json").read_bytes())["images"]["000000.jpg"]
    assert (note["pose"], note["intrinsics"], note["scale"]) == ("nominal", "guessed", "guessed")


def test_a_lens_without_a_scale_survives_a_folder(lab, tmp_path):
    export_folder(source := lab.without(tmp_path, LEFT_OUT["unscaled"]), tmp_path / "out")
    import_folder(copy := Workspace(tmp_path / "copy"), tmp_path / "out")
    assert {(frame.intrinsics, frame.camera_from_object) for _, frame in frames_of(copy)} == {(lab.lens, None)}
    assert frames_of(copy) == frames_of(source)


def test_photos_go_out_as_displayed_whatever_their_orientation(tmp_path):
    rng = np.random.default_rng(0)
    for orientation, suffix in product(range(1, 9), ("jpg", "png")):
        (exif := Image.Exif())[0x0112] = orientation
        Image.fromarray(rng.integers(0, 255, (16, 24, 3), np.uint8)).save(
            tmp_path / f"{orientation}.{suffix}", exif=exif
        )
    photos = sorted(tmp_path.iterdir())
    for photo in photos:
        Image.new("L", read_photo(photo).pixels.shape[1::-1], 255).save(f"{photo}.bmp")
    rows = [f"{photo.name},cup,{index},{photo.name}.bmp" for index, photo in enumerate(photos)]
    (tmp_path / "poses.csv").write_text("\n".join(["file,object,phi_y,mask", *rows]))
    import_folder(workspace := Workspace(tmp_path / "lab"), tmp_path)
    export_as(workspace, tmp_path / "out", "coco")
    for photo, image in zip(photos, load(tmp_path / "out" / "annotations.json")["images"], strict=True):
        with Image.open(tmp_path / "out" / "images" / image["file_name"]) as file:
            assert np.array_equal(file, read_photo(photo).pixels) and file.size == (image["width"], image["height"])


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_export_leaves_nothing_and_shows_nothing_meanwhile(lab, tmp_path, monkeypatch, fault):
    write, shown = Path.write_bytes, []

    def failing(path, data):
        if path.name == "points3D.txt":
            shown.extend(entry.name for entry in (tmp_path / "out").iterdir())
            raise fault
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", failing)
    with pytest.raises((StationError, KeyboardInterrupt)):
        export_as(lab.workspace, tmp_path / "out", "colmap")
    assert sorted(shown) == [".lock", ".partial"] and not (tmp_path / "out").exists()


def test_what_a_kill_left_is_replaced_but_nothing_else(lab, tmp_path):
    (tmp_path / ".partial" / "stale").mkdir(parents=True)
    export_as(lab.workspace, tmp_path, "coco")
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["annotations.json", "images"]
    with pytest.raises(StationError, match="is not empty"):
        export_as(lab.workspace, tmp_path, "colmap")


def test_a_damaged_frame_and_an_unknown_light_are_reported(lab, tmp_path):
    workspace = Workspace(shutil.copytree(lab.workspace.root, tmp_path / "lab"))
    [held] = workspace.passes(lab.name)
    held.path(held.frames()[3]).write_bytes(b"rot")
    result = export_as(workspace, tmp_path / "out", "nerfstudio")
    assert (result.frames, len(result.problems)) == (len(lab.cameras) - 1, 1)
    assert "choose from hell ä" in export_as(lab.workspace, tmp_path / "dark", "coco", light="dark").problems[0]
    assert not (tmp_path / "dark").exists()
