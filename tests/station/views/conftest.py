from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count, product

import pytest
from numpy.random import default_rng

from station.calibration.pose import Pose
from station.photos import encode_png
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, DARK, expose, framing, orbit
from station.views.cameras import Camera
from station.workspace.records import Frame, PassInfo
from station.workspace.store import Workspace


@dataclass
class Shoot:
    """A pass from the studio, with its truth by file."""

    workspace: Workspace
    held: object
    frames: list
    masks: dict
    cameras: dict

    def overlaps(self, masks):
        pairs = [(masks.load(frame)[1] > 0, self.masks[frame.file]) for frame in self.frames]
        return [(found & true).sum() / (found | true).sum() for found, true in pairs]


@pytest.fixture
def shoot(tmp_path):
    numbers = count()

    def take(
        name, studio, *, elevations=(0, 25, 50), step=45, lights=2, size=(240, 180), empty=False, angles=None, mesh=None
    ):
        mesh, rng, workspace = mesh or built_in(name), default_rng(0), Workspace(tmp_path / f"lab{next(numbers)}")
        lens, distance_mm = framing(mesh, *size)
        lens = replace(lens, distortion=(-0.1, 0, 0, 0, 0))
        info = PassInfo(source="simulated", started=datetime.now(UTC), centred=False, expected=0)
        with workspace.writing(name, "simulated"):
            taken = Shoot(workspace, workspace.start_pass(name, info), [], {}, {})
        lamps = [("bright", BRIGHT), ("dark", DARK)][:lights]
        for (phi_x, phi_y), (light, lamp) in product(angles or product(elevations, range(0, 360, step)), lamps):
            camera = Camera(lens, orbit(mesh, phi_x, phi_y, distance_mm))
            sight = studio.view(None if empty else mesh, camera.camera_from_table, lens, {lamp: 1})
            data = encode_png(expose(sight.linear, rng), simulated=True)
            stored = taken.held.store(f"frames/{len(taken.frames)}.png", data).model_dump()
            pose = Pose(phi_x=phi_x, phi_y=phi_y)
            taken.frames.append(
                Frame(**stored, width=size[0], height=size[1], source="simulated", light=light, pose=pose)
            )
            taken.masks[stored["file"]], taken.cameras[stored["file"]] = sight.mask, camera
        taken.held.record(taken.frames)
        return taken

    return take
