import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from station import Pose, Station
from station.answers import Claim, Subject
from station.calibration.symmetry import Turn

SUBJECTS = {
    name: Subject(name=name, model=f"learned-{name}", symmetry=symmetry, px_per_mm=px_per_mm)
    for name, symmetry, px_per_mm in [
        ("cup", (), 2.0),
        ("mug", (), None),
        ("duck", (), None),
        ("bowl", (Turn((0, 0, 1), 0),), None),
        ("brick", (Turn((0, 0, 1), 2),), None),
    ]
}


class Scripted(Station):
    """A workspace whose learned finder says of each photo what the test has told it to."""

    def __init__(self, folder):
        super().__init__(folder)
        (folder / "models" / "learned" / "cup").mkdir(parents=True)
        self.script, self.asked = [], {}
        self.finder = SimpleNamespace(
            subjects=SUBJECTS, made_from={}, threshold=0.5, sightings=lambda pixels: self.script[pixels[0, 0, 0]]
        )

    def load(self, folder, **options):
        self.asked = options
        return self.finder

    def photo(self, *sightings, folder="photos"):
        """Each sighting is a list of (name, log odds) or (name, log odds, phi_y)."""
        (path := self.workspace.root / folder / f"{len(self.script)}.png").parent.mkdir(exist_ok=True)
        Image.fromarray(np.full((4, 4, 3), len(self.script), np.uint8)).save(path)
        self.script.append([[self.claim(*claim) for claim in sighting] for sighting in sightings])
        return path

    def claim(self, name, log_odds, phi_y=0.0):
        pose, square = Pose(phi_x=20, phi_y=phi_y), ((1, 2), (10, 2), (10, 21), (1, 21))
        return Claim(subject=SUBJECTS[name], pose=pose, log_odds=log_odds, outline=lambda: (square,))

    def recognizer(self, **options):
        return super().recognizer(**{"method": "learned"} | options)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    station = Scripted(tmp_path / "lab")
    monkeypatch.setitem(sys.modules, "station.learned.finder", SimpleNamespace(Finder=station.load))
    return station


@pytest.fixture
def run(lab):
    from typer.testing import CliRunner

    from station.cli.app import app

    def invoke(*arguments, method=("--method", "learned")):
        return CliRunner().invoke(app, ["--workspace", str(lab.workspace.root), *map(str, arguments), *method])

    return invoke
