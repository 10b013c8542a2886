import pytest

from station.capture import bench
from station.capture.anchors import ANCHORS
from station.capture.custody import Latched
from station.capture.request import Request
from station.capture.run import capture
from station.errors import StationError
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings
from station.simulators.mesh_files import load_mesh
from station.simulators.objects import NAMES, built_in
from station.workspace.verify import verify

pytestmark = pytest.mark.usefixtures("no_masks")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def cube(tmp_path):
    """Plain, and so the same from four sides."""
    corners = [f"v {x} {y} {z}" for z in (0, 80) for x, y in ((-40, -40), (40, -40), (40, 40), (-40, 40))]
    faces = ["f 4 3 2 1", "f 5 6 7 8", "f 1 2 6 5", "f 2 3 7 6", "f 3 4 8 7", "f 4 1 5 8"]
    (tmp_path / "cube.obj").write_text("\n".join(corners + faces))
    return load_mesh(tmp_path / "cube.obj")


@pytest.mark.parametrize(("homing", "after"), [(True, 22), (False, 2), (False, 46)])
def test_the_same_call_resumes_wherever_the_table_stands(
    workspace, make_rig, interrupt, assert_true_to_life, push, homing, after
):
    rig = make_rig(homing=homing)
    interrupt(rig, after)
    assert not rig.world.lit
    push(rig, "table", 203.3)
    result = capture(workspace, "cup", rig=rig)
    assert (result.kept, result.taken) == (after, 48 - after)
    assert_true_to_life(result.stored, rig.world.mesh)


@pytest.mark.parametrize("at_s", [0.5, 2, 4, 7, 12, 25])
def test_ctrl_c_while_opening_homing_or_taking_anchors_needs_no_operator(workspace, make_rig, push, at_s):
    rig = make_rig(capture={"step_deg": 90})
    push(rig, "arm", 40)
    sleep = rig.clock.sleep

    def press(seconds):
        sleep(seconds)
        if rig.clock.now() > at_s:
            rig.clock.sleep = sleep
            raise KeyboardInterrupt

    rig.clock.sleep = press
    with pytest.raises(KeyboardInterrupt):
        capture(workspace, "cup", rig=rig)
    assert len(capture(workspace, "cup", rig=rig).stored.frames()) == 16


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
    assert len(verify(workspace).damage) == 3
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
    assert capture(workspace, "cup", rig=darker, request=Request(restart=True)).taken == 48
    assert len(workspace.passes("cup")) == 1
    assert sorted(contents(old.with_name("set-aside-1")).values()) == sorted(before.values())


@pytest.mark.parametrize("homing", [True, False])
def test_another_object_on_the_table_is_noticed(workspace, make_rig, interrupt, homing):
    rig = make_rig(homing=homing, capture={"patience_s": 0})
    interrupt(rig, 20)
    rig.world.swap_object(built_in(NAMES[1]))
    with pytest.raises(StationError, match="has moved" if homing else "does not confirm where it was left"):
        capture(workspace, "cup", rig=rig)
    held = workspace.passes("cup")[0]
    assert len(held.frames()) - len(held.unconfirmed()) == 16


def test_a_slip_before_an_interruption_is_found_though_homing_undid_it(workspace, make_rig, once, assert_true_to_life):
    def press():
        rig.world.put_right()
        raise KeyboardInterrupt

    rig = make_rig()
    with pytest.raises(KeyboardInterrupt):
        capture(workspace, "cup", rig=rig, progress=once(4, lambda: rig.world.slip_table(3), 10, press))
    assert len(workspace.passes("cup")[0].unconfirmed()) == 10
    result = capture(workspace, "cup", rig=rig)
    assert (result.kept, result.retaken) == (0, 10)
    assert_true_to_life(result.stored, rig.world.mesh)


def test_confirmed_frames_stand_in_for_lost_anchors(workspace, make_rig, interrupt, assert_true_to_life):
    rig = make_rig()
    interrupt(rig, 20)
    (workspace.passes("cup")[0].folder / ANCHORS).write_bytes(b"PK")
    result = capture(workspace, "cup", rig=rig)
    assert result.kept == 20
    assert_true_to_life(result.stored, rig.world.mesh)


@pytest.mark.parametrize(("name", "sag_deg"), [("cup", 20), ("house", 1.5)])
def test_an_arm_that_sagged_latches_until_it_is_put_back(
    workspace, make_rig, interrupt, assert_true_to_life, push, name, sag_deg
):
    rig = make_rig(homing=False, capture={"patience_s": 0})
    interrupt(rig, 20, name)
    push(rig, "arm", 45 - sag_deg)
    for _ in range(2):
        with pytest.raises(Latched, match=r"no home switch.*-2 degrees.*station clear --arm-at-start"):
            capture(workspace, name, rig=rig)
    assert rig.world.phi_x == pytest.approx(45 - sag_deg)
    push(rig, "arm", -2)
    bench.clear(workspace, rig, arm_at_start=True)
    assert_true_to_life(capture(workspace, name, rig=rig).stored, rig.world.mesh)


def test_the_next_object_does_not_start_from_an_arm_that_was_left_up(workspace, make_rig, interrupt):
    rig = make_rig(homing=False)
    interrupt(rig, 22)
    before = rig.clock.now()
    with pytest.raises(StationError, match=r"left at 45 degrees.*station home"):
        capture(workspace, NAMES[1], rig=rig)
    assert rig.clock.now() == before
    bench.home(workspace, rig)
    assert rig.world.phi_x == pytest.approx(-2)


def test_a_symmetric_object_needs_the_operator(workspace, make_rig, interrupt, assert_true_to_life, push, cube):
    rig = make_rig(homing=False, meshes={"cube": cube}, capture={"patience_s": 0})
    interrupt(rig, 6, "cube")
    bench.home(workspace, rig)
    with pytest.raises(StationError, match=r"symmetric.*--table-at-start"):
        capture(workspace, "cube", rig=rig)
    push(rig, "arm", -2)
    push(rig, "table", 0)
    bench.clear(workspace, rig, arm_at_start=True)
    result = capture(workspace, "cube", rig=rig, request=Request(table_at_start=True))
    assert result.kept == 6
    assert_true_to_life(result.stored, cube)


def test_other_steps_a_degree_do_not_resume(workspace, interrupt):
    def geared(steps_per_deg):
        settings = simulated_settings("serial", width=96, height=72)
        settings["table"]["steps_per_deg"], settings["capture"]["step_deg"] = steps_per_deg, 90
        return SimulatedRig(Config.model_validate(settings))

    interrupt(geared(400 / 9), 4)
    with pytest.raises(StationError, match=r"table\.steps_per_deg was 44\.4.* and is 40"):
        capture(workspace, "cup", rig=geared(40))
