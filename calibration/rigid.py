"""Rigid motions as 4 x 4 matrices, and as six numbers: a rotation vector in degrees, then a shift in millimetres."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats


def rigid(rotation: Floats, shift: Floats | tuple[float, float, float] = (0, 0, 0)) -> Floats:
    matrix = np.zeros((*rotation.shape[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, shift, 1
    return matrix


def turn(axis: Floats | tuple[float, float, float], degrees: Floats | float) -> Floats:
    """About a unit vector through the origin."""
    return rigid(Rotation.from_rotvec(np.multiply.outer(degrees, axis), degrees=True).as_matrix())


def from_six(six: Floats) -> Floats:
    return rigid(Rotation.from_rotvec(six[..., :3], degrees=True).as_matrix(), six[..., 3:])


def to_six(matrix: Floats) -> Floats:
    return np.concatenate([Rotation.from_matrix(matrix[..., :3, :3]).as_rotvec(degrees=True), matrix[..., :3, 3]], -1)


def moved(matrices: Floats, points: Floats) -> Floats:
    """(N, 3) points, each under its own matrix or all under one."""
    return np.asarray(np.einsum("...ij,...j->...i", matrices[..., :3, :3], points) + matrices[..., :3, 3])


def position(camera_from_world: Floats) -> Floats:
    """Of the camera, in the world."""
    return np.asarray(np.linalg.inv(camera_from_world)[..., :3, 3], np.float64)


def locate(points: Floats, pixels: Floats, intrinsics: Intrinsics) -> Floats:
    """camera_from_points."""
    lens = intrinsics.matrix, intrinsics.terms[4:]
    _, spin, shift = cv2.solvePnP(points, pixels, *lens, flags=cv2.SOLVEPNP_SQPNP)
    spin, shift = cv2.solvePnPRefineLM(points, pixels, *lens, spin, shift)
    return from_six(np.concatenate([np.degrees(spin.ravel()), shift.ravel()]))
