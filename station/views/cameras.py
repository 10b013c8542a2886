"""Where the camera stood, from nominal angles and the silhouettes themselves. And where the object's middle is.

Two views of one object share two planes that pass through both cameras and touch it (epipolar tangency). That they
agree is what the fit asks for, and where they touch are true points of the surface.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, centre_of, rotation
from station.views.stops import Stop

_DIRECTIONS = np.exp(2j * np.pi * np.arange(48) / 48)
_FIT_PAIRS, _SURFACE_PAIRS = 160, 1500


@dataclass(frozen=True, eq=False)
class Camera:
    intrinsics: Intrinsics
    camera_from_table: Floats
    """3 x 4. The table's axes turn with it, and z is up."""

    def project(self, points: Floats) -> Floats:
        """(N, 2) pixels of (N, 3) points."""
        return self.intrinsics.project(np.asarray(cv2.transform(points[None], self.camera_from_table)[0], np.float64))

    def slopes(self, pixels: Floats) -> Floats:
        """(N, 2): the x / z and y / z that these pixels see."""
        lens = self.intrinsics
        return np.asarray(cv2.undistortPoints(pixels[:, None], lens.matrix, lens.terms[4:]), np.float64).reshape(-1, 2)

    def resized(self, width: int, height: int) -> "Camera":
        lens = self.intrinsics
        across, down = width / lens.width, height / lens.height
        cx, cy = (lens.cx + 0.5) * across - 0.5, (lens.cy + 0.5) * down - 0.5
        lens = replace(lens, width=width, height=height, fx=lens.fx * across, fy=lens.fy * down, cx=cx, cy=cy)
        return replace(self, intrinsics=lens)


def outline_of(pixels: Floats) -> Floats:
    """The outermost of (N, 2) pixels in each of a fixed set of directions, moved out to the pixel's edge."""
    directions = np.column_stack([_DIRECTIONS.real, _DIRECTIONS.imag])
    return np.asarray(pixels[np.argmax(pixels @ directions.T, axis=0)] + 0.3 * directions, np.float64)


@dataclass(frozen=True, eq=False)
class Mount:
    """A rig that is nearly straight. Its unit of length is the camera's distance from the axis."""

    values: Floats
    size: float
    """Of the object, in pixels at `t_z` 100."""

    def camera(self, stop: Stop) -> Camera:
        focal, centre, transform = (part[0] for part in self.arrays(_Poses([stop])))
        width, height = stop.size
        return Camera(Intrinsics(width=width, height=height, fx=focal, fy=focal, cx=centre[0], cy=centre[1]), transform)

    def arrays(self, poses: "_Poses") -> tuple[Floats, Floats, Floats]:
        """Each view's focal length, principal point and camera_from_table."""
        nearness, right, down, behind, roll, rise, lean, swing = self.values
        turns = Rotation.from_rotvec([(rise, 0, roll), (0, lean, swing)]).as_matrix()
        aim = np.array([right * nearness, down * nearness, 1])
        arms = turns[0] @ poses.arms
        shifts = aim + arms[:, :, 1] * behind * nearness
        transforms = poses.rolls @ np.concatenate([arms @ turns[1] @ poses.tables, shifts[..., None]], axis=2)
        return poses.zooms * self.size / nearness, poses.centres, transforms


class _Poses:
    def __init__(self, stops: Sequence[Stop]) -> None:
        level = rotation(0, 0).T
        self.arms = np.array([rotation(stop.pose.phi_x, 0) for stop in stops])
        self.tables = np.array([level @ rotation(0, stop.pose.phi_y) for stop in stops])
        self.rolls = np.array([rotation(0, 0, stop.pose.phi_z) @ level for stop in stops])
        self.zooms = np.array([stop.pose.t_z / 100 for stop in stops])
        self.centres = np.array([centre_of(*stop.size) + np.array([stop.pose.t_x, stop.pose.t_y]) for stop in stops])


def fit_mount(stops: Sequence[Stop], outlines: Floats, start: Mount | None = None) -> Mount:
    """`outlines` is (stops, directions, 2). Ask `Tangents` whether the result can be trusted."""
    poses = _Poses(stops)
    size = start.size if start else float(np.median(np.ptp(outlines, axis=1).max(axis=1) / poses.zooms))
    usual = np.array([0.25, _axis_offset(poses, outlines) / size, 0, 0, 0, 0, 0, 0])
    pairs = pairs_of(poses.arms @ poses.tables, _FIT_PAIRS)
    # Several values cannot be told apart on one ring or a round object; a weak pull keeps them at rest.
    pull = np.array([3, 30, 1, 10, 10, 1, 20, 20])

    def misses(values: Floats) -> Floats:
        focals, centres, transforms = Mount(values, size).arrays(poses)
        slopes = (outlines - centres[:, None]) / focals[:, None, None]
        gaps = touch(transforms, slopes, pairs)[0] * 100 / values[0]
        return np.concatenate([gaps, pull * (values - usual)])

    reach = np.array([1, 9, 9, 1, 0.3, 1.2, 0.3, 0.3])
    bounds = (np.r_[0.02, -reach[1:]], reach)
    # An elevation that was not stated may be anything.
    rises = (0.0,) if np.ptp(poses.arms, axis=0).max() > 0.1 else (0.0, 0.3, 0.7)
    starts = [start.values] if start else [np.clip(usual + rise * np.eye(8)[5], *bounds) for rise in rises]
    fits = (least_squares(misses, x, bounds=bounds, loss="cauchy", f_scale=0.7, max_nfev=15, ftol=1e-2) for x in starts)
    fit = min(fits, key=lambda fit: float(fit.cost))
    return Mount(fit.x, size)


def _axis_offset(poses: _Poses, outlines: Floats) -> float:
    """Pixels to the right: the object swings evenly about the axis. Level views have no tangent that would tell."""
    across = ((outlines - poses.centres[:, None]) @ poses.rolls[:, :2, :1])[..., 0] / poses.zooms[:, None]
    design = np.column_stack([np.ones(len(across)), poses.tables[:, 0, :2]])
    return float(np.linalg.lstsq(design, (across.min(axis=1) + across.max(axis=1)) / 2, rcond=0.02)[0][0])


class Tangents:
    """What the outlines say of the object, given the cameras."""

    misfit: float
    """By how much the better pairs of views miss each other, as a share of the object's size."""

    def __init__(self, cameras: Sequence[Camera], outlines: Floats) -> None:
        self._cameras, self._outlines = cameras, outlines
        transforms = np.array([camera.camera_from_table for camera in cameras])
        slopes = np.array([camera.slopes(outline) for camera, outline in zip(cameras, outlines, strict=True)])
        gaps, points = touch(transforms, slopes, pairs_of(transforms[..., :3], _SURFACE_PAIRS))
        self.misfit, self._points = np.inf, points
        if len(points) >= 12 and (transforms[:, 2] @ np.append(np.median(points, axis=0), 1)).min() > 0:
            misses = np.abs(gaps) / np.median(np.ptp(slopes, axis=1).max(axis=1))
            self.misfit = float(np.quantile(misses, 0.3))
            self._points = points[misses <= max(np.quantile(misses, 0.4), 0.01)]

    def bounds(self) -> Floats:
        """Like `box`, but with room for every part that some of the views show."""
        low, high = np.quantile(self._points, (0.003, 0.997), axis=0)
        # Views from one ring touch the object only at its top and bottom, and miss its waist.
        middle = np.append((low + high) / 2, 1)
        for camera, outline in list(zip(self._cameras, self._outlines, strict=True))[::3]:
            turn, shift = camera.camera_from_table[:, :3], camera.camera_from_table[:, 3]
            rays = np.insert(camera.slopes(outline), 2, 1, axis=1)
            sides = (rays * (camera.camera_from_table[2] @ middle) - shift) @ turn
            reach = sides[np.abs(sides[:, 2] - middle[2]).argsort()[:12], :2]
            low[:2], high[:2] = np.minimum(low[:2], reach.min(axis=0)), np.maximum(high[:2], reach.max(axis=0))
        return np.array([low, high])

    def box(self) -> Floats:
        """The lowest and the highest corner of the object's bounding box, in the table's axes."""
        directions = np.array([_DIRECTIONS.real, _DIRECTIONS.imag])[:, ::2]
        beyond = [
            ((camera.project(self._points) @ directions) - (outline @ directions).max(axis=0)).max(axis=1)
            / np.ptp(outline, axis=0).max()
            for camera, outline in zip(self._cameras, self._outlines, strict=True)
        ]
        # Along a straight edge the touching point can slide off the object, which the other views then show.
        worst = np.quantile(beyond, 0.9, axis=0)
        points = self._points[worst <= max(0.01 + 3 * self.misfit, np.quantile(worst, 0.3))]
        return np.asarray(np.quantile(points, (0.003, 0.997), axis=0), np.float64)


def pairs_of(turns: Floats, most: int) -> NDArray[np.intp]:
    """Views that look neither along nor against each other."""
    pairs = np.argwhere(np.triu(np.abs(turns[:, 2] @ turns[:, 2].T) < 0.88))
    return np.random.default_rng(0).permutation(pairs)[:most]


def touch(transforms: Floats, slopes: Floats, pairs: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """For both planes of each pair: the angle by which the two grazing rays miss each other, and where they pass."""
    turns = transforms[..., :3]
    eyes = -np.einsum("vij,vi->vj", turns, transforms[..., 3])[pairs.T]
    rays = (slopes @ turns[:, :2] + turns[:, 2:])[pairs.T]
    apart = eyes[1] - eyes[0]
    along = apart / (np.linalg.norm(apart, axis=1, keepdims=True) + 1e-30)
    normal = np.cross(along, turns[pairs[:, 0], 2])
    angles = np.arctan2(rays @ normal[..., None], rays @ np.cross(normal, along)[..., None])[..., 0]
    ends = np.stack([angles.argmin(axis=2), angles.argmax(axis=2)], axis=2)
    gaps = np.subtract(*np.take_along_axis(angles, ends, axis=2)) * np.linalg.norm(normal, axis=1, keepdims=True)
    first, second = np.take_along_axis(rays, ends[..., None], axis=2)
    across = np.cross(first, second)
    square = (across**2).sum(axis=2) + 1e-30
    points = eyes[0][:, None] + first * ((np.cross(apart[:, None], second) * across).sum(axis=2) / square)[..., None]
    return gaps.ravel(), points.reshape(-1, 3)
