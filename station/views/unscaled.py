"""A camera from the six pose values and a lens: the way back from `pose_of`, but for the scale."""

import numpy as np

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, Pose, centre_of
from station.calibration.sight import sight_from_camera


def camera_from_pose(pose: Pose, lens: Intrinsics, pixels_per_mm: float) -> Floats:
    """3 x 4 `camera_from_object`. `pixels_per_mm` holds at the origin where `t_z` is 100."""
    seen = centre_of(lens.width, lens.height) + np.array([pose.t_x, pose.t_y])
    ray = np.array([0.0, 0.0, 1.0])
    for _ in range(30 if any(lens.distortion) else 1):
        ray[:2] += (seen - lens.project(ray[None])[0]) / (lens.fx, lens.fy)
    depth = np.sqrt(lens.fx * lens.fy) / (pixels_per_mm * pose.t_z / 100)
    return np.column_stack([sight_from_camera(ray).T @ pose.rotation, ray * depth])
