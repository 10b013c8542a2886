"""A frame's intrinsics and metric pose, as columns of a poses.csv."""

import numpy as np

from station.calibration.camera import LENS_TERMS, Intrinsics
from station.tables import Row
from station.workspace.records import Frame

CAMERA_COLUMNS = (*LENS_TERMS, "r11", "r12", "r13", "x_mm", "r21", "r22", "r23", "y_mm", "r31", "r32", "r33", "z_mm")
"""OpenCV's terms of the lens, then camera_from_object row by row."""

CameraValues = tuple[float, ...]


def camera_values(frame: Frame) -> CameraValues:
    """Empty for a frame with no camera."""
    if not (frame.intrinsics and frame.camera_from_object):
        return ()
    return (*frame.intrinsics.terms.tolist(), *(value for row in frame.camera_from_object for value in row))


def read_camera_values(row: Row) -> CameraValues:
    """Empty if the row has no metric pose. A missing term of the distortion is 0."""
    if not any(row.text(column) for column in CAMERA_COLUMNS[len(LENS_TERMS) :]):
        return ()
    if missing := [column for column in CAMERA_COLUMNS if not row.text(column) and column not in LENS_TERMS[4:]]:
        raise row.error(f"a metric pose also needs {', '.join(missing)}; fill them in, or leave it all out")
    values = tuple(row.number(column) or 0.0 for column in CAMERA_COLUMNS)
    pose = np.reshape(values[len(LENS_TERMS) :], (3, 4))
    turn = pose[:, :3]
    if np.abs(turn).max() > 1.001 or not np.allclose(turn @ turn.T, np.eye(3), atol=1e-3) or np.linalg.det(turn) < 0:
        raise row.error("r11 to r33 are not a rotation; give camera_from_object row by row, to four decimals or more")
    if min(values[0], values[1], pose[2, 3]) <= 0:
        raise row.error("fx, fy and z_mm must be above 0; the camera's z axis points at the object")
    return values


def with_camera(frame: Frame, values: CameraValues) -> Frame:
    if not values:
        return frame
    lens, pose = np.split(np.array(values), [len(LENS_TERMS)])
    intrinsics = Intrinsics.from_terms((frame.width, frame.height), lens)
    rows = tuple(map(tuple, pose.reshape(3, 4).tolist()))
    return frame.model_copy(update={"intrinsics": intrinsics, "camera_from_object": rows})
