"""What silhouettes from known cameras leave of space: its box, and its surface as triangles."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import label, map_coordinates

from station.calibration.pose import Floats
from station.photos import Pixels
from station.views.cameras import Camera
from station.views.hull import carve
from station.views.regions import Region, depth_in

CARVING_VIEWS = 72
"""More silhouettes than this take little more away."""
_SILHOUETTE_PX = 640
_CELLS = 64
_DISSENT = 0.04
"""The share of the views that may have lost a part."""

Silhouette = tuple[Camera, Region]


@dataclass(frozen=True, eq=False)
class Surface:
    points: Floats
    faces: NDArray[np.intp]
    """(N, 3), counter-clockwise seen from outside."""


def shrunk_view(camera: Camera, picture: Pixels, longest: int) -> tuple[Camera, Pixels]:
    shrink = max(1, max(picture.shape[:2]) / longest)
    width, height = (max(1, round(side / shrink)) for side in picture.shape[1::-1])
    small = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    return camera.resized(width, height), np.asarray(small, np.uint8)


def silhouette(camera: Camera, mask: Pixels) -> Silhouette:
    """Small enough to keep many."""
    camera, mask = shrunk_view(camera, mask, _SILHOUETTE_PX)
    return camera, mask > 127


def box_of(silhouettes: Sequence[Silhouette]) -> Floats | None:
    """The lowest and the highest corner of the body that lies about the origin. None if the silhouettes leave none."""
    reaches = []
    for camera, mask in silhouettes:
        if mask.any():
            seen, origin = (
                camera.slopes(np.argwhere(mask)[::7, ::-1].astype(np.float64)),
                camera.camera_from_table[:, 3],
            )
            reaches.append(np.linalg.norm(seen * origin[2] - origin[:2], axis=1).max())
    if not reaches or (reach := np.quantile(reaches, 0.9)) <= 0:
        return None
    cameras, masks = zip(*silhouettes, strict=True)
    hull = carve(cameras, masks, np.outer((-reach, reach), np.ones(3)), _DISSENT)
    return None if hull is None else np.array([hull.surface.min(axis=0), hull.surface.max(axis=0)])


def surface_of(silhouettes: Sequence[Silhouette], box: Floats) -> Surface | None:
    """Closed, and true to a fraction of a cell wherever a silhouette touches it. Hollows are filled."""
    cell = float(np.ptp(box, axis=0).max()) / _CELLS
    if cell <= 0:
        return None
    axes = [np.arange(low - 4 * cell, high + 4.5 * cell, cell) for low, high in box.T]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=3)
    depths = _depths(silhouettes, grid.reshape(-1, 3), cell).reshape(grid.shape[:3])
    field = np.pad(depths, 1, constant_values=-cell)
    pieces, count = label(field > 0)
    if not count:
        return None
    sizes = np.bincount(pieces.ravel())
    field[(pieces > 0) & (sizes < 0.01 * sizes[1:].max())[pieces]] = -cell
    points, faces = _net(field)
    return Surface(grid[0, 0, 0] + cell * (points - 1), faces)


def _depths(silhouettes: Sequence[Silhouette], points: Floats, cell: float) -> Floats:
    """How far inside the body each point lies. Outside it is negative, and exact only for the first cells."""
    lowest = np.full((1 + int(_DISSENT * len(silhouettes)), len(points)), np.inf)
    for camera, mask in silhouettes:
        if not len(alive := np.flatnonzero(lowest[-1] > -2 * cell)):
            break
        pixels = depth_in(mask)
        # The border runs between two pixels.
        pixels -= 0.5 * np.sign(pixels)
        depth = map_coordinates(pixels, camera.project(points[alive]).T[::-1], order=1, mode="nearest")
        depth *= camera.camera_from_table[2, 3] / camera.intrinsics.fx
        for row in lowest:
            row[alive], depth = np.minimum(row[alive], depth), np.maximum(row[alive], depth)
    return np.asarray(lowest[-1], np.float64)


def _net(field: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Surface nets: a point in each cell that the surface crosses, and a square about each edge that it crosses."""
    squares, crossings = [], []
    for axis in range(3):
        along, first, second = np.roll(np.eye(3, dtype=np.intp), -axis, axis=0)
        starts = np.argwhere(np.diff(field > 0, axis=axis))
        here, there = field[*starts.T], field[*(starts + along).T]
        crossings.append(starts + np.outer(here / (here - there), along))
        cells = np.stack([starts - first - second, starts - second, starts, starts - first], axis=1)
        square = np.ravel_multi_index(tuple(cells.T), field.shape).T
        squares.append(np.where((here > 0)[:, None], square, square[:, ::-1]))
    corners = np.unique(np.concatenate(squares), return_inverse=True)[1].reshape(-1, 4)
    sums = np.zeros((corners.max() + 1, 3))
    np.add.at(sums, corners, np.concatenate(crossings)[:, None])
    return sums / np.bincount(corners.ravel())[:, None], np.concatenate([corners[:, :3], corners[:, [0, 2, 3]]])
