"""A BOP data set: a training scene an object, and its visual hull where the format has a mesh."""

from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from station.calibration.camera import Intrinsics
from station.export.shots import Shot, Subject
from station.export.writing import for_shots, write, write_json, write_manifest, write_mask, write_photo
from station.photos import encode_png
from station.threads import in_threads
from station.views.carved import CARVING_VIEWS, Surface, box_of, silhouette, surface_of
from station.views.spreading import farthest_first

_ABOUT = "The models are visual hulls of the masks, not scans. Scores computed with them are not official BOP scores."


def write_bop(folder: Path, subjects: Iterable[Subject], notes: list[str]) -> None:
    names, warnings, models = {}, [], {}
    for number, subject in enumerate(subjects, 1):
        _write_scene(folder / "train" / f"{number:06}", subject, number)
        names[number] = subject.name
        warnings += subject.warnings()
        if surface := _surface(subject):
            write(folder / "models" / f"obj_{number:06}.ply", _ply(surface))
            models[number] = _model_info(surface)
        else:
            notes.append(f"{subject.name}: has no model in the export, as its silhouettes agree on no solid")
        if number == 1:
            lens = subject.shots[0].lens
            camera = {key: getattr(lens, key) for key in ("fx", "fy", "cx", "cy", "width", "height")}
            write_json(folder / "camera.json", camera | {"depth_scale": 1.0})
    if names:
        write_json(folder / "models" / "models_info.json", models)
        write_json(folder / "dataset_info.json", {"description": _ABOUT, "objects": names, "warnings": warnings})


def _write_scene(folder: Path, subject: Subject, object_id: int) -> None:
    infos = for_shots(subject, partial(_write_image, folder))
    cameras, poses = {}, {}
    for number, shot in enumerate(subject.shots):
        turn, shift = shot.camera_from_object[:, :3].ravel().tolist(), shot.camera_from_object[:, 3].tolist()
        matrix = shot.lens.matrix.ravel().tolist()
        cameras[number] = {"cam_K": matrix, "depth_scale": 1.0, "cam_R_w2c": turn, "cam_t_w2c": shift}
        poses[number] = [{"obj_id": object_id, "cam_R_m2c": turn, "cam_t_m2c": shift}]
    write_manifest(folder, subject, [f"{number:06}.png" for number in poses])
    write_json(folder / "scene_camera.json", cameras)
    write_json(folder / "scene_gt_info.json", {number: [info] for number, info in enumerate(infos)})
    write_json(folder / "scene_gt.json", poses)


def _write_image(folder: Path, number: int, shot: Shot) -> dict[str, object]:
    """Returns its entry of scene_gt_info.json."""
    pixels, mask = shot.view.load()
    stem = folder / "rgb" / f"{number:06}"
    if any(shot.lens.distortion):
        # The format has no distortion terms.
        maps = _undistortion(shot.lens)
        pixels = np.asarray(cv2.remap(pixels, *maps, cv2.INTER_CUBIC), np.uint8)
        mask = np.asarray(cv2.remap(mask, *maps, cv2.INTER_LINEAR), np.uint8)
        write(stem.with_suffix(".png"), encode_png(pixels, simulated=shot.view.frame.source == "simulated"))
    else:
        write_photo(stem, shot, pixels, png=True)
    for kind in ("mask", "mask_visib"):
        write_mask(folder / kind / f"{number:06}_000000.png", mask)
    area = int(np.count_nonzero(seen := mask > 127))
    x, y, width, height = cv2.boundingRect(seen.view(np.uint8))
    # The toolkit measures a box between the centres of its outermost pixels.
    box = [x, y, width - 1, height - 1] if area else [-1] * 4
    counts = {"px_count_all": area, "px_count_valid": 0, "px_count_visib": area}
    return {"bbox_obj": box, "bbox_visib": box, **counts, "visib_fract": float(area > 0)}


@lru_cache(maxsize=1)
def _undistortion(lens: Intrinsics) -> tuple[cv2.typing.MatLike, cv2.typing.MatLike]:
    size = lens.width, lens.height
    return cv2.initUndistortRectifyMap(lens.matrix, lens.terms[4:], np.eye(3), lens.matrix, size, cv2.CV_16SC2)


def _surface(subject: Subject) -> Surface | None:
    # Of two lights' frames one is enough.
    shots = list({shot.camera_from_object.tobytes(): shot for shot in subject.shots}.values())
    # Views far apart, which takes in the lowest ones; only they bound the underside.
    sights = np.array([shot.view.pose.rotation[2] for shot in shots])
    chosen = islice(farthest_first(sights, start=sights[:, 2] * -1e-3 - 1), min(CARVING_VIEWS, len(shots)))
    seen = list(in_threads(lambda index: silhouette(shots[index].camera, shots[index].view.load()[1]), chosen))
    box = box_of(seen)
    return None if box is None else surface_of(seen, box)


def _model_info(surface: Surface) -> dict[str, float]:
    points = surface.points
    info = {"diameter": float(pdist(points[ConvexHull(points, qhull_options="QJ").vertices].astype(np.float32)).max())}
    for axis, low, size in zip("xyz", points.min(axis=0).tolist(), np.ptp(points, axis=0).tolist(), strict=True):
        info |= {f"min_{axis}": low, f"size_{axis}": size}
    return info


def _ply(surface: Surface) -> bytes:
    corners = surface.points[surface.faces]
    normals = np.zeros_like(surface.points)
    np.add.at(normals, surface.faces, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    lines = [
        *("ply", "format ascii 1.0", "comment A visual hull, in millimetres", f"element vertex {len(normals)}"),
        *(f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")),
        *(f"element face {len(corners)}", "property list uchar int vertex_indices", "end_header"),
        *(" ".join(f"{value:.5g}" for value in row) for row in np.hstack([surface.points, normals]).tolist()),
        *(f"3 {a} {b} {c}" for a, b, c in surface.faces.tolist()),
    ]
    return "".join(f"{line}\n" for line in lines).encode()
