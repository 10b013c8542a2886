"""The memory of a capture of 200 frames of 24 megapixels. Linux only; it needs about 15 GB of free disk.

    python benchmarks/large_frames.py [--stops 100]

The simulated camera's pictures are scaled up and given noise, since rendering that size would dwarf what is measured.
"""

import argparse
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from station.capture.run import capture
from station.drivers.devices import Picture
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings
from station.workspace.store import Workspace

WIDTH, HEIGHT = 6000, 4000
LIMIT_MB = 1500


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stops", type=int, default=100, help="each has two frames")
    options = parser.parse_args()
    settings = simulated_settings(width=300, height=200)
    settings["capture"] |= {"step_deg": 360 / options.stops, "lowest_deg": 30, "highest_deg": 30}
    rig = SimulatedRig(Config.model_validate(settings))
    take, noise = rig.camera.take, np.random.default_rng(0).integers(0, 8, (HEIGHT // 10, WIDTH, 3), np.uint8)

    def take_large() -> Picture:
        picture = take()
        pixels = cv2.resize(picture.pixels, (WIDTH, HEIGHT))
        for band in np.split(pixels, 10):
            cv2.add(band, noise, dst=band)
        return replace(picture, pixels=pixels)

    rig.camera.take = take_large
    peaks: dict[int, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        result = capture(
            Workspace(folder), "cup", rig=rig, progress=lambda _, done, __: peaks.setdefault(done, peak_mb())
        )
        seconds = time.perf_counter() - start
        gigabytes = sum(file.stat().st_size for file in Path(folder).rglob("*.png")) / 1e9
    print(f"{result.taken} frames of {WIDTH} x {HEIGHT}, {gigabytes:.1f} GB, in {seconds:.0f} s")
    marks = [result.taken * tenth // 20 * 2 for tenth in (1, 5, 10)]
    print("peak memory: " + ", ".join(f"{peaks[mark]:.0f} MB by frame {mark}" for mark in marks))
    print(f"with the checks and the report: {peak_mb():.0f} MB")
    return int(peak_mb() > LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
