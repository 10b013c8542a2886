import errno
from datetime import UTC, datetime

import numpy as np
import pytest

from station.calibration.pose import Pose
from station.errors import StationError
from station.export.folder import export_folder
from station.importing import import_folder
from station.photos import encode_png
from station.workspace.records import Frame, PassInfo
from station.workspace.store import Workspace

POSE = Pose(phi_x=-4.5, phi_y=5.625, phi_z=0.1, t_x=-1.25, t_y=3, t_z=80)


def add(workspace, name, shade, *, source="imported", centred=True):
    info = PassInfo(source=source, started=datetime.now(UTC), centred=centred, expected=1)
    data = encode_png(np.full((4, 4, 3), shade, np.uint8), simulated=source == "simulated")
    with workspace.writing(name, source):
        held = workspace.start_pass(name, info)
        stored, mask = held.store("frames/a.png", data).model_dump(), held.store("masks/a.png", data)
        held.record([Frame(**stored, width=4, height=4, source=source, light="-1 EV", pose=POSE, mask=mask)])
    return held


def contents(workspace):
    return [
        (name, held.folder.name, held.read(frame), held.read(frame.mask), frame.pose, frame.light, frame.source)
        for name in workspace.objects()
        for held in workspace.passes(name)
        for frame in held.frames()
    ]


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "lab")


def test_import_reads_back_all_that_export_writes(workspace, tmp_path):
    for shade, name in enumerate(["=1+1", "007", "007", "Tasse, grün", "花瓶", "../1923\\45"]):
        add(workspace, name, shade)
    add(workspace, "cup", 99, source="simulated")
    assert export_folder(workspace, tmp_path / "out").frames == 7
    copy = Workspace(tmp_path / "copy")
    assert import_folder(copy, tmp_path / "out").problems == []
    assert contents(copy) == contents(workspace)


def test_a_capture_goes_out_without_an_origin_and_is_not_doubled_on_return(workspace, tmp_path):
    add(workspace, "cup", 0, source="real", centred=False)
    export_folder(workspace, tmp_path / "out")
    assert ",cup,-4.5,5.625,0.1,,,80.0," in (tmp_path / "out" / "poses.csv").read_text()
    before = contents(workspace)
    assert import_folder(workspace, tmp_path / "out").unchanged == 1
    assert contents(workspace) == before


def test_an_earlier_export_is_extended_but_never_cut(workspace, tmp_path):
    add(workspace, "cup", 0)
    add(workspace, "grün", 1)
    assert export_folder(workspace, tmp_path / "out", objects=["cup"]).frames == 1
    assert export_folder(workspace, tmp_path / "out").frames == 2
    with pytest.raises(StationError, match="already exists"):
        export_folder(workspace, tmp_path / "out", objects=["cup"])


@pytest.mark.parametrize("file", ["poses.csv", "masks/cup/pass-1/a.png"])
def test_a_foreign_file_stops_the_export_before_anything_is_written(workspace, tmp_path, file):
    add(workspace, "cup", 0)
    foreign = tmp_path / "out" / file
    foreign.parent.mkdir(parents=True)
    foreign.write_text("mine")
    with pytest.raises(StationError, match="already exists"):
        export_folder(workspace, tmp_path / "out")
    assert [path.read_text() for path in (tmp_path / "out").rglob("*.*")] == ["mine"]


def test_a_damaged_frame_is_reported_and_left_out(workspace, tmp_path):
    (add(workspace, "cup", 0).folder / "frames" / "a.png").write_bytes(b"rot")
    add(workspace, "pot", 1)
    result = export_folder(workspace, tmp_path / "out")
    assert (result.frames, len(result.problems)) == (1, 1)
    assert "cup" not in (tmp_path / "out" / "poses.csv").read_text()


def test_an_unknown_object_is_refused(workspace, tmp_path):
    add(workspace, "cup", 0)
    with pytest.raises(StationError, match="cpu: no such object"):
        export_folder(workspace, tmp_path / "out", objects=["cpu"])


def test_a_full_disk_is_named_with_its_remedy_and_the_export_can_go_on(workspace, tmp_path, monkeypatch):
    def fill(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    add(workspace, "cup", 1)
    with monkeypatch.context() as patch, pytest.raises(StationError, match=r"pass-1.a\.png: .*No space.*make room"):
        patch.setattr(type(tmp_path), "write_bytes", fill)
        export_folder(workspace, tmp_path / "out")
    assert not any(path.is_file() for path in (tmp_path / "out").rglob("*"))
    assert export_folder(workspace, tmp_path / "out").frames == 1
