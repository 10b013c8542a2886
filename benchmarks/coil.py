"""Train on some views of a COIL set, and recognise the rest.

    python benchmarks/coil.py FOLDER --views 36 [--first 0] [--degrees-an-index 5]

COIL-20 numbers its views, and needs the last option; COIL-100 names them by their angle.
"""

import argparse
import csv
import json
import re
import tempfile
import time
from pathlib import Path

from station import Station


def write_table(path: Path, rows: list[tuple[Path, str, int]]) -> None:
    path.parent.mkdir()
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("file", "object", "phi_y"), *((photo.name, *rest) for photo, *rest in rows)])
    for photo, *_ in rows:
        (path.parent / photo.name).write_bytes(photo.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", type=int, required=True, help="Training views of each object")
    parser.add_argument("--first", type=int, default=0, help="The angle of the first of them")
    parser.add_argument("--degrees-an-index", type=int, default=1)
    args = parser.parse_args()
    named = ((photo, re.fullmatch(r"(obj\d+)__(\d+)", photo.stem)) for photo in sorted(args.folder.glob("*.png")))
    rows = [(photo, match[1], int(match[2]) * args.degrees_an_index) for photo, match in named if match]
    angles = range(args.first, 360, 360 // args.views)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_table(work / "train" / "poses.csv", [row for row in rows if row[2] in angles])
        write_table(work / "test" / "truth.csv", [row for row in rows if row[2] not in angles])
        station, start = Station(work / "workspace"), time.perf_counter()
        if problems := station.import_folder(work / "train").problems + station.train().problems:
            raise SystemExit(problems[0])
        seconds = time.perf_counter() - start
        result = station.evaluate(work / "test").to_json()
    shown = {key: result[key] for key in ("photos", "class", "pose", "extra", "seconds")}
    print(json.dumps({"set": args.folder.name, **shown, "phi_y": result["errors"]["phi_y_deg"], "train_s": seconds}))
    print(json.dumps(result["confusions"][:5]))


if __name__ == "__main__":
    main()
