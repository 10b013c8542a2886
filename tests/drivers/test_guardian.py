"""A real process is killed while its lamp burns and its table turns."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from station.drivers.guardian import Guardian
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings
from station.simulators.ports import pseudo_terminal

DRIVE = """
import sys
from station.drivers.devices import AxisSpec, LightSpec
from station.rig.catalogue import Host, make_controller
from station.rig.schema import Config
config = Config.model_validate_json(sys.argv[1])
board = make_controller("main", config.controllers["main"].model_copy(update={"port": sys.argv[2]}), Host())
table = board.axis(AxisSpec("table", config.table.axis))
light = config.lamps.lights["bright"]
lamps = board.lights({"bright": LightSpec(light.pwm, light.relay, light.send)}, config.lamps.all_off)
board.open()
if board.needs_homing:
    board.home([config.table.axis])
lamps.switch("bright")
table.move_to(350, 20)
"""


def wait_until(done):
    deadline = time.monotonic() + 30
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def where_it_stops(kind):
    rig = SimulatedRig(Config.model_validate(simulated_settings(kind, homing=kind == "zaber")))
    world, firmware = rig.world, rig.firmware["main"]
    with pseudo_terminal(firmware) as port:
        with subprocess.Popen([sys.executable, "-c", DRIVE, rig.config.model_dump_json(), port]) as process:
            try:
                wait_until(lambda: process.poll() or (world.lit and firmware.steppers.moving))
                assert process.poll() is None
            finally:
                process.kill()
        wait_until(lambda: not (world.lit or firmware.steppers.moving))
    return world.table.heading_for


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal that takes any baud rate")
def test_a_killed_process_leaves_the_table_still_and_the_lamps_off():
    # Side by side, since each spends real seconds waiting.
    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(where_it_stops, ["grbl", "marlin", "serial", "zaber"])) < 300


@pytest.mark.skipif(os.name != "posix", reason="shares a descriptor")
def test_a_dismissed_guardian_says_nothing_even_if_a_kill_cannot_reach_it(monkeypatch):
    monkeypatch.setattr(subprocess.Popen, "kill", lambda _: None)
    heard, port = os.pipe()
    Guardian("port", 9600, [("stop", 0)], port).dismiss()
    os.close(port)
    with os.fdopen(heard, "rb") as file:
        assert file.read() == b""
