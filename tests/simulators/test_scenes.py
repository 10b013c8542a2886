import csv
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from station.errors import StationError
from station.simulators.objects import built_in
from station.simulators.render import MIDDLE, expose, framing, orbit, render
from station.simulators.scenes import SceneStyle, make_scene, write_scenes

FRAME = (160, 120)


@pytest.fixture
def known():
    return {name: built_in(name) for name in ("cup", "truck", "house")}


def scene(known, names, seed=0, **style):
    return make_scene(known, FRAME, np.random.default_rng(seed), names=names, style=SceneStyle(**style))


def as_captured(mesh, pose, photo):
    """The capture's frame at the pose's angles, rolled, scaled and shifted to its place in the photo."""
    lens, distance_mm = framing(mesh, *FRAME)
    layer = render(mesh, orbit(mesh, pose.phi_x, pose.phi_y, distance_mm), lens, MIDDLE)
    warp = cv2.getRotationMatrix2D((lens.cx, lens.cy), pose.phi_z, pose.t_z / 100)
    warp[:, 2] += (pose.t_x + (photo.shape[1] - FRAME[0]) / 2, pose.t_y + (photo.shape[0] - FRAME[1]) / 2)
    return cv2.warpAffine(expose(layer.colour, np.random.default_rng(0), noise=0), warp, photo.shape[1::-1])


@pytest.mark.parametrize("seed", range(6))
def test_the_captured_view_moved_by_the_true_pose_matches_the_photo_best(known, seed):
    made = scene(known, ["truck"], seed, size=(320, 240), phi_z=(-180, 180), t_z=(70, 140))
    pose = made.objects[0].pose

    def error(candidate):
        return np.square(as_captured(known["truck"], candidate, made.photo) - made.photo.astype(float)).sum()

    for key, step in {"t_x": 2, "t_y": 2, "t_z": 6, "phi_x": 6, "phi_y": 6, "phi_z": 6}.items():
        for sign in (-1, 1):
            assert error(pose) < error(replace(pose, **{key: getattr(pose, key) + sign * step})), key


@pytest.mark.parametrize("names", [[], ["cup"], ["cup", "cup"], ["cup", "truck", "house"]])
@pytest.mark.parametrize("seed", range(3))
def test_boxes_are_apart_tight_and_inside_the_photo(known, names, seed):
    made = scene(known, names, seed, t_z=(80, 130))
    assert [shown.name for shown in made.objects] == names
    lit = made.photo.max(2) > 12
    boxes = np.zeros(lit.shape, int)
    for x, y, width, height in (shown.box for shown in made.objects):
        assert 0 < x < x + width < lit.shape[1]
        assert 0 < y < y + height < lit.shape[0]
        assert cv2.boundingRect(np.uint8(lit[y : y + height, x : x + width])) == (0, 0, width, height)
        boxes[y - 1 : y + height + 1, x - 1 : x + width + 1] += 1
    assert boxes.max() <= 1
    assert lit[boxes == 0].sum() <= 5


@pytest.mark.parametrize("background", ["clutter", "strangers"])
def test_a_busy_scene_depends_on_the_seed_alone(known, background):
    first, again, other = (scene(known, ["cup"], seed, background=background) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.photo, again.photo)
    assert first.objects == again.objects != other.objects
    assert cv2.absdiff(first.photo, other.photo).mean() > 30


def test_strangers_stand_on_the_clutter_and_are_not_in_the_truth(known):
    bare, crowded = (scene(known, [], background=background) for background in ("clutter", "strangers"))
    assert crowded.objects == ()
    assert 0.2 < (cv2.absdiff(bare.photo, crowded.photo).max(2) > 15).mean() < 0.9


def test_a_folder_holds_the_photos_and_their_truth(known, tmp_path):
    paths = write_scenes(tmp_path / "set", known, FRAME, np.random.default_rng(3), count=12, per_photo=(0, 3))
    with (tmp_path / "set" / "truth.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["file"] for row in rows} == {path.name for path in paths}
    shown = Counter(row["object"] for row in rows)
    assert shown.pop("") > 0
    assert shown.keys() == known.keys()
    assert max(shown.values()) - min(shown.values()) <= 1
    for row in rows:
        with Image.open(tmp_path / "set" / row["file"]) as photo:
            assert (np.max(photo) > 12) == bool(row["object"])
            if row["object"]:
                assert 0 < float(row["t_x"]) + photo.width / 2 - int(row["box_x"]) < int(row["box_w"])
                assert 0 < float(row["t_y"]) + photo.height / 2 - int(row["box_y"]) < int(row["box_h"])
                assert (row["t_z"], row["phi_z"]) == ("100.0", "0.0")


def test_a_scene_that_cannot_be_made_is_refused(known):
    with pytest.raises(StationError, match="no mesh for vase"):
        scene(known, ["vase"])
    with pytest.raises(StationError, match="t_z cannot be 0"):
        scene(known, ["cup"], t_z=(0, 100))
