"""The cameras of a COLMAP model, text or binary."""

import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from scipy.spatial.transform import Rotation

from station.calibration.pose import Floats
from station.errors import StationError
from station.importing.sightings import Remarks, Scene, Sighting, checked_rigid, first_file, lens_terms, parsing
from station.workspace.manifest import read_manifest

_MODELS = {
    0: ("SIMPLE_PINHOLE", 3),
    1: ("PINHOLE", 4),
    2: ("SIMPLE_RADIAL", 4),
    3: ("RADIAL", 5),
    4: ("OPENCV", 8),
    6: ("FULL_OPENCV", 12),
}
"""By their numbers in a binary model: the name and the count of parameters."""
_KEYPOINT_BYTES = 24

_Lens = tuple[Floats, tuple[int, int]]
_Image = tuple[Sequence[float], int, str]


def read_colmap(folder: Path, remarks: Remarks) -> list[Scene]:
    """`folder` is the project's, or the model's own. Nothing if it holds no model."""
    places = [folder, folder / "sparse", *sorted(folder.glob("sparse/*/")), folder / "0"]
    tables = [table for place in places if (table := first_file(place / "images.bin", place / "images.txt"))]
    models = {table: _read_images(table) for table in tables if table.with_stem("cameras").exists()}
    if not models:
        return []
    table = max(models, key=lambda table: len(models[table]))
    if len(models) > 1:
        remarks.notes.append(f"{table.parent}: is the largest of {len(models)} models, and the one that is imported")
    lenses = _read_cameras(table.with_stem("cameras"))
    root, images = _find_photos(folder, table, [name for *_, name in models[table]])
    manifest = read_manifest(root)
    scene = Scene(table, root.resolve().name, manifest=manifest)
    with parsing(table, "a COLMAP model"):
        for values, camera, name in sorted(models[table], key=lambda image: image[2]):
            if camera not in lenses:
                raise ValueError(f"{name} has camera {camera}, which is not listed")
            pose = checked_rigid(Rotation.from_quat(values[:4], scalar_first=True).as_matrix(), values[4:])
            mask = first_file(root / "masks" / f"{name}.png", (root / "masks" / name).with_suffix(".png"))
            note = manifest.images.get(name) if manifest else None
            scene.sightings.append(Sighting(images / name, *lenses[camera], pose, mask, note))
    return [scene]


def _find_photos(folder: Path, table: Path, names: list[str]) -> tuple[Path, Path]:
    """The project's folder, and the one from which the photos' names count. The model does not record it."""
    for root in (folder, *table.resolve().parents[:3]):
        for images in (root / "images", root):
            if any((images / name).is_file() for name in names):
                return root, images
    return folder, folder / "images"


def _read_cameras(path: Path) -> dict[int, _Lens]:
    lenses = {}
    with parsing(path, "a COLMAP model"), path.open("rb") as file:
        if path.suffix == ".txt":
            for number, model, width, height, *values in (line.split() for line in _lines(file)):
                lenses[int(number)] = colmap_terms(path, model, [*map(float, values)]), (int(width), int(height))
            return lenses
        for _ in range(_take(file, "Q")[0]):
            camera, kind, wide, high = _take(file, "IiQQ")
            model, count = _MODELS.get(kind, (f"number {kind}", 0))
            lenses[camera] = colmap_terms(path, model, [*_take(file, f"{count}d")]), (wide, high)
    return lenses


def colmap_terms(path: Path, model: str, values: list[float]) -> Floats:
    counts = dict(_MODELS.values())
    if model not in counts or any(values[9:]):
        raise StationError(
            f"{path}: the camera model {model} does not fit OpenCV's five distortion terms; "
            "run `colmap image_undistorter`, and import its output"
        )
    if len(values) != counts[model]:
        raise ValueError(f"{model} takes {counts[model]} parameters")
    fx, fy, cx, cy, *distortion = values if model in ("PINHOLE", "OPENCV", "FULL_OPENCV") else [values[0], *values]
    return lens_terms(fx, fy, cx - 0.5, cy - 0.5, *distortion[:5])


def _read_images(path: Path) -> list[_Image]:
    images: list[_Image] = []
    with parsing(path, "a COLMAP model"), path.open("rb") as file:
        if path.suffix == ".txt":
            for line in _lines(file):
                # Keypoints come in threes that end in an id. Told apart so, their blank lines may be missing.
                if len(words := line.split()) % 3 or not words[-1].lstrip("-").isdecimal():
                    _, *pose, camera, name = line.split(maxsplit=9)
                    if len(pose) != 7:
                        raise ValueError("an image's line is cut short")
                    images.append(([*map(float, pose)], int(camera), name.replace("\\", "/")))
            return images
        for _ in range(_take(file, "Q")[0]):
            _, *values, number = _take(file, "I7dI")
            name = os.fsdecode(b"".join(iter(lambda: _take(file, "c")[0], b"\0")))
            if file.seek(_KEYPOINT_BYTES * _take(file, "Q")[0], os.SEEK_CUR) > os.fstat(file.fileno()).st_size:
                raise ValueError("it is cut short")
            images.append((values, number, name.replace("\\", "/")))
    return images


def _lines(file: BinaryIO) -> Iterator[str]:
    lines = (line.decode("utf-8-sig", "surrogateescape").strip() for line in file)
    return (line for line in lines if line and not line.startswith("#"))


def _take(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    size = struct.calcsize(f"<{layout}")
    if len(data := file.read(size)) < size:
        raise ValueError("it is cut short")
    return struct.unpack(f"<{layout}", data)
