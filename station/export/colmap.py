"""A COLMAP text model an object, with known cameras and no points."""

from collections.abc import Iterable
from pathlib import Path

from scipy.spatial.transform import Rotation

from station.calibration.camera import Intrinsics
from station.export.shots import Subject
from station.export.writing import write, write_images
from station.workspace.names import folder_of


def write_colmap(folder: Path, subjects: Iterable[Subject]) -> None:
    for subject in subjects:
        _write_model(folder / folder_of(subject.name), subject)


def _write_model(folder: Path, subject: Subject) -> None:
    names = write_images(folder, subject)
    numbers = {lens: n for n, lens in enumerate(dict.fromkeys(shot.lens for shot in subject.shots), 1)}
    images = []
    for number, (name, shot) in enumerate(zip(names, subject.shots, strict=True), 1):
        turn, shift = shot.camera_from_object[:, :3], shot.camera_from_object[:, 3]
        values = [*Rotation.from_matrix(turn).as_quat(scalar_first=True).tolist(), *shift.tolist()]
        # The blank line is the image's list of keypoints.
        images.append(f"{_line(number, *values, numbers[shot.lens], name)}\n")
    warnings = [f"# Warning: {line}" for line in subject.warnings()]
    files = {
        "cameras.txt": [
            *warnings,
            "# CAMERA_ID, MODEL, WIDTH, HEIGHT, PARAMS[]",
            *(_camera(*n) for n in numbers.items()),
        ],
        "images.txt": [*warnings, "# IMAGE_ID, QW, QX, QY, QZ, TX, TY, TZ (mm), CAMERA_ID, NAME", *images],
        "points3D.txt": ["# No points: `colmap point_triangulator` adds them"],
    }
    for file, lines in files.items():
        write(folder / "sparse" / "0" / file, "".join(f"{line}\n" for line in lines).encode())


def _camera(lens: Intrinsics, number: int) -> str:
    fx, fy, cx, cy, k1, k2, p1, p2, k3 = lens.terms.tolist()
    model, distortion = "PINHOLE", []
    if k3:
        model, distortion = "FULL_OPENCV", [k1, k2, p1, p2, k3, 0, 0, 0]
    elif any(lens.distortion):
        model, distortion = "OPENCV", [k1, k2, p1, p2]
    # COLMAP's first pixel has its centre at 0.5.
    return _line(number, model, lens.width, lens.height, fx, fy, cx + 0.5, cy + 0.5, *distortion)


def _line(*values: object) -> str:
    return " ".join(map(str, values))
