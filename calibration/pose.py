"""An object's six pose values, and the rotation that they stand for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Pose:
    """Where an object's origin is seen, and from which side. The object's z axis is up."""

    t_x: float = 0.0
    """Pixels right of the photo's centre, ((W-1)/2, (H-1)/2)."""
    t_y: float = 0.0
    """Pixels below the photo's centre."""
    t_z: float = 100.0
    """Apparent size, in percent of the size in the object's first pass."""
    phi_x: float = 0.0
    """Elevation in degrees: 0 level, 90 from above."""
    phi_y: float = 0.0
    """Table angle in degrees, counter-clockwise seen from above."""
    phi_z: float = 0.0
    """Roll in degrees, counter-clockwise as displayed."""

    @property
    def rotation(self) -> Floats:
        return rotation(self.phi_x, self.phi_y, self.phi_z)


def rotation(phi_x: float, phi_y: float, phi_z: float = 0.0) -> Floats:
    """The matrix from object axes to line-of-sight axes (x right, y down, z away), for angles in degrees."""
    radians = np.radians([phi_x, phi_y, phi_z])
    (sin_x, sin_y, sin_z), (cos_x, cos_y, cos_z) = np.sin(radians), np.cos(radians)
    table = np.array([[cos_y, -sin_y, 0], [sin_y, cos_y, 0], [0, 0, 1]])
    arm = np.array([[1, 0, 0], [0, -sin_x, -cos_x], [0, cos_x, -sin_x]])
    roll = np.array([[cos_z, sin_z, 0], [-sin_z, cos_z, 0], [0, 0, 1]])
    return np.asarray(roll @ arm @ table, np.float64)


def angles_of(turn: Floats, *, table_deg: float = 0.0, pole_deg: float = 0.02) -> tuple[float, float, float]:
    """`phi_x`, `phi_y` and `phi_z` of a rotation.

    From straight above, a turn of the table is also a roll. Within `pole_deg` of there, `phi_y` is `table_deg`.
    """
    phi_x = float(np.degrees(np.arctan2(-turn[2, 2], np.hypot(turn[2, 0], turn[2, 1]))))
    phi_y = float(np.degrees(np.arctan2(turn[2, 0], turn[2, 1])))
    if abs(phi_x) > 90 - pole_deg:
        phi_x, phi_y = float(np.copysign(90, phi_x)), table_deg
    roll = turn @ rotation(phi_x, phi_y).T
    phi_z = float(np.degrees(np.arctan2(roll[0, 1] - roll[1, 0], roll[0, 0] + roll[1, 1])))
    return phi_x, wrap_turn(phi_y), wrap_signed(phi_z)


def angle_between(a: Floats, b: Floats) -> float:
    """Degrees of the single turn that takes rotation `a` to rotation `b`."""
    return float(np.degrees(np.arccos(np.clip((np.trace(a.T @ b) - 1) / 2, -1, 1))))


def wrap_signed(angle_deg: float) -> float:
    """The same direction, from -180 up to 180."""
    return wrap_turn(angle_deg + 180) - 180


def wrap_turn(angle_deg: float) -> float:
    """The same direction, from 0 up to 360."""
    # Twice, because a tiny negative angle rounds up to exactly 360.
    return angle_deg % 360 % 360


def centre_of(width: int, height: int) -> Floats:
    """The point, in pixels, from which `t_x` and `t_y` count."""
    return np.array([(width - 1) / 2, (height - 1) / 2])
