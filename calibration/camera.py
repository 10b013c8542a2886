"""The pinhole camera, in OpenCV's conventions: x right, y down, z forward, first pixel's centre at 0."""

from dataclasses import dataclass

import numpy as np

from station.calibration.pose import Floats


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
