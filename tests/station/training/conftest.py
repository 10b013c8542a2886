import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from station import Station
from station.cli.app import app
from station.simulators.render import BRIGHT

RING = [(30, phi_y) for phi_y in range(0, 360, 20)]


@pytest.fixture(scope="session")
def ring(write_frames):
    """Import a ring of views. With `spoilt`, each shows a different scramble of the object, which teaches nothing."""

    def add(station, folder, names, *, phi_x=30, spoilt=False):
        rng = np.random.default_rng(0)

        def edit(pixels, pose):
            return (
                np.roll(pixels[..., rng.permutation(3)], rng.integers(-25, 25, 2), (0, 1)) if spoilt else pixels
            ), pose

        angles = [(phi_x, phi_y) for _, phi_y in RING]
        assert not station.import_folder(write_frames(folder, names, angles, lights=(BRIGHT,), edit=edit)).problems

    return add


@pytest.fixture(scope="session")
def small_original(ring, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    ring(station := Station(folder / "workspace"), folder / "frames", ["cup", "duck"])
    assert not station.train(method="paper").problems
    return station


@pytest.fixture
def small(small_original, tmp_path):
    """A cup and a duck from one ring each, with models of the paper's method."""
    return Station(shutil.copytree(small_original.workspace.root, tmp_path / "small"))


@pytest.fixture(scope="session")
def answer():
    """What a recogniser finds first in a frame of an object."""
    return lambda recognizer, station, name: next(iter(recognizer.recognize(station.frames(name)[3].pixels())), None)


@pytest.fixture(scope="session")
def report():
    def read(station, method="paper"):
        content = json.loads((station.workspace.root / "models" / method / "report.json").read_bytes())
        return {entry["name"]: entry for entry in content["objects"]}

    return read


@pytest.fixture(scope="session")
def run():
    """A command in this process. A StationError is the result's `exception`."""
    return lambda station, *words: CliRunner().invoke(
        app, ["--workspace", str(station.workspace.root), *map(str, words)]
    )
