"""The visual hull: the space that nearly every silhouette allows. Shadows and marks are not in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion, gaussian_filter

from station.calibration.pose import Floats
from station.views.cameras import Camera
from station.views.regions import Region, depth_in, grown

_CELLS = 64
"""Along the longest side of the object's box."""


@dataclass(frozen=True, eq=False)
class Hull:
    surface: Floats
    """(N, 3) middles of the outermost cells, in the table's axes."""
    cell: float
    cells: Region
    """The whole grid, true inside. `surface` lists its outermost cells in the grid's order."""
    doubt: float = 0.0
    """By how much its outline may be off, as a share of its size. Within that, every depth is 0."""

    def normals(self) -> Floats:
        """(N, 3) outward unit vectors, for `surface`."""
        slopes = np.gradient(gaussian_filter(np.pad(self.cells, 1).astype(np.float32), 1.3, mode="constant"))
        inward = np.column_stack([slope[1:-1, 1:-1, 1:-1][_outermost(self.cells)] for slope in slopes])
        return np.asarray(-inward / (np.linalg.norm(inward, axis=1, keepdims=True) + 1e-9), np.float64)

    def depth(self, camera: Camera) -> NDArray[np.float32]:
        """For each pixel, how far it lies inside the hull's outline; negative outside."""
        lens = camera.intrinsics
        x, y = np.rint(camera.project(self.surface)).astype(np.intp).T + 1
        seen = np.zeros((lens.height + 2, lens.width + 2), np.bool_)
        seen[y.clip(0, lens.height + 1), x.clip(0, lens.width + 1)] = True
        cell_px = self.cell * lens.fx / (camera.camera_from_table[2] @ (*self.surface[0], 1))
        radius = max(1, round(0.7 * cell_px))
        depth = depth_in(grown(np.ascontiguousarray(seen[1:-1, 1:-1]), radius)) - np.float32(radius)
        slack = float(self.doubt * _CELLS * cell_px)
        return np.asarray(depth - depth.clip(-slack, slack), np.float32)


def carve(cameras: Sequence[Camera], masks: Sequence[Region], box: Floats, dissent: float) -> Hull | None:
    """Each camera is its mask's. `box` holds the object, more or less. `dissent` is the share of the views that
    may have lost a part.
    """
    size = float(np.ptp(box, axis=0).max())
    cell = size / _CELLS
    axes = [np.arange(low - 0.1 * size, high + 0.1 * size, cell) for low, high in box.T]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=3)
    points, alive = grid.reshape(-1, 3), np.arange(grid[..., 0].size)
    against = np.zeros(len(points), np.int32)
    for step, index in enumerate(np.random.default_rng(0).permutation(len(masks))):
        x, y = np.rint(cameras[index].project(points)).astype(np.int32).T
        height, width = masks[index].shape
        # An object that reaches the border may go on beyond it.
        allowed = cv2.dilate(masks[index].view(np.uint8), np.ones((3, 3), np.uint8))
        against += allowed.take(y.clip(0, height - 1) * width + x.clip(0, width - 1)) == 0
        if step % 4 == 3 or step == len(masks) - 1:
            # Most cells are far outside, and need not wait for every view to say so.
            keep = against <= min(dissent * len(masks), 2 + step * (dissent + 0.25))
            points, alive, against = points[keep], alive[keep], against[keep]
            if not len(points):
                return None
    solid = np.zeros(grid.shape[:3], np.bool_)
    solid.flat[alive] = True
    return Hull(grid[_outermost(solid)], cell, solid)


def _outermost(solid: Region) -> Region:
    return np.asarray(solid & ~binary_erosion(solid))
