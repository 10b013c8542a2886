"""The paper's Table 1 on our scenes: grey and colour models, from views 4.5 to 27 degrees apart.

    python benchmarks/recognition/table1.py SCANS BACKGROUNDS OUT

It builds the scenes in OUT unless they are there, and needs 7 GB.
"""

import csv
import os
import subprocess
import tempfile
from pathlib import Path

import measure
import ten

SETS = ("hom", "weak", "strong")
# Grzegorzek 2009, Table 1: class rates on the three backgrounds, then pose rates.
PAPER = {
    (4.5, "grey"): (100, 92.2, 54.1, 99.1, 80.9, 69.0),
    (4.5, "colour"): (100, 88.0, 82.3, 98.5, 77.8, 73.6),
    (9, "grey"): (100, 92.4, 55.4, 98.7, 80.0, 67.2),
    (9, "colour"): (100, 88.3, 81.2, 98.2, 76.4, 72.1),
    (13.5, "grey"): (99.4, 89.7, 56.2, 96.9, 78.6, 65.4),
    (13.5, "colour"): (99.6, 82.7, 80.3, 94.9, 68.4, 66.6),
    (18, "grey"): (99.9, 89.2, 55.1, 96.6, 71.4, 54.5),
    (18, "colour"): (97.3, 80.6, 68.6, 94.3, 64.9, 60.7),
    (22.5, "grey"): (99.4, 86.0, 52.8, 94.5, 60.7, 38.6),
    (22.5, "colour"): (94.7, 74.8, 59.2, 89.4, 52.2, 46.2),
    (27, "grey"): (96.5, 69.4, 54.4, 83.8, 49.9, 32.8),
    (27, "colour"): (93.8, 53.6, 50.2, 78.3, 35.8, 35.6),
}


def thinned(train: Path, step: float, folder: Path) -> Path:
    """A folder to import, with the frames at multiples of `step`."""
    with (train / "poses.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if float(row["phi_x"]) % step == float(row["phi_y"]) % step == 0]
    for row in rows:
        (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        os.link(train / row["file"], folder / row["file"])
    with (folder / "poses.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder


def main() -> None:
    args = ten.parser(__doc__).parse_args()
    if not (args.out / "train" / "poses.csv").exists():
        ten.build(args.scans, args.backgrounds, args.out, 4.5)
    columns = [f"{rate} `{name}`" for rate in ("Class", "Pose") for name in SETS]
    print("| Step | Model | " + " | ".join(columns) + " |\n" + "|---" * 8 + "|")
    for step in dict.fromkeys(step for step, _ in PAPER):
        with tempfile.TemporaryDirectory(dir=args.out) as scratch:
            workspace = Path(scratch) / "workspace"
            frames = thinned(args.out / "train", step, Path(scratch) / "frames")
            station = ["station", "--workspace", workspace]
            subprocess.run([*station, "import", frames], check=True, stdout=subprocess.DEVNULL)
            for kind, flags in (("grey", ["--method", "paper", "--grey"]), ("colour", ["--method", "paper"])):
                subprocess.run([*station, "train", *flags], check=True, stdout=subprocess.DEVNULL)
                rates = [measure.measure(workspace, args.out / name, flags) for name in SETS]
                ours = [each[rate] for rate in ("class", "pose") for each in rates]
                cells = (f"{own:.1f} ({theirs:.1f})" for own, theirs in zip(ours, PAPER[step, kind], strict=True))
                print(f"| {step:g} | {kind} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
