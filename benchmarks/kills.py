"""Kill `station capture` with SIGKILL again and again, each time repeating the same command.

    python benchmarks/kills.py [--kills 50] [--step 4.5] [--seed 0]

One kill in five comes at a random time after the start; the others after a random number of frames. Then the grid must
be whole, pass `verify`, and show its recorded poses. Last, a flipped byte and an empty file must be found and retaken.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time

import numpy as np
from capture import NOISE_LIMIT, compare

from station.capture.plan import plan_grid
from station.rig.config import init, load_config
from station.workspace.records import Withdrawal
from station.workspace.store import Workspace


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--step", type=float, default=4.5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        init(workspace, "sim")
        expected = len(plan_grid(load_config(workspace), options.step).shots)
        station = [sys.executable, "-c", "from station.cli.app import main; main()", "--workspace", folder]
        command = [*station, "capture", "--object", "cup", "--step", str(options.step)]

        def run(arguments: list[str]) -> int:
            return subprocess.run(arguments, capture_output=True, stdin=subprocess.DEVNULL).returncode

        def files() -> int:
            return sum(1 for _ in workspace.root.glob("objects/cup/pass-1/frames/*.png"))

        kills, standing, lost = 0, set(), 0
        while kills < options.kills:
            share = (expected - files()) // (options.kills - kills + 1)
            wanted = files() + rng.randint(1, max(1, 2 * share - 1))
            deadline = time.monotonic() + (rng.uniform(0, 4) if rng.random() < 0.2 else 600)
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                while process.poll() is None and time.monotonic() < deadline and files() < wanted:
                    time.sleep(rng.uniform(0.02, 0.1))
                process.kill()
            if process.returncode != -9:
                print(f"the command ended by itself after {kills} kills, with code {process.returncode}")
                return 1
            kills += 1
            now = {frame.sha256 for held in workspace.passes("cup") for frame in held.frames()}
            standing, lost = now, lost + len(standing - now)
        finished, verified = run(command) == 0, run([*station, "verify"]) == 0
        [held] = workspace.passes("cup")
        frames = held.frames()
        views = len({(frame.pose, frame.light) for frame in frames})
        aside = sum(isinstance(entry, Withdrawal) for entry in held.journal().entries)
        flipped, emptied = map(held.path, rng.sample(frames, 2))
        data = bytearray(flipped.read_bytes())
        data[rng.randrange(len(data))] ^= 1
        flipped.write_bytes(data)
        emptied.write_bytes(b"")
        found = run([*station, "verify"]) == 1
        mended = run(command) == 0 and run([*station, "verify"]) == 0
        retaken = len({frame.sha256 for frame in frames} - {frame.sha256 for frame in held.frames()})
        own, rival = compare(held, options.step).T
    right = int(np.sum((own < NOISE_LIMIT) & (own < rival)))
    print(f"{kills} kills: {len(frames):,} frames of {expected:,}, {views:,} distinct; {lost} lost, {aside} set aside")
    print(f"verify passes: {verified}; it finds the damage: {found}; capture mends it: {mended}, with {retaken} frames")
    print(f"{right:,} show their recorded pose and light")
    whole = len(frames) == views == right == expected
    return 0 if finished and verified and found and mended and whole and not lost else 1


if __name__ == "__main__":
    sys.exit(main())
