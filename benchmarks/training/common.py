"""What the training benchmarks share: generated objects in a workspace, timed runs, and accuracy on new photos."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from station import Pose, Station
from station.simulators.collection import generated
from station.simulators.render import BRIGHT, DARK, expose, framing, orbit, render
from station.simulators.scenes import SceneStyle, write_scenes
from station.workspace.models import Shelf
from station.workspace.records import Frame, PassInfo
from station.workspace.store import Workspace

STATION = [sys.executable, "-c", "from station.cli.app import main; main()"]
FRAME = (320, 240)


def parser_of(description: str, *, step: float = 18) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="for its workspaces")
    parser.add_argument("--method", choices=("learned", "paper"), default="learned")
    parser.add_argument("--step", type=float, default=step, help="degrees between views")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def name_of(number: int) -> str:
    return f"object-{number:04}"


def grid(step: float, *, turned: float = 0) -> list[tuple[float, float]]:
    return [(x, y) for x in np.arange(0, 90.01, step).tolist() for y in np.arange(turned, 360, step).tolist()]


def add_pass(
    root: Path, number: int, seed: int, angles: list[tuple[float, float]], size=FRAME, *, centred=True
) -> None:
    """An ideal rig's frames under two lights, without masks. If not `centred`, training finds the origin too."""
    workspace, name, mesh = Workspace(root), name_of(number), generated(number, seed)
    (lens, distance), rng, frames = framing(mesh, *size), np.random.default_rng([seed, number]), []
    with workspace.writing(name, "simulated"):
        info = PassInfo(source="simulated", started=datetime.now(UTC), centred=centred, expected=2 * len(angles))
        draft = workspace.draft_pass(name, info)
        (draft.folder / "frames").mkdir()
        for phi_x, phi_y in angles:
            for light, lighting in (("bright", BRIGHT), ("dark", DARK)):
                pixels = expose(render(mesh, orbit(mesh, phi_x, phi_y, distance), lens, lighting).colour, rng)
                data, file = cv2.imencode(".png", pixels[..., ::-1])[1].tobytes(), f"frames/{len(frames)}.png"
                (draft.folder / file).write_bytes(data)
                record = {"file": file, "sha256": hashlib.sha256(data).hexdigest(), "width": size[0], "height": size[1]}
                frames.append(Frame(**record, source="simulated", light=light, pose=Pose(phi_x=phi_x, phi_y=phi_y)))
        draft.record(frames)
        workspace.publish(draft)


def add_objects(root: Path, numbers: Iterable[int], options: argparse.Namespace) -> None:
    """Those that are not there yet."""
    there = set(Workspace(root).objects())
    for number in numbers:
        if name_of(number) not in there:
            add_pass(root, number, options.seed, grid(options.step))


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    """An upper bound: Linux starts a process's peak at its parent's size."""
    code: int

    def __str__(self) -> str:
        return f"{self.wall_s:,.1f} s ({self.cpu_s:,.1f} s of CPU), {self.peak_mb:,.0f} MB"


def training(root: Path, method: str, *flags: str) -> list[str]:
    return [*STATION, "--workspace", str(root), "train", "--method", method, *flags]


def start(command: list[str], root: Path, **options) -> subprocess.Popen:
    with root.with_suffix(".log").open("a") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)


def timed(root: Path, method: str, *flags: str, most_s: float = np.inf) -> Cost:
    """One `station train`, killed after `most_s`. Its output goes to a log beside the workspace."""
    began, process = time.monotonic(), start(training(root, method, *flags), root)
    try:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.01)
            if time.monotonic() - began > most_s:
                os.kill(process.pid, 9)
    except BaseException:
        process.kill()
        raise
    process.returncode, used = os.waitstatus_to_exitcode(ended[1]), ended[2]
    return Cost(
        time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6, process.returncode
    )


def trained(root: Path, method: str, *flags: str) -> Cost:
    if (cost := timed(root, method, *flags)).code:
        sys.exit(f"training failed; see {root.with_suffix('.log')}")
    return cost


def photos(folder: Path, count: int, options: argparse.Namespace, each: int) -> Path:
    """Rendered anew in clutter, at other angles and under another light. For the learned method, rolled and resized."""
    if not (folder / "truth.csv").exists():
        known = {name_of(number): generated(number, options.seed) for number in range(count)}
        free = {"phi_z": (-180, 180), "t_z": (70, 120)} if options.method == "learned" else {}
        style = SceneStyle(background="clutter", size=FRAME, **free)
        write_scenes(folder, known, FRAME, np.random.default_rng(options.seed + 1), count=count * each, style=style)
    return folder


def accuracy(root: Path, method: str, folder: Path) -> tuple[float, float]:
    """Percent named, and named and posed."""
    station = Station(root)
    rates = station.evaluate(folder, station.recognizer(method=method)).rates
    return round(rates["class"].percent, 1), round(rates.get("pose_symmetric", rates["pose"]).percent, 1)


def contents(root: Path, method: str) -> dict[str, str]:
    """A digest of every array that answers, and of each object's findings in the report."""
    folder, digests = Shelf(Workspace(root), method, grey=False).folder, {}
    for path in [*folder.glob("*.npz"), *folder.glob("shared/*.npz")]:
        with np.load(path) as arrays:
            digests[path.name] = hashlib.sha256(b"".join(arrays[key].tobytes() for key in sorted(arrays))).hexdigest()
    for entry in json.loads((folder / "report.json").read_bytes())["objects"]:
        digests[f"check of {entry['name']}"] = json.dumps((entry["check"] or {}) | {"time": None})
    return digests


def differences(one: Path, other: Path, method: str) -> list[str]:
    first, second = contents(one, method), contents(other, method)
    return sorted(key for key in first.keys() | second.keys() if first.get(key) != second.get(key))
