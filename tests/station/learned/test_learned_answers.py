import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from station import StationError
from station.calibration.pose import angle_between
from station.cli.app import app

TRAINED = (15, 45)


@pytest.fixture(scope="module")
def recognizer(learned):
    return learned.recognizer()


@pytest.fixture(scope="module")
def duck(scene):
    return scene(["duck"], phi_x=TRAINED)


def overlap(one, other):
    shared = np.prod(
        np.maximum(
            np.minimum(np.add(one[:2], one[2:]), np.add(other[:2], other[2:])) - np.maximum(one[:2], other[:2]), 0
        )
    )
    return shared / (np.prod(one[2:]) + np.prod(other[2:]) - shared)


def is_placed(found, true, px=10):
    return (
        max(abs(found.pose.t_x - true.pose.t_x), abs(found.pose.t_y - true.pose.t_y)) <= px
        and abs(found.pose.t_z / true.pose.t_z - 1) <= 0.1
        and angle_between(found.pose.rotation, true.pose.rotation) <= 15
    )


def paired(answers, objects):
    """Each object has one answer of its name and box, and no answer is left over."""
    assert sorted(found.name for found in answers) == sorted(true.name for true in objects)
    pairs = [(max(answers, key=lambda found: overlap(found.box, true.box)), true) for true in objects]
    assert all(found.name == true.name and overlap(found.box, true.box) > 0.7 for found, true in pairs)
    return pairs


def pasted(shown, size, corner, zoom=1):
    """The photo, enlarged, on a plain one of `size`; and its object's truth there."""
    [true], part = shown.objects, cv2.resize(shown.photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    photo = Image.new("RGB", size, (90, 100, 110))
    photo.paste(Image.fromarray(part), corner)
    t_x, t_y = zoom * np.array([true.pose.t_x, true.pose.t_y]) + corner + np.subtract(part.shape[1::-1], size) / 2
    pose = replace(true.pose, t_x=t_x, t_y=t_y, t_z=zoom * true.pose.t_z)
    return np.array(photo), replace(true, pose=pose, box=tuple(np.add(np.multiply(true.box, zoom), (*corner, 0, 0))))


def test_any_roll_and_size_is_found_unasked(recognizer, scene):
    placed = []
    for seed, (phi_z, t_z) in enumerate(zip(range(-180, 180, 30), [75, 110, 160, 260] * 3, strict=True)):
        shown = scene([("duck", "truck")[seed // 2 % 2]], seed, phi_x=TRAINED, phi_z=(phi_z, phi_z), t_z=(t_z, t_z))
        [(found, true)] = paired(recognizer.recognize(shown.photo), shown.objects)
        placed.append(is_placed(found, true))
    assert sum(placed) >= 10


@pytest.mark.parametrize("names", [["duck", "duck"], ["truck", "duck", "truck", "duck"]])
def test_each_object_is_answered_once_the_surest_first(recognizer, scene, names):
    shown = scene(names, phi_x=TRAINED, phi_z=(-180, 180), t_z=(80, 120), background="strangers")
    answers = recognizer.recognize(shown.photo)
    assert sum(is_placed(*pair) for pair in paired(answers, shown.objects)) >= len(names) - 1
    confidences = [found.confidence for found in answers]
    assert confidences == sorted(confidences, reverse=True) and 0.9 < confidences[0] <= 1


@pytest.mark.parametrize("names", [[], ["house"], ["bottle"]])
def test_clutter_and_untrained_objects_get_no_answer(recognizer, scene, names):
    assert recognizer.recognize(scene(names, background="strangers").photo) == ()


@pytest.mark.parametrize("name", ["duck", "truck"])
def test_the_outline_is_the_silhouette(recognizer, scene, name):
    shown = scene([name], phi_x=TRAINED, phi_z=(50, 50), t_z=(150, 150), background="black")
    [(found, _)] = paired(recognizer.recognize(shown.photo), shown.objects)
    true = cv2.medianBlur(shown.photo.max(axis=2), 3) > 14
    drawn = cv2.fillPoly(np.zeros(true.shape, np.uint8), [np.rint(each).astype(np.int32) for each in found.outline], 1)
    assert np.sum(true & (drawn > 0)) / np.sum(true | (drawn > 0)) > 0.85


def test_a_covered_part_stays_in_the_box(recognizer, duck):
    photo, (x, y, width, height) = duck.photo.copy(), duck.objects[0].box
    photo[y : y + height, x : x + width // 4] = (60, 70, 120)
    [(found, _)] = paired(recognizer.recognize(photo), duck.objects)
    assert found.box[0] < x + width // 8


def test_an_object_cut_by_the_border_is_found(recognizer, duck):
    x, _, width, _ = duck.objects[0].box
    photo, true = pasted(duck, (200, 160), (-x - width // 5, 0))
    [found] = recognizer.recognize(photo)
    assert found.name == "duck" and is_placed(found, true)


@pytest.mark.parametrize("shape", [(1, 1), (15, 15), (20, 5000), (700, 1)])
def test_noise_of_any_size_shows_nothing(recognizer, shape):
    assert recognizer.recognize(np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)) == ()


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_plain_photo_shows_nothing(recognizer, level):
    assert recognizer.recognize(np.full((479, 641), level, np.uint8)) == ()


@pytest.mark.parametrize(
    ("size", "corner", "zoom", "smallest"),
    [((641, 479), (449, 319), 1, None), ((2400, 1800), (1500, 130), 2, None), ((4000, 3000), (200, 1700), 8, 0.125)],
)
def test_answers_are_in_the_photos_own_pixels(learned, recognizer, duck, size, corner, zoom, smallest):
    photo, true = pasted(duck, size, corner, zoom)
    answers = (learned.recognizer(smallest=smallest) if smallest else recognizer).recognize(photo)
    assert is_placed(*paired(answers, [true])[0], px=5 * zoom)


@pytest.mark.parametrize("smallest", [0, float("nan"), float("inf")])
def test_a_senseless_smallest_size_is_refused(learned, smallest):
    with pytest.raises(StationError, match="16 or more"):
        learned.recognizer(smallest=smallest)


def test_threads_may_share_a_recognizer(learned, recognizer, scene):
    photos = [scene([name], 1, phi_x=TRAINED).photo for name in ("duck", "truck")]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(learned.recognizer().recognize, 2 * photos))
    assert together == 2 * [recognizer.recognize(photo) for photo in photos] and all(together)


def test_the_command_uses_it_by_default_and_names_each_objects_model(learned, scene, tmp_path):
    Image.fromarray(scene(["duck", "truck"], phi_x=TRAINED).photo).save(photo := tmp_path / "both.png")
    done = CliRunner().invoke(app, ["--workspace", str(learned.workspace.root), "recognize", str(photo), "--json"])
    models = {found["name"]: found["model"] for found in json.loads(done.stdout)["objects"]}
    assert set(models) == {"duck", "truck"} and models["duck"] != models["truck"]
    assert all(model.startswith("learned-") for model in models.values())
