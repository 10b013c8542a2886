"""Retrieval of shots and of line plots beside two simple peers, and the speed of a large index.

    python benchmarks/similarity.py DATA WORK [--seed 1] [--only shots plots speed] [--images 10000]

DATA holds backgrounds/, fox/, ycb-video/ and coil-20/. WORK keeps the sets, the indexes and contact sheets of the
rankings. Seed 0 is for development. The plots need matplotlib.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from similarity_sets import write_images, write_plots, write_query, write_videos

from station.photos import read_photo
from station.similarity.index import SimilarityIndex
from station.videos import Video

CUT_WITHIN_S, GRADUAL_WITHIN_S = 0.1, 0.35


def perceptual_hash(pixels: np.ndarray) -> np.ndarray:
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (32, 32), interpolation=cv2.INTER_AREA)
    low = cv2.dct(grey.astype(np.float32))[:8, :8].ravel()
    return np.where(low > np.median(low), 1.0, -1.0)


def colour_histogram(pixels: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([pixels], [0, 1, 2], None, [8] * 3, [0, 256] * 3).ravel()
    return np.sqrt(counts / counts.sum())


PEERS = (perceptual_hash, colour_histogram)


def show(name: str, **figures: object) -> None:
    print(json.dumps({"measure": name, **figures}), flush=True)


def rates(hits: dict[str, list[bool]]) -> dict[str, str]:
    return {name: f"{100 * np.mean(each):.1f} % of {len(each)}" for name, each in sorted(hits.items())}


def contact_sheet(path: Path, rows: list[tuple[bool, Path, list]]) -> None:
    """A query and its best matches in each row; misses first."""
    rows = [row for row in rows if not row[0]][:5] + [row for row in rows if row[0]][:: max(len(rows) // 5, 1)]
    sheet = Image.new("RGB", (6 * 200, 160 * len(rows)), "grey")
    for top, (_, query, matches) in enumerate(rows):
        pictures = [read_photo(query).pixels]
        for match in matches:
            if match.time_s is None:
                pictures.append(read_photo(match.file).pixels)
                continue
            with Video(match.file) as video:
                pictures.append(next(frame.pixels for frame in video.frames() if frame.time_s >= match.time_s))
        for left, pixels in enumerate(pictures):
            sheet.paste(ImageOps.contain(Image.fromarray(pixels), (196, 156)), (200 * left, 160 * top))
    sheet.save(path)


def shots(folder: Path) -> None:
    truth, start = json.loads((folder / "truth.json").read_text()), time.process_time()
    index = SimilarityIndex(folder / "videos", folder=folder / "index")
    cost, found = time.process_time() - start, index.query(folder / "queries" / truth["queries"][0][0])
    unused, joins = {(Path(m.file).name, m.start_s) for m in found if m.start_s}, defaultdict(list)
    claimed = len(unused)
    for video, time_s, kind in truth["joins"]:
        within = CUT_WITHIN_S if kind == "cut" else GRADUAL_WITHIN_S
        near = sorted(each for each in unused if each[0] == video and abs(each[1] - time_s) <= within)
        unused -= set(near[:1])
        joins[kind].append(bool(near))
        joins["all"].append(bool(near))
    show("boundaries", precision=f"{100 * (1 - len(unused) / claimed):.1f} % of {claimed}", recall=rates(joins))

    def true_shot(video: str, time_s: float) -> tuple[str, int]:
        return video, sum(join[0] == video and join[1] <= time_s + 1e-6 for join in truth["joins"])

    # The peers are given the true shots, and five frames a second.
    places, described = [], []
    for file in sorted((folder / "videos").iterdir()):
        with Video(file) as video:
            for frame in video.frames(0.2):
                places.append(true_shot(file.name, frame.time_s))
                described.append([peer(frame.pixels) for peer in PEERS])
    tables, hits, rows = [np.array(each) for each in zip(*described, strict=True)], defaultdict(list), []
    for query, video, time_s, kind in truth["queries"]:
        pixels, wanted = read_photo(folder / "queries" / query).pixels, true_shot(video, time_s)
        best, *_ = matches = index.query(pixels, 5)
        # Where two shots were taken for one, the matched frame must still be of the right one.
        right = best.start_s <= time_s < best.end_s and true_shot(Path(best.file).name, best.time_s) == wanted
        hits["station"].append(right)
        hits[f"station, {kind}"].append(right)
        rows.append((right, folder / "queries" / query, matches))
        for peer, table in zip(PEERS, tables, strict=True):
            hits[peer.__name__].append(places[(table @ peer(pixels)).argmax()] == wanted)
    seconds = round(sum(match.end_s - match.start_s for match in found))
    show("shot first", shots=len(set(places)), video_s=seconds, index_cpu_s=round(cost, 1), **rates(hits))
    contact_sheet(folder / "sheet.png", rows)


def plots(folder: Path) -> None:
    truth = json.loads((folder / "truth.json").read_text())
    index, hits, rows = SimilarityIndex(folder / "plots", folder=folder / "index"), defaultdict(list), []
    tables = [np.array([peer(read_photo(folder / "plots" / plot).pixels) for _, plot, _ in truth]) for peer in PEERS]
    for number, (query, plot, kind) in enumerate(truth):
        matches = index.query(pixels := read_photo(folder / "queries" / query).pixels, 5)
        names = [Path(match.file).name for match in matches]
        hits["station"].append(names[0] == plot)
        hits[f"station, {kind}"].append(names[0] == plot)
        hits["station, among five"].append(plot in names)
        rows.append((names[0] == plot, folder / "queries" / query, matches))
        for peer, table in zip(PEERS, tables, strict=True):
            hits[peer.__name__].append((table @ peer(pixels)).argmax() == number)
    show("plot first", **rates(hits))
    contact_sheet(folder / "sheet.png", rows)


def speed(folder: Path, count: int) -> None:
    start = time.process_time()
    index = SimilarityIndex(folder / "images", folder=folder / "index")
    megabytes = sum(file.stat().st_size for file in (folder / "index").iterdir()) // 10**6
    show("indexing", read=index.files_read, cpu_s=round(time.process_time() - start), megabytes=megabytes)
    rng, query, times, hits = np.random.default_rng(1), folder / "query.jpg", [], []
    for number in rng.choice(count, 100):
        write_query(query, read_photo(source := folder / "images" / f"{number}.jpg").pixels, rng)
        start, wall = time.process_time(), time.perf_counter()
        matches = index.query(query)
        times.append((time.process_time() - start, time.perf_counter() - wall))
        # Other parts of the same photo hold the query too.
        hits.append((int(Path(matches[0].file).stem) - int(source.stem)) % 200 == 0)
    cpu, wall = np.quantile(times, [0.5, 1], axis=0).round(3).T.tolist()
    show("query, median and worst", images=len(index), cpu_s=cpu, wall_s=wall, **rates({"same photo first": hits}))
    line = [sys.executable, "-c", "from station.cli.app import main; main()", "similar", query, folder / "images"]
    before, wall = sum(os.times()[2:4]), time.perf_counter()
    subprocess.run([*line, "--index", folder / "index"], check=True, capture_output=True)
    cpu, wall = sum(os.times()[2:4]) - before, time.perf_counter() - wall
    show("the command, nothing changed", cpu_s=round(cpu, 1), wall_s=round(wall, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=("shots", "plots", "speed"), default=("shots", "plots", "speed"))
    parser.add_argument("--plots", type=int, default=200)
    parser.add_argument("--images", type=int, default=10_000)
    args = parser.parse_args()
    if "shots" in args.only:
        if not (folder := args.work / f"videos-{args.seed}").exists():
            write_videos(folder, args.data, args.seed)
        shots(folder)
    if "plots" in args.only:
        if not (folder := args.work / f"plots-{args.seed}").exists():
            write_plots(folder, args.seed, args.plots)
        plots(folder)
    if "speed" in args.only:
        if not (folder := args.work / f"images-{args.images}").exists():
            write_images(folder / "images", args.data, args.images)
        speed(folder, args.images)


if __name__ == "__main__":
    main()
