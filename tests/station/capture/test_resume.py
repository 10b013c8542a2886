import numpy as np
import pytest

from station.capture.likeness import locate, sketch
from station.capture.run import capture
from station.errors import StationError
from station.progress import silent
from station.simulators.mesh import load_mesh
from station.simulators.objects import NAMES, built_in


def push(rig, joint, angle):
    """Move table or arm by hand."""
    getattr(rig.world, joint).follow(rig.clock.now(), lambda _: angle)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def cube(tmp_path):
    """Plain, and so the same from four sides."""
    corners = [f"v {x} {y} {z}" for z in (0, 80) for x, y in ((-40, -40), (40, -40), (40, 40), (-40, 40))]
    faces = ["f 4 3 2 1", "f 5 6 7 8", "f 1 2 6 5", "f 2 3 7 6", "f 3 4 8 7", "f 4 1 5 8"]
    (tmp_path / "cube.obj").write_text("\n".join(corners + faces))
    return load_mesh(tmp_path / "cube.obj")


@pytest.mark.parametrize("homing", [True, False])
@pytest.mark.parametrize("after", [2, 22, 46])
def test_the_same_call_resumes_wherever_the_table_stands(
    workspace, make_rig, interrupt, assert_true_to_life, homing, after
):
    rig = make_rig(homing=homing)
    interrupt(rig, after)
    assert not rig.world.lit
    push(rig, "table", 203.3)
    result = capture(workspace, "cup", rig=rig)
    assert (result.kept, result.taken) == (after, 48 - after)
    assert_true_to_life(result.stored, rig.world.mesh)


def test_a_finished_capture_is_left_exactly_as_it_is(workspace, make_rig):
    before = contents(capture(workspace, "cup", rig=make_rig()).stored.folder)
    rig = make_rig()
    result = capture(workspace, "cup", rig=rig)
    assert (result.taken, result.kept, rig.clock.now()) == (0, 48, 0)
    assert contents(result.stored.folder) == before


@pytest.mark.parametrize("homing", [True, False])
def test_damaged_frames_are_retaken(workspace, make_rig, assert_true_to_life, homing):
    rig = make_rig(homing=homing)
    held = capture(workspace, "cup", rig=rig).stored
    flipped, emptied, lost = (held.path(held.frames()[index]) for index in (0, 21, 47))
    flipped.write_bytes(flipped.read_bytes()[:-1] + b"\0")
    emptied.write_bytes(b"")
    lost.unlink()
    result = capture(workspace, "cup", rig=rig)
    assert (result.taken, result.retaken, result.kept) == (3, 3, 45)
    assert_true_to_life(result.stored, rig.world.mesh)


def test_changed_settings_neither_resume_nor_overwrite(workspace, make_rig, interrupt):
    interrupt(make_rig(), 10)
    old = workspace.passes("cup")[0].folder
    before, darker = contents(old), make_rig(camera={"exposure": 100})
    with pytest.raises(StationError, match=r"camera.exposure was None and is 100.*--restart"):
        capture(workspace, "cup", rig=darker)
    assert contents(old) == before
    assert capture(workspace, "cup", rig=darker, restart=True).taken == 48
    assert len(workspace.passes("cup")) == 1
    assert sorted(contents(old.with_name("set-aside-1")).values()) == sorted(before.values())


@pytest.mark.parametrize("homing", [True, False])
def test_another_object_on_the_table_is_noticed(workspace, make_rig, interrupt, homing):
    rig = make_rig(homing=homing)
    interrupt(rig, 10)
    rig.receive = lambda name: {}
    rig.world.mesh = built_in(NAMES[1])
    with pytest.raises(StationError, match="no longer sees" if homing else "cannot be trusted"):
        capture(workspace, "cup", rig=rig)
    assert len(workspace.passes("cup")[0].frames()) == 10


@pytest.mark.parametrize(("name", "sag_deg"), [("cup", 1.5), ("cup", 20), ("house", 1.5)])
def test_an_arm_that_sagged_stays_there_until_it_is_put_back(
    workspace, make_rig, interrupt, assert_true_to_life, name, sag_deg
):
    rig = make_rig(homing=False)
    interrupt(rig, 20, name)
    push(rig, "arm", 45 - sag_deg)
    with pytest.raises(StationError, match=r"arm: its position cannot be trusted.*-2 degrees.*--arm-at-start"):
        capture(workspace, name, rig=rig)
    assert rig.world.phi_x == pytest.approx(45 - sag_deg)
    push(rig, "arm", -2)
    assert_true_to_life(capture(workspace, name, rig=rig, arm_at_start=True).stored, rig.world.mesh)


def test_the_next_object_does_not_start_from_an_arm_that_was_left_up(workspace, make_rig, interrupt):
    rig = make_rig(homing=False)
    interrupt(rig, 22)
    before = rig.clock.now()
    with pytest.raises(StationError, match="left it near 45 degrees"):
        capture(workspace, NAMES[1], rig=rig)
    assert rig.clock.now() == before


def test_a_symmetric_object_needs_the_operator(workspace, make_rig, interrupt, assert_true_to_life, cube):
    rig = make_rig(homing=False, meshes={"cube": cube})
    interrupt(rig, 6, "cube")
    push(rig, "arm", -2)
    with pytest.raises(StationError, match=r"symmetric.*--table-at-start"):
        capture(workspace, "cube", rig=rig, arm_at_start=True)
    push(rig, "table", 0)
    result = capture(workspace, "cube", rig=rig, table_at_start=True)
    assert result.kept == 6
    assert_true_to_life(result.stored, cube)


def test_a_view_that_never_changes_gives_no_angle():
    rng = np.random.default_rng(0)

    def look(angle):
        return sketch(rng.normal(100, 2, (48, 64, 3)).astype(np.uint8))

    assert locate(look(0), look, silent) is None


def test_an_arm_that_never_left_its_start_needs_no_operator(workspace, make_rig):
    settings = {"homing": False, "arm": {"start_deg": 0}}
    with pytest.raises(StationError, match="did not take exposure"):
        capture(workspace, "cup", rig=make_rig(**settings, camera={"exposure": 9999}))
    assert capture(workspace, "cup", rig=make_rig(**settings)).taken == 48
