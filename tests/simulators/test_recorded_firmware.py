"""Fake Marlin and fake grblHAL are given what the real ones were given, and must answer the same."""

import json
import re
from pathlib import Path

import pytest

from station.simulators.grbl_language import STOCK_SETTINGS
from station.simulators.grbl_variants import FakeGrblHal
from station.simulators.marlin_firmware import FakeMarlin
from station.simulators.steppers import Motor

TRANSCRIPTS = Path(__file__).parents[1] / "transcripts"
# Heaters, protected pins and the long lists are not simulated.
SKIPPED = ("M105", "M115", "M119", "M503", "M42 P54")


def replay(path, firmware):
    events = [event for event in map(json.loads, path.read_text().splitlines()) if event["dir"] != "note"]
    writes = [index for index, event in enumerate(events) if event["dir"] == "tx"]
    firmware.power_up()
    firmware.advance(now := events[writes[0]]["t"])
    for start, end in zip(writes, [*writes[1:], len(events)], strict=True):
        sent, real = events[start]["bytes"], [event["bytes"].strip() for event in events[start + 1 : end]]
        real = [line for line in real if "busy" not in line]
        firmware.output.clear()
        if not sent.startswith(SKIPPED):
            firmware.receive(sent.encode("latin-1"))
            firmware.advance(now := now + events[min(end, len(events) - 1)]["t"] - events[start]["t"])
            for _ in range(500):
                fake = [line.strip() for line in firmware.output.decode().splitlines() if "busy" not in line]
                if len(fake) >= len(real):
                    break
                firmware.advance(now := now + 0.01)
            yield sent, real, fake


@pytest.mark.parametrize("path", sorted((TRANSCRIPTS / "marlin").glob("*.jsonl")), ids=lambda path: path.stem)
def test_fake_marlin_answers_as_the_real_one(path):
    for sent, real, fake in replay(path, FakeMarlin({"X": Motor(deg_per_step=1 / 80, switch_deg=-20)})):
        if path.stem == "11_quickstop" and sent == "M114\n":
            stops = [float(re.match(r"X:(\S+)", lines[0])[1]) for lines in (real, fake)]
            assert stops[0] == pytest.approx(stops[1], abs=1.5)
        else:
            assert fake == real, sent


def test_fake_grblhal_differs_from_grbl_as_the_real_one_does():
    path = TRANSCRIPTS / "grblhal" / "02_differences.jsonl"
    for sent, real, fake in replay(path, FakeGrblHal({}, settings=STOCK_SETTINGS)):
        assert [line.partition("|")[0] for line in fake] == [line.partition("|")[0] for line in real], sent
