import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from station import Station, StationError
from station.testing import simulated_rig
from station.training.run import train
from station.workspace.models import changing_models


def shelf(station):
    return station.workspace.root / "models" / "paper"


def written(station):
    return {path: path.stat().st_mtime_ns for path in shelf(station).glob("versions/*/*/*")}


def test_with_nothing_to_do_no_journal_or_model_is_opened(small, monkeypatch):
    opened, real = [], Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: opened.append(path.suffix) or real(path, *a, **k))
    assert small.train(method="paper").current == ["cup", "duck"]
    assert ".json" in opened and not {".jsonl", ".npz", ".bmp"} & set(opened)


def test_new_times_alone_rebuild_nothing(small):
    for path in small.workspace.root.rglob("*"):
        os.utime(path, (1, 1))
    before = written(small)
    assert small.train(method="paper").current == ["cup", "duck"]
    assert written(small) == before


@pytest.mark.parametrize("after", ["frames read", "checked"])
def test_an_interrupted_run_keeps_the_old_models_and_its_own_work(small, ring, answer, tmp_path, after):
    def stop(line):
        if after in line:
            raise KeyboardInterrupt

    ring(small, tmp_path / "more", ["cup", "duck"], phi_x=50)
    old = answer(small.recognizer(method="paper"), small, "duck").model
    with pytest.raises(KeyboardInterrupt):
        train(small.workspace, method="paper", workers=1, log=stop)
    assert answer(small.recognizer(method="paper"), small, "duck").model == old
    done, partial = written(small), shelf(small) / "versions" / "cup" / ".0123.partial"
    partial.write_bytes(b"half")
    result = small.train(method="paper", workers=2)
    assert sorted(result.built + result.current) == ["cup", "duck"] and not partial.exists()
    assert done.items() < written(small).items()
    assert answer(small.recognizer(method="paper"), small, "duck").model != old


def test_a_full_disk_is_named_and_leaves_the_old_model(small, ring, answer, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    ring(small, tmp_path / "more", ["cup"], phi_x=50)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        result = small.train(method="paper")
    assert result.problems and all("No space left" in line for line in result.problems)
    assert not result.built and not list(shelf(small).rglob("*.partial"))
    assert answer(small.recognizer(method="paper"), small, "cup").name == "cup"


def test_one_command_at_a_time_changes_the_models(small):
    with changing_models(small.workspace):
        for change in (small.train, lambda: small.remove("cup"), lambda: small.rename("cup", "mug")):
            with pytest.raises(StationError, match="another command is training"):
                change()
        assert small.recognizer(method="paper").names == ["cup", "duck"]


def test_a_running_capture_and_one_set_aside_are_reported(small, report):
    results = []

    def meanwhile(task, done, total):
        if task.startswith("Capturing") and done > 3:
            results.append(small.train(method="paper"))
            raise KeyboardInterrupt

    shutil.copytree(small.workspace.folder("cup") / "pass-1", small.workspace.folder("cup") / "set-aside-1")
    with pytest.raises(KeyboardInterrupt):
        Station(small.workspace.root, progress=meanwhile).capture(
            "box", rig=simulated_rig(width=160, height=120), step=90
        )
    assert results[0].current == ["cup", "duck"]
    assert ["still running" in line for line in results[0].problems] == [True]
    assert ["set-aside-1: was set aside" in line for line in results[0].notes] == [True]
    assert report(small)["box"]["state"] == "no model"


def test_a_damaged_journal_fails_its_object_and_the_command(small, run):
    journal = small.workspace.folder("cup") / "pass-1" / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b"30.0", b"31.0", 1))
    done = run(small, "train", "--method", "paper", "--json")
    cup, duck = json.loads(done.stdout)["objects"]
    assert (done.exit_code, cup["state"], duck["state"]) == (1, "not rebuilt", "current")
    assert "journal.jsonl, line 1: damaged" in cup["problems"][0] and "\x1b" not in done.stderr


def test_a_worse_model_is_held_back_until_it_is_accepted(small, ring, answer, report, run, tmp_path):
    old = answer(small.recognizer(method="paper"), small, "cup").model
    ring(small, tmp_path / "bad", ["cup"], phi_x=31, spoilt=True)
    first, second = small.train(method="paper"), small.train(method="paper")
    assert (first.built, first.held, second.held, second.problems) == ([], ["cup"], ["cup"], [])
    assert "--accept cup" in first.problems[0] and first.problems == second.notes
    assert "scored" in report(small)["cup"]["held_because"]
    recognizer = small.recognizer(method="paper")
    assert answer(recognizer, small, "cup").model == old and "held back" in recognizer.notes[0]

    assert run(small, "train", "--method", "paper", "--accept", "cup").stdout.startswith("Trained 1 object")
    assert report(small)["cup"]["check"]["score"] < report(small)["cup"]["previous_score"]
    assert "station restore" in report(small)["cup"]["warning"]
    assert small.recognizer(method="paper").notes == []


def test_a_restored_model_stays_until_the_frames_change(small, ring, answer, run, tmp_path):
    def model():
        return answer(small.recognizer(method="paper"), small, "cup").model

    with pytest.raises(StationError, match="no previous model"):
        small.restore("cup", method="paper")
    old = model()
    ring(small, tmp_path / "more", ["cup"], phi_x=50)
    assert small.train(method="paper").built == ["cup"] and model() != old
    assert run(small, "restore", "cup", "--method", "paper").exit_code == 0
    assert small.train(method="paper").held == ["cup"] and model() == old
    ring(small, tmp_path / "yet more", ["cup"], phi_x=10)
    assert small.train(method="paper").built == ["cup"]
    assert len(list(shelf(small).glob("versions/cup/*/model.npz"))) == 2
    small.restore("cup", method="paper")
    assert model() == old


def test_a_model_from_before_self_checks_is_checked_but_not_rebuilt(small, report):
    shutil.rmtree(shelf(small) / "versions" / "cup")
    before = (shelf(small) / "cup.npz").stat().st_mtime_ns
    assert small.train(method="paper").built == []
    assert (shelf(small) / "cup.npz").stat().st_mtime_ns == before and report(small)["cup"]["check"]["score"] > 50
