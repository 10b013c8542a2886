from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from station import Found, Pose, Station, StationError
from station.calibration.pose import angle_between, wrap_signed
from station.simulators.render import BRIGHT

RING = [(30, phi_y) for phi_y in range(0, 360, 10)]


def assert_right(found, true, *, pixels=5, degrees=10):
    assert found.name == true.name
    assert (found.pose.t_x, found.pose.t_y) == pytest.approx((true.pose.t_x, true.pose.t_y), abs=pixels)
    assert found.pose.t_z == pytest.approx(true.pose.t_z, rel=0.08)
    assert angle_between(found.pose.rotation, true.pose.rotation) < degrees
    assert found.box == pytest.approx(true.box, abs=2 * pixels)


def assert_mostly_right(recognizer, scenes):
    """For thin training data, on which the method is known to miss now and then."""
    pairs = [(found, each.objects[0]) for each in scenes for found in recognizer.recognize(each.photo)]
    turns = [angle_between(found.pose.rotation, true.pose.rotation) for found, true in pairs]
    shifts = [np.hypot(found.pose.t_x - true.pose.t_x, found.pose.t_y - true.pose.t_y) for found, true in pairs]
    assert sum(turn < 10 and shift < 5 for turn, shift in zip(turns, shifts, strict=True)) >= 0.75 * len(scenes)


@pytest.fixture
def learn(write_frames, brief_checks, tmp_path):
    def learned(*arguments, **options):
        station = Station(tmp_path / "workspace")
        assert not station.import_folder(write_frames(tmp_path / "frames", *arguments, **options)).problems
        with brief_checks():
            assert not station.train(method="paper").problems
        return station

    return learned


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(("seed", "name"), list(enumerate(["cup", "duck", "truck"] * 2)))
def test_an_object_in_clutter_is_named_and_placed(trained, scene, grey, seed, name):
    shown = scene([name], seed, background="strangers")
    (found,) = trained.recognizer(method="paper", grey=grey).recognize(shown.photo)
    assert_right(found, shown.objects[0])
    assert found.confidence > 0.5


def test_poses_fall_between_the_views(trained, scene):
    recognizer, scenes = trained.recognizer(method="paper"), [scene(["truck"], seed) for seed in range(20)]
    errors = [recognizer.recognize(s.photo)[0].pose.phi_y - s.objects[0].pose.phi_y for s in scenes]
    # The nearest view would be 3 degrees off as a median, and the nearest node 2.25.
    assert np.median([abs(wrap_signed(error)) for error in errors]) < 1.5


@pytest.mark.parametrize("names", [["cup", "duck"], ["cup", "duck", "truck"]])
def test_several_objects_are_counted(trained, scene, names):
    shown = scene(names, 3)
    found = trained.recognizer(method="paper").recognize(shown.photo)
    assert [each.confidence for each in found] == sorted((each.confidence for each in found), reverse=True)
    for each, true in zip(sorted(found, key=lambda each: each.name), shown.objects, strict=True):
        assert_right(each, true)


def test_a_partly_covered_object_keeps_its_whole_box(trained, scene):
    shown = scene(["truck"], 1)
    x, y, width, height = shown.objects[0].box
    shown.photo[y : y + height, x : x + width // 4] = (20, 90, 20)
    assert_right(trained.recognizer(method="paper").recognize(shown.photo)[0], shown.objects[0])


@pytest.mark.parametrize("level", [0, 60, 128, 255])
@pytest.mark.parametrize("shape", [(1, 1), (15, 15), (479, 641), (3, 900)])
def test_a_blank_photo_of_any_size_shows_nothing(trained, level, shape):
    assert trained.recognizer(method="paper").recognize(np.full(shape, level, np.uint8)) == ()


def test_clutter_alone_is_not_taken_for_an_object(trained, scene):
    recognizer = trained.recognizer(method="paper")
    answers = [recognizer.recognize(scene([], seed, background="strangers").photo) for seed in range(10)]
    assert all(found.confidence < 0.5 for answer in answers for found in answer)


@pytest.mark.parametrize(("phi_z", "t_z"), [(90, 100), (-143, 70), (180, 140), (22, 250)])
def test_roll_and_scale_are_searched_when_asked(trained, scene, phi_z, t_z):
    shown = scene(["truck"], 2, phi_z=(phi_z, phi_z), t_z=(t_z, t_z))
    found = trained.recognizer(method="paper", roll=True, scale=(0.8 * t_z, 1.3 * t_z)).recognize(shown.photo)
    assert_right(found[0], shown.objects[0], pixels=5 * max(t_z / 100, 1), degrees=15)


@pytest.mark.parametrize(("left", "top"), [(0, 0), (830, 700), (2208, 1640)])
def test_a_large_photo_is_searched_everywhere(trained, scene, left, top):
    shown, photo = scene(["duck"], 4), np.full((1800, 2400, 3), 70, np.uint8)
    photo[top : top + 160, left : left + 192] = shown.photo
    (true,) = shown.objects
    pose = replace(true.pose, t_x=true.pose.t_x + left + 96 - 1200, t_y=true.pose.t_y + top + 80 - 900)
    moved = replace(true, pose=pose, box=(true.box[0] + left, true.box[1] + top, *true.box[2:]))
    assert_right(trained.recognizer(method="paper").recognize(photo)[0], moved)


@pytest.mark.parametrize(("size", "names"), [((64, 64), ["truck", "house"]), ((801, 603), ["house"])])
def test_one_ring_under_one_light_at_any_frame_size(learn, scene, size, names):
    station = learn(names, RING, size=size, lights=[BRIGHT])
    shown = scene(["house"], frame=size, phi_x=(30, 30), background="black")
    assert_right(station.recognizer(method="paper").recognize(shown.photo)[0], shown.objects[0], pixels=size[1] / 30)


def test_scattered_views_that_are_shifted_rolled_and_resized(learn, scene):
    rng = np.random.default_rng(5)

    def disturb(pixels, pose):
        # The median size, which sets the reference scale, stays 100.
        (t_x, t_y), phi_z, t_z = rng.uniform(-12, 12, 2), rng.uniform(-180, 180), rng.choice([85, 100, 100, 115])
        warp = cv2.getRotationMatrix2D((95.5, 79.5), phi_z, t_z / 100) + np.array([[0, 0, t_x], [0, 0, t_y]])
        return cv2.warpAffine(pixels, warp, (192, 160)), replace(pose, t_x=t_x, t_y=t_y, t_z=t_z, phi_z=phi_z)

    recognizer = learn(["truck"], rng.uniform((15, 0), (45, 360), (100, 2)), edit=disturb).recognizer(method="paper")
    assert_mostly_right(recognizer, [scene(["truck"], seed, phi_x=(20, 40)) for seed in range(20)])


def test_the_origin_stays_at_the_frames_centre_when_the_object_is_far_from_it(learn, scene):
    station = learn(["duck"], RING, edit=lambda pixels, pose: (np.pad(pixels, ((0, 0), (600, 0), (0, 0))), pose))
    shown = scene(["duck"], phi_x=(30, 30))
    (true,) = shown.objects
    moved = replace(true, pose=replace(true.pose, t_x=true.pose.t_x - 300))
    assert_right(station.recognizer(method="paper").recognize(shown.photo)[0], moved)


def test_colourless_frames_find_the_object_in_a_colour_photo(learn, scene):
    station = learn(["truck"], RING, edit=lambda pixels, pose: (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), pose))
    assert_mostly_right(
        station.recognizer(method="paper"), [scene(["truck"], seed, phi_x=(30, 30)) for seed in range(20)]
    )


def test_files_and_arrays_agree_and_a_bad_file_does_not_stop_a_batch(trained, scene, tmp_path):
    photo, recognizer = scene(["cup"]).photo, trained.recognizer(method="paper")
    (tmp_path / "1.png").write_bytes(b"not a photo")
    Image.fromarray(photo).save(tmp_path / "2.png")
    bad, good = recognizer.recognize_all([tmp_path])
    assert "1.png" in bad.error
    assert good.objects == recognizer.recognize(photo) == recognizer.recognize(photo / 255) != ()


def test_a_search_beyond_the_limit_is_refused(trained):
    with pytest.raises(StationError, match="billion pixels"):
        trained.recognizer(method="paper", roll=True, scale=(10, 100)).recognize(np.zeros((3000, 4000), np.uint8))


def test_a_model_of_one_view_finds_that_view_and_not_a_blank(learn):
    station = learn(["duck"], [(30, 40)], lights=[BRIGHT])
    (found,) = station.recognizer(method="paper").recognize(station.frames("duck")[0].path)
    assert (found.pose.t_x, found.pose.t_y, found.pose.phi_x) == pytest.approx((0, 0, 30), abs=3)
    assert found.pose.phi_y == pytest.approx(40, abs=10)
    assert station.recognizer(method="paper").recognize(np.zeros((160, 192), np.uint8)) == ()


def test_a_batch_may_be_one_path_and_an_empty_folder_is_an_error(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    recognizer = trained.recognizer(method="paper")
    assert ["holds no photos" in answer.error for answer in recognizer.recognize_all("photos")] == [True]
    Image.new("RGB", (20, 20)).save("photos/a.png")
    assert [(answer.objects, answer.error) for answer in recognizer.recognize_all("photos")] == [((), None)]


def test_a_rounded_pose_stays_in_its_ranges():
    found = Found(name="cup", confidence=1, box=(0, 0, 1, 1), pose=Pose(t_x=-0.01, phi_y=359.97), outline=())
    assert [str(found.rounded_pose(1)[name]) for name in ("t_x", "phi_y")] == ["0.0", "0.0"]
