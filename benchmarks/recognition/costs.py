"""What a `station` command costs. For Linux."""

import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    output: str
    seconds: float
    peak_mb: int
    """Never less than this process's own, which must therefore stay small."""


def station(workspace: Path, *words: str | Path) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(["station", "--workspace", workspace, *words], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"station {words[0]} failed in {workspace}")
    return Run(output, round(time.perf_counter() - start, 2), used.ru_maxrss // 1024)


def train(workspace: Path, frames: Path, method: str) -> dict[str, float | bool]:
    """A workspace that is `reused` is only brought up to date, so its costs are not those of training."""
    reused = (workspace / "models" / method).exists()
    imported, trained = station(workspace, "import", frames), station(workspace, "train", "--method", method)
    return {"import_s": imported.seconds, "train_s": trained.seconds, "train_mb": trained.peak_mb, "reused": reused}


def pin_to_one_core() -> None:
    """This process, and those that it starts."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
