"""Time `station capture` on the simulated rig, then check that every frame shows its recorded pose and light.

    python benchmarks/capture.py [--object cup] [--step 4.5]

The check does not ask the simulator's world. It renders each record afresh, with the four neighbouring poses and the
other light as rivals, and the frame must be nearer its own render than any rival, by sensor noise alone.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from station.photos import decode_photo
from station.rig.config import init
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, DARK, expose, framing, orbit, render
from station.workspace.passes import Pass
from station.workspace.store import Workspace

TARGET_S = 60
NOISE_LIMIT = 2.0
"""Grey values, RMS. The sensor's noise is 1.5."""
LIGHTS = {"bright": BRIGHT, "dark": DARK}


def compare(held: Pass, step: float) -> NDArray[np.float64]:
    """For each frame, the RMS difference from its own render and from the nearest rival."""
    mesh, frames = built_in(held.object), held.frames()
    lens, distance_mm = framing(mesh, frames[0].width, frames[0].height)

    @lru_cache(maxsize=1000)
    def ideal(phi_x: float, phi_y: float, light: str) -> NDArray[np.uint8]:
        layer = render(mesh, orbit(mesh, phi_x, phi_y, distance_mm), lens, LIGHTS[light])
        return expose(layer.colour, np.random.default_rng(0), noise=0)

    errors = []
    for frame in frames:
        pixels = decode_photo(held.read(frame), frame.file).pixels.astype(np.float32)
        x, y, light = frame.pose.phi_x, frame.pose.phi_y, frame.light
        views = [(x, y, light), *((x, y, other) for other in LIGHTS if other != light)]
        views += [view for by in (-step, step) for view in ((x + by, y, light), (x, (y + by) % 360, light))]
        own, *rivals = (np.sqrt(np.mean(np.square(pixels - ideal(*view)))) for view in views)
        errors.append((own, min(rivals)))
    return np.array(errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--object", default="cup")
    parser.add_argument("--step", type=float, default=4.5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        init(workspace, "sim")
        station = [sys.executable, "-c", "from station.cli.app import main; main()", "--workspace", folder]
        start = time.perf_counter()
        subprocess.run([*station, "capture", "--object", options.object, "--step", str(options.step)], check=True)
        seconds = time.perf_counter() - start
        [held] = workspace.passes(options.object)
        views = {(frame.pose, frame.light) for frame in held.frames()}
        megabytes = sum(held.path(frame).stat().st_size for frame in held.frames()) / 1e6
        own, rival = compare(held, options.step).T
    right = int(np.sum((own < NOISE_LIMIT) & (own < rival)))
    print(f"{len(views):,} distinct frames of {held.info.expected:,}, {megabytes:.0f} MB, in {seconds:.1f} s")
    print(f"{right:,} show their recorded pose and light")
    print(f"RMS from their own render: at most {own.max():.2f}; from any rival: at least {rival.min():.2f}")
    return 0 if right == len(views) == held.info.expected and seconds <= TARGET_S else 1


if __name__ == "__main__":
    sys.exit(main())
