import io
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

from station import StationError
from station.cli.training import remove
from station.tables import read_table
from station.workspace.contexts import Context, Contexts


@pytest.fixture
def placed(small):
    for place, counts in {"kitchen": {"cup": 3, "duck": 1}, "shelf": {"cup": 2}}.items():
        Contexts(small.workspace).save(place, Context(photos=4, counts=counts, counted_by="truth.csv"))
    return small


def mentions(station, name):
    return [path for path in station.workspace.root.rglob("*") if name in path.name]


def test_a_renamed_object_needs_no_training(placed, answer, run):
    truth = placed.workspace.folder("cup") / "pass-1" / "truth.csv"
    truth.write_text("file,object,t_x\nframes/1.png,cup,-3.5\n")
    assert run(placed, "rename", "cup", "=Tässe 1/2").exit_code == 0
    assert answer(placed.recognizer(method="paper"), placed, "=Tässe 1/2").name == "=Tässe 1/2"
    assert placed.train(method="paper").current == ["=Tässe 1/2", "duck"] and not mentions(placed, "cup")
    assert placed.contexts()["kitchen"].counts == {"=Tässe 1/2": 3, "duck": 1}
    truth = placed.workspace.folder("=Tässe 1/2") / "pass-1" / "truth.csv"
    assert [row.text("object") for row in read_table(truth, required=["object"])] == ["=Tässe 1/2"]
    assert truth.read_text("utf-8").endswith(",-3.5\n")


@pytest.mark.parametrize(
    ("old", "new", "words"), [("cup", "Duck", "exists"), ("mug", "jug", "no such"), ("cup", "", "empty")]
)
def test_a_bad_rename_changes_nothing(small, old, new, words):
    with pytest.raises(StationError, match=words):
        small.rename(old, new)
    assert small.objects() == small.recognizer(method="paper").names == ["cup", "duck"]


def test_a_name_that_an_import_has_just_begun_is_not_taken(small):
    with small.workspace.writing("mug", "imported"), pytest.raises(StationError, match="mug: a capture or import"):
        small.rename("cup", "mug")
    assert small.objects() == ["cup", "duck"]


def test_an_interrupted_rename_is_finished_by_repeating_it(small, monkeypatch):
    def rename(path, target, real=Path.rename):
        if path.parent.name == "objects":
            raise KeyboardInterrupt
        return real(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", rename)
        small.rename("cup", "mug")
    small.rename("cup", "mug")
    assert small.train(method="paper").current == ["duck", "mug"]


def test_frames_are_removed_only_after_a_yes(placed, run, monkeypatch):
    assert "add --yes" in str(run(placed, "remove", "cup").exception)
    with monkeypatch.context() as patch, pytest.raises(typer.Abort):
        patch.setattr(sys, "stdin", terminal := io.StringIO("\n"))
        terminal.isatty = lambda: True
        remove(SimpleNamespace(obj=placed.workspace.root), "cup")
    with placed.workspace.writing("cup", "imported"), pytest.raises(StationError, match="is writing it"):
        placed.remove("cup")
    assert placed.objects() == ["cup", "duck"]
    assert run(placed, "remove", "cup", "--yes").exit_code == 0
    assert not mentions(placed, "cup") and placed.recognizer(method="paper").names == ["duck"]
    assert {name: context.counts for name, context in placed.contexts().items()} == {"kitchen": {"duck": 1}}


def test_a_model_without_frames_is_removed_without_asking(small, run):
    shutil.rmtree(small.workspace.folder("cup"))
    assert run(small, "remove", "cup").exit_code == 0 and not mentions(small, "cup")


def test_an_open_recognizer_follows_the_models(small, answer):
    recognizer = small.recognizer(method="paper")
    small.rename("cup", "mug")
    assert answer(recognizer, small, "mug").name == "mug"
