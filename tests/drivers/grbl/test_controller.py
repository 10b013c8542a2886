"""The driver on fake firmware, judged by where the motors really went."""

import os
from contextlib import closing
from types import SimpleNamespace

import pytest

from station.drivers.devices import AxisSpec, DeviceError, LightSpec
from station.drivers.grbl.controller import GrblController
from station.simulators.clock import SimulatedClock
from station.simulators.grbl_firmware import FakeGrbl
from station.simulators.grbl_language import RIG_SETTINGS
from station.simulators.ports import FakePort, pseudo_terminal
from station.simulators.steppers import Motor
from station.simulators.world import Quantity

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


def bench(changes=None, *, reboots=True, homing=False):
    settings, clock, joint, lamp = RIG_SETTINGS | (changes or {}), SimulatedClock(), Quantity(), Quantity()
    firmware = FakeGrbl({"X": Motor(joint, 1 / settings[100])}, settings=settings, pwm_lamp=lamp)
    board = GrblController(
        "COM3", homing=homing, clock=clock, open_port=lambda *_: FakePort(firmware, clock, reboots=reboots)
    )
    table = board.axis(AxisSpec("table", "X"))
    return SimpleNamespace(board=board, firmware=firmware, clock=clock, joint=joint, lamp=lamp, table=table)


@pytest.mark.parametrize("changes", [{}, {10: 0}, {13: 1}, {10: 2, 13: 1}], ids=str)
def test_stored_offsets_and_report_formats_do_not_shift_a_move(changes):
    rig = bench(changes)
    rig.firmware.machine.g54[0] = -5
    rig.board.open()
    for angle in (4.5, 90, 9):
        assert rig.table.move_to(angle, 20) == pytest.approx(angle, abs=0.003)
        assert rig.joint.at(rig.clock.now()) == pytest.approx(angle)


def test_a_coarse_motor_reports_where_it_really_stopped():
    rig = bench({100: 2048 / 360})
    rig.board.open()
    assert [rig.table.move_to(4.5 * stop, 20) for stop in range(1, 6)] == [4.570, 8.965, 13.535, 17.930, 22.500]


def test_a_return_keeps_to_the_set_speed():
    rig = bench()
    rig.board.open()
    rig.table.move_to(300, 20)
    start = rig.clock.now()
    rig.table.move_to(0, 20)
    assert rig.joint.at(start + 5) - rig.joint.at(start + 6) == pytest.approx(20, abs=0.2)


def test_no_move_is_sent_after_a_silent_reboot():
    rig = bench()
    rig.board.open()
    rig.table.move_to(81, 20)
    rig.firmware.power_up()
    rig.clock.sleep(1)
    with pytest.raises(DeviceError, match="restarted"):
        rig.table.move_to(85.5, 20)
    assert rig.joint.heading_for == pytest.approx(81)


def test_closing_mid_move_brakes_and_darkens():
    rig = bench()
    rig.board.open()
    rig.board.lights({"half": LightSpec(pwm=0.5)}).switch("half")
    assert rig.lamp.heading_for == 0.5
    rig.board.command("G1 X300 F3600")
    rig.clock.sleep(1)
    moving_at = rig.joint.at(rig.clock.now())
    rig.board.close()
    assert rig.joint.heading_for - moving_at == pytest.approx(60**2 / (2 * 120), abs=0.5)
    assert rig.lamp.heading_for == 0


def test_a_board_that_does_not_reboot_is_darkened_and_keeps_its_position():
    rig = bench(reboots=False)
    rig.firmware.power_up()
    rig.clock.sleep(1)
    FakePort(rig.firmware, rig.clock, reboots=False).write(b"M3 S1000\nG0 X45\nG0 X9")
    rig.board.open()
    assert (rig.table.position_deg(), rig.lamp.heading_for) == (45, 0)


def test_settings_that_spoil_a_capture_are_named():
    rig = bench({32: 1})
    rig.board.open()
    assert rig.table.problems() == []
    assert "send $1=255" in rig.board.axis(AxisSpec("arm", "Y")).problems()[0]
    assert "send $32=0" in rig.board.lights({"on": LightSpec(pwm=1)}).problems()[0]
    assert rig.board.lights({"on": LightSpec(relay=True)}).problems() == []


@pytest.mark.parametrize(("enabled", "message"), [(1, "locked until it is homed"), (0, "homing is not enabled")])
def test_board_and_settings_must_agree_on_homing(enabled, message):
    with pytest.raises(DeviceError, match=message):
        bench({22: enabled}, homing=not enabled).board.open()


def test_a_silent_port_times_out():
    rig = bench(reboots=False)
    rig.firmware.receive = lambda data: None
    with pytest.raises(DeviceError, match="COM3: no GRBL answers"):
        rig.board.open()


@posix_only
def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(DeviceError, match="ttyUSB9: no such port"):
        GrblController(str(tmp_path / "ttyUSB9")).open()


@posix_only
def test_pyserial_drives_it_over_a_pseudo_terminal_until_the_cable_is_pulled():
    rig = bench()
    with pseudo_terminal(rig.firmware) as port:
        board = GrblController(port)
        board.open()
        assert board.move("X", 4.5, 60) == 4.5
        with pytest.raises(DeviceError, match="in use by another program"):
            GrblController(port).open()
    assert rig.joint.heading_for == pytest.approx(4.5)
    with pytest.raises(DeviceError, match="connection was lost"), closing(board):
        board.move("X", 9, 60)
