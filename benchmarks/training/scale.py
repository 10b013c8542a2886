"""Training's time and memory as a collection grows. Linux only.

    python benchmarks/training/scale.py FOLDER [--sizes 10 20 21 30 100] [--minutes 30]

One workspace grows through the sizes, so each object is trained once. The time given for a size is the sum of all runs
up to it. That is more than one run from nothing would take, since every run starts up and learns all names again.
The first size is a run from nothing. A step of one object is compared with a whole run at the first size's pace.
`--afresh 21` makes that run, and compares the time and the accuracy with it.

With `--minutes` it kills the training then, and the same command goes on. All runs add up, the killed ones too.
"""

import json
import shutil
import sys
import time

import numpy as np
from common import Cost, accuracy, add_objects, grid, parser_of, photos, timed, trained

from station.simulators.collection import twin_of

LIMIT_MB, LIMIT_IDLE_S = 4000, 2.0


def total(runs: list[list[float]]) -> Cost:
    return Cost(*np.sum(runs, axis=0)[:2], np.max(runs, axis=0)[2], 0)


def pairs_found(report: dict) -> str:
    numbers = {entry["name"]: number for number, entry in enumerate(report["objects"])}
    found = {
        (numbers[entry["name"]], numbers[other["name"]])
        for entry in report["objects"]
        for other in entry["check"]["look_alikes"]
        if entry["name"] < other["name"]
    }
    true = {(number, number + 1) for number in range(len(numbers) - 1) if twin_of(number) == number + 1}
    return f"{len(found & true)} of {len(true)} look-alike pairs reported, and {len(found - true)} others"


def main() -> int:
    parser = parser_of(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 20, 21, 30, 100])
    parser.add_argument("--afresh", type=int, help="one of the sizes, to train from nothing too")
    parser.add_argument("--photos", type=int, default=3, help="of each object, for the accuracy")
    parser.add_argument("--minutes", type=float, default=np.inf)
    options = parser.parse_args()
    root, method, sizes = options.folder / "grown", options.method, sorted(options.sizes)
    ledger, end = options.folder / f"{method}.json", time.monotonic() + 60 * options.minutes
    rows = json.loads(ledger.read_bytes()) if ledger.exists() else {}
    for size in sizes:
        row = rows.setdefault(str(size), {"runs": []})
        if "accuracy" in row:
            continue
        add_objects(root, range(size), options)
        row["runs"].append(cost := timed(root, method, most_s=end - time.monotonic()))
        ledger.write_text(json.dumps(rows))
        if cost.code:
            print("out of time; repeat the command" if cost.code == -9 else f"training failed; see {root}.log")
            return 1
        row["idle_s"] = min(trained(root, method).wall_s for _ in range(3))
        row["pairs"] = pairs_found(json.loads((root / "models" / method / "report.json").read_bytes()))
        scenes = photos(options.folder / f"photos-{method}-{size}", size, options, options.photos)
        if size == options.afresh:
            shutil.rmtree(fresh := options.folder / "fresh", ignore_errors=True)
            shutil.copytree(root / "objects", fresh / "objects", ignore=shutil.ignore_patterns("layers"))
            row["afresh"] = [trained(fresh, method), accuracy(fresh, method, scenes)]
        row["accuracy"] = accuracy(root, method, scenes)
        ledger.write_text(json.dumps(rows))

    print(f"{method}, {2 * len(grid(options.step))} frames an object")
    runs, sums = [], {}
    for size in sizes:
        row = rows[str(size)]
        runs += row["runs"]
        sums[size], step = total(runs), total(row["runs"])
        print(
            f"{size} objects: {sums[size]}; {sums[size].wall_s / size:.1f} s each; nothing to do: {row['idle_s']:.2f} s"
        )
        print("  named {} %, posed {} %; {}".format(*row["accuracy"], row["pairs"]))
        if size - 1 in sums:
            whole = sums[sizes[0]].wall_s / sizes[0] * size
            print(f"  the one added: {step}, {100 * step.wall_s / whole:.0f} % of {size} at the first size's pace")
        if "afresh" in row:
            cost, rates = Cost(*row["afresh"][0]), row["afresh"][1]
            print("  from nothing: {}; named {} %, posed {} %".format(cost, *rates), end="")
            print(f"; the last step took {100 * step.wall_s / cost.wall_s:.0f} % of that")
    pace = max(sums[size].wall_s / size for size in sizes)
    print(f"1,000 objects, at the slowest of these paces: {pace / 3.6:.1f} hours")
    files = {(state := path.stat()).st_ino: state.st_size for path in (root / "models" / method).rglob("*")}
    disk = sum(files.values()) / sizes[-1] / 1e6
    print(f"models and caches: {disk:.1f} MB an object")
    return int(sums[sizes[-1]].peak_mb > LIMIT_MB or max(rows[str(size)]["idle_s"] for size in sizes) > LIMIT_IDLE_S)


if __name__ == "__main__":
    sys.exit(main())
