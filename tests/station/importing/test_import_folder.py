import errno
import os

import numpy as np
import pytest

from station.calibration.pose import Pose
from station.errors import StationError
from station.importing import OptionsError, import_folder
from station.photos import encode_png
from station.workspace.store import Workspace
from station.workspace.verify import Verdict, verify

TABLE = "file,object,phi_y\na.png,cup,0\nb.png,cup,90\nc.png,pot,0\n"


def photo(path, size=8, simulated=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(list(path.name.encode())).integers(0, 256, (size, size, 3), np.uint8)
    path.write_bytes(encode_png(pixels, simulated=simulated))


def angles(workspace):
    return {
        name: [sorted(frame.pose.phi_y for frame in held.frames()) for held in workspace.passes(name)]
        for name in workspace.objects()
    }


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "lab")


@pytest.fixture
def scans(tmp_path):
    for name in "abc":
        photo(tmp_path / "scans" / f"{name}.png")
    (tmp_path / "scans" / "poses.csv").write_text(TABLE)
    return tmp_path / "scans"


def test_a_table_brings_the_original_bytes_with_pose_light_and_mask(workspace, scans):
    (scans / "poses.csv").write_text("file,phi_y,phi_x,t_x,t_z,light,mask\na.png,-90,30,4,50,dark,b.png")
    before = {path: path.read_bytes() for path in scans.iterdir()}
    assert import_folder(workspace, scans, name="cup").added == {"cup": 1}
    [held] = workspace.passes("cup")
    [frame] = held.frames()
    assert (frame.pose, frame.light, frame.source) == (Pose(phi_x=30, phi_y=270, t_x=4, t_z=50), "dark", "imported")
    assert (held.read(frame), held.read(frame.mask)) == (before[scans / "a.png"], before[scans / "b.png"])
    assert held.info.centred
    assert {path: path.read_bytes() for path in scans.iterdir()} == before


@pytest.mark.parametrize(
    ("file", "options", "name", "pose", "light"),
    [
        ("my_cup__22.5.PNG", {"pattern": "{object}__{phi_y}.png"}, "my_cup", Pose(phi_y=22.5), "default"),
        ("007-7.png", {"pattern": "{object}-{index}.png", "step": -5}, "007", Pose(phi_y=325), "default"),
        ("a_b_dark_-9_0.png", {"pattern": "{object}_{light}_{phi_x}_{phi_y}.*"}, "a_b", Pose(phi_x=-9), "dark"),
        ("grün/grün 12.png", {"pattern": "{object}\\{object} {phi_y}.png"}, "grün", Pose(phi_y=12), "default"),
        ("IMG_0012.png", {"pattern": "*{index}.*", "step": 10, "name": "cup"}, "cup", Pose(phi_y=120), "default"),
    ],
)
def test_poses_from_file_names(workspace, scans, file, options, name, pose, light):
    photo(scans / file)
    result = import_folder(workspace, scans, **options)
    [frame] = workspace.passes(name)[0].frames()
    assert (frame.pose, frame.light, result.problems) == (pose, light, [])
    assert "passed over (3 in all)" in result.notes[0]


@pytest.mark.parametrize(
    "options",
    [
        {"step": 5},
        {"name": "cup"},
        {"pattern": "{object}_{angle}.png"},
        {"pattern": "{object}_{index}.png"},
        {"pattern": "{object}.png"},
        {"pattern": "{phi_y}.png"},
    ],
)
def test_options_that_do_not_fit_store_nothing(workspace, scans, options):
    with pytest.raises(OptionsError):
        import_folder(workspace, scans, **options)
    assert not workspace.root.exists()


def test_a_pattern_that_fits_nothing_shows_a_real_name(workspace, scans):
    with pytest.raises(StationError, match=r"such as a\.png"):
        import_folder(workspace, scans, pattern="{object}_{phi_y}.jpg")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.png,cup,5,", "gone.png: No such file"),
        ("poses.csv,cup,5,", "not a readable"),
        ("d.png,cup,,", "line 3: phi_y is empty"),
        ("d.png,,5,", "line 3: the object's name is empty"),
        ("d.png,CUP,5,", "only in case"),
        ("a.png,cup,5,", "also on line 2"),
        ("d.png,cup,5,a.png", "is 8 x 8, but its photo is 9 x 9"),
    ],
)
def test_a_bad_row_does_not_stop_the_rest(workspace, scans, row, message):
    photo(scans / "d.png", size=9)
    (scans / "poses.csv").write_text(f"file,object,phi_y,mask\na.png,cup,0\n{row}\nb.png,cup,90")
    [problem] = import_folder(workspace, scans).problems
    assert message in problem
    assert angles(workspace) == {"cup": [[0, 90]]}


def test_a_repeat_adds_only_the_mended_photo(workspace, scans):
    (scans / "a.png").write_bytes((scans / "a.png").read_bytes()[:100])
    import_folder(workspace, scans)
    assert verify(workspace).incomplete
    photo(scans / "a.png")
    assert import_folder(workspace, scans).added == {"cup": 1}
    again = import_folder(workspace, scans)
    assert (again.added, again.unchanged, again.notes) == ({}, 3, [])
    assert angles(workspace) == {"cup": [[0, 90]], "pot": [[0]]}
    assert verify(workspace) == Verdict(files=3)


@pytest.mark.parametrize(
    ("row", "expected"),
    [("b.png,cup,45", {"cup": [[0, 45]], "pot": [[0]]}), ("b.png,pot,90", {"cup": [[0]], "pot": [[0, 90]]})],
)
def test_a_corrected_row_replaces_its_frame_and_can_be_undone(workspace, scans, row, expected):
    import_folder(workspace, scans)
    original = angles(workspace)
    for table, outcome in ((TABLE.replace("b.png,cup,90", row), expected), (TABLE, original)):
        (scans / "poses.csv").write_text(table)
        assert import_folder(workspace, scans).withdrawn == 1
        assert angles(workspace) == outcome
        assert verify(workspace) == Verdict(files=3)


def test_an_object_that_the_folder_no_longer_names_is_kept_and_pointed_out(workspace, scans):
    import_folder(workspace, scans)
    (scans / "poses.csv").write_text(TABLE.replace("pot", "jar"))
    assert import_folder(workspace, scans).notes[0].startswith("pot: also holds 1")
    assert angles(workspace)["pot"] == [[0]]


def test_a_repeat_restores_damaged_files(workspace, scans):
    import_folder(workspace, scans)
    [held] = workspace.passes("cup")
    first, second = map(held.path, held.frames())
    first.unlink()
    second.write_bytes(b"rot")
    assert import_folder(workspace, scans).restored == 2
    assert verify(workspace) == Verdict(files=3)


def test_identical_photos_at_two_angles_are_two_frames(workspace, scans):
    (scans / "b.png").write_bytes((scans / "a.png").read_bytes())
    for _ in range(2):
        import_folder(workspace, scans)
        assert angles(workspace)["cup"] == [[0, 90]]


def test_other_photos_of_an_object_are_a_new_pass(workspace, scans):
    import_folder(workspace, scans)
    photo(scans / "more" / "0.png")
    import_folder(workspace, scans / "more", pattern="{phi_y}.png", name="cup")
    assert angles(workspace)["cup"] == [[0, 90], [0]]


def test_an_interrupted_import_leaves_no_half_pass(workspace, scans):
    def interrupt(task, done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_folder(workspace, scans, progress=interrupt)
    assert workspace.objects() == []
    import_folder(workspace, scans)
    assert angles(workspace) == {"cup": [[0, 90]], "pot": [[0]]}


def test_simulated_and_real_photos_never_share_an_object(workspace, scans):
    photo(scans / "a.png", simulated=True)
    [problem] = import_folder(workspace, scans).problems
    assert problem.startswith("cup: some of its photos are simulated")
    assert workspace.objects() == ["pot"]


def test_a_full_disk_is_named_and_given_its_room_back(workspace, scans, monkeypatch):
    sync = os.fsync

    def full(descriptor):
        if any(workspace.root.rglob("*.png")):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    (scans / "poses.csv").write_text("file,object,phi_y\na.png,cup,0\n")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StationError, match=r"lab: No space left.*import again"):
        import_folder(workspace, scans)
    assert not any(workspace.root.rglob("*.png"))
