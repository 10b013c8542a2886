import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from station.cli.app import app
from station.errors import StationError

IMPORT = ("import", "scans", "--pattern", "{object}__{index}.png", "--step", "90")


def station(*arguments):
    return CliRunner().invoke(app, ["--workspace", "lab", *arguments])


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    for index in range(3):
        Image.new("L", (8, 8), index).save(f"scans/cup__{index}.png")


def test_import_list_verify_export():
    assert station(*IMPORT).stdout == "Imported 3 frames of 1 object\n"
    row = " ".join(station("list").stdout.splitlines()[1].split())
    assert row == "cup pass-1 imported 3 of 3 default 1 at 0 3, widest gap 180"
    assert json.loads(station("list", "--json").stdout)["objects"][0]["passes"][0]["frames"] == 3
    assert station("verify").stdout == "Checked 3 files: all whole\n"
    assert station("export", "out", "--format", "folder").stdout == "Exported 3 frames to out\n"
    again = station("import", "out")
    assert (again.exit_code, again.stdout) == (0, "Imported 0 frames of 0 objects; 3 already stored\n")


def test_a_bad_photo_fails_the_import_after_the_rest(tmp_path):
    (tmp_path / "scans" / "cup__3.png").touch()
    result = station(*IMPORT)
    assert (result.exit_code, result.stdout) == (1, "Imported 3 frames of 1 object; 1 error\n")
    assert "cup__3.png: the file is empty" in result.stderr
    checked = station("verify")
    assert (checked.exit_code, "has 3 of 4 frames" in checked.stdout) == (0, True)


def test_damage_fails_verify_and_export(tmp_path):
    station(*IMPORT)
    next(tmp_path.glob("lab/objects/cup/pass-1/frames/*")).unlink()
    result = station("verify", "--json")
    assert (result.exit_code, len(json.loads(result.stdout)["damage"])) == (1, 1)
    assert station("export", "out").exit_code == 1


def test_verify_does_not_pass_a_folder_that_is_no_workspace():
    assert isinstance(station("verify").exception, StationError)


def test_a_missing_step_is_wrong_usage():
    result = station(*IMPORT[:-2])
    assert (result.exit_code, "needs --step" in result.stderr) == (2, True)
