"""Train on real photos with published cameras, beside other objects, and recognise every fourth photo, left out.

    python benchmarks/published.py TEMPLE_RING FOX --beside TEN/train [--method paper]

Each set is a folder that `station import` reads. Its centre, up and masks come from the training photos alone.
"""

import argparse
import hashlib
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from station import Station
from station.calibration.pose import Floats, angle_between, centre_of
from station.calibration.sight import sight_from_camera
from station.importing.displayed import Seen, as_displayed
from station.importing.foreign import read_scenes
from station.importing.sightings import Remarks
from station.views.calibrated import triangulated
from station.views.unscaled import camera_from_pose

RIGHT_DEG = 15


def import_three_in_four(station: Station, folder: Path, scratch: Path) -> dict[Path, Floats]:
    """Returns the true rotation in each photo that is left out."""
    [scene] = read_scenes(folder, Remarks([], []))
    seen = [as_displayed(one, scratch) for one in sorted(scene.sightings, key=lambda s: s.path) if one.path.exists()]
    left_out = {one.sighting.path for one in seen[3::4]}
    copy = scratch / scene.name
    shutil.copytree(folder, copy, ignore=lambda place, names: [n for n in names if Path(place, n) in left_out])
    if problems := station.import_folder(copy).problems:
        raise SystemExit(problems[0])
    turn, centre = place_of(station, scene.name, seen)
    poses = {one.sighting.path: one.camera.camera_from_table for one in seen[3::4]}
    return {path: sight_from_camera(pose @ (*centre, 1)) @ pose[:, :3] @ turn for path, pose in poses.items()}


def place_of(station: Station, name: str, seen: list[Seen]) -> tuple[Floats, Floats]:
    """The axes and the origin that the import chose, in the published world."""
    by_hash = {hashlib.sha256(one.sighting.path.read_bytes()).hexdigest(): one.camera for one in seen}
    frames = [stored.record for stored in station.frames(name)]
    cameras = [by_hash[frame.sha256] for frame in frames]
    origins = [centre_of(f.width, f.height) + np.array([f.pose.t_x, f.pose.t_y]) for f in frames]
    turn = cameras[0].camera_from_table[:, :3].T @ camera_from_pose(frames[0].pose, cameras[0].intrinsics, 1)[:, :3]
    return turn, triangulated(cameras, origins)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--beside", type=Path, required=True, help="Other objects' frames, with a poses.csv")
    parser.add_argument("--method", help="Default: the product's")
    parser.add_argument("--workspace", type=Path, help="Keep the frames and models here, for the next run")
    args = parser.parse_args()
    method = {"method": args.method} if args.method else {}
    # The paper's method searches only the rolls and sizes that it is told to.
    search = {"roll": True, "scale": (60, 250)} if args.method == "paper" else {}
    with tempfile.TemporaryDirectory() as scratch:
        station = Station(args.workspace or Path(scratch, "workspace"))
        truths = {f.resolve().name: import_three_in_four(station, f.resolve(), Path(scratch)) for f in args.sets}
        if problems := station.import_folder(args.beside).problems + station.train(**method).problems:
            raise SystemExit(problems[0])
        recognizer = station.recognizer(**method, **search)
        for name, truth in truths.items():
            start, errors = time.process_time(), {}
            for photo, rotation in truth.items():
                first = next(iter(recognizer.answer(photo).objects), None)
                named = first is not None and first.name == name
                errors[photo.name] = round(angle_between(first.pose.rotation, rotation), 1) if named else None
            found = [error for error in errors.values() if error is not None]
            result = {
                "set": name,
                "objects": len(station.objects()),
                "photos": len(errors),
                "named": len(found),
                "named_and_posed": sum(error <= RIGHT_DEG for error in found),
                "cpu_s_a_photo": round((time.process_time() - start) / len(errors), 2),
            }
            print(json.dumps(result | {"errors_deg": errors}), flush=True)


if __name__ == "__main__":
    main()
