"""The article's museum trial (section 7.1), simulated: 75 objects from one ring of 72 views, and 300 visitors' photos.

    python benchmarks/recognition/museum.py SCANS BACKGROUNDS OUT [--seed 1]

The objects are all the scans and, for the rest, the simulator's generated ones, of which two in five are look-alikes.
The photos are as in `wild`, within 15 degrees of the ring and of upright. Their strangers are other generated objects.
"""

import json
import subprocess

import cv2
import numpy as np
import render
from measure import measure
from scenes import write_scenes, write_training
from ten import parser

from station.simulators.collection import generated
from station.simulators.mesh import Mesh
from station.simulators.textures import TEXEL_WHITE

OBJECTS, PHOTOS, STRANGERS = 75, 300, 40
RING_DEG, STEP_DEG, WITHIN_DEG = 20.0, 5.0, 15.0
_SIDE, _ACROSS = 256, 4


def for_rendering(mesh: Mesh) -> render.Mesh:
    """The benchmark's renderer takes one texture, so the pictures stand in a grid."""
    texture = np.zeros((_ACROSS**2, _SIDE, _SIDE, 3), np.float32)
    for number, (start, width, height) in enumerate(mesh.atlas.levels[:, 0]):
        picture = mesh.atlas.texels[start : start + width * height].reshape(height, width, 3)
        texture[number] = cv2.resize(picture, (_SIDE, _SIDE))[..., ::-1] / TEXEL_WHITE
    texture = texture.reshape(_ACROSS, _ACROSS, _SIDE, _SIDE, 3).swapaxes(1, 2).reshape(_ACROSS * _SIDE, -1, 3)
    corners = mesh.surface.reshape(-1, 8).astype(float)
    row, column = np.divmod(mesh.face_pictures.repeat(3), _ACROSS)
    u, v = corners[:, 3:5].clip(0.002, 0.998).T
    uv = np.column_stack([(column + u) / _ACROSS, 1 - (row + v) / _ACROSS])
    points = (mesh.points[mesh.faces.ravel()] - mesh.centre) / mesh.radius
    return render.Mesh(points, corners[:, :3], uv, np.arange(len(points)).reshape(-1, 3), texture)


def near_the_ring(rng: np.random.Generator, wild: bool) -> tuple[float, float, float]:
    tilt, roll = rng.uniform(-WITHIN_DEG, WITHIN_DEG, 2)
    return RING_DEG + tilt, rng.uniform(0, 360), roll


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seed", type=int, default=1)
    args = options.parse_args()
    frames, workspace, photos = (args.out / str(args.seed) / part for part in ("train", "workspace", "photos"))
    if not (photos / "truth.csv").exists():
        known = {folder.name: render.load(folder) for folder in sorted(args.scans.iterdir()) if folder.is_dir()}
        known |= {f"generated-{n:02}": for_rendering(generated(n, args.seed)) for n in range(OBJECTS - len(known))}
        others = [for_rendering(generated(number, args.seed + 1000)) for number in range(STRANGERS)]
        write_training(frames, known, [RING_DEG], STEP_DEG, np.random.default_rng(0))
        backgrounds, rng = sorted(args.backgrounds.glob("*.jpg")), np.random.default_rng(args.seed)
        write_scenes(photos, "wild", PHOTOS, known, others, backgrounds, rng, near_the_ring)
    for command in (["import", frames], ["train"]):
        subprocess.run(["station", "--workspace", workspace, *command], check=True, stdout=subprocess.DEVNULL)
    print(json.dumps(measure(workspace, photos, [])))


if __name__ == "__main__":
    main()
