import shutil
from datetime import UTC, datetime

import numpy as np
import pytest

from station import Station, StationError
from station.testing import simulated_rig
from station.workspace.records import Event

RING = [(30, phi_y) for phi_y in range(0, 360, 30)]


def model_file(station, name):
    return station.workspace.root / "models" / "paper" / f"{name}.npz"


def test_only_what_changed_is_built(trained_copy, write_frames, tmp_path):
    assert trained_copy.train(method="paper").built == []
    trained_copy.import_folder(write_frames(tmp_path / "more", ["cup", "house"], [(70, 0), (70, 90)]))
    result = trained_copy.train(method="paper")
    assert (result.built, result.current) == (["cup", "house"], ["duck", "truck"])


@pytest.mark.parametrize("kept", [0, 100, 0.5, -1])
def test_a_damaged_model_is_named_and_then_rebuilt(trained_copy, kept):
    path = model_file(trained_copy, "duck")
    data = path.read_bytes()
    middle = len(data) // 2
    path.write_bytes(data[:middle] + b"????" + data[middle + 4 :] if kept == 0.5 else data[:kept])
    with pytest.raises(StationError, match=r"duck\.npz.*station train"):
        trained_copy.recognizer(method="paper")
    assert trained_copy.train(method="paper").built == ["duck"]
    assert "duck" in trained_copy.recognizer(method="paper").names


def test_a_damaged_frame_fails_its_object_alone(write_frames, tmp_path):
    station = Station(tmp_path / "workspace")
    station.import_folder(write_frames(tmp_path / "frames", ["cup", "duck"], RING))
    (damaged := station.frames("cup")[3].path).write_bytes(b"")
    result = station.train(method="paper")
    assert result.built == ["duck"]
    assert [damaged.name in problem for problem in result.problems] == [True]
    assert ["cup: has no model" in note for note in station.recognizer(method="paper").notes] == [True]


def test_frames_that_show_nothing_give_no_model(write_frames, tmp_path):
    station = Station(tmp_path / "workspace")
    noise = np.random.default_rng(0).integers
    blank = write_frames(tmp_path / "frames", ["cup"], RING, edit=lambda p, pose: (noise(0, 5, p.shape, "u1"), pose))
    station.import_folder(blank)
    result = station.train(method="paper")
    assert not result.built
    assert "backdrop" in result.problems[0]


def test_an_unfinished_capture_is_left_out(tmp_path):
    def interrupt(task, done, total):
        if task.startswith("Capturing") and done > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Station(tmp_path, progress=interrupt).capture("cup", rig=simulated_rig(width=160, height=120), step=45)
    result = Station(tmp_path).train(method="paper")
    assert not result.built
    assert "finish it" in result.problems[0]


def test_a_model_outlives_its_frames_and_training_says_so(trained_copy):
    shutil.rmtree(trained_copy.workspace.root / "objects" / "cup")
    assert ["cup: has no frames" in note for note in trained_copy.train(method="paper").notes] == [True]
    assert "cup" in trained_copy.recognizer(method="paper").names


def test_an_empty_workspace_names_the_next_step(tmp_path):
    with pytest.raises(StationError, match="station capture"):
        Station(tmp_path).train(method="paper")
    with pytest.raises(StationError, match="station train"):
        Station(tmp_path).recognizer(method="paper")


@pytest.mark.parametrize(("old", "new"), [("cup,0,", "cup,dim,"), (",30,60,", ",30,65,")])
def test_a_corrected_light_or_angle_outdates_the_model(write_frames, tmp_path, old, new):
    station, table = Station(tmp_path / "workspace"), write_frames(tmp_path / "frames", ["cup"], RING) / "poses.csv"
    station.import_folder(table.parent)
    station.train(method="paper")
    assert station.recognizer(method="paper").notes == []
    table.write_text(table.read_text().replace(old, new))
    assert station.import_folder(table.parent).withdrawn
    assert ["cup: its model is out of date" in note for note in station.recognizer(method="paper").notes] == [True]
    assert station.train(method="paper").built == ["cup"]
    assert station.recognizer(method="paper").notes == []


def test_a_journal_that_grows_by_no_frame_leaves_the_model_current(trained_copy):
    trained_copy.workspace.passes("cup")[0].record([Event(event="noted", time=datetime.now(UTC), details={})])
    assert trained_copy.recognizer(method="paper").notes == trained_copy.train(method="paper").built == []


def test_a_model_that_cannot_be_written_is_named(trained_copy):
    model_file(trained_copy, "cup").unlink()
    model_file(trained_copy, "cup").mkdir()
    result = trained_copy.train(method="paper")
    assert result.current == ["duck", "truck"]
    assert [problem.startswith(f"{model_file(trained_copy, 'cup')}: ") for problem in result.problems] == [True]
    with pytest.raises(StationError, match=r"cup\.npz"):
        trained_copy.recognizer(method="paper")
