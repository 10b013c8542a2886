"""Import and train a set, then time the paper's method beside LINE-2D, each pinned to one core. For Linux.

    python benchmarks/recognition/speed.py BENCH PEERS_PYTHON

PEERS_PYTHON is an interpreter that has requirements.txt, whose OpenCV cannot stand beside the station's.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import measure

SETS = ("hom", "weak", "strong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("peers_python")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.bench) as workspace:
        seconds = {}
        for command in (["import", args.bench / "train"], ["train", "--method", "paper"]):
            start = time.perf_counter()
            subprocess.run(["station", "--workspace", workspace, *command], check=True, stdout=subprocess.DEVNULL)
            seconds[f"{command[0]}_s"] = round(time.perf_counter() - start, 1)
        print(json.dumps(seconds | {"peak_mb": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024}))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        for name in SETS:
            rates = measure.measure(Path(workspace), args.bench / name, ["--method", "paper"])
            print(json.dumps({"set": name} | rates), flush=True)
    subprocess.run([args.peers_python, Path(__file__).with_name("peers.py"), args.bench, "linemod", *SETS], check=True)


if __name__ == "__main__":
    main()
