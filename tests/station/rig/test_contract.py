"""What every kind of rig must do, judged by the simulated world's truth."""

import math
from contextlib import suppress

import pytest

from station.drivers.devices import RECOVERABLE, CameraFault, ControllerReset, LinkLost, MotionAlarm
from station.rig.rig import RigNotReady
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_rig, simulated_settings
from station.simulators.faults import Fault, random_faults

QUICK = ["grbl", "grblhal", "fluidnc", "marlin", "serial"]
BOARDS = [*QUICK, "zaber"]
VIEWS = [(up, turn, light) for up in (0, 40) for turn in (0, 45, 200) for light in ("bright", "dark")]

boards = pytest.mark.parametrize("kind", BOARDS)
cameras = pytest.mark.parametrize("camera", ["opencv", "gphoto2"])


def small(kind, camera="opencv", *, reboots=True, homing=True, faults=(), seed=0):
    settings = simulated_settings(kind, camera, seed=seed, width=32, height=24, homing=homing)
    settings["simulator"]["reboots"] = reboots
    settings["table"]["backlash_deg"] = 0
    return SimulatedRig(Config.model_validate(settings), faults=faults)


def take_truly(rig, up, turn, light):
    reported = rig.arm.move_to(up), rig.table.move_to(turn)
    rig.settle()
    rig.take(light).release()
    seen = rig.world.last_seen
    assert (seen.phi_x, seen.phi_y) == pytest.approx((up, turn), abs=0.05)
    assert reported == pytest.approx((up, turn), abs=0.05)
    assert seen.lamps == pytest.approx((1, 0) if light == "bright" else (0, 1), abs=0.03)


def soon(rig, kind, after_s=0.0, **details):
    rig.faults.order(Fault(kind, rig.clock.now() + after_s, **details))


def persevere(rig):
    """Take every view, doing only what each kind of error says is safe."""
    left = list(VIEWS)
    for _ in range(30):
        try:
            with rig.connected():
                rig.find_zero()
                rig.lock({})
                while left:
                    take_truly(rig, *left[0])
                    left.pop(0)
                return
        except RigNotReady as error:
            if not error.recoverable:
                raise
        except RECOVERABLE:
            pass
        rig.clock.sleep(2)
    pytest.fail("it never recovered")


@cameras
@pytest.mark.parametrize("kind", [*BOARDS, "manual"])
def test_every_picture_shows_its_pose_and_light(kind, camera):
    rig = simulated_rig(kind, camera, width=32, height=24)
    with rig.connected():
        rig.find_zero()
        rig.lock({})
        for view in VIEWS[3:9]:
            take_truly(rig, *view)
    assert rig.world.lit == (kind == "manual")


@pytest.mark.parametrize(("table", "arm", "lamps"), [("marlin", "zaber", "grbl"), ("serial", "manual", "marlin")])
def test_parts_can_be_mixed_across_controllers(table, arm, lamps):
    settings = simulated_settings(width=32, height=24) | {"controllers": {}}
    for part, kind in (("table", table), ("arm", arm), ("lamps", lamps)):
        own = simulated_settings(kind, homing=part != "lamps")
        settings["controllers"][kind] = own["controllers"]["main"]
        settings[part] = own[part] | {"controller": kind}
    rig = SimulatedRig(Config.model_validate(settings))
    persevere(rig)
    assert not rig.world.lit


@boards
def test_an_interrupted_move_is_braked_and_the_lamps_go_off(kind):
    rig = small(kind)
    with pytest.raises(KeyboardInterrupt), rig.connected():
        rig.find_zero()
        take_truly(rig, 20, 0, "bright")
        pressed_s, board = rig.clock.now() + 3, rig.controllers["main"]
        clock = getattr(board, "clock", rig.clock)
        sleep = clock.sleep

        def press(seconds):
            sleep(seconds)
            # The fake Zaber's cable sleeps too, on a thread of its own.
            if clock.now() >= pressed_s and (kind != "zaber" or seconds > 0.06):
                clock.sleep = sleep
                raise KeyboardInterrupt

        clock.sleep = press
        rig.table.move_to(350)
    rig.clock.sleep(20)
    assert rig.lamps_reachable and not rig.world.lit
    path = [rig.world.table.at(pressed_s + tick / 20) for tick in range(-2, 200)]
    jerks = [
        abs(before - 2 * now + after) * 20**2 for before, now, after in zip(path, path[1:], path[2:], strict=False)
    ]
    assert path[-1] < 180
    assert max(jerks) < 150
    assert rig.world.phi_x == pytest.approx(20, abs=0.05)


@boards
@pytest.mark.parametrize("fault", ["collision", "alarm"])
def test_an_alarm_stops_everything_until_an_operator_clears_it(kind, fault):
    rig = small(kind)
    with pytest.raises(MotionAlarm), rig.connected():
        rig.find_zero()
        soon(rig, fault, 1)
        rig.table.move_to(200)
    with pytest.raises(MotionAlarm), rig.connected():
        rig.find_zero()
    assert not rig.moved_after_collision
    with rig.connected(clear_alarms=True):
        rig.find_zero()
        take_truly(rig, 10, 20, "dark")
    assert rig.moved_after_collision


@pytest.mark.parametrize("kind", ["grbl", "grblhal", "fluidnc", "serial", "zaber"])
def test_a_board_found_in_an_alarm_is_not_homed(kind):
    rig = small(kind, reboots=False)
    with rig.connected():
        rig.find_zero()
        rig.table.move_to(20)
    soon(rig, "alarm")
    rig.clock.sleep(5)
    with pytest.raises(MotionAlarm), rig.connected():
        rig.find_zero()
    assert not rig.moved_after_collision


@pytest.mark.parametrize("kind", QUICK)
def test_an_alarm_counts_even_if_its_announcement_is_lost(kind):
    rig = small(kind)
    with pytest.raises(MotionAlarm), rig.connected():
        rig.find_zero()
        for fault in ("alarm", "lost_reply", "lost_reply"):
            soon(rig, fault, 0.6)
        rig.table.move_to(20)


@boards
@pytest.mark.parametrize("after_s", [0, 1])
def test_a_reset_is_noticed_even_if_its_banner_is_lost_and_the_target_is_zero(kind, after_s):
    rig = small(kind, homing=kind == "zaber")
    with rig.connected():
        rig.find_zero()
        start = rig.config.table.start_deg
        rig.table.move_to(start + 60)
        soon(rig, "reset", after_s)
        if kind != "zaber":
            soon(rig, "lost_reply", after_s)
        with pytest.raises(ControllerReset):
            rig.table.move_to(start)
        rig.reconnect()
        assert not rig.table.known
        assert (rig.table.last_deg, rig.table.heading_deg) == pytest.approx((start + 60, start), abs=0.05)


@boards
@pytest.mark.parametrize("reboots", [True, False])
def test_a_port_that_comes_back_says_whether_the_position_survived(kind, reboots):
    rig = small(kind, reboots=reboots)
    with rig.connected():
        rig.find_zero()
        take_truly(rig, 20, 30, "bright")
        soon(rig, "unplug_port", 0.5, duration_s=10)
        with pytest.raises(LinkLost):
            rig.table.move_to(90)
        with pytest.raises(LinkLost):
            rig.reconnect()
        assert rig.world.lit and not rig.lamps_reachable
        rig.clock.sleep(10)
        rig.reconnect()
        assert not rig.world.lit
        assert rig.table.known == rig.arm.known == (kind == "zaber" or not reboots)
        if not rig.table.known:
            rig.home()
        take_truly(rig, 20, 90, "bright")


@boards
@pytest.mark.parametrize("fault", ["lost_reply", "garbled_reply", "late_reply"])
def test_a_bad_reply_is_resolved_inside_the_driver(kind, fault):
    rig = small(kind)
    with rig.connected():
        rig.find_zero()
        for trial in range(1 if kind == "zaber" else 12):
            soon(rig, fault, 0.07 * trial, duration_s=1.5 if kind == "zaber" else 5)
            take_truly(rig, 0, 10 + 9 * trial, ("bright", "dark")[trial % 2])
    assert rig.faults.fired


@pytest.mark.parametrize("kind", QUICK)
@pytest.mark.parametrize("late_s", [20, 55])
def test_a_very_late_reply_is_never_taken_for_an_alarm(kind, late_s):
    rig = small(kind, faults=[Fault("late_reply", at_s=15, duration_s=late_s)])
    persevere(rig)
    assert rig.faults.fired


@cameras
@pytest.mark.parametrize("fault", ["unplug_camera", "freeze_camera"])
def test_a_camera_fault_needs_only_the_camera_reopened(camera, fault):
    rig = small("grbl", camera)
    with rig.connected():
        rig.find_zero()
        rig.lock({})
        controls = rig.take("dark").controls
        soon(rig, fault, duration_s=30)
        with pytest.raises(CameraFault):
            take_truly(rig, 0, 45, "bright")
        rig.clock.sleep(30)
        rig.reopen_camera(controls)
        take_truly(rig, 0, 45, "bright")


@pytest.mark.parametrize("kind", QUICK)
def test_a_port_that_never_comes_back_ends_in_an_error(kind):
    rig = small(kind, faults=[Fault("unplug_port", at_command=3, duration_s=math.inf)])
    with pytest.raises(RigNotReady, match="connection was lost") as caught, rig.connected():
        pass
    assert caught.value.recoverable


@pytest.mark.parametrize("kind", QUICK)
@pytest.mark.parametrize("seed", range(6))
def test_random_faults_never_give_a_wrong_picture(kind, seed):
    rig = small(kind, seed=seed, reboots=seed % 2 == 0, faults=random_faults(seed, 3, 50))
    with suppress(MotionAlarm):
        persevere(rig)
        assert rig.faults.first_alarm_s == math.inf
        return
    assert rig.faults.first_alarm_s < math.inf
    assert not rig.moved_after_collision
