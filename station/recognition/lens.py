"""Recognising through a known lens.

The photo is resampled to a stereographic projection. That is the one in which a small object keeps its shape, and its
roll about the line of sight, wherever it lies; undistorting to a pinhole would stretch it towards the corners.
"""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from station.answers import Claim, Metric, Polygon
from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, Pose, centre_of
from station.calibration.sight import sight_from_camera
from station.errors import StationError
from station.photos import Pixels

_CELL = 8
"""The map is exact at this spacing, and is spread over the pixels a strip at a time to spare memory."""
_STRIP = 32
_WIDEST_DEG = 80
_LEAST_REACH = 0.7
_LONGEST_PX = 32000
"""OpenCV resamples nothing larger."""


class Lens:
    """Makes the picture that a finder searches, and takes the finder's claims back to the photo."""

    def __init__(self, camera: Intrinsics) -> None:
        if max(camera.width, camera.height) > _LONGEST_PX:
            raise StationError(f"its picture is over {_LONGEST_PX:,} pixels long; recognise without it")
        self._camera, self._focal = camera, math.sqrt(camera.fx * camera.fy)
        self._widest = _widest_slope(camera)
        radii = np.linspace(0, 2 * self._focal * math.tan(math.atan(self._widest) / 2), 512)
        around = np.radians(np.arange(360))
        points = np.multiply.outer(radii, np.column_stack([np.cos(around), np.sin(around)])).reshape(-1, 2)
        away = np.abs(self._in_photo(points) - centre_of(camera.width, camera.height))
        shown = np.vstack([points[(2 * away <= (camera.width, camera.height)).all(axis=1)], (0, 0)])
        # Whole pixels from the photo's own, so that the middle is copied and not blurred.
        self._corner = np.floor(shown.min(axis=0) - radii[1]) - np.mod((camera.cx, camera.cy), 1) + 1
        self._size = np.ceil(shown.max(axis=0) + radii[1] - self._corner).astype(int)
        cells = [(np.arange(-1, length // _CELL + 2) + 0.5) * _CELL - 0.5 for length in self._size]
        grid = np.dstack(np.meshgrid(*cells)) + self._corner
        self._map = self._in_photo(grid.reshape(-1, 2)).reshape(grid.shape).astype(np.float32)

    def picture(self, photo: Pixels) -> Pixels:
        width, height = self._size
        picture = np.empty((height, width, 3), np.uint8)
        for top in range(0, height, _STRIP * _CELL):
            strip = picture[top : top + _STRIP * _CELL]
            places = cv2.resize(self._map[top // _CELL : top // _CELL + _STRIP + 2], None, fx=_CELL, fy=_CELL)
            across, down = cv2.split(places[_CELL : _CELL + len(strip), _CELL : _CELL + width])
            strip[:] = cv2.remap(photo, across, down, cv2.INTER_CUBIC)
        return picture

    def claim_in_photo(self, claim: Claim) -> Claim:
        refined = cache(claim.refined or (lambda: claim.pose))
        px_per_mm = claim.subject.px_per_mm
        return replace(
            claim,
            pose=self._pose(claim.pose),
            refined=lambda: self._pose(refined()),
            outline=lambda: tuple(map(self._polygon, claim.outline())),
            metric=(lambda: self._metric(refined(), px_per_mm)) if px_per_mm else None,
        )

    def _origin(self, pose: Pose) -> Floats:
        return np.asarray(self._corner + centre_of(*self._size) + (pose.t_x, pose.t_y))

    def _pose(self, pose: Pose) -> Pose:
        here, right, below = self._in_photo(self._origin(pose) + np.array([(0, 0), (1, 0), (0, 1)]))
        t_x, t_y = (here - centre_of(self._camera.width, self._camera.height)).tolist()
        growth = math.sqrt(abs(np.linalg.det([right - here, below - here])))
        return replace(pose, t_x=t_x, t_y=t_y, t_z=pose.t_z * growth)

    def _polygon(self, polygon: Polygon) -> Polygon:
        return tuple(map(tuple, self._in_photo(np.reshape(polygon, (-1, 2)) + self._corner).tolist()))

    def _metric(self, pose: Pose, px_per_mm: float) -> Metric:
        half = self._origin(pose) / (2 * self._focal)
        # A unit vector, times the pixels that a radian spans there.
        ray = self._focal * np.array([*(2 * half), 1 - half @ half])
        origin_mm = ray / (px_per_mm * pose.t_z / 100)
        return tuple(map(tuple, np.column_stack([sight_from_camera(ray).T @ pose.rotation, origin_mm]).tolist()))

    def _in_photo(self, points: Floats) -> Floats:
        """For (N, 2) points of the projection, from its axis."""
        half = points / (2 * self._focal)
        length = np.linalg.norm(half, axis=1)
        # Beyond the photo a lens's polynomial turns back, and would show the middle a second time.
        depth = np.maximum(1 - length**2, 2 * length / self._widest)
        return self._camera.project(np.column_stack([2 * half, depth]))


def _widest_slope(camera: Intrinsics) -> float:
    """The tangent of the angle from the axis to just beyond the farthest corner, or to where the model turns back."""
    fx, fy, cx, cy, k1, k2, _, _, k3 = camera.terms
    corner = math.hypot(max(cx, camera.width - cx) / fx, max(cy, camera.height - cy) / fy)
    slopes = np.geomspace(corner / 100, math.tan(math.radians(_WIDEST_DEG)), 4000)
    radii = slopes * np.polyval([k3, k2, k1, 1], slopes**2)
    last = int(np.argmax(np.append((np.diff(radii) <= 0) | (radii[:-1] > 1.03 * corner), True)))
    if radii[last] < _LEAST_REACH * corner:
        raise StationError(
            "its lens model does not reach the photo's edges; calibrate it again with the board in the corners"
        )
    return float(slopes[last])
