"""Score the installed `station` command on folders that hold a truth.csv.

measure.py WORKSPACE FOLDER... [-- MORE ARGUMENTS FOR station recognize]
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import score


def answered(workspace: Path, folder: Path, extra: list[str]) -> tuple[dict[str, list[dict]], dict[str, float]]:
    """Each photo's objects. `ms` is the product's own median, `wall_ms` the whole process over the photos."""
    files = list(score.truth_of(folder))
    start = time.perf_counter()
    done = subprocess.run(
        ["station", "--workspace", workspace, "recognize", *(folder / f for f in files), "--json", *extra],
        stdout=subprocess.PIPE,
        text=True,
    )
    wall = time.perf_counter() - start
    lines = {Path(line["file"]).resolve(): line for line in map(json.loads, done.stdout.splitlines())}
    if not lines:
        raise SystemExit(f"station recognize answered nothing (exit {done.returncode})")
    answers = {file: lines.get((folder / file).resolve(), {}).get("objects", []) for file in files}
    own = [line["seconds"] for line in lines.values() if "seconds" in line]
    return answers, {"ms": round(1000 * float(np.median(own)), 1), "wall_ms": round(1000 * wall / len(files), 1)}


def measure(workspace: Path, folder: Path, extra: list[str]) -> dict[str, float]:
    answers, times = answered(workspace, folder, extra)
    return score.rates(folder, answers) | times


if __name__ == "__main__":
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    for name in sys.argv[2:split]:
        print(
            json.dumps({"set": Path(name).name} | measure(Path(sys.argv[1]), Path(name), sys.argv[split + 1 :])),
            flush=True,
        )
