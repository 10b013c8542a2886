import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from station.cli.app import main
from station.testing import SceneStyle, built_in, write_scenes


@pytest.fixture
def photos(tmp_path):
    known, style = {name: built_in(name) for name in ("cup", "duck")}, SceneStyle(phi_x=(10, 50))
    write_scenes(tmp_path / "photos", known, (192, 160), np.random.default_rng(0), count=4, style=style)
    return tmp_path / "photos"


@pytest.fixture
def here(monkeypatch, capsys):
    """As `command`, but in this process, which saves a second or two of imports each time."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["station", *map(str, arguments)])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it.
        with pytest.raises(SystemExit) as ended:
            main()
        stdout, stderr = capsys.readouterr()
        return SimpleNamespace(returncode=ended.value.code, stdout=stdout, stderr=stderr)

    return run


@pytest.fixture
def station(here, trained):
    return lambda *arguments: here("--workspace", trained.workspace.root, *arguments, "--method", "paper")


def test_recognize_prints_a_line_a_photo_and_fails_for_a_bad_one(station, photos, tmp_path):
    (photos / "0001.png").write_bytes((photos / "0001.png").read_bytes()[:500])
    done = station("recognize", photos, photos / "0000.png", "--json", "--draw", tmp_path / "out")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [line["objects"][0]["name"] for line in lines if "error" not in line] == ["cup", "cup", "duck", "cup"]
    assert set(lines[0]["objects"][0]["pose"]) == {"t_x", "t_y", "t_z", "phi_x", "phi_y", "phi_z"}
    assert lines[1]["file"] == str(photos / "0001.png")
    pictures = sorted((tmp_path / "out").iterdir())
    assert [path.name for path in pictures] == ["0000.found.jpg", "0000.found2.jpg", "0002.found.jpg", "0003.found.jpg"]


def test_finding_nothing_is_a_success_and_an_empty_folder_is_not(station, tmp_path):
    assert station("recognize", tmp_path).returncode == 1
    Image.new("RGB", (200, 200)).save(tmp_path / "black.jpg")
    done = station("recognize", tmp_path)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'black.jpg'}: no trained object\n")


@pytest.mark.parametrize("scale", ["0.6:1.4", "140:60", "large", "nan:100"])
def test_a_bad_scale_is_wrong_usage(station, photos, scale):
    done = station("recognize", photos, "--scale", scale)
    assert done.returncode == 2
    assert "60:140" in done.stderr


def test_evaluate_fails_below_a_required_rate(station, photos):
    done = station("evaluate", photos, "--json", "--min-class", "100", "--min-pose", "75")
    assert (done.returncode, json.loads(done.stdout)["class"]) == (0, 100)
    truth = photos / "truth.csv"
    truth.write_text(truth.read_text().replace("duck", "truck", 1))
    done = station("evaluate", photos, "--min-class", "80")
    assert done.returncode == 1
    assert "truck taken for duck" in done.stdout
    assert "75.00 %, below the 80 %" in done.stderr


SHORTER_DEMO = """
from station import demo
show, demo.STEP_DEG = demo._SHOWS["paper"], 30
demo._SHOWS["paper"] = show._replace(objects=show.objects[:2], frames=(30, 60), photos=10)
"""


def test_the_papers_demo_needs_no_download_and_ends_by_naming_its_picture(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = command("demo", "--method", "paper", cwd=tmp_path, first=SHORTER_DEMO)
    assert done.returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported and not {"huggingface_hub", "onnx", "onnxruntime", "safetensors"} & imported
    assert float(done.stdout.split("class")[1].split()[0]) >= 95
    with Image.open(done.stdout.splitlines()[-1].partition(": ")[2]) as picture:
        assert picture.width > 1000


def test_the_demo_keeps_out_of_other_folders(here, tmp_path):
    (tmp_path / "notes.txt").touch()
    assert here("demo", tmp_path).returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_pictures_drawn_into_the_photos_folder_are_not_taken_for_photos(station, photos):
    first = station("recognize", photos, "--draw", photos)
    files = sorted(photos.iterdir())
    assert station("recognize", photos, "--draw", photos).stdout == first.stdout != ""
    assert sorted(photos.iterdir()) == files


def test_a_picture_or_a_path_that_fails_does_not_stop_a_batch(station, photos, tmp_path):
    (tmp_path / "out" / "0000.found.jpg").mkdir(parents=True)
    done = station("recognize", "", photos, "--draw", tmp_path / "out")
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 4)
    assert "0000.found.jpg" in done.stderr
    assert (tmp_path / "out" / "0003.found.jpg").is_file()


def test_recognize_names_a_model_that_is_out_of_date(command, trained_copy, write_frames, photos, tmp_path):
    trained_copy.import_folder(write_frames(tmp_path / "more", ["cup"], [(70, 0)]))
    done = command("--workspace", trained_copy.workspace.root, "recognize", photos, "--method", "paper")
    assert done.stderr == "note: cup: its model is out of date; run `station train --method paper`\n"
