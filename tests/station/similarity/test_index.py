import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from station import Station, StationError
from station.cli.app import app
from station.similarity import index as indexes
from station.similarity.curves import curve_of
from station.similarity.index import SimilarityIndex
from station.similarity.looks import Looker
from station.simulators.clutter import clutter


class CountingLooker(Looker):
    looks = 0

    def look(self, pixels, **options):
        self.looks += 1
        return super().look(pixels, **options)


@pytest.fixture(scope="module")
def loaded():
    return CountingLooker(None)


@pytest.fixture(autouse=True)
def looker(loaded, monkeypatch, tmp_path):
    """The real one, loaded once."""
    monkeypatch.setattr(indexes, "Looker", lambda weights: loaded)
    monkeypatch.setattr(indexes, "user_cache_path", lambda *_: tmp_path / "cache")
    loaded.looks = 0
    return loaded


@pytest.fixture(scope="module")
def pictures():
    return [clutter(240, 180, np.random.default_rng(seed), marks=60) for seed in range(4)]


@pytest.fixture
def folder(tmp_path, pictures):
    (folder := tmp_path / "bilder ä 花").mkdir()
    for number in range(3):
        Image.fromarray(pictures[number]).save(folder / f"{number}.jpg")
    return folder


@pytest.fixture
def film(tmp_path, pictures, write_video):
    """Three pans of a second. The first and last are over the two ends of one picture."""
    pans = [(pictures[0], 0), (pictures[1], 50), (pictures[0], 100)]
    frames = [picture[40:136, left + n : left + n + 128] for picture, left in pans for n in range(10)]
    return write_video(tmp_path / "film.mp4", frames), frames


def names(matches):
    return [match.file[-5:] for match in matches]


def test_a_stretched_part_finds_its_image(folder, pictures):
    index = Station(folder.parent / "no workspace").similar(folder)
    matches = index.query(cv2.resize(pictures[1][70:, 20:150], (300, 200)))
    assert names(matches)[0] == "1.jpg" and matches[0].score > 0.85 > matches[1].score >= matches[2].score
    assert index.query(folder / "2.jpg", top=1)[0].score == pytest.approx(1, abs=0.01)
    assert sorted(path.name for path in folder.parent.iterdir()) == [folder.name, "cache"]
    assert len(list(folder.iterdir())) == 3


def test_only_new_and_changed_files_are_read_and_removed_ones_vanish(folder, pictures, looker, tmp_path, monkeypatch):
    index = SimilarityIndex(folder)
    monkeypatch.chdir(folder)
    assert (SimilarityIndex(".").files_read, looker.looks) == (0, 3)
    (folder / "0.jpg").unlink()
    Image.fromarray(pictures[3]).save(folder / "1.jpg")
    index.update()
    assert (index.files_read, looker.looks) == (1, 4)
    assert names(index.query(pictures[3])) == ["1.jpg", "2.jpg"]
    with closing(sqlite3.connect(tmp_path / "cache/similar/index.sqlite")) as kept:
        assert kept.execute("SELECT count(*) FROM pictures").fetchone() == (2,)


@pytest.mark.parametrize("video", [False, True])
def test_an_interrupted_run_keeps_its_work(folder, film, looker, tmp_path, video):
    source, calls = film[0] if video else folder, iter(range(2))

    def interrupt(*_):
        if next(calls, None) is None:
            raise KeyboardInterrupt

    whole = SimilarityIndex(source, folder=tmp_path / "other")
    needed = looker.looks
    with pytest.raises(KeyboardInterrupt):
        SimilarityIndex(source, progress=interrupt)
    looker.looks = 0
    resumed = SimilarityIndex(source)
    assert looker.looks == needed - 2
    assert resumed.query(film[1][5]) == whole.query(film[1][5])


@pytest.mark.parametrize(
    "damage",
    [None, "PRAGMA user_version = 999", "DROP TABLE files", "UPDATE pictures SET detail = substr(detail, 1, 900)"],
)
def test_a_damaged_or_outdated_index_is_made_again(folder, pictures, tmp_path, damage):
    before, file = SimilarityIndex(folder).query(pictures[2]), tmp_path / "cache/similar/index.sqlite"
    if damage is None:
        file.write_bytes(file.read_bytes()[5000:])
    else:
        with closing(sqlite3.connect(file)) as kept, kept:
            kept.execute(damage)
    index = SimilarityIndex(folder)
    assert (index.query(pictures[2]), index.files_read) == (before, 3)


def test_runs_may_share_an_index(folder, pictures):
    with ThreadPoolExecutor(3) as pool:
        rankings = list(pool.map(lambda _: SimilarityIndex(folder).query(pictures[1]), range(3)))
    assert rankings[0] == rankings[1] == rankings[2] and SimilarityIndex(folder).files_read == 0


def test_an_index_that_cannot_be_kept_is_one_line(folder):
    with pytest.raises(StationError, match="give --index another folder"):
        SimilarityIndex(folder, folder=folder / "0.jpg" / "index")


def test_the_command_ranks_shots_and_images_and_reports_bad_files(folder, film, tmp_path):
    (folder / "0.jpg").write_bytes(b"no photo")
    (folder / "1.jpg").unlink()
    (folder / "cut.mp4").write_bytes(film[0].read_bytes()[:3000])
    shutil.copy(film[0], folder)
    Image.fromarray(film[1][26][20:, 10:100]).save(query := tmp_path / "query.jpg", quality=40)
    done = CliRunner().invoke(app, ["similar", str(query), str(folder), str(tmp_path / "gone"), "--json"])
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.exit_code == 1 and all(name in done.stderr for name in ("0.jpg", "cut.mp4", "gone"))
    assert (lines[0]["file"], lines[0]["start_s"], lines[0]["end_s"]) == (str(folder / "film.mp4"), 2, 3)
    assert sorted(line.get("start_s", -1) for line in lines) == [-1, 0, 1, 2]
    assert [line["score"] for line in lines] == sorted((line["score"] for line in lines), reverse=True)
    done = CliRunner().invoke(app, ["similar", str(query), str(folder / "film.mp4"), "--top", "1"])
    assert (done.exit_code, done.stderr) == (0, "") and done.stdout.endswith("film.mp4  0:02.0 to 0:03.0\n")


def test_odd_pictures_are_ranked_too(tmp_path, pictures):
    (folder := tmp_path / "odd").mkdir()
    for number, shape in enumerate([(1, 1), (2, 3000), (300, 300)]):
        Image.fromarray(np.full(shape, 255, np.uint8)).save(folder / f"{number}.png")
    index = SimilarityIndex(folder)
    for query in (pictures[0], np.zeros((1, 1), np.uint8)):
        assert [0 <= match.score <= 1 for match in index.query(query)] == [True] * 3
    assert SimilarityIndex(tmp_path / "gone").query(pictures[0]) == []


def plot(gain, *, polar, ink, paper=(255, 255, 255), panel=None, grid=(190,) * 3, side=400, width=2, lines=4):
    picture, middle, reach = np.full((side, side, 3), paper, np.uint8), side // 2, int(0.4 * side)
    low, high, angles = middle - reach, middle + reach, np.linspace(0, 2 * np.pi, 360)
    if polar:
        cv2.circle(picture, (middle, middle), reach, panel or paper, -1)
        for step in range(1, lines + 1):
            cv2.circle(picture, (middle, middle), reach * step // lines, grid, 1, cv2.LINE_AA)
            spoke = reach * np.array([np.cos(step * np.pi / lines), np.sin(step * np.pi / lines)])
            cv2.line(picture, np.int32(middle + spoke), np.int32(middle - spoke), grid, 1, cv2.LINE_AA)
        points = middle + 0.9 * reach * gain(angles)[:, None] * np.c_[np.cos(angles), -np.sin(angles)]
    else:
        cv2.rectangle(picture, (low, low), (high, high), panel or paper, -1)
        for at in np.linspace(low, high, lines + 1).astype(int):
            picture[at, low:high] = picture[low:high, at] = grid
        points = np.c_[np.linspace(low, high, 360), high - 10 - 1.7 * reach * gain(angles)]
    cv2.polylines(picture, [np.int32(points)], False, ink, width, cv2.LINE_AA)
    cv2.putText(picture, f"Gain at {side} MHz", (low, low // 2), 0, side / 800, [255 - each for each in paper])
    return picture


@pytest.mark.parametrize("polar", [True, False])
def test_a_plot_is_ranked_by_its_curve_not_its_style(tmp_path, pictures, polar):
    gains = [
        lambda angle: (1 + np.cos(angle)) / 2,
        lambda angle: (1 - np.cos(angle)) / 2,
        lambda angle: abs(np.cos(angle)),
        lambda angle: 0.9 + 0 * angle if polar else angle / 7,
    ]
    styles = [
        {"ink": (0, 0, 0), "side": 600, "lines": 6, "grid": (150, 190, 255)},
        {"ink": (255, 255, 0), "paper": (0, 0, 0), "grid": (90, 90, 90), "side": 260, "width": 1},
        {"ink": (20, 20, 20), "panel": (255, 250, 190), "width": 3},
        {"ink": (0, 0, 0), "lines": 2},
    ]
    (folder := tmp_path / "plots").mkdir()
    Image.fromarray(pictures[0]).save(folder / "p.png")
    for number, (gain, style) in enumerate(zip(gains, styles, strict=True)):
        Image.fromarray(plot(gain, polar=polar, **style)).save(folder / f"{number}.png")
    index = SimilarityIndex(folder)
    for number, gain in enumerate(gains):
        ranked = names(index.query(plot(gain, polar=polar, **styles[number - 1])))
        assert (ranked[0], ranked[-1]) == (f"{number}.png", "p.png")
    ink = plot(gains[2], polar=polar, ink=(0, 0, 0))
    assert names(index.query(np.dstack([0 * ink, 255 - ink[..., 0]])))[0] == "2.png"


def test_text_and_flat_objects_are_no_plots_but_a_bare_curve_is():
    page, box, bare = np.full((3, 400, 400, 3), 255, np.uint8)
    for row in range(20, 400, 16):
        cv2.putText(page, "A vase of the fifth century, from the harbour", (10, row), 0, 0.5, (0, 0, 0))
    cv2.fillConvexPoly(box, np.int32([(100, 80), (280, 120), (300, 300), (120, 260)]), (200, 30, 30))
    cv2.polylines(bare, [np.int32([(20, 300), (150, 60), (250, 340), (380, 200)])], False, (0, 0, 0), 2)
    assert [curve_of(each) is not None for each in (page, box, bare)] == [False, False, True]


def test_an_unplugged_disk_is_not_forgotten(folder):
    index, away = SimilarityIndex(folder), folder.rename(folder.with_name("away"))
    index.update()
    assert (len(index), len(index.problems)) == (0, 1)
    away.rename(folder)
    index.update()
    assert (len(index), index.files_read, index.problems) == (3, 0, [])


def test_twelve_bits_in_a_file_of_sixteen_are_not_taken_for_black(pictures, tmp_path):
    greys = [np.asarray(Image.fromarray(each).convert("L")) for each in pictures[:2]]
    for number, grey in enumerate(greys):
        Image.fromarray(grey.astype(np.uint16) * 16 + 3).save(tmp_path / f"{number}.tif")
    index = SimilarityIndex(tmp_path)
    for query in (tmp_path / "1.tif", greys[1].astype(np.uint16) * 16 + 3):
        assert index.query(query) == index.query(greys[1])
    assert index.query(greys[1])[0].file.endswith("1.tif") and index.query(greys[1])[0].score > 0.99
