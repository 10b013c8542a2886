"""The driver against replies of the real firmware, since a driver and its fake can share a mistake."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.drivers.devices import DeviceError
from station.drivers.grbl.controller import GrblController
from station.drivers.grbl.replies import parse_report, parse_settings
from station.simulators.clock import SimulatedClock

TRANSCRIPTS = Path(__file__).parents[2] / "transcripts"


def events(number, firmware="grbl"):
    [path] = TRANSCRIPTS.glob(f"{firmware}/{number:02}_*.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def said(number, after=None, nth=0, firmware="grbl"):
    """What the firmware sent after that write of the host, or after power-up."""
    exchanges = [(None, [])]
    for event in events(number, firmware):
        if event["dir"] == "tx":
            exchanges.append((event["bytes"], []))
        elif event["dir"] == "rx":
            exchanges[-1][1].append(event["bytes"])
    return "".join([lines for sent, lines in exchanges if sent == after][nth])


class ScriptedPort:
    """Expects exactly these writes, and gives its replies in torn pieces."""

    def __init__(self, boot, script):
        self.clock, self.waiting, self.script = SimulatedClock(), boot.encode(), script

    def write(self, data):
        expected, reply = self.script.pop(0)
        assert data.decode() == expected
        self.waiting += reply.encode()

    def readline(self):
        self.clock.sleep(0.001 if self.waiting else 0.05)
        piece = b"".join(self.waiting[:7].splitlines(keepends=True)[:1])
        self.waiting = self.waiting[len(piece) :]
        return piece

    def close(self):
        pass


AT_ZERO = ("?", said(2, "?"))
MODES = ("$G\n", said(2, "$G\n"))
MOVED = ("$G\n", MODES[1].replace("G0", "G1"))
GREETING = [AT_ZERO, *[("$I\n", said(2, "$I\n"))] * 2, *[("$$\n", said(3, "$$\n"))] * 2]


def opened(*script, boot=2, greeting=(*GREETING, AT_ZERO, AT_ZERO, AT_ZERO), homing=False):
    port = ScriptedPort(said(boot), [*greeting, *script])
    controller = GrblController("COM3", homing=homing, clock=port.clock, open_port=lambda *_: port)
    controller.open()
    return controller, port


def move(target, queued, *rest):
    return [MODES, AT_ZERO, (f"G21 G90 G94 G53 G1 X{target:.3f} F1200.0\n", queued), *rest]


@pytest.mark.parametrize("boot", [1, 2], ids=["blank EEPROM", "ordinary"])
def test_a_move_waits_for_the_dwell_and_reads_the_position(boot):
    script = move(4.5, said(9, "G0 X4.5\n"), ("G4 P0\n", said(9, "G4 P0\n")), MOVED, ("?", said(9, "?")))
    controller, port = opened(*script, boot=boot)
    assert controller.move("X", 4.5, 20) == 4.5
    assert controller.identity == "VER:1.1h.20190830:"
    assert not port.script


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ([("G4 P0\n", said(14, "\x18"))], "reset while moving"),
        ([("G4 P0\n", said(16, "G4 P0\n"))], "limit switch"),
        ([("G4 P0\n", said(2)), AT_ZERO, AT_ZERO], "restarted"),
        ([("G4 P0\n", said(2)), *[("?", said(9, "?"))] * 2], "reset button"),
        ([("G4 P0\n", said(13, "G4 P0\n")), *[("?", said(13, "?", 5))] * 2], "hold button"),
        ([("G4 P0\n", "ok\r\n"), MOVED, *[("?", said(8, "?", 11))] * 99], "state Run"),
        ([("G4 P0\n", "ok\r\n"), MOVED, *[("?", said(9, "?"))] * 2], "stopped at 4.500 instead of 45.000"),
    ],
)
def test_a_move_that_did_not_end_well_is_never_taken_for_done(rest, message):
    controller, _ = opened(*move(45, "ok\r\n", *rest))
    with pytest.raises(DeviceError, match=f"GRBL on COM3: .*{message}"):
        controller.move("X", 45, 20)


@pytest.mark.parametrize(
    ("reply", "message"), [(said(15, "G0 X4.5\n"), "soft limits"), (said(5, "G0 X1\n"), "locked by an alarm")]
)
def test_a_refused_move_is_explained(reply, message):
    controller, _ = opened(*move(4.5, reply, ("\n", "ok\r\n")))
    with pytest.raises(DeviceError, match=message):
        controller.move("X", 4.5, 20)


LOCKED = ("?", said(5, "?"))
HOMING = {
    "boot": 6,
    "homing": True,
    "greeting": [LOCKED, *((sent, reply.replace("$22=0", "$22=1")) for sent, reply in GREETING[1:]), LOCKED, LOCKED],
}


def test_the_real_grblhal_is_told_apart_and_its_settings_are_read():
    def hal(after=None):
        return said(1, after, firmware="grblhal")

    script = [(sent, hal(sent)) for sent in ("?", "$I\n", "$I\n", "$$\n", "$$\n", "?", "?", "?")]
    port = ScriptedPort(hal(), script)
    controller = GrblController("COM3", clock=port.clock, open_port=lambda *_: port)
    controller.open()
    assert (controller.dialect, controller.setting(100), controller.position("X")) == ("grblhal", 250, 0)
    assert not port.script


def test_homing_ends_in_negative_machine_space():
    controller, _ = opened(("$H\n", said(6, "?", 17)), *[("?", said(6, "?", 18))] * 2, **HOMING)
    controller.home()
    assert (controller.position("X"), controller.position("Y")) == (-1.012, -1)


def test_failed_homing_is_a_failure_although_an_ok_follows():
    controller, _ = opened(("$H\n", said(7, "$H\n")), **HOMING)
    with pytest.raises(DeviceError, match="found no switch"):
        controller.home()


def test_closing_resets_only_once_the_hold_has_stopped_the_motion():
    braking = [("?", said(13, "?", nth)) for nth in range(6)]
    controller, port = opened(("!", ""), *braking, ("\x18", said(13, "\x18")))
    controller.close()
    controller.close()
    assert not port.script


def test_every_recorded_report_and_no_other_line_is_read_as_one():
    lines = [event["bytes"].strip() for number in range(1, 23) for event in events(number) if event["dir"] == "rx"]
    assert [line for line in lines if parse_report(line)] == [line for line in lines if line.startswith("<")]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, 60), st.integers(0, 8), st.text(max_size=4))
def test_a_garbled_report_is_dropped_or_still_has_three_axes(start, length, noise):
    line = "<Idle|MPos:4.500,0.000,0.000|FS:0,0|WCO:0.000,0.000,0.000>"
    report = parse_report(line[:start] + noise + line[start + length :])
    assert report is None or len(report.machine or report.work) >= 3


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(st.integers(0, 255), st.integers(0, 10**6)), st.text("abc[]:$= "))
def test_settings_are_read_among_other_lines(values, noise):
    assert parse_settings([noise, *(f"${number}={value}.000" for number, value in values.items())]) == values
