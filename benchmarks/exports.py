"""Capture on a crooked simulated rig, export, and reproject the object's true points with each format's own reader.

    python benchmarks/exports.py [--step 30] [--object cup] [--keep FOLDER]

An export's origin is the middle that the silhouettes give. Its one offset from the true middle is fitted and reported.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pycolmap
from pycocotools.coco import COCO
from scipy.optimize import least_squares

from station import Station
from station.calibration.pose import Floats, angle_between
from station.export.formats import export_as
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings

SIZE = (640, 480)
Projection = Callable[[Floats], Floats]


def opencv(turn: Floats, shift: Floats, matrix: Floats, distortion: Floats | None = None) -> Projection:
    still = np.zeros(3)
    return lambda points: cv2.projectPoints(points @ turn.T + shift, still, still, matrix, distortion)[0][:, 0]


def colmap(folder: Path) -> Iterator[Projection]:
    model = pycolmap.Reconstruction(next(folder.glob("*/sparse/0")))
    for _, image in sorted(model.images.items()):
        pose, camera = image.cam_from_world(), model.cameras[image.camera_id]
        yield lambda points, pose=pose, camera=camera, _=model: camera.img_from_cam(pose * points) - 0.5


def nerfstudio(folder: Path) -> Iterator[Projection]:
    content = json.loads(next(folder.glob("*/transforms.json")).read_text())
    matrix = np.array([[content["fl_x"], 0, content["cx"] - 0.5], [0, content["fl_y"], content["cy"] - 0.5], [0, 0, 1]])
    for frame in content["frames"]:
        pose = np.linalg.inv(np.array(frame["transform_matrix"]) @ np.diag([1, -1, -1, 1]))
        yield opencv(pose[:3, :3], pose[:3, 3], matrix, np.array([content[k] for k in ("k1", "k2", "p1", "p2", "k3")]))


def bop(folder: Path) -> Iterator[Projection]:
    cameras, poses = (json.loads((folder / f"train/000001/scene_{name}.json").read_text()) for name in ("camera", "gt"))
    for key, [pose] in poses.items():
        turn, matrix = np.reshape(pose["cam_R_m2c"], (3, 3)), np.reshape(cameras[key]["cam_K"], (3, 3))
        yield opencv(turn, np.array(pose["cam_t_m2c"]), matrix)


def coco(folder: Path) -> Iterator[Projection]:
    with contextlib.redirect_stdout(io.StringIO()):
        content = COCO(folder / "annotations.json")
    for annotation in content.anns.values():
        lens, pose = content.imgs[annotation["image_id"]]["intrinsics"], np.array(annotation["camera_from_object"])
        matrix = np.array([[lens["fx"], 0, lens["cx"]], [0, lens["fy"], lens["cy"]], [0, 0, 1]])
        yield opencv(pose[:, :3], pose[:, 3], matrix, np.array(lens["distortion"]))


def crooked_rig(step: float) -> SimulatedRig:
    settings = simulated_settings("grbl", width=SIZE[0], height=SIZE[1], homing=True)
    studio = {"backdrop": "white", "table": "wood", "offset_mm": [15, -8]}
    settings["simulator"] |= {"build": {"crooked": 1, "focal": 1.9}, "studio": studio}
    settings["capture"] |= {"step_deg": step}
    return SimulatedRig(Config.model_validate(settings))


def measure(station: Station, rig: SimulatedRig, name: str, read: Callable[[Path], Iterator[Projection]]) -> dict:
    folder, start = station.workspace.root / read.__name__, time.process_time()
    frames = [stored.record for stored in station.frames(name) if stored.record.light == "bright"]
    export_as(station.workspace, folder, read.__name__, light="bright")
    result = {"format": read.__name__, "frames": len(frames), "cpu_s": round(time.process_time() - start, 2)}
    mesh, lens = rig.world.mesh, rig.world.build.lens(*SIZE)
    points = np.random.default_rng(0).choice(mesh.points, 100) - mesh.centre
    truths = [rig.world.camera_from_object(f.exposure.reported_phi_x, f.exposure.requested_phi_y) for f in frames]
    seen = np.array([lens.project(points @ truth[:3, :3].T + truth[:3, 3]) for truth in truths])
    if read is bop:
        # Where the export's undistortion moves those pixels.
        own = frames[0].intrinsics
        seen = cv2.undistortPoints(seen.reshape(-1, 1, 2), own.matrix, own.terms[4:], P=own.matrix).reshape(seen.shape)
    projections = list(read(folder))
    fit = least_squares(
        lambda by: (np.array([project(points + by) for project in projections]) - seen).ravel(), [0, 0, 0]
    )
    errors = np.hypot(*fit.fun.reshape(-1, 2).T)
    result |= {"mean_px": errors.mean().round(3), "max_px": errors.max().round(3)}
    result["origin_mm"] = np.linalg.norm(fit.x).round(2)
    if read is not coco:
        (copy := Station(folder.with_suffix(".imported"))).import_folder(folder)
        pairs = [(a, b.record) for a, b in zip(frames, copy.frames(name), strict=True)]
        result["returned_deg"] = round(max(angle_between(a.pose.rotation, b.pose.rotation) for a, b in pairs), 4)
        result["returned_mm"] = max(
            np.abs(np.subtract(a.camera_from_object, b.camera_from_object)).max() for a, b in pairs
        )
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=float, default=30)
    parser.add_argument("--object", default="cup")
    parser.add_argument("--keep", type=Path, help="A new folder for the workspace and its exports")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        station = Station(args.keep or scratch)
        station.calibrate(rig=crooked_rig(args.step))
        station.capture(args.object, rig=crooked_rig(args.step))
        (rig := crooked_rig(args.step)).receive(args.object)
        for read in (colmap, nerfstudio, bop, coco):
            print(json.dumps(measure(station, rig, args.object, read)), flush=True)


if __name__ == "__main__":
    main()
