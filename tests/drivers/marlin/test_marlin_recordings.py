"""The driver against replies of the real firmware, since a driver and its fake can share a mistake."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.drivers.devices import AxisSpec, ControllerReset, DeviceError, MotionAlarm
from station.drivers.marlin import replies
from station.drivers.marlin.controller import MarlinController
from station.simulators.clock import SimulatedClock

TRANSCRIPTS = Path(__file__).parents[2] / "transcripts" / "marlin"


def said(number, after=None, nth=0):
    [path] = TRANSCRIPTS.glob(f"{number:02}_*.jsonl")
    exchanges = [(None, [])]
    for event in map(json.loads, path.read_text().splitlines()):
        if event["dir"] == "tx":
            exchanges.append((event["bytes"].strip(), []))
        elif event["dir"] == "rx":
            exchanges[-1][1].append(event["bytes"])
    return "".join([lines for sent, lines in exchanges if sent == after][nth])


class RecordedPort:
    """Answers each command with its recording. `then` changes the answers once a move is sent."""

    def __init__(self):
        self.clock, self.waiting, self.sent, self.then = SimulatedClock(), said(1), [], {}
        self.answers = {code: said(1, code) for code in ("M114", "M115", "M211", "M503")}

    def write(self, data):
        for line in filter(None, data.decode().splitlines()):
            self.sent.append(command := re.sub(r"^N\d+ |\*\d+$", "", line))
            if command.startswith("G1 "):
                self.answers |= self.then
            if line.startswith("N999 "):
                self.waiting += said(6, "N5 G90*21")
            else:
                echo = command[5:] + "\r\n" if command.startswith("M118") else ""
                self.waiting += self.answers.get(command.split()[0], echo + "ok\n")

    def readline(self):
        self.clock.sleep(0.001 if self.waiting else 0.05)
        line, ending, self.waiting = self.waiting.partition("\n")
        return (line + ending).encode()

    def close(self):
        pass


@pytest.fixture
def port():
    return RecordedPort()


@pytest.fixture
def board(port):
    board = MarlinController("COM4", clock=port.clock, open_port=lambda *_: port)
    board.table = board.axis(AxisSpec("table", "X", homes=True))
    board.axis(AxisSpec("arm", "Z"))
    board.open()
    return board


def test_a_stock_printer_board_is_understood(board, port):
    assert board.identity.startswith("Marlin 2.1.1") and board.restarted
    assert (board.table.step_deg, board.table.travel_deg) == (1 / 80, (0, 200))
    assert "M204 T120" in board.table.problems()[0]
    assert "M84 S0" in port.sent


def test_a_move_is_done_only_after_m400_and_the_right_position(board, port):
    port.then = {"M400": said(3, "M400"), "M114": said(3, "M114", 2)}
    assert board.table.move_to(45, 30) == 45
    assert [line for line in port.sent if "M118" not in line][-3:] == ["G1 X45.000 F1800.0", "M400", "M114"]


@pytest.mark.parametrize(
    ("then", "error", "message"),
    [
        ({"M114": said(3, "M114", 2)}, DeviceError, "stopped at 45.00 instead of 50.00.*M211 S0"),
        ({"M400": said(10, "M112")}, MotionAlarm, "emergency stop"),
        ({"M400": said(1)}, ControllerReset, "restarted"),
        ({"M400": said(6, "N5 G90*21")}, ControllerReset, "restarted"),
        ({"M400": "", "M118": ""}, MotionAlarm, "fallen silent"),
        ({"G1": said(7, "G999")}, DeviceError, "Unknown command"),
    ],
)
def test_a_move_that_did_not_end_well_is_never_taken_for_done(board, port, then, error, message):
    port.then = then
    with pytest.raises(error, match=message):
        board.table.move_to(50, 30)


def test_an_endstop_drops_the_legs_that_are_queued(board, port):
    port.then = {"G1": "ok\necho:endstops hit:  X:12.00\n"}
    with pytest.raises(MotionAlarm, match="endstop"):
        board.table.move_to(190, 30)
    assert port.sent[-1] == "M410"


def test_a_refused_lamp_line_is_an_error_although_ok_follows(board, port):
    port.answers["M42"] = said(5, "M42 P54 S255")
    with pytest.raises(DeviceError, match="Protected Pin"):
        board.command("M42 P54 S255")


@pytest.mark.parametrize(
    ("answers", "message"),
    [({"G28": said(12, "G28 Y")}, "found no switch"), ({"M114": said(2, "M114")}, "moved Z too")],
)
def test_homing_that_went_wrong_is_an_alarm(board, port, answers, message):
    port.answers |= answers
    with pytest.raises(MotionAlarm, match=message):
        board.home(["X"])


def test_checksums_are_those_that_the_firmware_took():
    assert [replies.numbered(0, "M110 N0"), replies.numbered(4, "G90")] == ["N0 M110 N0*125\n", "N4 G90*20\n"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 50), st.integers(0, 8), st.text(max_size=4))
def test_a_garbled_position_is_dropped_or_still_has_three_axes(start, length, noise):
    line = said(3, "M114").splitlines()[0]
    position = replies.parse_position([line[:start] + noise + line[start + length :]])
    assert position is None or list(position) == ["X", "Y", "Z"]
