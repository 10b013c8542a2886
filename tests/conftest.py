import csv
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from unittest import mock

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

from station import Pose, Station
from station.simulators.render import BRIGHT, DARK, expose, framing, orbit, render
from station.testing import SceneStyle, built_in, make_scene

FRAME = (192, 160)


def pytest_configure():
    # The workers, which inherit this, fill the cores already, and OpenBLAS's idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """A workspace that the first worker to need it builds, by `build(station, scratch)`. Each gets a copy."""
    own = tmp_path_factory.getbasetemp()
    common = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def get(name, build):
        with FileLock(common / f"{name}.lock"):
            if not (original := common / f"{name}-original").exists():
                build(station := Station((scratch := tmp_path_factory.mktemp(name)) / "workspace"), scratch)
                station.workspace.root.rename(original)
        return Station(shutil.copytree(original, own / name))

    return get


@pytest.fixture(scope="session")
def write_frames():
    """Render built-in objects into a folder that `import` reads. `edit` may change each frame and its pose."""

    def write(folder, names, angles, *, size=FRAME, lights=(BRIGHT, DARK), edit=lambda pixels, pose: (pixels, pose)):
        folder.mkdir(parents=True)
        rng, rows = np.random.default_rng(0), []
        for name in names:
            mesh = built_in(name)
            lens, distance = framing(mesh, *size)
            for phi_x, phi_y in angles:
                for number, light in enumerate(lights):
                    pixels = expose(render(mesh, orbit(mesh, phi_x, phi_y, distance), lens, light).colour, rng)
                    pixels, pose = edit(pixels, Pose(phi_x=phi_x, phi_y=phi_y))
                    Image.fromarray(pixels).save(folder / f"{len(rows)}.bmp")
                    rows.append({"file": f"{len(rows)}.bmp", "object": name, "light": number, **asdict(pose)})
        with (folder / "poses.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return folder

    return write


@pytest.fixture(scope="session")
def scene():
    """A seeded photo of the named built-in objects."""

    def make(names, seed=0, *, frame=FRAME, **style):
        known = {name: built_in(name) for name in names}
        style = SceneStyle(**{"phi_x": (10, 50), "background": "clutter"} | style)
        return make_scene(known, frame, np.random.default_rng(seed), names=names, style=style)

    return make


@pytest.fixture(scope="session")
def brief_checks():
    """Within it, a self-check takes two frames and two scenes. The models are the same."""
    return lambda: mock.patch.multiple("station.training.trial", _FEWEST=2, _MOST=2)


@pytest.fixture(scope="session")
def trained(write_frames, built_once, brief_checks):
    """Three objects in colour and in grey. Tests that change it take `trained_copy`."""
    angles = [(phi_x, phi_y) for phi_x in range(0, 61, 12) for phi_y in range(0, 360, 12)]

    def build(station, scratch):
        station.import_folder(write_frames(scratch / "frames", ["cup", "duck", "truck"], angles))
        with brief_checks():
            assert not station.train(method="paper").problems + station.train(method="paper", grey=True).problems

    return built_once("trained", build)


@pytest.fixture
def trained_copy(trained, tmp_path):
    return Station(shutil.copytree(trained.workspace.root, tmp_path / "copy"))


@pytest.fixture(scope="session")
def learned(write_frames, built_once):
    """A duck and a truck, by the learned method, from 12 to 48 degrees. Tests that change it take `learned_copy`."""
    angles = [(phi_x, (phi_y + phi_x) % 360) for phi_x in (12, 30, 48) for phi_y in range(0, 360, 30)]

    def build(station, scratch):
        station.import_folder(write_frames(scratch / "frames", ["duck", "truck"], angles, lights=(BRIGHT,)))
        assert not station.train(method="learned").problems

    return built_once("learned", build)


@pytest.fixture
def learned_copy(learned, tmp_path):
    return Station(shutil.copytree(learned.workspace.root, tmp_path / "copy"))


@pytest.fixture(scope="session")
def command():
    """Run `station` in a process of its own, after the code in `first`."""

    def run(*arguments, cwd=None, first=""):
        line = [sys.executable, "-c", f"{first}\nfrom station.cli.app import main; main()", *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, encoding="utf-8", cwd=cwd, stdin=subprocess.DEVNULL)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
