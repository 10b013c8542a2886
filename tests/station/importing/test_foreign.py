import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pycolmap
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from station.calibration.pose import angle_between, rotation
from station.calibration.rigid import rigid
from station.errors import StationError
from station.importing import OptionsError, import_folder
from station.importing.colmap import read_colmap
from station.importing.sightings import Remarks
from station.simulators.clutter import clutter
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, expose, framing, placed, render
from station.simulators.textures import to_linear
from station.views.masks import masks_of
from station.workspace.store import Workspace

UNIT_MM = 250
OBJECT_FROM_WORLD = rigid(Rotation.from_rotvec([1.0, -2, 0.5]).as_matrix(), (300, -100, 700))


@dataclass
class Walk:
    """Photos from around a duck on a patterned floor, with masks. The cameras are about the duck's middle."""

    folder: Path
    lens: object
    cameras: list

    def names(self):
        return [f"Bild ä 图 {index:02}.png" for index in range(len(self.cameras))]

    def in_world(self):
        return [camera @ OBJECT_FROM_WORLD / (1, 1, 1, UNIT_MM) for camera in self.cameras]

    def copy(self, folder, *kinds):
        for kind in kinds:
            shutil.copytree(self.folder / kind, folder / kind)
        return folder

    def colmap(self, folder, model=None):
        lens, sparse = self.lens, folder / "sparse" / "0"
        sparse.mkdir(parents=True)
        model = model or f"SIMPLE_PINHOLE {lens.width} {lens.height} {lens.fx} {lens.cx + 0.5} {lens.cy + 0.5}"
        (sparse / "cameras.txt").write_text(f"# Cameras\n7 {model}\n")
        lines = []
        for number, (name, pose) in enumerate(zip(self.names(), self.in_world(), strict=True), 1):
            values = [*Rotation.from_matrix(pose[:, :3]).as_quat(scalar_first=True), *pose[:, 3]]
            lines += [" ".join(map(str, [number, *values, 7, name])), "1.5 2.5 -1 3 4 -1" * (number % 2)]
        (sparse / "images.txt").write_text("\n".join(lines) + "\n", "utf-8")
        (sparse / "points3D.txt").touch()
        return sparse

    def nerfstudio(self, folder, **more):
        frames = [
            {
                "file_path": f"./images/{name}",
                "mask_path": f"masks/{name}.png",
                "transform_matrix": (np.linalg.inv(np.vstack([pose, (0, 0, 0, 1)])) * (1, -1, -1, 1)).tolist(),
            }
            for name, pose in zip(self.names(), self.in_world(), strict=True)
        ]
        content = {"camera_angle_x": 2 * np.arctan(self.lens.width / 2 / self.lens.fx), "frames": frames} | more
        (folder / "transforms.json").write_text(json.dumps(content))

    def check(self, workspace, *, metric):
        [held] = workspace.passes(*workspace.objects())
        for frame, camera in zip(held.frames(), self.cameras, strict=True):
            seen = self.lens.project(camera[None, :, 3])[0] - (self.lens.cx, self.lens.cy)
            assert (frame.pose.t_x, frame.pose.t_y) == pytest.approx(seen, abs=4)
            assert frame.pose.t_z * camera[2, 3] == pytest.approx(
                100 * np.median([c[2, 3] for c in self.cameras]), rel=0.02
            )
            assert angle_between(frame.pose.rotation, camera[:, :3]) < 4
            assert frame.intrinsics.terms == pytest.approx(self.lens.terms, abs=1e-6)
            assert (
                np.array(frame.camera_from_object)[:, 3] == pytest.approx(camera[:, 3], abs=6)
                if metric
                else not frame.camera_from_object
            )
        return held


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    folder, rng, duck = tmp_path_factory.mktemp("walk"), np.random.default_rng(0), built_in("duck")
    (lens, distance), floor = framing(duck, 128, 96), to_linear(clutter(200, 200, rng, marks=600) // 2)
    walk = Walk(folder, lens, [])
    (folder / "images").mkdir(), (folder / "masks").mkdir()
    for index, phi_y in enumerate(range(0, 360, 15)):
        place = np.array([*rng.uniform(-0.02, 0.02, 2) * bool(index), rng.uniform(0.9, 1.1)]) * distance
        camera = placed(duck, rotation(30 + 8 * np.sin(phi_y / 30), phi_y), place)
        from_floor = lens.matrix @ camera[:, [0, 1, 3]] @ [[2, 0, -200], [0, 2, -200], [0, 0, 1]]
        layer = render(duck, camera, lens, BRIGHT)
        pixels = expose(
            layer.over(cv2.warpPerspective(floor, from_floor, (128, 96), borderMode=cv2.BORDER_REFLECT)), rng
        )
        walk.cameras.append(np.column_stack([camera[:, :3], place]))
        Image.fromarray(pixels).save(folder / "images" / walk.names()[index])
        Image.fromarray(layer.cover > 0.5).save(folder / "masks" / f"{walk.names()[index]}.png")
    return walk


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "lab")


def test_middlebury_photos_with_a_background_are_masked_and_placed(walk, workspace, tmp_path):
    folder = walk.copy(tmp_path / "Ente 鸭", "images")
    lines = [
        " ".join(map(str, [f"images/{name}", *walk.lens.matrix.ravel(), *pose[:, :3].ravel(), *pose[:, 3]]))
        for name, pose in zip(walk.names(), walk.in_world(), strict=True)
    ]
    (folder / "duck_par.txt").write_text("\n".join(["24", *lines]), "utf-8")
    assert import_folder(workspace, folder).added == {"Ente 鸭": 24}
    held = walk.check(workspace, metric=False)
    masks = masks_of(held, held.frames())
    found = np.array([masks.load(frame)[1] > 0 for frame in held.frames()])
    true = np.array([Image.open(walk.folder / "masks" / f"{name}.png") for name in walk.names()])
    assert (found & true).sum() / (found | true).sum() > 0.9


def test_colmap_text_and_binary_give_the_same_frames(walk, workspace, tmp_path):
    sparse = walk.colmap(walk.copy(tmp_path / "duck", "images", "masks"))
    assert not import_folder(workspace, tmp_path / "duck", unit_mm=UNIT_MM).problems
    walk.check(workspace, metric=True)
    model = pycolmap.Reconstruction(sparse)
    for number, image in model.images.items():
        image.name = walk.names()[number - 1]
    model.write_binary(sparse)
    (sparse / "images.txt").unlink()
    other = Workspace(tmp_path / "other")
    assert not import_folder(other, sparse, unit_mm=UNIT_MM).problems
    walk.check(other, metric=True)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_cameras_follow_a_photos_exif_rotation(walk, workspace, tmp_path, orientation, turns):
    """The files lie on their side, with cameras to match; displayed, they are the walk's own photos."""
    folder, lens, roll = (
        walk.copy(tmp_path / "duck", "images", "masks"),
        walk.lens,
        rotation(0, 0, 90 * turns) @ rotation(0, 0).T,
    )
    (exif := Image.Exif())[0x0112] = orientation
    for path in folder.glob("*/*.png"):
        Image.open(path).rotate(90 * turns, expand=True).save(path, exif=exif if path.parent.name == "images" else b"")
    if turns % 2:
        lens = replace(lens, width=lens.height, height=lens.width, cx=lens.cy, cy=lens.cx)
    Walk(folder, lens, [roll @ camera for camera in walk.cameras]).nerfstudio(folder)
    assert not import_folder(workspace, folder).problems
    walk.check(workspace, metric=False)


def test_missing_photos_are_a_note_and_damaged_ones_an_error(walk, workspace, tmp_path):
    walk.nerfstudio(folder := walk.copy(tmp_path / "duck", "images", "masks"))
    (folder / "images" / walk.names()[5]).unlink()
    (folder / "images" / walk.names()[6]).write_bytes(b"rot")
    result = import_folder(workspace, folder)
    assert (result.added, len(result.problems), "not there" in result.notes[0]) == ({"duck": 22}, 1, True)
    # Another reconstruction has other axes.
    (folder / "images" / walk.names()[7]).unlink()
    assert "does not share their axes" in import_folder(workspace, folder).problems[-1]
    with pytest.raises(OptionsError, match="--up"):
        import_folder(workspace, folder, up="top")


def test_a_bop_scene_keeps_its_axes_and_leaves_out_hidden_objects(walk, workspace, tmp_path):
    scene = tmp_path / "set" / "test" / "000048"
    (scene / "rgb").mkdir(parents=True), (scene / "mask_visib").mkdir()
    files = {"camera": {}, "gt": {}, "gt_info": {}}
    for index, (name, camera) in enumerate(zip(walk.names(), walk.cameras, strict=True)):
        shutil.copy(walk.folder / "images" / name, scene / "rgb" / f"{index:06}.png")
        shutil.copy(walk.folder / "masks" / f"{name}.png", scene / "mask_visib" / f"{index:06}_000001.png")
        pose = {"obj_id": 9, "cam_R_m2c": camera[:, :3].ravel().tolist(), "cam_t_m2c": camera[:, 3].tolist()}
        files["camera"][index] = {"cam_K": walk.lens.matrix.ravel().tolist()}
        files["gt"][index], files["gt_info"][index] = [pose, pose], [{"visib_fract": 0.3}, {"visib_fract": 1}]
    for name, content in files.items():
        (scene / f"scene_{name}.json").write_text(json.dumps(content))
    assert import_folder(workspace, tmp_path / "set").added == {"obj_000009": 24}
    found = [frame.camera_from_object for frame in walk.check(workspace, metric=True).frames()]
    assert np.array(found) == pytest.approx(np.array(walk.cameras), abs=1e-6)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"camera_model": "OPENCV_FISHEYE"}, "fisheye"),
        ({"frames": [{"file_path": "a.png"}]}, "lacks 'transform_matrix'"),
        ({"frames": [{"file_path": "a.png", "transform_matrix": [[1] * 4] * 4}]}, "not a rotation"),
        ({"frames": 3}, "is not a transforms.json"),
        ({"fl_x": -1}, "focal length"),
    ],
)
def test_a_bad_transforms_file_is_named(walk, workspace, tmp_path, change, said):
    walk.nerfstudio(tmp_path, **change)
    with pytest.raises(StationError, match=f"transforms.json: .*{said}"):
        import_folder(workspace, tmp_path)


def test_a_colmap_fisheye_is_refused_with_its_remedy(walk, workspace, tmp_path):
    walk.colmap(tmp_path, "OPENCV_FISHEYE 128 96 200 200 64 48 0 0 0 0")
    with pytest.raises(StationError, match="image_undistorter"):
        import_folder(workspace, tmp_path)


@pytest.fixture
def binary(walk, tmp_path):
    pycolmap.Reconstruction(sparse := walk.colmap(tmp_path)).write_binary(sparse)
    return {path: path.read_bytes() for path in (sparse / "cameras.bin", sparse / "images.bin")}


@settings(derandomize=True, deadline=None, max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.booleans(), st.floats(0, 1, exclude_max=True))
def test_a_binary_model_that_is_cut_short_is_refused(binary, tmp_path, is_cameras, share):
    for path, data in binary.items():
        path.write_bytes(data[: int(share * len(data))] if (path.stem == "cameras") == is_cameras else data)
    with pytest.raises(StationError, match="cut short"):
        read_colmap(tmp_path, Remarks([], []))
