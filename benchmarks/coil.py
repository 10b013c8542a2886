"""Train on some views of a COIL set, and recognise the rest. For Linux.

    python benchmarks/coil.py FOLDER --views 8 [--method paper] [--every 5] [--workspace DIR] [--against 10]

COIL-20 numbers its views, and needs `--degrees-an-index 5`; COIL-100 names them by their angle.
"""

import argparse
import csv
import json
import re
import tempfile
from pathlib import Path

from recognition import costs

Row = tuple[Path, str, int]


def write_table(path: Path, rows: list[Row]) -> Path:
    """The photos are copied beside it. Returns their folder."""
    path.parent.mkdir()
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("file", "object", "phi_y"), *((photo.name, *rest) for photo, *rest in rows)])
    for photo, *_ in rows:
        (path.parent / photo.name).write_bytes(photo.read_bytes())
    return path.parent


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", type=int, required=True, help="Training views of each object")
    parser.add_argument("--first", type=int, default=0, help="The angle of the first of them")
    parser.add_argument("--degrees-an-index", type=int, default=1)
    parser.add_argument("--method", choices=("learned", "paper"), default="learned")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="Test every Nth photo")
    parser.add_argument("--workspace", type=Path, help="Keep the workspaces in this folder, for the next run")
    parser.add_argument("--against", type=int, metavar="N", help="Also compare time and memory with N of the objects")
    return parser.parse_args()


def main() -> None:
    args = options()
    named = ((photo, re.fullmatch(r"obj(\d+)__(\d+)", photo.stem)) for photo in args.folder.glob("*.png"))
    numbered = sorted((int(match[1]), int(match[2]), photo) for photo, match in named if match)
    rows = [(photo, f"obj{number}", view * args.degrees_an_index) for number, view, photo in numbered]
    names, angles = list(dict.fromkeys(row[1] for row in rows)), range(args.first, 360, 360 // args.views)
    frames, rest = [row for row in rows if row[2] in angles], [row for row in rows if row[2] not in angles]
    # Each object starts a photo later, or all might be tested at the same few angles.
    own = ([row for row in rest if row[1] == name] for name in names)
    tests = [row for number, each in enumerate(own) for row in each[number % args.every :: args.every]]

    def evaluate(workspace: Path, photos: Path) -> dict:
        run = costs.station(workspace, "evaluate", photos, "--json", "--method", args.method)
        return json.loads(run.output) | {"peak_mb": run.peak_mb}

    with tempfile.TemporaryDirectory() as scratch:

        def trained(some: list[str]) -> tuple[Path, Path, dict]:
            """The workspace, the test photos, and what training cost."""
            # Named by what is in it, so that a kept one is never tested on frames from an earlier run.
            label = f"{args.folder.resolve().name}-{len(some)}-objects-{args.views}-views-from-{args.first}"
            workspace = (args.workspace or Path(scratch)) / label
            train, test = (
                write_table(Path(scratch, f"{table}-{len(some)}", f"{table}.csv"), [r for r in part if r[1] in some])
                for table, part in (("poses", frames), ("truth", tests))
            )
            return workspace, test, costs.train(workspace, train, args.method)

        workspace, photos, cost = trained(names)
        result = evaluate(workspace, photos)
        shown = {key: result[key] for key in ("photos", "class", "pose", "extra", "seconds", "peak_mb")}
        print(json.dumps({"set": args.folder.name, **shown, "phi_y": result["errors"]["phi_y_deg"], **cost}))
        print(json.dumps(result["confusions"][:5]), flush=True)
        if args.against:
            few = names[:: max(len(names) // args.against, 1)][: args.against]
            smaller, photos, _ = trained(few)
            costs.pin_to_one_core()
            # Both are timed on the same photos. The whole set's memory is from above, where every model was needed.
            large, small = evaluate(workspace, photos), evaluate(smaller, photos)
            for count, timed, held in ((len(names), large, result), (len(few), small, small)):
                print(json.dumps({"objects": count, "seconds": timed["seconds"], "peak_mb": held["peak_mb"]}))


if __name__ == "__main__":
    main()
