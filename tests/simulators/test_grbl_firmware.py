"""The fake firmware is given what the real one was given, at the same moments, and must answer the same."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.drivers.devices import SIMULATOR_MARK
from station.simulators.grbl_firmware import FakeGrbl
from station.simulators.grbl_language import RIG_SETTINGS, STOCK_SETTINGS
from station.simulators.steppers import Motor
from station.simulators.world import Quantity

TRANSCRIPTS = Path(__file__).parents[1] / "transcripts" / "grbl"
SETTINGS = {"stock": STOCK_SETTINGS, "rig": RIG_SETTINGS, "rig_homing": {**RIG_SETTINGS, 22: 1}}
# A blank EEPROM, a race within one millisecond, and blended moves with jogging are not simulated.
REPLAYED = sorted(path for path in TRANSCRIPTS.glob("*.jsonl") if path.name[:2] not in ("01", "10", "22"))
UNSIMULATED_LINES = ("$N\n", "$\n", "$J=")


def replay(path):
    """For each write or reset: what it was, the real replies, the fake's replies, and both sides' lamp pins."""
    events = [json.loads(line) for line in path.read_text().splitlines()]
    name, switches = re.search(r"settings: (\w+); switches on (.+?),", events[0]["text"]).groups()
    motors = {axis: Motor(switch_deg=200 if axis in switches else None) for axis in "XYZ"}
    pwm, relay = Quantity(), Quantity()
    firmware = FakeGrbl(motors, settings=SETTINGS[name], pwm_lamp=pwm, relay_lamp=relay)
    starts = [i for i, event in enumerate(events) if event["dir"] == "tx" or "power-up" in event.get("text", "")]
    pins, late_s = None, 0
    for start, end in zip(starts, [*starts[1:], len(events)], strict=True):
        sent, following = events[start]["bytes"], events[start + 1 : end]
        if sent == "$SLP\n":
            return
        if sent.startswith(UNSIMULATED_LINES):
            continue
        if sent:
            firmware.receive(sent.encode("latin-1"))
        else:
            firmware.power_up()
        real = [event["bytes"] for event in following if event["dir"] == "rx"]
        pins = next((event["pins"] for event in reversed(following) if event["dir"] == "pins"), pins)
        end_s = events[min(end, len(events) - 1)]["t"]
        firmware.advance(end_s + late_s)
        # The host waited for each reply, so the fake may be a moment later than the real firmware.
        # In the longest recording the real one blends 80 queued moves, which the fake takes singly.
        for _ in range(2000 if path.name.startswith("20") else 10):
            if firmware.output.count(b"\n") < len(real):
                firmware.advance(end_s + (late_s := late_s + 0.005))
        fake = firmware.output.decode().replace(SIMULATOR_MARK, "").splitlines(keepends=True)
        firmware.output.clear()
        yield sent, real, fake, (pins["pwm_D11"] / 255, pins["flood_A3"]), (pwm.heading_for, relay.heading_for)


def same(real, fake, cut_short):
    """A report from mid-move, or after a move cut short, must agree in state and, to 50 ms of travel, in position."""
    if not real.startswith("<") or not fake.startswith("<"):
        return real == fake
    (real_state, real_place, *_), (fake_state, fake_place, *_) = real.split("|"), fake.split("|")
    if cut_short or real_state == "<Run":
        places = [[float(value) for value in place[5:].split(",")] for place in (real_place, fake_place)]
        stopped = "FS:0,0" in real and fake_state in ("<Idle", "<Hold:0")
        return (real_state == fake_state or stopped) and places[0] == pytest.approx(places[1], abs=3)
    return without_rare_fields(real) == without_rare_fields(fake)


def without_rare_fields(report):
    return re.sub(r"\|(WCO|Ov|A):[^|>]*", "", report)


@pytest.mark.parametrize("path", REPLAYED, ids=lambda path: path.stem)
def test_answers_and_lamps_are_those_of_the_real_firmware(path):
    exchanges = list(replay(path))
    assert len(exchanges) > 2
    real, fake = ([(exchange[0], line) for exchange in exchanges for line in exchange[side]] for side in (1, 2))
    for (sent, real_line), (_, fake_line) in zip(real, fake, strict=True):
        assert same(real_line, fake_line, cut_short=path.name[:2] in ("13", "14")), (sent, real_line, fake_line)
    for sent, _, _, real_pins, fake_pins in exchanges:
        # A laser goes dark once its G0 has begun, just after the reply.
        assert sent == "G0 X5\n" or fake_pins == pytest.approx(real_pins, abs=0.005), sent


def test_the_offset_comes_in_the_same_reports_as_from_the_real_firmware():
    for sent, real, fake, _, _ in replay(TRANSCRIPTS / "11_status_mask_wco.jsonl"):
        assert fake == real, sent


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("GMXYFSPL0123459.-+ ();", max_size=30))
def test_any_line_of_g_code_gets_exactly_one_reply(line):
    firmware = FakeGrbl({})
    firmware.power_up()
    firmware.advance(1)
    firmware.receive(line.encode() + b"\n")
    firmware.advance(1e40)
    assert len(re.findall(rb"^(ok|error:\d+)\r$", firmware.output, re.MULTILINE)) == 1
