"""From a metric pose to what a photo shows: the six pose values, and the picture of an ideal lens aimed at it."""

import cv2
import numpy as np

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, Pose, angles_of, centre_of, wrap_signed, wrap_turn


def sight_from_camera(point: Floats) -> Floats:
    """The shortest rotation that takes the line of sight to `point` onto the camera's axis."""
    x, y, z = point / np.linalg.norm(point)
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], [x, y, z]])


def pose_of(
    camera_from_object: Floats, lens: Intrinsics, t_z: float, table_deg: float, *, pole_deg: float = 0.02
) -> Pose:
    """`table_deg` and `pole_deg` are those of `angles_of`."""
    origin = camera_from_object[:3, 3]
    turn = sight_from_camera(origin) @ camera_from_object[:3, :3]
    phi_x, phi_y, phi_z = angles_of(turn, table_deg=table_deg, pole_deg=pole_deg)
    t_x, t_y = (lens.project(origin[None])[0] - centre_of(lens.width, lens.height)).round(2).tolist()
    phi_y, phi_z = wrap_turn(round(wrap_turn(phi_y), 4)), round(wrap_signed(phi_z), 4)
    return Pose(t_x=t_x, t_y=t_y, t_z=round(t_z, 3), phi_x=round(phi_x, 4), phi_y=phi_y, phi_z=phi_z)


def magnification(camera_from_object: Floats, lens: Intrinsics) -> float:
    """Pixels a millimetre, at the object's origin."""
    return float(np.sqrt(lens.fx * lens.fy) / camera_from_object[2, 3])


def straightening(camera_from_object: Floats, lens: Intrinsics) -> tuple[cv2.typing.MatLike, cv2.typing.MatLike]:
    """Maps for `cv2.remap` to an ideal camera that faces the origin. That keeps its pixel and its magnification."""
    origin = camera_from_object[:3, 3]
    focal = magnification(camera_from_object, lens) * np.linalg.norm(origin)
    x, y = lens.project(origin[None])[0]
    ideal = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
    size = lens.width, lens.height
    return cv2.initUndistortRectifyMap(
        lens.matrix, lens.terms[4:], sight_from_camera(origin), ideal, size, cv2.CV_16SC2
    )
