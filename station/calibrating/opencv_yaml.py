"""Intrinsics in the YAML that OpenCV's calibration samples write."""

from pathlib import Path

import numpy as np
import yaml
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from station.calibration.camera import Intrinsics
from station.errors import StationError

MAX_BYTES = 2_000_000


class _Matrix(BaseModel):
    data: list[FiniteFloat]


class _File(BaseModel):
    image_width: int = Field(gt=0)
    image_height: int = Field(gt=0)
    camera_matrix: _Matrix
    distortion_coefficients: _Matrix
    fisheye_model: bool = False
    distortion_model: str = "plumb_bob"
    """ROS adds this to the same keys."""


def read_opencv_yaml(path: Path) -> Intrinsics:
    remedy = "give a file as OpenCV's calibration writes it"
    if path.stat().st_size > MAX_BYTES:
        raise StationError(f"{path}: is over {MAX_BYTES // 10**6} MB; {remedy}")
    try:
        # OpenCV's first line is not valid YAML. The base loader ignores its tags, and builds only text.
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if not line.startswith("%YAML")]
        file = _File.model_validate(yaml.load("\n".join(lines), yaml.BaseLoader))
    except (yaml.YAMLError, UnicodeDecodeError, RecursionError) as error:
        raise StationError(f"{path}: is not YAML; {remedy}, or a folder of photos") from error
    except ValidationError as error:
        key = next(iter(error.errors()[0]["loc"]), "camera_matrix")
        raise StationError(f"{path}: {key} is missing or malformed; {remedy}") from error
    matrix, distortion = file.camera_matrix.data, file.distortion_coefficients.data
    if len(matrix) != 9 or min(matrix[0], matrix[4]) <= 0 or [matrix[n] for n in (1, 3, 6, 7, 8)] != [0, 0, 0, 0, 1]:
        raise StationError(f"{path}: camera_matrix is not [fx, 0, cx, 0, fy, cy, 0, 0, 1]; {remedy}")
    if file.fisheye_model or file.distortion_model not in ("plumb_bob", "rational_polynomial") or any(distortion[5:]):
        raise StationError(f"{path}: its lens model is not k1, k2, p1, p2, k3; calibrate from the photos instead")
    terms = np.array([matrix[0], matrix[4], matrix[2], matrix[5], *[*distortion, 0, 0, 0, 0, 0][:5]], float)
    return Intrinsics.from_terms((file.image_width, file.image_height), terms)


def encode_opencv_yaml(intrinsics: Intrinsics, rms_px: float | None = None) -> bytes:
    lines = ["%YAML:1.0", "---", f"image_width: {intrinsics.width}", f"image_height: {intrinsics.height}"]
    for name, matrix in (("camera_matrix", intrinsics.matrix), ("distortion_coefficients", intrinsics.terms[4:, None])):
        data = ", ".join(f"{value:.16e}" for value in matrix.ravel())
        lines += [f"{name}: !!opencv-matrix", f"   rows: {matrix.shape[0]}", f"   cols: {matrix.shape[1]}"]
        lines += ["   dt: d", f"   data: [ {data} ]"]
    if rms_px is not None:
        lines.append(f"avg_reprojection_error: {rms_px:.6e}")
    return "\n".join([*lines, ""]).encode()
