"""A rig's geometry: where the camera is, in the table's frame, at any commanded angles.

The base frame is in millimetres, with z up along the table's axis, its origin on that axis at the height of the
board's middle, and the camera towards -y. The table's frame turns with the table, and is the base frame at phi_y = 0.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, RotationSpline

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, rotation
from station.calibration.rigid import from_six, rigid, turn
from station.calibration.views import RISING, Approach, Direction
from station.errors import StationError

UP = (0.0, 0.0, 1.0)
LEVEL = rigid(rotation(0, 0))
"""Turns the base's axes into those of a level camera."""

_STEP_DEG = 0.1
"""A reported angle can differ from the commanded one by part of a motor's step."""

Six = tuple[float, float, float, float, float, float]


@dataclass(frozen=True, kw_only=True)
class Drive:
    scale: float = 1.0
    """True degrees for each one commanded; negative if it runs backwards."""
    backlash_deg: float = 0.0
    """How far it lags after moving down, against the same command reached from below."""

    def angle(self, commanded: Floats | float, direction: Floats | float) -> Floats:
        return np.asarray(self.scale * commanded + np.sign(self.scale) * self.backlash_deg * (direction < 0))


@dataclass(frozen=True, kw_only=True)
class CircleArm:
    """An arm that swings about an axis which runs along x if the rig is straight."""

    scale: float
    backlash_deg: float
    zero_deg: float
    """The angle at which the lens stands above the pivot when 0 is commanded."""
    tilt_deg: float
    """How far the axis dips towards +x: the two axes' departure from square."""
    miss_mm: float
    """The y at which it passes the table's axis."""
    height_mm: float
    radius_mm: float
    side_mm: float
    """The lens's offset along the axis."""
    pitch_deg: float
    """This, yaw and roll turn the camera about its own x, y and z, from looking squarely at the axis."""
    yaw_deg: float
    roll_deg: float

    def camera_from_base(self, phi_x: float, direction: Direction = 1) -> Floats:
        return self.swung(self.angle(phi_x, direction))

    def angle(self, phi_x: Floats | float, direction: Floats | float) -> Floats:
        return Drive(scale=self.scale, backlash_deg=self.backlash_deg).angle(phi_x, direction) + self.zero_deg

    def swung(self, angle_deg: Floats) -> Floats:
        """camera_from_base at true angles."""
        mount = Rotation.from_euler("XYZ", [self.pitch_deg, self.yaw_deg, self.roll_deg], degrees=True)
        camera_from_arm = rigid(mount.as_matrix().T) @ LEVEL @ rigid(np.eye(3), (-self.side_mm, self.radius_mm, 0))
        pivot_from_base = turn((0, 1, 0), -self.tilt_deg) @ rigid(np.eye(3), (0, -self.miss_mm, -self.height_mm))
        return np.asarray(camera_from_arm @ turn((1, 0, 0), angle_deg) @ pivot_from_base)


@dataclass(frozen=True, kw_only=True)
class ArmStop:
    phi_x: float | None
    """None for a camera that never moves."""
    direction: Direction
    camera_from_base: Six


@dataclass(frozen=True, kw_only=True)
class FreeArm:
    """A measured pose for each elevation, in rising order, with a smooth path between them and none beyond."""

    stops: tuple[ArmStop, ...]

    def camera_from_base(self, phi_x: float, direction: Direction = 1) -> Floats:
        stops = [stop for stop in self.stops if stop.direction == direction] or self.stops
        known = np.array([phi_x if stop.phi_x is None else stop.phi_x for stop in stops])
        if not known[0] - _STEP_DEG <= phi_x <= known[-1] + _STEP_DEG:
            raise StationError(
                f"the camera's pose is known at elevations of {known[0]:g} to {known[-1]:g} degrees, not at "
                f"{phi_x:g}; calibrate the rig with views from there too"
            )
        poses = np.array([stop.camera_from_base for stop in stops])
        if len(stops) == 1:
            return from_six(poses[0])
        rotations = RotationSpline(known, Rotation.from_rotvec(poses[:, :3], degrees=True))
        return rigid(rotations(phi_x).as_matrix(), CubicSpline(known, poses[:, 3:])(phi_x))


@dataclass(frozen=True, kw_only=True)
class RigGeometry:
    intrinsics: Intrinsics
    table: Drive
    arm: CircleArm | FreeArm

    def camera_from_table(self, phi_x: float, phi_y: float, approach: Approach = RISING) -> Floats:
        """4 x 4, for commanded angles. `phi_y` is not wrapped: a table's scale error grows with every turn."""
        return self.arm.camera_from_base(phi_x, approach[0]) @ turn(UP, self.table.angle(phi_y, approach[1]))
