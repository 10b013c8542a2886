import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from station import Station, StationError
from station.cli.app import app
from station.photos import read_photo
from station.texture.copies import groups_of, thumbnail
from station.texture.judging import Judge, Measured, calibrate
from station.texture.maps import Mapper

GRAINS = {"fein": (1, 1), "grob 粗": (4, 4), "lamellar": (0.7, 6)}
SIDE = 112


def grain(name, seed, shape=(SIDE, SIDE)):
    rng = np.random.default_rng(seed)
    across, along = GRAINS[name]
    field = cv2.GaussianBlur(rng.normal(size=shape), (0, 0), across, sigmaY=along)
    return np.clip(rng.uniform(110, 140) + field / field.std() * rng.uniform(25, 35), 0, 255).astype(np.uint8)


def write(folder, counts, shape=(SIDE, SIDE)):
    for number, (name, count) in enumerate(zip(GRAINS, counts, strict=False)):
        (folder / name).mkdir(parents=True)
        for seed in range(count):
            Image.fromarray(grain(name, 100 * number + seed, shape)).save(folder / name / f"{seed}.png")
    return folder


def run(station, *arguments):
    return CliRunner().invoke(app, ["--workspace", str(station.workspace.root), *map(str, arguments)])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    station = Station((folder := tmp_path_factory.mktemp("texture")) / "lab")
    report = station.train_textures(write(folder / "classes", (5, 5, 5)))
    assert (report.accuracy, report.tile, report.problems) == (1, SIDE, [])
    return station


@pytest.fixture(scope="module")
def classifier(lab):
    return lab.texture_classifier()


def test_new_images_are_named_at_any_size_and_turn(classifier):
    for name in GRAINS:
        for pixels in (grain(name, 999), grain(name, 998, (150, 250)).T):
            texture = classifier.classify(pixels)
            assert texture.name == name and 0.6 < texture.confidence <= 1


def test_strangers_have_no_name(classifier):
    squares = (np.indices((SIDE, SIDE)) // 16).sum(axis=0) % 2 * 1.0
    for pixels in (np.full((SIDE, SIDE), 128, np.uint8), squares):
        line = classifier.classify(pixels).to_json()
        assert (line["name"], line["confidence"]) == (None, 0) and line["nearest"] in GRAINS


def test_sixteen_bits_give_the_same_answer(classifier, tmp_path):
    pixels = grain("fein", 999)
    for factor in (16, 257):
        Image.fromarray(pixels.astype(np.uint16) * factor).save(tmp_path / "deep.tif")
        assert classifier.classify(tmp_path / "deep.tif") == classifier.classify(pixels)


def test_a_map_shows_where_each_class_lies(classifier, tmp_path):
    shape = (SIDE, 2 * SIDE)
    pixels = np.hstack([grain("fein", 999, shape), grain("grob 粗", 999, shape), np.zeros(shape, np.uint8)])
    texture = classifier.classify(pixels, draw=tmp_path / "map.jpg")
    assert [set(part[:, 5:-5].ravel()) for part in np.split(texture.map.cells, 3, axis=1)] == [{0}, {1}, {-1}]
    assert [texture.map.shares[name] for name in ("fein", "grob 粗", None)] == pytest.approx([1 / 3] * 3, abs=0.1)
    assert texture.confidence == classifier.classify(pixels).confidence
    with Image.open(tmp_path / "map.jpg") as picture:
        orange, blue = (np.asarray(picture)[20:90, left : left + 70].mean(axis=(0, 1)) for left in (50, 300))
    assert orange[0] > orange[2] + 50 and blue[2] > blue[0] + 50


@pytest.mark.parametrize(("nearest", "distance", "named"), [(0, -0.4, True), (1, 0.2, False)])
def test_a_border_is_mapped_but_a_stranger_near_a_loose_class_is_not(nearest, distance, named):
    mapper = Mapper(("tight", "loose"), Judge(1, np.array([-1.0, 0.0])), (SIDE, 2 * SIDE), SIDE)
    halves = np.eye(2)[np.arange(8) // 4][:, None].repeat(8, axis=1)
    for left in (0, SIDE):
        mapper.add((0, left), halves, Measured(np.eye(2)[[nearest]], np.array([distance])))
    assert set(mapper.finished().shares) == ({"tight", "loose"} if named else {None})


@pytest.mark.parametrize("shape", [(56, 60), (70, 300), (135, 135)])
def test_odd_sizes_are_mapped_whole(classifier, shape):
    cells = classifier.classify(grain("fein", 999, shape), map=True).map.cells
    assert cells.shape == tuple(round(side / 14) for side in shape)


def test_the_command_goes_on_past_bad_images(lab, tmp_path):
    Image.fromarray(grain("lamellar", 999)).save(tmp_path / "a.png")
    Image.fromarray(grain("fein", 999, (20, 20))).save(tmp_path / "b.png")
    (tmp_path / "c.tif").write_text("notes")
    done = run(lab, "texture", "classify", tmp_path, "--json", "--map", tmp_path / "maps")
    good, small, broken = map(json.loads, done.stdout.splitlines())
    assert (done.exit_code, good["file"], good["name"]) == (1, str(tmp_path / "a.png"), "lamellar")
    assert good["shares"] == [{"name": "lamellar", "share": 1}] and (tmp_path / good["map"]).exists()
    assert "under half a tile" in small["error"] and "not a readable" in broken["error"]


def test_the_model_is_not_taken_for_an_object(lab):
    assert (lab.objects(), run(lab, "list").output) == ([], "Models of textures: learned\n")
    assert json.loads(run(lab, "list", "--json").stdout) == {"objects": [], "textures": ["learned"]}


def test_the_model_travels_in_a_pack_and_is_verified(lab, tmp_path):
    file, there = tmp_path / "pack.zip", Station(tmp_path / "there")
    assert run(lab, "pack", file).stdout.startswith("Packed 1 texture model into")
    assert there.unpack(file).needs_weights
    with pytest.raises(StationError, match="--replace"):
        there.unpack(file)
    own, path = (each.workspace.root / "models" / "texture" / "learned.npz" for each in (lab, there))
    assert path.read_bytes() == own.read_bytes()
    assert run(there, "verify").stdout == "Checked 1 file: all whole\n"

    path.write_bytes(own.read_bytes()[:99_000] + b"????" + own.read_bytes()[99_004:])
    done = run(there, "verify")
    assert done.exit_code == 1 and "learned.npz: the model is damaged; run `station texture train" in done.stdout


def test_a_model_under_the_other_method_s_name_is_refused(lab, tmp_path):
    (folder := tmp_path / "models" / "texture").mkdir(parents=True)
    shutil.copy(lab.workspace.root / "models" / "texture" / "learned.npz", folder / "paper.npz")
    for use in (lambda there: there.texture_classifier(method="paper"), lambda there: there.pack(tmp_path / "a.zip")):
        with pytest.raises(StationError, match="damaged; run `station texture train FOLDER --method paper`"):
            use(Station(tmp_path))


def test_the_paper_s_method_reports_what_it_confuses(tmp_path):
    folder, station = write(tmp_path / "classes", (8, 8), (SIDE, 300)), Station(tmp_path / "lab")
    for file in (folder / "grob 粗").iterdir():
        Image.fromarray(read_photo(file).pixels // 3).save(file)
    (folder / "fein" / "3.png").rename(folder / "grob 粗" / "misfiled.png")
    (folder / "fein" / "cut.png").write_bytes((folder / "fein" / "0.png").read_bytes()[:900])
    shutil.copy(folder / "fein" / "0.png", folder / "fein" / "9.png")
    done = run(station, "texture", "train", folder, "--method", "paper", "--json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["images"], report["accuracy"]) == (1, 17, pytest.approx(16 / 17))
    assert report["classes"]["grob 粗"]["taken_for"] == {"fein": 1}
    assert "cut.png: the photo is cut short" in done.stderr and "copies were held out" in done.stderr
    assert station.texture_classifier(method="paper").classify(grain("grob 粗", 999) // 3).name == "grob 粗"

    (path := station.workspace.root / "models" / "texture" / "paper.npz").write_bytes(path.read_bytes()[:900])
    with pytest.raises(StationError, match="damaged; run `station texture train"):
        station.texture_classifier(method="paper")
    with pytest.raises(StationError, match="no learned model of textures"):
        station.texture_classifier()


def test_copies_do_not_lift_the_accuracy(tmp_path):
    for number in range(16):
        (folder := tmp_path / "same" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        for turn in ("x", "y", "z"):
            Image.fromarray(grain("grob 粗", number)).save(folder / f"{turn}{number}.jpg", quality=ord(turn) - 30)
    assert Station(tmp_path).train_textures(tmp_path / "same", method="paper").accuracy < 0.8


def test_copies_are_told_from_likenesses():
    rng, original = np.random.default_rng(0), grain("grob 粗", 0, (200, 300))
    recompressed = cv2.imdecode(cv2.imencode(".jpg", original, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], 0)
    copies = [original, recompressed, original.T, original[::-1] // 2, cv2.resize(original, (150, 100))]
    weaves = [128 + 80 * np.sin(np.arange(200) / 4) + rng.normal(0, 5, (200, 200)) for _ in range(3)]
    barred = [np.pad(grain("fein", seed, (180, 200)) // 4, ((0, 20), (0, 0)), constant_values=255) for seed in range(3)]
    groups = groups_of([thumbnail(each.astype(np.uint8)[..., None].repeat(3, 2)) for each in copies + weaves + barred])
    assert groups.tolist() == [0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6]


def test_confidences_and_rejections_come_true():
    rng = np.random.default_rng(0)

    def images(count):
        labels = np.arange(count) % 3
        densities = 50 * (1.5 * np.eye(3)[labels] + rng.normal(size=(count, 3)))
        return [Measured(row[None], rng.normal(size=1)) for row in densities], labels

    judge, (fresh, labels) = calibrate(*images(900), 900), images(2000)
    found, confidence, familiar = np.array([judge.image(image) for image in fresh]).T
    for part in (confidence < 0.7, confidence >= 0.7):
        assert (found == labels)[part].mean() == pytest.approx(confidence[part].mean(), abs=0.04)
    assert familiar.mean() > 0.997 and not judge.image(Measured(fresh[0].densities, np.array([5.0]))).familiar


@pytest.mark.parametrize(
    ("counts", "message"), [((3,), "only the class fein"), ((3, 2), "but grob 粗 has 2"), ((0, 0), "holds no photos")]
)
def test_too_little_to_learn_from_is_refused(tmp_path, counts, message):
    with pytest.raises(StationError, match=message):
        Station(tmp_path / "lab").train_textures(write(tmp_path / "classes", counts))
    assert not (tmp_path / "lab").exists()


def test_a_class_of_copies_is_refused(tmp_path):
    folder = write(tmp_path / "classes", (3, 1))
    for name in ("1.png", "2.png"):
        shutil.copy(folder / "grob 粗" / "0.png", folder / "grob 粗" / name)
    with pytest.raises(StationError, match="grob 粗 has 1"):
        Station(tmp_path).train_textures(folder, method="paper")
