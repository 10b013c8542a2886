"""Objects from OBJ, PLY, STL and glTF files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from station.errors import StationError, install_advice
from station.simulators.mesh import Mesh, assemble, face_normals
from station.simulators.shapes import Part
from station.simulators.textures import plain, to_linear

MAX_FILE_MB = 200
MAX_TRIANGLES = 1_000_000

_Y_UP = (".glb", ".gltf")
_FORMATS = (".obj", ".ply", ".stl", *_Y_UP)
_MAX_PICTURE_SIDE = 2048
_METRES_BELOW = 3.0  # Nothing on a turntable is under 3 mm, or over 3 m.
_UNPAINTED = (190, 190, 190)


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
    if not face_normals(corners).any():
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
