"""A nerfstudio data set an object."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from station.calibration.camera import Intrinsics
from station.calibration.rigid import rigid
from station.export.shots import Subject
from station.export.writing import write_images, write_json
from station.workspace.names import folder_of


def write_nerfstudio(folder: Path, subjects: Iterable[Subject]) -> None:
    for subject in subjects:
        _write_set(folder / folder_of(subject.name), subject)


def _write_set(folder: Path, subject: Subject) -> None:
    one_lens = len({shot.lens for shot in subject.shots}) == 1
    frames = []
    for name, shot in zip(write_images(folder, subject), subject.shots, strict=True):
        object_from_camera = np.linalg.inv(rigid(shot.camera_from_object[:, :3], shot.camera_from_object[:, 3]))
        frames.append(
            {
                "file_path": f"images/{name}",
                "mask_path": f"masks/{name}.png",
                # Its cameras have y up and z backwards.
                "transform_matrix": (object_from_camera * (1, -1, -1, 1)).tolist(),
                **({} if one_lens else _lens(shot.lens)),
            }
        )
    content = {
        "warnings": subject.warnings(),
        "camera_model": "OPENCV",
        # z is up already, and need not be estimated from the cameras.
        "orientation_override": "none",
        **(_lens(subject.shots[0].lens) if one_lens else {}),
        "frames": frames,
    }
    write_json(folder / "transforms.json", content)


def _lens(lens: Intrinsics) -> dict[str, float]:
    fx, fy, cx, cy, *distortion = lens.terms.tolist()
    # Its first pixel has its centre at 0.5.
    pinhole = {"w": lens.width, "h": lens.height, "fl_x": fx, "fl_y": fy, "cx": cx + 0.5, "cy": cy + 0.5}
    return pinhole | dict(zip(("k1", "k2", "p1", "p2", "k3"), distortion, strict=True))
