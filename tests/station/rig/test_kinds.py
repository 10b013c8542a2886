"""What is particular to one kind of rig."""

import io
import os
import re

import pytest

from station.drivers.devices import DeviceError, DeviceTimeout, MotionAlarm
from station.errors import StationError
from station.rig.catalogue import ask_on_terminal
from station.rig.config import parse_config, preset, presets
from station.rig.rig import Rig, RigNotReady
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_rig, simulated_settings
from station.simulators.faults import Fault

WAYPOINTS = {0: "10 -40 30", 30: "25 -20 25", 60: "70 -30 20"}


def made(kind, lines=None, homing=False, **sections):
    settings = simulated_settings(kind, width=32, height=24, homing=homing)
    if lines:
        settings["controllers"]["main"]["lines"] |= lines
    return SimulatedRig(Config.model_validate(settings | sections))


def filled(name):
    return re.sub(r": +# FILL IN", ": 0 #", preset(name).decode())


def robot(**lines):
    arm = {"controller": "main", "axis": "R", "start_deg": 0, "min_deg": 0, "max_deg": 60, "waypoints": WAYPOINTS}
    return made("serial", lines, arm=arm)


@pytest.mark.parametrize("name", presets())
def test_every_preset_makes_a_rig_once_its_limits_are_filled_in(name):
    config = parse_config(filled(name), name)
    assert Config.model_validate(config.model_dump()) == config
    assert list(Rig(config).controllers) == ["main"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("serial", "{axis} {position}", "{axis} {angle}", "lines.move .* should have only these in braces"),
        ("serial", "^ALARM", "^(ALARM", "lines.alarm .* should be a regular expression"),
        ("serial", "(.+)$", ".+$", "lines.position_reply .* one pair of brackets"),
        ("serial", "stop: STOP", "# stop", "lines.stop is missing"),
        ("serial", "stop: STOP", "stpo: STOP", "did you mean stop"),
        ("serial", "{position} {speed}", "{steps}", "table.steps_per_deg is missing"),
        ("marlin", "{send: [M106 P0 S255]}", "{pwm: 1}", "list its lines under send"),
        ("marlin", "M106 P0 S255", "M106 P0 S25é", "plain ASCII"),
        ("marlin", "all_off:", "# all_off:", "lamps.all_off is missing"),
        ("zaber", "axis: 2", "axis: Y", "arm.axis should be a device's address"),
        ("zaber", "homing: true", "homing: false", "must be true"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_their_line(name, old, new, message):
    with pytest.raises(StationError, match=rf"line \d+: .*{message}"):
        parse_config(filled(name).replace(old, new), name)


def test_a_robot_arm_passes_through_every_waypoint_on_its_way():
    rig, heard = robot(), []
    receive = rig.firmware["main"].receive
    rig.firmware["main"].receive = lambda data: (heard.append(data.decode().strip()), receive(data))
    with rig.connected():
        rig.find_zero()
        assert (rig.arm.move_to(60), rig.world.phi_x) == pytest.approx((60, 60))
        rig.arm.move_to(0)
        with pytest.raises(DeviceError, match="no waypoint is taught for 45"):
            rig.arm.move_to(45)
    assert [line[9:] for line in heard if line.startswith("JOINTS")] == [WAYPOINTS[up] for up in (30, 60, 30, 0)]
    assert rig.config.only_elevations == [0, 30, 60]


def test_a_robot_arm_is_found_at_its_waypoint_and_refused_between_two():
    rig = robot()
    with rig.connected():
        rig.find_zero()
        rig.arm.move_to(30)
    with rig.connected():
        rig.find_zero()
        assert rig.arm.angle_deg == 30
    rig.world.arm.ramp(rig.clock.now(), 41, 0.1)
    with pytest.raises(RigNotReady, match="none of its waypoints"), rig.connected():
        pass


def test_a_controller_can_be_polled_until_it_is_done():
    rig = made("serial", {"poll": "STATE {axis}", "done": "^IDLE {axis}"})
    with rig.connected():
        rig.find_zero()
        assert (rig.table.move_to(90), rig.world.phi_y) == pytest.approx((90, 90))


def test_with_no_position_line_a_lost_done_is_never_taken_for_done():
    rig = made("serial", {"position": None, "position_reply": None})
    with rig.connected():
        rig.find_zero()
        assert (rig.table.move_to(90), rig.world.phi_y) == pytest.approx((90, 90))
        rig.faults.order(Fault("lost_reply"))
        with pytest.raises(DeviceTimeout, match="did not end"):
            rig.table.move_to(100)


def test_a_move_that_ends_short_in_silence_is_an_alarm():
    rig = made("serial", {"alarm": None, "move": "MOVE {axis} 50 {speed}"})
    with rig.connected(), pytest.raises(MotionAlarm, match=r"stopped at 49\.995 instead of 90"):
        rig.find_zero()
        rig.table.move_to(90)


def test_a_rig_with_no_arm_and_one_light():
    rig = made("grbl", arm={"fixed_deg": 30}, lamps={})
    with rig.connected():
        rig.find_zero()
        rig.lock({})
        assert rig.arm.move_to(30) == 30
        assert rig.take("room").pixels.max() > 100
        with pytest.raises(StationError, match="outside its travel"):
            rig.arm.move_to(31)
    assert rig.world.last_seen.phi_x == 30


def test_the_operator_is_asked_for_each_change_and_no_more():
    rig = simulated_rig("manual", width=32, height=24)
    with rig.connected():
        rig.find_zero()
        for angle in (0, 0, 390):
            rig.table.move_to(angle)
            rig.take("dark")
    assert rig.operator.prompts == [
        "Turn the table to 0 degrees",
        "Switch on the light 'dark' and no other",
        "Turn the table to 30 degrees",
    ]


def test_a_prompt_that_nobody_can_answer_is_no_answer(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    ask_on_terminal("Turn")
    with pytest.raises(DeviceError, match="nobody can answer"):
        ask_on_terminal("Turn")


@pytest.mark.parametrize("kind", ["grbl", "grblhal", "fluidnc", "marlin", "serial", "zaber"])
def test_homing_the_table_alone_never_moves_the_arm(kind):
    rig = made(kind, homing=True)
    with rig.connected():
        rig.find_zero()
        rig.arm.move_to(30)
        rig.table.move_to(45)
        if kind == "grbl":
            with pytest.raises(StationError, match="homes table and arm together"):
                rig.home(arm=False)
        else:
            rig.home(arm=False)
            assert rig.world.phi_y == pytest.approx(rig.config.table.start_deg, abs=0.03)
        assert (rig.arm.angle_deg, rig.world.phi_x) == pytest.approx((30, 30))


def test_a_rehearsal_is_slower():
    rig = made("grbl")
    with rig.connected(), rig.slowed(0.1):
        rig.find_zero()
        rig.arm.move_to(30)
        now = rig.clock.now()
    assert rig.world.arm.at(now - 2) - rig.world.arm.at(now - 3) == pytest.approx(1, abs=0.05)
    assert rig.arm.speed_deg_s == 10


@pytest.mark.skipif(os.name != "posix", reason="needs a link to a port")
def test_two_names_of_one_port_give_one_lock_key(tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "ttyUSB0")
    texts = (filled("grbl").replace("/dev/ttyUSB0", str(tmp_path / name)) for name in ("by-id", "ttyUSB0"))
    one, other = (Rig(parse_config(text, "lab.yaml")).lock_keys for text in texts)
    assert one == other and len(one) == 2


def test_a_third_partys_driver_is_found_by_its_entry_point(tmp_path, monkeypatch):
    text = filled("manual").replace("driver: manual", "driver: acme\n    options: {model: R2}")
    with pytest.raises(StationError, match="'acme', which is not installed; choose from grbl"):
        Rig(parse_config(text, "lab.yaml"))
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[station.controllers]\nacme = acme_stage:make\n")
    (tmp_path / "acme_stage.py").write_text(
        "from station.drivers.manual import Operator\n"
        "def make(settings, host):\n"
        "    board = Operator(host.prompt)\n"
        "    board.identity = settings.options['model']\n"
        "    return board\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert Rig(parse_config(text, "lab.yaml")).controllers["main"].identity == "R2"
