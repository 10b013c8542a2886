"""An object as the renderer takes it, put together from parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numba
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.simulators.shapes import Part
from station.simulators.textures import Atlas, pack

_CREASE_COSINE = float(np.cos(np.radians(40)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Mesh:
    """Millimetres, z up, standing on z = 0 and centred on the z axis."""

    points: Floats
    """(N, 3)."""
    faces: NDArray[np.int32]
    """(M, 3) indices of points."""
    surface: NDArray[np.float32]
    """(M, 3, 8): at each corner of each face, the normal, the place in the picture and a linear RGB factor."""
    face_pictures: NDArray[np.int32]
    """(M,) indices of the atlas's pictures."""
    atlas: Atlas
    centre: Floats
    """The middle of the bounding box: the origin of the object's poses."""
    radius: float
    """Of the smallest sphere about `centre` that holds the object."""

    def laid(self, turn: Floats) -> "Mesh":
        """The same object after the rotation `turn`, put back on the middle of the table. It never topples."""
        points, surface = self.points @ turn.T, self.surface.copy()
        size = np.ptp(points, axis=0)
        points -= points.min(axis=0) + size * (0.5, 0.5, 0)
        surface[..., :3] = surface[..., :3] @ turn.T
        centre = size * (0, 0, 0.5)
        radius = float(np.linalg.norm(points - centre, axis=1).max())
        return replace(self, points=points, surface=surface, centre=centre, radius=radius)


def assemble(parts: Sequence[Part]) -> Mesh:
    """Join parts into one object, and stand it on the middle of the table."""
    corners = np.concatenate([part.corners for part in parts]).reshape(-1, 3)
    low, size = corners.min(0), np.ptp(corners, axis=0)
    # Corners that coincide become one point, so that shading is smooth across the seams of a picture.
    cells = np.round((corners - low) / size.max() * 2**20).astype(np.int64)
    _, first, index = np.unique(cells @ (1, 2**21, 2**42), return_index=True, return_inverse=True)
    points = corners[first] - low - size * (0.5, 0.5, 0)
    faces = index.reshape(-1, 3).astype(np.int32)
    uv = np.concatenate([part.uv for part in parts])
    colours = np.concatenate([np.broadcast_to(part.colours, part.corners.shape) for part in parts])
    pictures = {id(part.picture): part.picture for part in parts}
    numbers = {key: number for number, key in enumerate(pictures)}
    centre = size * (0, 0, 0.5)
    return Mesh(
        points=points,
        faces=faces,
        surface=np.concatenate([_corner_normals(points, faces), uv, colours], axis=2, dtype=np.float32),
        face_pictures=np.concatenate([np.full(len(p.corners), numbers[id(p.picture)], np.int32) for p in parts]),
        atlas=pack(list(pictures.values())),
        centre=centre,
        radius=float(np.linalg.norm(points - centre, axis=1).max()),
    )


def face_normals(corners: Floats) -> Floats:
    return _unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))


def _corner_normals(points: Floats, faces: NDArray[np.int32]) -> Floats:
    facing = face_normals(points[faces])
    sums = np.zeros((faces.size, 3))
    _add_neighbours(facing, np.argsort(faces, axis=None), np.bincount(faces.ravel()), sums)
    return _unit(sums).reshape(-1, 3, 3)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30))


@numba.njit(cache=True, nogil=True)
def _add_neighbours(facing: Floats, by_point: NDArray[np.int64], counts: NDArray[np.int64], sums: Floats) -> None:
    """Give each corner the normals of the faces that meet there, but for those across a sharp edge."""
    start = 0
    for count in counts:
        for corner in by_point[start : start + count]:
            own = facing[corner // 3]
            for neighbour in by_point[start : start + count]:
                other = facing[neighbour // 3]
                if own[0] * other[0] + own[1] * other[1] + own[2] * other[2] > _CREASE_COSINE:
                    for axis in range(3):
                        sums[corner, axis] += other[axis]
        start += count
