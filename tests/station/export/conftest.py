import csv
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from station.calibration.camera import Intrinsics
from station.calibration.pose import rotation
from station.calibration.sight import magnification, pose_of
from station.importing import import_folder
from station.simulators.clutter import clutter
from station.simulators.mesh import assemble
from station.simulators.render import BRIGHT, expose, placed
from station.simulators.shapes import rectangle, slab
from station.simulators.studio import through_lens
from station.workspace.camera_columns import CAMERA_COLUMNS
from station.workspace.store import Workspace

LENS = Intrinsics(width=160, height=128, fx=330, fy=334, cx=82.5, cy=61.0, distortion=(-0.9, 0.1, 0.004, -0.003, 0.05))
ANGLES = [*((0, a) for a in range(0, 360, 45)), *((e, a) for e in (-35, 40) for a in range(20, 360, 90)), (90, 30)]


@dataclass
class Lab:
    """A 100 mm cube with known cameras, in the order of `ANGLES`."""

    workspace: Workspace
    name: str
    lens: Intrinsics
    cameras: list
    table: Path

    def seen(self, index, points, *, ideal=False):
        lens = replace(self.lens, distortion=()) if ideal else self.lens
        return lens.project(points @ self.cameras[index][:, :3].T + self.cameras[index][:, 3])

    def without(self, folder, columns):
        """Another workspace, whose frames were listed without these columns."""
        rows = list(csv.DictReader(self.table.read_text("utf-8").splitlines()))
        write_table(folder / "poses.csv", [{k: v for k, v in row.items() if k not in columns} for row in rows])
        assert not import_folder(Workspace(folder / "lab"), folder).problems
        return Workspace(folder / "lab")


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    folder, rng, name = tmp_path_factory.mktemp("Fotos grün 照片"), np.random.default_rng(0), "Würfel 立方 <1>"
    paint = clutter(64, 64, rng, marks=20)
    cube = assemble(slab(rectangle(0, 0, 100, 100), 100, paint, paint, [paint] * 4))
    cameras = [placed(cube, rotation(*view), np.array([*rng.uniform(-12, 12, 2), 560.0])) for view in ANGLES]
    rows = []
    for index, (camera, (_, phi_y)) in enumerate(zip(cameras, ANGLES, strict=True)):
        layer = through_lens(cube, camera, LENS, BRIGHT)
        camera[:, 3] = camera @ (*cube.centre, 1)
        photo, mask = folder / f"Bild ä {index}.{'png' if index % 2 else 'jpg'}", folder / f"mask {index}.png"
        Image.fromarray(expose(layer.colour, rng)).save(photo)
        Image.fromarray(layer.cover >= 0.5).save(mask)
        pose = pose_of(camera, LENS, 100 * magnification(camera, LENS) / magnification(cameras[0], LENS), phi_y)
        values = dict(zip(CAMERA_COLUMNS, [*LENS.terms, *camera.ravel()], strict=True))
        rows.append({"file": photo, "object": name, "mask": mask, "light": "hell ä", **asdict(pose), **values})
    write_table(folder / "poses.csv", rows)
    assert not import_folder(Workspace(folder / "lab"), folder).problems
    return Lab(Workspace(folder / "lab"), name, LENS, cameras, folder / "poses.csv")
