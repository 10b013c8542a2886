"""Train on a set, score its photos, and time them beside the peers, each pinned to one core. For Linux.

    python benchmarks/recognition/speed.py BENCH [--method paper] [--peers PYTHON] [--real FRAMES_BENCH PHOTOS]

It prints a line of JSON for each figure. The peers need an interpreter of their own that has requirements.txt, whose
OpenCV cannot stand beside the station's.
"""

import argparse
import csv
import json
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import costs
import measure
import score

SETS = ("hom", "weak", "strong", "wild", "far", "absent", "multi")
SURE = 0.9
_PAPER_SEARCH = {"wild": ["--roll", "--scale", "60:140"]}


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bench", type=Path, help="As scenes.py writes it")
    parser.add_argument("--method", choices=("learned", "paper"), default="learned")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--workspace", type=Path, help="Keep the frames and models here, or use those that are")
    parser.add_argument("--real", type=Path, nargs=2, help="A folder with train/, and one of photos with a truth.csv")
    parser.add_argument("--real-workspace", type=Path, help="As --workspace, for the objects of --real")
    parser.add_argument("--alone", help="The only object trained for a second go at `absent`. Default: the first")
    parser.add_argument("--peers", metavar="PYTHON", help="Run SIFT on `wild` and the real photos")
    parser.add_argument("--linemod", nargs="+", default=[], metavar="SET", help="LINE-2D too; `wild` takes 6 minutes")
    args = parser.parse_args()
    if args.linemod and not args.peers:
        parser.error("--linemod needs --peers")
    return args


def show(**figures: object) -> None:
    print(json.dumps(figures), flush=True)


def frames_of_one(frames: Path, name: str | None, into: Path) -> str:
    rows = list(csv.DictReader((frames / "poses.csv").read_text().splitlines()))
    name = name or rows[0]["object"]
    if not (rows := [row for row in rows if row["object"] == name]):
        raise SystemExit(f"{frames} has no object {name}")
    for row in rows:
        (into / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(frames / row["file"], into / row["file"])
    with (into / "poses.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return name


def confidence(folder: Path, answers: dict[str, list[dict]]) -> dict[str, float | None]:
    """An answer is right if it has the name and half the box of an object that no surer answer has taken."""
    judged = []
    for file, free in score.truth_of(folder).items():
        for found in answers[file]:
            same = [true for true in free if true["object"] == found["name"] and score.overlap(found, true) >= 0.5]
            if same:
                free.remove(max(same, key=lambda true: score.overlap(found, true)))
            judged.append((found["confidence"] >= SURE, bool(same)))
    shares = {
        "right_of_sure": [right for sure, right in judged if sure],
        "sure_of_right": [sure for sure, right in judged if right],
    }
    return {name: round(100 * statistics.mean(each), 1) if each else None for name, each in shares.items()}


def scored(workspace: Path, folder: Path, method: str) -> dict[str, float | None]:
    search = _PAPER_SEARCH.get(folder.name, []) if method == "paper" else []
    answers, times = measure.answered(workspace, folder, ["--method", method, *search])
    return score.rates(folder, answers) | confidence(folder, answers) | times


def main() -> None:
    args = options()
    bench, method = args.bench.resolve(), args.method
    with tempfile.TemporaryDirectory() as scratch:
        workspace, alone = args.workspace or Path(scratch, "all"), Path(scratch, "alone")
        real_workspace = args.real_workspace or Path(scratch, "real")
        show(trained=bench.name, **costs.train(workspace, bench / "train", method))
        if args.real:
            real_bench, real = (folder.resolve() for folder in args.real)
            show(trained=real_bench.name, **costs.train(real_workspace, real_bench / "train", method))
        if "absent" in args.sets:
            only = frames_of_one(bench / "train", args.alone, Path(scratch, "frames"))
            show(trained=only, **costs.train(alone, Path(scratch, "frames"), method))

        folder = bench / ("wild" if "wild" in args.sets else args.sets[0])
        line = "recognize", folder / next(iter(score.truth_of(folder))), "--method", method
        show(first_answer_s=[costs.station(workspace, *line).seconds for _ in range(3)])

        def peer(name: str, frames: Path, *folders: str | Path) -> None:
            if args.peers and folders:
                subprocess.run([args.peers, Path(__file__).with_name("peers.py"), frames, name, *folders], check=True)

        costs.pin_to_one_core()
        for name in args.sets:
            show(set=name, **scored(workspace, bench / name, method))
            if name == "absent":
                show(set=name, only=only, **scored(alone, bench / name, method))
            if name == "wild":
                peer("sift", bench, name)
        peer("linemod", bench, *args.linemod)
        if args.real:
            show(set=real.name, **scored(real_workspace, real, method))
            peer("sift", real_bench, real)


if __name__ == "__main__":
    main()
