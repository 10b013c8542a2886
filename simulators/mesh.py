"""An object as the renderer takes it, put together from parts or read from a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.errors import StationError, install_advice
from station.simulators.shapes import Part
from station.simulators.textures import Atlas, pack, plain, to_linear

MAX_FILE_MB = 200
MAX_TRIANGLES = 1_000_000

_Y_UP = (".glb", ".gltf")
_FORMATS = (".obj", ".ply", ".stl", *_Y_UP)
_MAX_PICTURE_SIDE = 2048
_METRES_BELOW = 3.0  # Nothing on a turntable is under 3 mm, or over 3 m.
_UNPAINTED = (190, 190, 190)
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


def _face_normals(corners: Floats) -> Floats:
    return _unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))


def _corner_normals(points: Floats, faces: NDArray[np.int32]) -> Floats:
    facing = _face_normals(points[faces])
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


def load_mesh(path: Path | str) -> Mesh:
    """Read an OBJ, PLY, STL or glTF file of up to `MAX_FILE_MB` and `MAX_TRIANGLES`, with its colours.

    glTF has y up, and the others are taken to have z up. An object under 3 units long is taken to be in metres,
    and any other in millimetres.
    """
    path = Path(path)
    parts = _read(path)
    corners = np.concatenate([np.empty((0, 3, 3)), *(part.corners for part in parts)])
    if len(corners) > MAX_TRIANGLES:
        raise StationError(f"{path}: {len(corners):,} triangles, and the limit is {MAX_TRIANGLES:,}; simplify the mesh")
    if not _face_normals(corners).any():
        raise StationError(f"{path}: no surface in it; export the object again as a triangle mesh")
    scale = 1000 if np.ptp(corners, axis=(0, 1)).max() < _METRES_BELOW else 1
    tilt_deg = 90 if path.suffix.lower() in _Y_UP else 0
    return assemble([part.stretched(scale, scale, scale).turned("x", tilt_deg) for part in parts])


def _read(path: Path) -> list[Part]:
    """The file's triangle meshes, each at its place in the whole."""
    try:
        import trimesh
    except ImportError as error:
        raise StationError(f"{path}: reading a mesh needs trimesh; {install_advice('mesh')}") from error
    if not path.is_file():
        raise StationError(f"{path}: no such mesh file; check the path")
    if path.suffix.lower() not in _FORMATS:
        raise StationError(f"{path}: not a known kind of mesh; convert it to one of {', '.join(_FORMATS)}")
    if path.stat().st_size > MAX_FILE_MB * 1e6:
        raise StationError(f"{path}: larger than the limit of {MAX_FILE_MB} MB; simplify the mesh")
    try:
        pieces = trimesh.load_scene(path, process=False).dump()
        meshes = [piece for piece in pieces if isinstance(piece, trimesh.Trimesh) and len(piece.faces)]
        parts = [_part(mesh) for mesh in meshes]
    except Exception as error:  # trimesh's parsers raise whatever the damage happens to cause.
        cause = " ".join(str(error).split())
        raise StationError(f"{path}: cannot be read as a mesh ({cause}); export it again") from error
    return parts


def _part(piece: Any) -> Part:
    visual, faces = piece.visual, np.asarray(piece.faces)
    part = Part(np.asarray_chkfinite(piece.triangles), np.zeros((len(faces), 3, 2)), plain((255, 255, 255)))
    if visual.kind is None:
        return replace(part, picture=plain(_UNPAINTED))
    if visual.kind != "texture":
        colours = visual.vertex_colors[faces] if visual.kind == "vertex" else visual.face_colors[:, None]
        return replace(part, colours=to_linear(colours[..., :3]).astype(np.float64))
    material = visual.material
    if hasattr(material, "baseColorTexture"):
        # glTF's factor is linear, and multiplies the picture.
        image = material.baseColorTexture
        if material.baseColorFactor is not None:
            part = replace(part, colours=material.baseColorFactor[:3] / 255)
    else:
        image, part = material.image, replace(part, picture=material.diffuse[None, None, :3])
    if image is None or visual.uv is None:
        return part
    image = image.convert("RGB")
    image.thumbnail((_MAX_PICTURE_SIDE, _MAX_PICTURE_SIDE))
    return replace(part, uv=np.nan_to_num(visual.uv[faces][..., :2]) * (1, -1) + (0, 1), picture=np.asarray(image))
