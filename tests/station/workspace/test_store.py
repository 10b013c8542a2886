from datetime import UTC, datetime

import pytest

from station.calibration.pose import Pose
from station.errors import StationError
from station.workspace.inventory import Coverage, inventory
from station.workspace.records import Frame, PassInfo, Stored, Withdrawal
from station.workspace.store import Workspace
from station.workspace.verify import Verdict, verify


def info(source="real", expected=3):
    return PassInfo(source=source, started=datetime(2020, 1, 1, tzinfo=UTC), centred=False, expected=expected)


def add(workspace, name="cup", source="real", angles=(0, 90, 200)):
    with workspace.writing(name, source):
        held = workspace.start_pass(name, info(source))
        for angle in angles:
            stored = held.store(f"frames/{angle}.png", b"%d" % angle).model_dump()
            held.record([Frame(**stored, width=1, height=1, source=source, light="bright", pose=Pose(phi_y=angle))])
    return held


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "lab")


def test_reading_creates_nothing(workspace):
    assert (workspace.objects(), workspace.passes("cup"), inventory(workspace)) == ([], [], [])
    assert not workspace.root.exists()


def test_a_moved_workspace_keeps_its_passes_in_order(workspace, tmp_path):
    for number in range(11):
        add(workspace, "../cup", angles=[number])
    moved = Workspace(workspace.root.rename(tmp_path / "moved"))
    assert moved.objects() == ["../cup"]
    assert [int(held.read(held.frames()[0])) for held in moved.passes("../cup")] == list(range(11))


def test_a_draft_is_unseen_until_published(workspace):
    with workspace.writing("cup", "real"):
        draft = workspace.draft_pass("cup", info())
        assert workspace.objects() == []
        assert [workspace.publish(draft)] == workspace.passes("cup")


def test_an_object_has_one_writer(workspace):
    with workspace.writing("cup", "real"), pytest.raises(StationError, match="another capture or import"):
        add(workspace)


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [("CUP", "real", "only in case"), ("cup", "simulated", "cannot share"), ("pot", "simulated", "new workspace")],
)
def test_frames_that_may_not_join_are_refused(workspace, name, source, message):
    add(workspace)
    with pytest.raises(StationError, match=message):
        add(workspace, name, source)


def test_a_withdrawn_frame_leaves_its_pass(workspace):
    held = add(workspace)
    held.record([Withdrawal(withdrawn="frames/90.png", reason="blurred")])
    assert [frame.pose.phi_y for frame in held.frames()] == [0, 200]


@pytest.mark.parametrize("file", ["../x.png", "frames/../../x", "/etc/x", "frames/.."])
def test_a_record_cannot_point_outside_its_pass(file):
    with pytest.raises(ValueError, match="pattern"):
        Stored(file=file, sha256="0")


def test_a_newer_format_asks_for_an_upgrade(workspace):
    (add(workspace).folder / "pass.json").write_text('{"format": 99}')
    with pytest.raises(StationError, match="upgrade"):
        workspace.passes("cup")


def test_the_inventory_counts_frames_and_angles(workspace):
    add(workspace, angles=(30, 100))
    [summary] = inventory(workspace)[0].passes
    assert (summary.frames, summary.expected, summary.lights) == (2, 3, {"bright": 2})
    assert summary.coverage == Coverage(phi_x_min=0, phi_x_max=0, elevations=1, table_angles=2, widest_gap=290)


def test_an_incomplete_pass_is_named_but_is_not_damage(workspace):
    add(workspace)
    assert verify(workspace) == Verdict(files=3)
    add(workspace, angles=[0])
    verdict = verify(workspace)
    assert verdict.damage == []
    assert [line.split(";")[0] for line in verdict.incomplete] == ["cup, pass-2: has 1 of 3 frames"]


@pytest.mark.parametrize("file", ["frames/90.png", "journal.jsonl", "pass.json"])
@pytest.mark.parametrize("lost", [False, True])
def test_verify_names_damage_and_goes_on(workspace, file, lost):
    paths = [add(workspace, name).folder / file for name in ("cup", "pot")]
    for path in paths:
        path.unlink() if lost else path.write_bytes(b"x" + path.read_bytes())
    damage = verify(workspace).damage
    assert all(line.startswith(str(path)) for line, path in zip(damage, paths, strict=True))


def test_a_name_with_unseen_characters_is_kept_and_gets_no_twin(tmp_path):
    add(workspace := Workspace(tmp_path), pasted := "Tas\xadse\xa0grün\u200b")
    assert workspace.objects() == [pasted] and len(workspace.passes(pasted)) == 1
    with pytest.raises(StationError, match="unseen characters"):
        add(workspace, "Tasse grün")
