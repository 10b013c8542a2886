"""Capture two rings in real time, against the floor and against a plain move-sleep-read-write loop.

    python benchmarks/realtime.py [--step 4.5] [--only station|plain]

Fake GRBL answers pyserial over a pseudo-terminal. The fake camera runs at 1920 x 1080 and 30 frames a second, and
queues four frames. A move takes 0.4 s, settling 0.15 s and a lamp 20 ms. The camera writes the true pose and light at
the start and the end of each exposure into a corner of the frame, and the stored files are checked against that.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import serial
from numpy.typing import NDArray

from station.capture.run import capture
from station.drivers.clock import SystemClock
from station.rig.catalogue import Host
from station.rig.fakes import fake_board
from station.rig.rig import Rig
from station.rig.schema import Config
from station.rig.simulated import simulated_settings
from station.simulators.grbl_firmware import FakeGrbl
from station.simulators.ports import pseudo_terminal
from station.simulators.render import expose
from station.simulators.sensor import FakeSensor
from station.simulators.world import LAMP_RISE_S, World
from station.workspace.store import Workspace

SIZE, FPS, MOVE_S, SETTLE_S = (1920, 1080), 30, 0.4, 0.15
TARGET = 1.1
LAMPS = {"bright": (1, 0), "dark": (0, 1)}

Shot = tuple[Path, float, float, str]


class QuickSensor(FakeSensor):
    """A real camera costs its host nothing, so this one draws a small picture, enlarged, while it exposes."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._rng = np.random.default_rng(0)
        self._noise = self._rng.integers(0, 5, (SIZE[1] + 500, SIZE[0], 3), np.uint8)
        self._ready: tuple[float, NDArray[np.uint8]] | None = None

    def grab(self) -> bool:
        if not self._queue and self._world.clock.now() < self._exposing_since + 0.5 / FPS:
            self._ready = self._exposing_since, self._draw(self._exposing_since)
        return super().grab()

    def picture(self, began_s: float) -> NDArray[np.uint8]:
        pixels = self._ready[1] if self._ready and self._ready[0] == began_s else self._draw(began_s)
        sights = (self._world.sight(began_s + part / FPS) for part in (0, 1))
        truth = np.array([(seen.phi_x, seen.phi_y, *seen.lamps) for seen in sights], np.float32)
        pixels[0, :32] = truth.view(np.uint8).reshape(32, 1)
        return pixels

    def _draw(self, began_s: float) -> NDArray[np.uint8]:
        small = expose(self._world.light_on_sensor(began_s, SIZE[0] // 8, SIZE[1] // 8), self._rng, noise=0)
        row = self._rng.integers(500)
        large = cv2.resize(cv2.cvtColor(small, cv2.COLOR_RGB2BGR), SIZE)
        return np.asarray(cv2.add(large, self._noise[row : row + SIZE[1]], large), np.uint8)


class BenchRig(Rig):
    source = "simulated"


@contextmanager
def bench(step: float) -> Iterator[tuple[Config, World]]:
    settings = simulated_settings(width=SIZE[0], height=SIZE[1], homing=False)
    settings["table"] |= {"endless": True, "speed_deg_s": 180}
    settings["arm"] |= {"speed_deg_s": 45, "start_deg": 30, "backlash_deg": 0}
    settings["capture"] |= {"step_deg": step, "lowest_deg": 30, "highest_deg": 30 + step, "settle_s": SETTLE_S}
    settings["camera"] |= {"device": 0, "lag_s": None}
    settings["controllers"]["main"]["port"] = "to come"
    del settings["simulator"]
    world = World(arm_deg=30, clock=SystemClock())
    world.light_on_sensor(0, 16, 16)
    board = fake_board("main", Config.model_validate(settings), world)
    assert isinstance(board, FakeGrbl)
    board.machine.settings |= {110: 1e5, 111: 1e5} | dict.fromkeys((120, 121), 4 * step / MOVE_S**2)
    with pseudo_terminal(board) as port:
        settings["controllers"]["main"]["port"] = port
        yield Config.model_validate(settings), world


def with_station(config: Config, world: World, folder: Path) -> tuple[list[Shot], float]:
    """The shots, and the seconds from the first to the last."""
    rig = BenchRig(config, Host(open_video=lambda device, api: QuickSensor(world)))
    held = capture(Workspace(folder), "cup", rig=rig).stored
    times = [frame.exposure.time.timestamp() for frame in held.frames() if frame.exposure]
    shots = [(held.path(frame), frame.pose.phi_x, frame.pose.phi_y, frame.light) for frame in held.frames()]
    return shots, max(times) - min(times)


def with_plain_loop(config: Config, world: World, folder: Path) -> tuple[list[Shot], float]:
    step, shots, times = config.capture.step_deg, [], []
    camera, turns = QuickSensor(world), round(360 / config.capture.step_deg)
    with serial.Serial(config.controllers["main"].port, timeout=5) as port:

        def send(line: str, wait_s: float) -> None:
            port.write(f"{line}\n".encode())
            port.read_until(b"ok\r\n")
            time.sleep(wait_s)

        time.sleep(2)
        for stop in range(2 * turns):
            send(f"G0 X{stop * step} Y{stop // turns * step}", MOVE_S + SETTLE_S)
            for light, line in (("bright", "M3 S1000 M9"), ("dark", "M5 M8")):
                send(line, LAMP_RISE_S)
                pixels = camera.read()[1]
                assert pixels is not None
                times.append(time.monotonic())
                cv2.imwrite(str(file := folder / f"{stop}_{light}.png"), pixels)
                shots.append((file, 30 + stop // turns * step, stop * step, light))
    return shots, times[-1] - times[0]


def is_true(file: Path, phi_x: float, phi_y: float, light: str) -> bool:
    truth = np.asarray(cv2.imread(str(file)))[0, :32, 0].copy().view(np.float32).reshape(2, 4)
    off = np.abs((truth[:, :2] - (phi_x, phi_y) + 180) % 360 - 180)
    return bool(off.max() < 0.05 and np.abs(truth[:, 2:] - LAMPS[light]).max() < 0.03)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--step", type=float, default=4.5)
    parser.add_argument("--only", choices=("station", "plain"))
    options = parser.parse_args()
    stops = 2 * round(360 / options.step)
    # One lamp change a stop is enough if the order of the lights alternates.
    floor_s = stops * (MOVE_S + SETTLE_S + LAMP_RISE_S + len(LAMPS) / FPS)
    print(f"floor: {floor_s:.1f} s for {stops * len(LAMPS)} frames")
    met = True
    for name, run in (("station", with_station), ("plain", with_plain_loop)):
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as folder, bench(options.step) as (config, world):
                start = time.perf_counter()
                shots, rings_s = run(config, world, Path(folder))
                whole_s = time.perf_counter() - start
                right = sum(is_true(*shot) for shot in shots)
            # The first stop's move and settling lie before the first frame.
            rings_s += MOVE_S + SETTLE_S + 1 / FPS
            print(
                f"{name}: rings {rings_s:.1f} s ({rings_s / floor_s:.3f} x), with start and end {whole_s:.1f} s "
                f"({whole_s / floor_s:.3f} x); {right} of {len(shots)} frames show their pose and light"
            )
            met &= name == "plain" or (right == stops * len(LAMPS) and rings_s <= TARGET * floor_s)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
