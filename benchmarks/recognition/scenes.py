"""Build a benchmark in the layout of docs/formats.md from scans and background photographs.

scenes.py OUT --known DIR... --others DIR... --backgrounds FOLDER [--step 9] [--count 300] [--seed 1]
          [--lowest 0]
"""

from __future__ import annotations

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np
import render

RADIUS = 72.0  # pixels of the bounding sphere in a 256 x 256 training frame
COLUMNS = ["file", "object", "phi_x", "phi_y", "phi_z", "t_x", "t_y", "t_z", "box_x", "box_y", "box_w", "box_h"]
SETS = ("hom", "weak", "strong", "wild", "absent", "multi", "far")


def write_training(out: Path, known: dict[str, render.Mesh], rings, step: float, rng: np.random.Generator) -> None:
    rows = []
    for name, mesh in known.items():
        (out / name).mkdir(parents=True, exist_ok=True)
        for phi_x in rings:
            for phi_y in np.arange(0, 360, step):
                for label, light in (("bright", render.BRIGHT), ("dark", render.DARK)):
                    colour, cover = render.view(mesh, render.rotation(phi_x, phi_y), RADIUS, light, 256)
                    file = f"{name}/{label}_{phi_x:04.1f}_{phi_y:05.1f}.png"
                    cv2.imwrite(str(out / file), render.expose(colour + 0.001 * (1 - cover[..., None]), rng))
                    rows.append((file, name, phi_x, phi_y, label))
    with (out / "poses.csv").open("w", newline="") as handle:
        csv.writer(handle).writerows([("file", "object", "phi_x", "phi_y", "light"), *rows])


def grid_angles(rng, wild):
    return 11.25 * rng.integers(9), 11.25 * rng.integers(32), rng.uniform(-180, 180) if wild else 0.0


def scene(kind, known, others, photos, index, rng, draw_angles):
    size, wild = {"multi": 512, "far": 640}.get(kind, 256), kind in ("wild", "far")
    light = render.Light((0.0, -0.7, -0.7), 0.45, 0.38)
    if wild:
        gain = rng.uniform(0.5, 1.5) ** 2.2
        light = render.Light(
            (rng.uniform(-1, 1), rng.uniform(-1, 0), -0.7),
            0.45 * gain,
            0.33 * gain,
            tuple(np.exp(rng.uniform(-0.25, 0.25, 3))),
        )
    canvas = np.full((size, size, 3), 0.001, np.float32)
    if kind != "hom":
        photo = cv2.imread(str(photos[rng.integers(len(photos))]))
        side = min(photo.shape[:2])
        canvas = (cv2.resize(photo[:side, :side], (size, size), interpolation=cv2.INTER_AREA) / np.float32(255)) ** 2.2

    def paste(layer):
        canvas[:] = canvas * (1 - layer[1][..., None]) + layer[0]

    def stranger(radius, offset):
        turn = render.rotation(rng.uniform(0, 90), rng.uniform(0, 360), rng.uniform(0, 360))
        return render.view(others[rng.integers(len(others))], turn, radius, light, size, offset)

    for _ in range({"hom": 0, "weak": 0, "multi": 16, "far": 16}.get(kind, 7)):
        paste(stranger(rng.uniform(45, 80), rng.uniform(-0.42, 0.42, 2) * size))
    names = list(known)
    if kind == "multi":  # drawn with replacement: two of one kind do occur
        spots = rng.permutation([(-125, -125), (125, -125), (-125, 125), (125, 125)])[: 1 + index % 3]
        chosen = [(names[rng.integers(len(names))], spot) for spot in spots]
    else:
        chosen = [] if kind == "absent" else [(names[index % len(names)], np.zeros(2))]
    truth = []
    for name, spot in chosen:
        angles = draw_angles(rng, wild)
        scale = np.exp(rng.uniform(np.log(0.6), np.log(1.4))) if wild else 1.0
        offset = spot + rng.uniform(-35, 35, 2)
        if kind == "far":
            scale = np.exp(rng.uniform(np.log(0.4), np.log(3)))
            offset = rng.uniform(-1, 1, 2) * (size / 2 - RADIUS * scale)
        layer = render.view(
            known[name],
            render.rotation(*angles),
            RADIUS * scale,
            light,
            size,
            offset,
            rng.uniform(4.5, 10) if wild else render.DISTANCE,
        )
        paste(layer)
        while wild:  # hide up to 30 % of the object
            front = stranger(40 * scale, offset + rng.uniform(-70, 70, 2) * scale)
            if (front[1] * layer[1]).sum() <= 0.3 * layer[1].sum():
                paste(front)
                break
        truth.append((name, *np.round([*angles, *offset, 100 * scale], 2), *cv2.boundingRect(np.uint8(layer[1] > 0.5))))
    return render.expose(canvas, rng, *((rng.uniform(0.5, 1.1), 4.0) if wild else (0.5, 1.5))), truth


def write_scenes(out: Path, kind: str, count: int, known, others, photos, rng, draw_angles=grid_angles) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rows = [COLUMNS]
    for index in range(count):
        image, truth = scene(kind, known, others, photos, index, rng, draw_angles)
        file = f"{index:04d}.jpg"
        cv2.imwrite(str(out / file), image, [cv2.IMWRITE_JPEG_QUALITY, 80 if kind in ("wild", "far") else 92])
        rows += [(file, *entry) for entry in truth or [[""] * (len(COLUMNS) - 1)]]
    with (out / "truth.csv").open("w", newline="") as handle:
        csv.writer(handle).writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--known", type=Path, nargs="+", required=True)
    parser.add_argument("--others", type=Path, nargs="+", required=True)
    parser.add_argument("--backgrounds", type=Path, required=True)
    parser.add_argument("--step", type=float, default=9.0, help="0 writes no training frames")
    parser.add_argument("--count", type=int, default=300, help="0 writes no test scenes")
    parser.add_argument("--lowest", type=float, default=0, help="-90 adds the views from below")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    known = {folder.name: render.load(folder) for folder in args.known}
    others = [render.load(folder) for folder in args.others]
    photos = sorted(args.backgrounds.glob("*.jpg"))
    for kind in SETS if args.count else ():
        count = args.count // 2 if kind in ("multi", "far") else args.count
        write_scenes(args.out / kind, kind, count, known, others, photos, rng)
    if args.step:
        write_training(args.out / "train", known, np.arange(args.lowest, 90.01, args.step), args.step, rng)


if __name__ == "__main__":
    main()
