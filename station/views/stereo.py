"""How far away each pixel of a photo is, from the photos of known cameras beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.calibration.rigid import rigid
from station.photos import Pixels
from station.threads import in_threads
from station.views.cameras import Camera
from station.views.standing import eyes_of

Plane = NDArray[np.float32]

_NEIGHBOURS, _BEST_APART_DEG, _LEAST_APART_DEG, _MOST_APART_DEG = 4, 10.0, 2.0, 50.0
_STEPS, _NEAREST, _FARTHEST = 88, 0.35, 2.2
"""The depths that are tried, in units of the depth of the point that the cameras aim at."""
_WINDOW = (5, 5)
_LEAST_MATCH, _LEAST_CONTRAST = 0.6, 2.5
_SAME_DEPTH = 0.015


@dataclass(frozen=True, eq=False)
class Relief:
    camera: Camera
    """With an ideal lens."""
    depths: Plane
    """Along the camera's axis; NaN where the picture is plain, or the views disagree."""

    def points(self) -> Floats:
        """(N, 3), of the pixels that have a depth."""
        y, x = np.nonzero(np.isfinite(self.depths))
        lens, pose = self.camera.intrinsics, self.camera.camera_from_table
        rays = np.column_stack([(x - lens.cx) / lens.fx, (y - lens.cy) / lens.fy, np.ones(len(x))])
        return np.asarray((rays * self.depths[y, x, None] - pose[:, 3]) @ pose[:, :3], np.float64)

    def beyond(self, points: Floats) -> Floats:
        """How far behind each point this view sees a surface, as a share of the point's depth. NaN if it sees none."""
        lens, pose = self.camera.intrinsics, self.camera.camera_from_table
        across, down, depth = (lens.matrix @ pose[:, :3] @ points.T) + (lens.matrix @ pose[:, 3:])
        depth = np.maximum(depth, 1e-30)
        x, y = (
            (np.clip(part / depth, -1, side) + 1.5).astype(np.intp)
            for part, side in ((across, lens.width), (down, lens.height))
        )
        return np.asarray(np.pad(self.depths, 1, constant_values=np.nan)[y, x] / depth - 1, np.float64)


def reliefs_of(
    cameras: Sequence[Camera], pictures: Sequence[Pixels], aim: Floats, report: Callable[[int, int], None]
) -> list[Relief]:
    """For small RGB pictures, each with its own camera. Only depths that another view confirms are kept."""
    greys = [_ideal(camera, picture) for camera, picture in zip(cameras, pictures, strict=True)]
    cameras = [replace(camera, intrinsics=replace(camera.intrinsics, distortion=())) for camera in cameras]
    sights = aim - eyes_of(cameras)
    distances = np.linalg.norm(sights, axis=1)
    apart = np.degrees(np.arccos(np.clip(sights @ sights.T / np.outer(distances, distances), -1, 1)))
    unfit = np.abs(np.log((apart + 1e-3) / _BEST_APART_DEG)) + 3 * np.abs(np.log(distances / distances[:, None]))
    neighbours = [
        [other for other in row.argsort() if _LEAST_APART_DEG < apart[own, other] < _MOST_APART_DEG][:_NEIGHBOURS]
        for own, row in enumerate(unfit)
    ]

    def swept(own: int) -> Relief:
        others = [(cameras[other], greys[other]) for other in neighbours[own]]
        return Relief(cameras[own], _sweep(cameras[own], greys[own], others, distances[own]))

    def confirmed(own: int) -> Relief:
        points, depths = rough[own].points(), rough[own].depths.copy()
        votes = sum(np.abs(rough[other].beyond(points)) < _SAME_DEPTH for other in neighbours[own])
        depths[np.isfinite(depths)] *= np.where(np.asarray(votes) >= min(2, len(neighbours[own])), 1, np.nan)
        return Relief(cameras[own], depths)

    rough: list[Relief] = []
    for relief in in_threads(swept, range(len(cameras))):
        rough.append(relief)
        report(len(rough), len(cameras))
    return list(in_threads(confirmed, range(len(cameras))))


def _ideal(camera: Camera, picture: Pixels) -> Plane:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # About zero, which keeps sums of squares exact enough in 32 bits.
    return np.asarray(cv2.undistort(grey - 128, camera.intrinsics.matrix, camera.intrinsics.terms[4:]), np.float32)


def _sweep(camera: Camera, grey: Plane, others: list[tuple[Camera, Plane]], distance: float) -> Plane:
    """Tries planes that face the camera. A pixel takes the one at which its two best neighbours match it best."""
    if not others:
        return np.full(grey.shape, np.nan, np.float32)
    mean = cv2.blur(grey, _WINDOW)
    variance = cv2.blur(grey * grey, _WINDOW) - mean * mean
    nearness = np.linspace(1 / _FARTHEST, 1 / _NEAREST, _STEPS) / distance
    scores = np.empty((_STEPS, *grey.shape), np.float32)
    world_from_own = np.linalg.inv(rigid(camera.camera_from_table[:, :3], camera.camera_from_table[:, 3]))
    rays = np.linalg.inv(camera.intrinsics.matrix)
    moves = [other.intrinsics.matrix @ other.camera_from_table @ world_from_own for other, _ in others]
    for step, inverse in enumerate(nearness):
        best, second = np.zeros((2, *grey.shape), np.float32)
        for move, (_, picture) in zip(moves, others, strict=True):
            homography = (move[:, :3] + np.outer(move[:, 3], (0, 0, inverse))) @ rays
            seen = cv2.warpPerspective(
                picture, homography, grey.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            )
            there = cv2.blur(seen, _WINDOW)
            spread = np.abs((cv2.blur(seen * seen, _WINDOW) - there * there) * variance)
            match = (cv2.blur(seen * grey, _WINDOW) - there * mean) / np.sqrt(spread + 4)
            best, second = np.maximum(best, match), np.maximum(second, np.minimum(best, match))
        scores[step] = cv2.blur((best + second) / 2 if len(others) > 1 else best, (3, 3))
    peak = scores.argmax(axis=0)
    before, at, after = (np.take_along_axis(scores, (peak + by).clip(0, _STEPS - 1)[None], 0)[0] for by in (-1, 0, 1))
    between = (after - before) / (2 * (2 * at - before - after) + 1e-6)
    is_sure = (at > _LEAST_MATCH) & (variance > _LEAST_CONTRAST**2) & (peak > 0) & (peak < _STEPS - 1)
    return np.where(is_sure, 1 / (nearness[peak] + between * (nearness[1] - nearness[0])), np.nan).astype(np.float32)
