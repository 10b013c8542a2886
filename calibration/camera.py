"""The pinhole camera, in OpenCV's conventions: x right, y down, z forward, first pixel's centre at 0."""

from dataclasses import dataclass

import numpy as np

from station.calibration.pose import Floats
from station.errors import StationError

LENS_TERMS = ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3")


@dataclass(frozen=True, kw_only=True)
class Intrinsics:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """k1, k2, p1, p2, k3, or nothing for an ideal lens."""

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def terms(self) -> Floats:
        """In the order of `LENS_TERMS`."""
        return np.array([self.fx, self.fy, self.cx, self.cy, *(self.distortion or (0.0,) * 5)])

    @classmethod
    def from_terms(cls, size: tuple[int, int], terms: Floats) -> "Intrinsics":
        fx, fy, cx, cy, *distortion = terms.tolist()
        return cls(width=size[0], height=size[1], fx=fx, fy=fy, cx=cx, cy=cy, distortion=tuple(distortion))

    def project(self, points: Floats) -> Floats:
        """(N, 2) pixels of (N, 3) points in the camera's frame."""
        return project(self.terms, points)

    def require_size(self, width: int, height: int, what: str) -> None:
        """Another resolution may crop or bin the sensor, so intrinsics are never just scaled to it."""
        if (width, height) != (self.width, self.height):
            raise StationError(
                f"{what}: is {width} x {height}, but the camera was calibrated at {self.width} x {self.height}; "
                "set that size, or run `station calibrate camera` again"
            )


def project(terms: Floats, points: Floats) -> Floats:
    fx, fy, cx, cy, k1, k2, p1, p2, k3 = terms
    x, y = points[:, 0] / points[:, 2], points[:, 1] / points[:, 2]
    r2 = x * x + y * y
    common = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)) + 2 * (p1 * y + p2 * x)
    return np.column_stack([fx * (x * common + p2 * r2) + cx, fy * (y * common + p1 * r2) + cy])
