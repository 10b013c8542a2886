"""How a simulated rig was put together: hinges in a room, none of them quite where it should be.

It shares no code with the model that `calibrate rig` fits. The room has z up, and the camera towards -y.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, centre_of

_LOOKING_ALONG_Y = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_NONE = (0.0, 0.0, 0.0)


@dataclass(frozen=True, kw_only=True)
class Build:
    """Straight by default. Tilts are rotation vectors and offsets are shifts, both in the room's axes."""

    distance_mm: float = 420.0
    pivot_height_mm: float = 45.0
    focal: float = 2.18
    """In units of the picture's shorter side, as is `centre`."""
    aspect: float = 1.0
    centre: Sequence[float] = (0.0, 0.0)
    """The principal point, from the picture's middle."""
    distortion: Sequence[float] = (0.0,) * 5
    table_tilt_deg: Sequence[float] = _NONE
    table_offset_mm: Sequence[float] = _NONE
    arm_tilt_deg: Sequence[float] = _NONE
    arm_offset_mm: Sequence[float] = _NONE
    camera_tilt_deg: Sequence[float] = _NONE
    camera_offset_mm: Sequence[float] = _NONE
    arm_zero_deg: float = 0.0
    table_scale: float = 1.0
    arm_scale: float = 1.0
    table_backlash_deg: float = 0.0
    arm_backlash_deg: float = 0.0

    @classmethod
    def crooked(cls, seed: int) -> "Build":
        """Tilts to 3 degrees, offsets to 10 mm, backlash to 0.5 degrees, ratios to 0.5 %, and a distorting lens."""
        rng = np.random.default_rng(seed)

        def tilt() -> list[float]:
            direction = rng.normal(size=3)
            return list((direction / np.linalg.norm(direction) * rng.uniform(0, 3)).tolist())

        def within(reach: float, count: int) -> list[float]:
            return list(rng.uniform(-reach, reach, count).tolist())

        return cls(
            distance_mm=rng.uniform(380, 460),
            focal=rng.uniform(1.35, 1.77),
            aspect=rng.uniform(0.997, 1.003),
            centre=within(0.02, 2),
            distortion=(rng.uniform(-0.25, 0.1), *within(0.1, 1), *within(0.001, 2), 0.0),
            table_tilt_deg=tilt(),
            table_offset_mm=within(10, 3),
            arm_tilt_deg=tilt(),
            arm_offset_mm=within(10, 3),
            camera_tilt_deg=tilt(),
            camera_offset_mm=within(10, 3),
            arm_zero_deg=rng.uniform(-3, 3),
            table_scale=rng.uniform(0.995, 1.005),
            arm_scale=rng.uniform(0.995, 1.005),
            table_backlash_deg=rng.uniform(0, 0.5),
            arm_backlash_deg=rng.uniform(0, 0.5),
        )

    def lens(self, width: int, height: int) -> Intrinsics:
        side = min(width, height)
        centre = centre_of(width, height) + side * np.array(self.centre)
        terms = [self.focal * side, self.focal * self.aspect * side, *centre, *self.distortion]
        return Intrinsics.from_terms((width, height), np.array(terms))

    def camera_from_table(self, phi_x: float, phi_y: float) -> Floats:
        """4 x 4, at the motors' angles, reached from below. The table's top is its z = 0."""
        turn = placement((0, 0, self.table_scale * phi_y))
        return np.asarray(np.linalg.inv(self.room_from_camera(phi_x)) @ self.room_from_table @ turn)

    def room_from_camera(self, phi_x: float) -> Floats:
        swing = placement(self.arm_axis * -(self.arm_scale * phi_x + self.arm_zero_deg), self.pivot_mm)
        return swing @ self._pivot_from_camera

    @cached_property
    def room_from_table(self) -> Floats:
        """Its zero is where its x axis runs along the arm's, as a calibration has it."""
        leaning = placement(self.table_tilt_deg, self.table_offset_mm)
        x, y, _ = self.arm_axis @ leaning[:3, :3]
        return leaning @ placement((0, 0, np.degrees(np.arctan2(y, x))))

    @cached_property
    def arm_axis(self) -> Floats:
        return placement(self.arm_tilt_deg)[:3, 0]

    @cached_property
    def pivot_mm(self) -> Floats:
        return np.asarray(np.add(self.arm_offset_mm, (0, 0, self.pivot_height_mm)), np.float64)

    @cached_property
    def _pivot_from_camera(self) -> Floats:
        place = np.add(self.camera_offset_mm, (0, -self.distance_mm, self.pivot_height_mm))
        camera = placement(self.camera_tilt_deg, place - self.pivot_mm)
        camera[:3, :3] = camera[:3, :3] @ _LOOKING_ALONG_Y
        return camera


def placement(turn_deg: Sequence[float] | Floats, shift_mm: Sequence[float] | Floats = _NONE) -> Floats:
    """4 x 4: a turn by a rotation vector, and then a shift."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(np.array(turn_deg), degrees=True).as_matrix(), shift_mm
    return matrix
