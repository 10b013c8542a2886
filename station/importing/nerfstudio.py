"""The transforms.json of nerfstudio, of instant-ngp and of the first NeRF."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from station.calibration.pose import Floats
from station.errors import StationError
from station.importing.displayed import stored_size
from station.importing.sightings import Scene, Sighting, checked_rigid, first_file, lens_terms, parsing, read_json
from station.workspace.manifest import read_manifest

_PERSPECTIVE = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL")


def read_nerfstudio(folder: Path) -> list[Scene]:
    """Nothing if the folder has no such file."""
    table = first_file(folder / "transforms.json", folder / "transforms_train.json")
    if not table:
        return []
    content, manifest = read_json(table), read_manifest(folder)
    scene = Scene(table, folder.resolve().name, z_may_be_up=True, manifest=manifest)
    with parsing(table, "a transforms.json"):
        for frame in content["frames"]:
            path = folder / frame["file_path"].replace("\\", "/")
            # The first NeRF leaves the extension out.
            path = first_file(path, Path(f"{path}.png")) or path
            matrix = np.array(frame["transform_matrix"], np.float64)
            world_from_camera = checked_rigid(matrix[:3, :3] * (1, -1, -1), matrix[:3, 3])
            pose = np.linalg.inv(np.vstack([world_from_camera, (0, 0, 0, 1)]))[:3]
            mask = folder / frame["mask_path"].replace("\\", "/") if "mask_path" in frame else None
            note = manifest.images.get(path.name) if manifest else None
            scene.sightings.append(Sighting(path, *_lens(table, path, content | frame), pose, mask, note))
    return [scene]


def _lens(table: Path, photo: Path, values: dict[str, Any]) -> tuple[Floats, tuple[int, int]]:
    k1, k2, k3, k4, p1, p2 = values.get("distortion_params") or (
        values.get(key, 0) for key in ("k1", "k2", "k3", "k4", "p1", "p2")
    )
    if values.get("camera_model", "OPENCV") not in _PERSPECTIVE or values.get("is_fisheye") or k4:
        raise StationError(f"{table}: its lens is a fisheye or a panorama's, or has a k4; undistort the photos first")
    # A photo that cannot be read is reported when its turn comes.
    width, height = (int(values["w"]), int(values["h"])) if "w" in values else stored_size(photo) or (1, 1)
    is_angle = "fl_x" not in values and "camera_angle_x" in values
    fx = width / 2 / math.tan(values["camera_angle_x"] / 2) if is_angle else values["fl_x"]
    cx, cy = values.get("cx", width / 2) - 0.5, values.get("cy", height / 2) - 0.5
    return lens_terms(fx, values.get("fl_y", fx), cx, cy, k1, k2, p1, p2, k3), (width, height)
