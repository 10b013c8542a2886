"""A rig built from hinges in a room, and projected by OpenCV: it shares nothing with the fitted model."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from station.calibration.boards import DEFAULT_BOARD, parse_board
from station.calibration.camera import Intrinsics
from station.calibration.detection import Sighting
from station.calibration.views import View

LENS = Intrinsics(width=640, height=480, fx=700, fy=702, cx=324, cy=235, distortion=(-0.15, 0.05, 0.001, -0.0005, 0))


def motion(degrees=(0, 0, 0), shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift
    return matrix


def sighting(board, camera_from_board, rng, noise=0.1, ids=None):
    ids = np.arange(board.corner_count) if ids is None else ids
    spin, shift = cv2.Rodrigues(camera_from_board[:3, :3])[0], camera_from_board[:3, 3]
    pixels = cv2.projectPoints(board.points(ids), spin, shift, LENS.matrix, np.array(LENS.distortion))[0][:, 0]
    return Sighting((640, 480), ids, pixels + rng.normal(0, noise, pixels.shape))


@dataclass
class Hinges:
    """The table turns about the room's z. `table` and `arm` give true angles from commanded ones and directions."""

    table: object = lambda phi, way: phi + 0.4 * (way < 0)
    arm: object = lambda phi, way: phi + 0.25 * (way < 0)
    radius: object = lambda phi: 420
    board: object = field(default_factory=lambda: parse_board(DEFAULT_BOARD))
    placed: object = field(default_factory=lambda: motion((0.3, -0.2, 70), (8, -5, 0)))
    mount: tuple = (1.5, -2, 1)
    scatter: float = 0.0
    noise: float = 0.1

    def camera_from_room(self, phi_x, way=1):
        pivot = motion(shift=(0, 6, 25)) @ motion((0, 2, 0))
        camera = motion(shift=(7, -self.radius(phi_x), 0)) @ motion((-90, 0, 0)) @ motion(self.mount)
        return np.linalg.inv(pivot @ motion((-self.arm(phi_x, way), 0, 0)) @ camera)

    def camera_from_table(self, phi_x, phi_y, approach=(1, 1)):
        return self.camera_from_room(phi_x, approach[0]) @ motion((0, 0, self.table(phi_y, approach[1])))

    def views(self, plan, seed=0):
        rng, views = np.random.default_rng(seed), []
        for n, stop in enumerate(stop for stop in plan if stop.shoot):
            table = self.camera_from_table(40 if stop.phi_x is None else stop.phi_x, stop.phi_y, stop.approach)
            pose = table @ motion((0, 0, rng.normal(0, self.scatter))) @ self.placed
            views.append(
                View(f"{n}.png", sighting(self.board, pose, rng, self.noise), stop.phi_x, stop.phi_y, stop.approach)
            )
        return views


@pytest.fixture
def truth():
    """The helpers above, since a test cannot import them."""
    helpers = {"motion": motion, "sighting": sighting, "Hinges": Hinges}
    return type("Truth", (), {"lens": LENS, **helpers})
