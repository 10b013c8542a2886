import numpy as np
import pytest

from station.capture import bench
from station.capture.custody import Latched, claimed
from station.capture.host import keeping_awake
from station.capture.request import Request
from station.capture.run import capture
from station.errors import StationError
from station.rig.rig import Rig
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings
from station.simulators.faults import Fault
from station.workspace.store import Workspace

pytestmark = pytest.mark.usefixtures("no_masks")

WATCHED = {"home_arm_unattended": False}


@pytest.fixture
def real_rig(make_rig, tmp_path):
    """On devices that do not exist."""
    settings = make_rig().config.model_dump(exclude={"simulator"})
    settings["controllers"]["main"]["port"] = str(tmp_path / "port")
    settings["camera"]["device"] = str(tmp_path / "camera")
    settings["safety"]["keep_awake"] = False
    return lambda: Rig(Config.model_validate(settings))


def test_a_collision_latches_until_an_operator_clears_it(workspace, make_rig, once, assert_true_to_life):
    rig = make_rig()
    with pytest.raises(Latched, match="station clear"):
        capture(workspace, "cup", rig=rig, progress=once(20, lambda: rig.faults.order(Fault("collision"))))
    before = rig.clock.now()
    for command in (
        lambda: capture(workspace, "cup", rig=rig, request=Request(restart=True)),
        lambda: capture(workspace, "duck", rig=rig),
        lambda: bench.home(workspace, rig),
        lambda: bench.jog(workspace, rig, arm=10),
        lambda: bench.rehearse(workspace, rig, request=Request()),
    ):
        with pytest.raises(Latched):
            command()
    assert (rig.clock.now(), rig.world.lit) == (before, False)
    place = rig.world.phi_x, rig.world.phi_y
    assert bench.clear(workspace, rig)
    assert (rig.world.phi_x, rig.world.phi_y) == place
    assert_true_to_life(capture(workspace, "cup", rig=rig).stored, rig.world.mesh)


def test_a_reset_does_not_home_the_arm_unless_that_is_allowed(workspace, make_rig, once):
    rig = make_rig(safety=WATCHED)
    with pytest.raises(Latched, match="home_arm_unattended is off"):
        capture(workspace, "cup", rig=rig, progress=once(20, lambda: rig.faults.order(Fault("reset"))))
    bench.clear(workspace, rig)
    with pytest.raises(StationError, match="--home-arm"):
        capture(workspace, "cup", rig=rig)
    assert rig.world.phi_x == pytest.approx(45)
    assert capture(workspace, "cup", rig=rig, request=Request(home_arm=True)).kept == 20


@pytest.mark.parametrize("kind", ["unplug_camera", "freeze_camera"])
def test_a_camera_that_comes_back_costs_no_homing(workspace, make_rig, once, assert_true_to_life, kind):
    rig = make_rig(safety=WATCHED)
    progress = once(20, lambda: rig.faults.order(Fault(kind, rig.clock.now(), duration_s=100)))
    held = capture(workspace, "cup", rig=rig, progress=progress).stored
    assert_true_to_life(held, rig.world.mesh)
    laps = [event.details for event in held.events() if "lit_s" in event.details]
    assert sum(lap["seconds"] - lap["lit_s"] for lap in laps) > 90


def test_a_camera_that_stays_away_stops_the_capture_in_the_dark(workspace, make_rig, once):
    rig = make_rig()
    progress = once(20, lambda: rig.faults.order(Fault("unplug_camera", duration_s=float("inf"))))
    with pytest.raises(StationError, match="did not come back"):
        capture(workspace, "cup", rig=rig, progress=progress)
    held = workspace.passes("cup")[0]
    assert not rig.world.lit and "Stopped with 20 of 48" in (held.folder / "report.html").read_text()


def test_two_workspaces_share_neither_a_rig_nor_a_way_round_its_latch(workspace, real_rig):
    other = Workspace(workspace.root / "other")
    with claimed(workspace, real_rig()) as custody:
        with pytest.raises(StationError, match="another station command is using it"):
            capture(other, "cup", rig=real_rig())
        custody.latch("a test")
    with pytest.raises(Latched, match="a test"):
        capture(other, "cup", rig=real_rig())


def test_a_host_that_cannot_be_kept_awake_is_named(make_rig, monkeypatch, caplog):
    monkeypatch.setenv("WAKEPY_FORCE_FAILURE", "yes")
    rig = make_rig()
    with keeping_awake(rig):
        assert not caplog.text
    rig.source = "real"
    with keeping_awake(rig):
        assert "cannot be kept awake" in caplog.text


def test_a_damaged_record_of_the_rig_counts_as_a_latch(workspace, make_rig):
    (workspace.root / ".rig.json").write_text('{"lat')
    with pytest.raises(Latched, match="damaged"):
        capture(workspace, "cup", rig=make_rig())
    bench.clear(workspace, make_rig())
    bench.home(workspace, make_rig())


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        ({}, "add --size"),
        ({"size_mm": (100, 230)}, "reaches 187 mm"),
        ({"size_mm": (360, 10)}, "reaches 187 mm"),
        ({"size_mm": (100, 100), "distance_mm": 80}, "passes at 80 mm"),
    ],
)
def test_an_object_that_the_arm_could_touch_is_refused(workspace, make_rig, wishes, message):
    rig = make_rig(safety={"clear_radius_mm": 200, "pivot_height_mm": 50})
    with pytest.raises(StationError, match=message):
        capture(workspace, "cup", rig=rig, request=Request(**wishes))
    assert rig.clock.now() == 0
    assert capture(workspace, "cup", rig=rig, step=180, request=Request(size_mm=(100, 200))).taken == 4


def test_a_rehearsal_goes_the_whole_way_slowly(workspace, make_rig):
    rig = make_rig()
    bench.rehearse(workspace, rig, request=Request())
    homed = next(moment for moment in range(1000) if rig.world.arm.at(moment) > -1)
    arm, table = (
        np.array([axis.at(t) for t in range(homed, int(rig.clock.now()))]) for axis in (rig.world.arm, rig.world.table)
    )
    assert (arm.max(), table.max()) == pytest.approx((90, 360), abs=3)
    assert abs(np.diff(arm)).max() < 0.26 * rig.config.arm.speed_deg_s
    assert abs(np.diff(table)).max() < 0.26 * rig.config.table.speed_deg_s


def test_a_nudged_arm_is_of_unknown_position(workspace, make_rig):
    rig = make_rig(homing=False)
    bench.nudge(workspace, rig, 5)
    assert rig.world.phi_x == pytest.approx(3)
    with pytest.raises(StationError, match="position is unknown"):
        bench.jog(workspace, rig, arm=90)
    with pytest.raises(StationError, match="at most 10"):
        bench.nudge(workspace, rig, float("nan"))


def of_kind(kind, **simulator):
    settings = simulated_settings(kind, width=96, height=72)
    settings["simulator"] |= simulator
    settings["capture"] |= {"step_deg": 120, "highest_deg": 0}
    return SimulatedRig(Config.model_validate(settings))


@pytest.mark.parametrize("kind", ["grbl", "grblhal", "fluidnc", "serial"])
def test_a_board_that_does_not_reboot_goes_on_once_it_is_cleared(workspace, once, kind):
    rig = of_kind(kind, reboots=False)
    with pytest.raises(Latched):
        capture(workspace, "cup", rig=rig, progress=once(2, lambda: rig.faults.order(Fault("collision", at_s=0))))
    assert bench.clear(workspace, rig)
    assert not rig.moved_after_collision
    assert len(capture(workspace, "cup", rig=rig, request=Request(home_arm=True)).stored.frames()) == 6


@pytest.mark.parametrize("kind", ["grbl", "fluidnc", "marlin", "serial"])
def test_a_table_that_homes_is_never_sent_back_onto_its_switch(kind):
    rig = of_kind(kind)
    with rig.connected():
        rig.home()
        rig.table.move_to(30)
        began_s, start_deg = rig.clock.now(), rig.config.table.start_deg
        rig.table.move_to(start_deg)
        assert min(map(rig.world.table.at, np.linspace(began_s, rig.clock.now(), 2000))) > start_deg - 0.7


def test_a_broken_camera_does_not_strand_the_arm(workspace):
    rig = of_kind("grbl")
    rig.faults.order(Fault("unplug_camera", at_s=0, duration_s=np.inf))
    bench.jog(workspace, rig, arm=40)
    bench.clear(workspace, rig)
    bench.home(workspace, rig)
    assert rig.world.phi_x == pytest.approx(rig.config.arm.start_deg, abs=0.05)
    with pytest.raises(StationError, match="camera"):
        bench.snapshot(workspace, rig, workspace.root / "a.png")
