"""Masks and origins against the simulator's truth, on four backdrops with a visible table and shadows.

python benchmarks/masks.py [--scans FOLDER] [--seed N] [--step DEGREES] [OBJECT...]

An object is a built-in one, or a folder under FOLDER that holds an OBJ file. Table, wear, offset, lens and a crooked
camera are drawn anew for each capture. The masks are told the nominal angles only.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from station.calibration.pose import Pose
from station.photos import encode_png
from station.simulators.mesh_files import load_mesh
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, DARK, expose, framing, orbit
from station.simulators.studio import BACKDROPS, TABLES, Studio
from station.views.cameras import Camera
from station.views.masks import masks_of
from station.workspace.passes import Pass
from station.workspace.records import Frame, PassInfo

WIDTH, HEIGHT = 320, 240


def capture(folder, studio, mesh, camera_at, angles, rng):
    """A pass, its frames, and the true mask of each."""
    held = Pass.create(
        "object", folder, PassInfo(source="simulated", started=datetime.now(UTC), centred=False, expected=0)
    )
    frames, truth = [], []
    for (phi_x, phi_y), (light, lamp) in product(angles, {"bright": BRIGHT, "dark": DARK}.items()):
        camera = camera_at(phi_x, phi_y)
        sight = studio.view(mesh, camera.camera_from_table, camera.intrinsics, {lamp: 1})
        stored = held.store(f"frames/{len(frames)}.png", encode_png(expose(sight.linear, rng), simulated=True))
        details = {"width": WIDTH, "height": HEIGHT, "source": "simulated", "light": light}
        frames.append(Frame(**stored.model_dump(), **details, pose=Pose(phi_x=phi_x, phi_y=phi_y)))
        truth.append(sight.mask)
    return held, frames, truth


def measure(mesh, backdrop, step, rng):
    """Without and with a pass over the empty table: mean IoU, the origin's median miss in pixels, and CPU seconds."""
    table = str(rng.choice(list(TABLES)))
    studio = Studio(
        backdrop=BACKDROPS[backdrop],
        worn=bool(rng.integers(2)),
        table=TABLES[table],
        table_radius_mm=mesh.radius * rng.uniform(1.35, 2.4),
        offset_mm=tuple(mesh.radius * rng.uniform(-0.15, 0.15, 2)),
        seed=int(rng.integers(1000)),
    )
    lens, distance_mm = framing(mesh, WIDTH, HEIGHT)
    lens = replace(lens, distortion=(rng.uniform(-0.25, 0.05), 0.05, 0, 0, 0))
    crooked = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * (1, 1, 3), degrees=True).as_matrix()

    def camera_at(phi_x, phi_y):
        return Camera(lens, crooked @ orbit(mesh, phi_x, phi_y, distance_mm))

    elevations, figures = np.arange(0, 90.01, step), []
    with tempfile.TemporaryDirectory() as folder:
        angles = product(elevations, np.arange(0, 360, step))
        held, frames, truth = capture(Path(folder, "full"), studio, mesh, camera_at, angles, rng)
        empty = capture(Path(folder, "empty"), studio, None, camera_at, product(elevations, (0, 100, 220)), rng)[:2]
        for given in (None, empty):
            start = time.process_time()
            masks = masks_of(held, frames, empty=given)
            seconds = time.process_time() - start
            found = (masks.computed(frame) > 0 for frame in frames)
            overlap = np.mean(
                [(mask & true).sum() / (mask | true).sum() for mask, true in zip(found, truth, strict=True)]
            )
            misses = [
                np.linalg.norm(seen - camera_at(f.pose.phi_x, f.pose.phi_y).project(studio.origin_mm(mesh)[None]))
                for f in frames
                if (seen := masks.origin_px(f)) is not None
            ]
            figures.append((overlap, np.median(misses or np.inf), seconds))
    return f"{'worn ' * studio.worn}{backdrop}, {table} table", figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("objects", nargs="*", default=["kettle", "jug", "ring", "cup", "duck", "truck"])
    parser.add_argument("--scans", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--step", type=float, default=22.5)
    options = parser.parse_args()
    print(f"{'':50} IoU, origin px, CPU s | with the empty pass")
    overlaps = {}
    for name in options.objects:
        files = sorted((options.scans / name).rglob("*.obj")) if options.scans else []
        mesh = load_mesh(files[0]) if files else built_in(name)
        for backdrop in ("black", "white", "grey", "green"):
            rng = np.random.default_rng([options.seed, *f"{name} {backdrop}".encode()])
            scene, figures = measure(mesh, backdrop, options.step, rng)
            overlaps.setdefault(name, []).append([row[0] for row in figures])
            print(f"{name:22} {scene:28}", " | ".join("{:.3f} {:5.1f} {:5.1f}".format(*r) for r in figures), flush=True)
    table = np.array(list(overlaps.values()))
    for label, own in zip(("Without", "With"), table.transpose(2, 0, 1), strict=True):
        worst = f"worst object {own.mean(axis=1).min():.3f}, worst capture {own.min():.3f}"
        print(f"{label} the empty pass: mean IoU {own.mean():.3f}, {worst}")


if __name__ == "__main__":
    main()
