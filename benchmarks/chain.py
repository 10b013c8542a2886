"""The whole chain on a crooked simulated rig, against the same objects trained from ideal frames.

    python benchmarks/chain.py OUT [--scans FOLDER] [--method paper] [--objects 4] [--step 15] [--count 100]

The rig is calibrated, and captures each object off centre on a wooden table before a white backdrop. Cluttered photos
come from another, distorting camera. Then `identify` names objects that are put down anywhere and at any angle, and
some that it does not know. OUT keeps frames and models, so a second run only measures. Without --scans, the objects
are the built-in ones. The paper's method gets upright photos and `--scale`.
"""

import argparse
import math
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from station import Intrinsics, Pose, Station
from station.calibrating.opencv_yaml import encode_opencv_yaml
from station.calibration.pose import centre_of, rotation
from station.calibration.sight import magnification, pose_of, sight_from_camera
from station.evaluation import evaluate
from station.identifying.run import identify, rig_recognizer
from station.simulators.clutter import clutter, stranger
from station.simulators.render import BRIGHT, DARK, MIDDLE, expose, orbit, placed, render
from station.simulators.studio import through_lens
from station.simulators.textures import to_linear
from station.tables import encode_table
from station.testing import NAMES, built_in, load_mesh, simulated_rig
from station.workspace.camera_columns import CAMERA_COLUMNS
from station.workspace.models import DEFAULT_METHOD

SCANS = ("mug", "potted_meat_can", "gelatin_box", "tomato_soup_can", "pudding_box", "foam_brick")
"""Those that fit the simulated rig."""
FRAME = (400, 300)
CAMERA = Intrinsics(width=480, height=360, fx=520, fy=521, cx=246, cy=175, distortion=(-0.18, 0.06, 0.001, -0.001, 0))
SIZES = (70, 140)


def crooked_rig(meshes, crooked, seed=0, offset_mm=(15, -8)):
    studio = {"backdrop": "white", "table": "wood", "offset_mm": list(offset_mm)}
    width, height = FRAME
    return simulated_rig(
        width=width, height=height, seed=seed, meshes=meshes, build={"crooked": crooked}, studio=studio
    )


def true_scale(rig, name, angles):
    """Pixels a millimetre in the captured frames, from the simulator and not from the station."""
    rig.receive(name)
    lens = rig.world.build.lens(*FRAME)
    return float(np.median([magnification(rig.world.camera_from_object(*view), lens) for view in angles]))


def write_ideal_frames(folder, meshes, scales, distance_mm, angles, rng):
    folder.mkdir(parents=True, exist_ok=True)
    rows, (cx, cy) = [], centre_of(*FRAME)
    for name, mesh in meshes.items():
        focal = scales[name] * distance_mm
        lens = Intrinsics(width=FRAME[0], height=FRAME[1], fx=focal, fy=focal, cx=cx, cy=cy)
        for view in angles:
            metric = np.column_stack([rotation(*view), (0, 0, distance_mm)])
            for label, light in (("bright", BRIGHT), ("dark", DARK)):
                pixels = expose(render(mesh, orbit(mesh, *view, distance_mm), lens, light).colour, rng)
                cv2.imwrite(str(folder / f"{len(rows)}.png"), pixels[..., ::-1])
                rows.append((f"{len(rows)}.png", name, *view, label, *lens.terms.tolist(), *metric.ravel().tolist()))
    columns = ("file", "object", "phi_x", "phi_y", "light", *CAMERA_COLUMNS)
    (folder / "poses.csv").write_bytes(encode_table(columns, rows))
    return folder


def somewhere(depth_mm, reach, roll, rng):
    """camera_from_object, with the origin within that share of the photo."""
    ray = np.array([*(reach * rng.uniform(-0.5, 0.5, 2) * (CAMERA.width, CAMERA.height) / CAMERA.fx), 1])
    turn = rotation(rng.uniform(0, 85), rng.uniform(0, 360), rng.uniform(-roll, roll))
    return np.column_stack([sight_from_camera(ray).T @ turn, depth_mm * ray])


def write_photos(folder, meshes, scales, count, roll, rng):
    """Returns each photo's object, and its true place in millimetres."""
    folder.mkdir(parents=True, exist_ok=True)
    rows, places, others = [], {}, [stranger(rng) for _ in range(12)]
    for number in range(count):
        name = list(meshes)[number % len(meshes)]
        linear = to_linear(clutter(CAMERA.width, CAMERA.height, rng)) * np.float32(0.7)
        for other in rng.choice(others, 6):
            pose = somewhere(CAMERA.fx * other.radius / rng.uniform(40, 80), 0.9, 180, rng)
            linear = render(other, placed(other, pose[:, :3], pose[:, 3]), CAMERA, MIDDLE).over(linear)
        t_z = math.exp(rng.uniform(*np.log(SIZES)))
        pose = somewhere(CAMERA.fx / (scales[name] * t_z / 100), 0.6, roll, rng)
        layer = through_lens(meshes[name], placed(meshes[name], pose[:, :3], pose[:, 3]), CAMERA, MIDDLE)
        Image.fromarray(expose(layer.over(linear), rng)).save(folder / (file := f"{number:04d}.jpg"), quality=90)
        box = cv2.boundingRect(np.uint8(layer.cover >= 0.5))
        rows.append((file, name, *asdict(pose_of(pose, CAMERA, t_z, 0)).values(), *box))
        places[file] = name, pose[:, 3]
    columns = ("file", "object", *asdict(Pose()), "box_x", "box_y", "box_w", "box_h")
    (folder / "truth.csv").write_bytes(encode_table(columns, rows))
    (folder / "camera.yaml").write_bytes(encode_opencv_yaml(CAMERA))
    return places


def score(label, station, method, photos, places):
    if problems := station.train(method=method).problems:
        raise SystemExit(problems[0])
    recognizer, errors = station.recognizer(method=method, scale=SIZES, camera=photos / "camera.yaml"), []

    def answer(photo):
        given, (name, place) = recognizer.answer(photo), places[photo.name]
        if found := next((each for each in given.objects if each.name == name and each.camera_from_object), None):
            errors.append(100 * math.dist(np.array(found.camera_from_object)[:, 3], place) / math.hypot(*place))
        return given

    rates = ", ".join(f"{name} {rate.percent:.1f}" for name, rate in evaluate(photos, answer).rates.items())
    median, most = np.percentile(errors or [math.nan], [50, 90])
    print(f"{label}: {rates}; position off by {median:.2f} % of the distance (median), {most:.2f} % (90 %)", flush=True)


def identify_all(label, station, recognizer, meshes, crooked, trials, rng):
    outcomes, views = Counter(), []
    for trial in range(trials):
        rig = crooked_rig(meshes, crooked, 1 + trial, rng.uniform(-20, 20, 2).tolist())
        rig.receive(name := list(meshes)[trial % len(meshes)])
        rig.world.slip_table(rng.uniform(0, 360))
        result = identify(station.workspace, rig, recognizer)
        found = result.verdict.found
        outcomes[result.outcome if found is None else "right" if found.name == name else "wrong"] += 1
        views.append(len(result.photos))
    print(f"identify, {trials} {label} objects: {dict(outcomes)}, in {np.mean(views):.1f} views on average", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--scans", type=Path, help="A folder for each YCB object, with its textured OBJ")
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--objects", type=int, default=4, choices=range(1, len(SCANS)))
    parser.add_argument("--step", type=float, default=15)
    parser.add_argument("--count", type=int, default=100, help="Of photos, and of known objects to identify")
    parser.add_argument("--rig", type=int, default=1, help="The seed of the rig's faults")
    args = parser.parse_args()
    if args.scans:
        everything = {name: load_mesh(next((args.scans / name).rglob("*.obj"))) for name in SCANS}
    else:
        everything = {name: built_in(name) for name in NAMES}
    meshes, unknown = (dict(part) for part in np.split(np.array([*everything.items()], object), [args.objects]))
    angles = [(x, y) for x in np.arange(0, 90.01, args.step).tolist() for y in np.arange(0, 360, args.step).tolist()]
    rig, rng = crooked_rig(meshes, args.rig), np.random.default_rng
    scales = {name: true_scale(rig, name, angles) for name in meshes}

    lab, ideal = Station(args.out / "lab"), Station(args.out / "ideal")
    if not lab.objects() and (faults := lab.calibrate(rig=rig).result.faults):
        raise SystemExit(faults[0])
    for name in meshes:
        lab.capture(name, rig=crooked_rig(meshes, args.rig), step=args.step)
    if new := {name: mesh for name, mesh in meshes.items() if name not in ideal.objects()}:
        frames = args.out / f"frames-{len(meshes)}"
        ideal.import_folder(write_ideal_frames(frames, new, scales, rig.world.build.distance_mm, angles, rng(0)))

    places = write_photos(
        photos := args.out / "photos", meshes, scales, args.count, 180 * (args.method != "paper"), rng(1)
    )
    score("Ideal frames", ideal, args.method, photos, places)
    score("The whole chain", lab, args.method, photos, places)
    recognizer = rig_recognizer(lab.workspace, rig, method=args.method)
    identify_all("known", lab, recognizer, meshes, args.rig, args.count, rng(2))
    identify_all("unknown", lab, recognizer, unknown, args.rig, math.ceil(args.count / 10), rng(3))
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
