"""Videos, plots and queries with known answers, for similarity.py. Seeds 0 and 1 share no photo."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from station.photos import find_photos, read_photo
from station.simulators.clutter import clutter
from station.simulators.render import BRIGHT, expose, framing, orbit, render
from station.simulators.textures import to_linear
from station.testing import built_in
from station.videos import Video

SIZE, FPS = (384, 288), 15
SHOTS_A_VIDEO, QUERIES_A_SHOT = 12, 4


def filmed(views: list[np.ndarray], rng: np.random.Generator, least: float = 0.55) -> list[np.ndarray]:
    """A shaky pan and zoom, with a slight roll, over a picture that may itself change."""
    height, width = views[0].shape[:2]
    widest = min(width / SIZE[0], height / SIZE[1])
    start, end = (np.array([rng.uniform(least, 0.95), *rng.random(2), rng.normal(0, 0.03)]) for _ in range(2))
    frames = []
    for view, (zoom, x, y, roll) in zip(views, np.linspace(start, end, len(views)), strict=True):
        step = zoom * widest
        turn = step * np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        half = np.array(SIZE) / 2
        middle = step * half + (x, y) * ((width, height) - 2 * step * half) + rng.normal(0, 0.7 * step, 2)
        warp = np.column_stack([turn, middle - turn @ half])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        frames.append(cv2.warpAffine(view, warp, SIZE, flags=flags, borderMode=cv2.BORDER_REFLECT))
    return frames


def shots(data: Path, seed: int, rng: np.random.Generator) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each has hard neighbours: the other half of its photo, the next viewpoint, or another side of its object."""

    def half(folder: str) -> list[str]:
        files = find_photos([data / folder])
        return files[: len(files) // 2] if seed % 2 else files[len(files) // 2 :]

    def length() -> int:
        return int(rng.integers(FPS, 4 * FPS))

    for file in rng.choice(half("backgrounds"), 20, replace=False):
        photo = read_photo(file).pixels
        for part in np.array_split(photo, 2, axis=int(photo.shape[1] > photo.shape[0])):
            yield "backgrounds", filmed([np.ascontiguousarray(part)] * length(), rng)
    for kind, files in (("fox", half("fox")[::2]), ("ycb-video", half("ycb-video"))):
        for file in files:
            photo = Image.fromarray(read_photo(file).pixels)
            photo.thumbnail((960, 960))
            yield kind, filmed([np.asarray(photo)] * length(), rng)
    for number in range(1 + seed % 2, 21, 2):
        for first in (0, 18):
            views = [read_photo(data / "coil-20" / f"obj{number}__{first + n // 2}.png").pixels for n in range(24)]
            yield "coil-20", filmed(views, rng, least=0.85)
    for _ in range(2):
        backdrop = to_linear(clutter(*SIZE, rng))
        for mesh in map(built_in, ("cup", "duck", "truck")):
            lens, distance = framing(mesh, *SIZE)
            phi_x, phi_y = rng.uniform(10, 50), rng.uniform(0, 360)
            layers = (render(mesh, orbit(mesh, phi_x, phi_y + 3 * n, distance), lens, BRIGHT) for n in range(24))
            yield "simulator", filmed([expose(layer.over(backdrop), rng) for layer in layers], rng, least=0.7)


def write_query(path: Path, frame: np.ndarray, rng: np.random.Generator) -> None:
    """Half to nine tenths of each side, from anywhere; rescaled, one in four out of proportion; a poor JPEG."""
    size = np.array(frame.shape[1::-1])
    part = (size * rng.uniform(0.5, 0.9, 2)).astype(int)
    corner = rng.integers(0, size - part + 1)
    scaled = (size if rng.random() < 0.25 else part) * rng.uniform(0.5, 1.5)
    crop = Image.fromarray(frame).crop(np.r_[corner, corner + part].tolist())
    crop.resize(scaled.astype(int).tolist()).save(path, quality=int(rng.integers(25, 70)))


def write_videos(folder: Path, data: Path, seed: int) -> None:
    """truth.json gives each join's time and kind, and each query's video and time."""
    rng = np.random.default_rng(seed)
    (folder / "videos").mkdir(parents=True)
    (folder / "queries").mkdir()
    made, truth = list(shots(data, seed, rng)), {"joins": [], "queries": []}
    # Runs of three stay together, so that many cuts lie between neighbours.
    made = [shot for run in rng.permutation(range(0, len(made), 3)) for shot in made[run : run + 3]]
    for first in range(0, len(made), SHOTS_A_VIDEO):
        name, film, asked = f"{first}.mp4", [], {}
        for kind, frames in made[first : first + SHOTS_A_VIDEO]:
            join, span = rng.choice(["cut", "fade", "dissolve"], p=[0.6, 0.2, 0.2]), int(rng.integers(4, 8))
            if film:
                shares = np.arange(1, span + 1) / (span + 1)
                truth["joins"].append([name, (len(film) - span / 2 * (join == "dissolve")) / FPS, join])
                for number, share in enumerate(shares if join != "cut" else ()):
                    old, new = film[number - span], frames[number]
                    if join == "dissolve":
                        film[number - span] = cv2.addWeighted(old, 1 - share, new, share, 0)
                    else:
                        film[number - span] = cv2.convertScaleAbs(old, alpha=1 - (number + 1) / span)
                        frames[number] = cv2.convertScaleAbs(new, alpha=number / span)
                if join != "cut":
                    asked = {number: each for number, each in asked.items() if number < len(film) - span}
                frames = frames[span:] if join == "dissolve" else frames
            clear = range(len(film) + span * bool(film and join == "fade"), len(film) + len(frames))
            asked |= dict.fromkeys(rng.choice(clear, QUERIES_A_SHOT, replace=False).tolist(), kind)
            film += frames
        writer = cv2.VideoWriter(str(folder / "videos" / name), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
        for frame in film:
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        writer.release()
        with Video(folder / "videos" / name) as video:
            for frame in video.frames():
                if frame.number in asked:
                    write_query(folder / "queries" / (query := f"{first}-{frame.number}.jpg"), frame.pixels, rng)
                    truth["queries"].append([query, name, frame.time_s, asked[frame.number]])
    (folder / "truth.json").write_text(json.dumps(truth))


def curve(polar: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if not polar:
        x = np.linspace(0, 1, 400)
        peaks = sum(rng.normal() * np.exp(-(((x - rng.random()) / rng.uniform(0.03, 0.3)) ** 2)) for _ in range(4))
        return x, peaks + rng.normal(0, 0.3) * np.sin(rng.uniform(3, 30) * x) * np.exp(-rng.uniform(0, 3) * x)
    # A steered line of antennas, each with a pattern of its own; half are in decibels.
    angle = np.linspace(0, 2 * np.pi, 721)
    turned = angle - rng.choice([0, np.pi / 2, rng.uniform(0, 2 * np.pi)])
    phase = 2 * np.pi * rng.uniform(0.2, 0.7) * (np.sin(turned) - rng.uniform(-0.5, 0.5))
    gain = np.abs(np.exp(1j * np.outer(phase, range(rng.integers(2, 8)))).sum(axis=1))
    gain *= 1 + rng.uniform(0, 1) * np.cos(turned)
    gain /= gain.max()
    return angle, gain if rng.random() < 0.5 else np.maximum(1 + 20 * np.log10(gain + 1e-9) / 40, 0)


def write_plot(path: Path, polar: bool, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> str:
    """In a random style. Returns whether the curve has a colour of its own."""
    import matplotlib.style
    from matplotlib.figure import Figure

    style = rng.choice(["default", "default", "classic", "ggplot", "bmh", "dark_background", "seaborn-v0_8-whitegrid"])
    plain = rng.random() < 0.35
    colour = rng.choice(["tab:blue", "red", "darkgreen", "tab:orange", "purple", "teal"])
    colour = ("white" if style == "dark_background" else "black") if plain else colour
    with matplotlib.style.context(style):
        figure = Figure(figsize=(rng.uniform(4, 7), rng.uniform(3.5, 5.5)))
        axes = figure.add_subplot(polar=polar)
        axes.plot(x, y, color=colour, lw=rng.uniform(1, 3), ls=rng.choice(["-", "-", "-", "--"]), label="measured")
        if polar:
            axes.set_ylim(0, rng.uniform(1, 1.2))
            axes.set_thetagrids(range(0, 360, rng.choice([15, 30, 45])))
            if rng.random() < 0.25:
                axes.fill(x, y, color=colour, alpha=0.2)
        else:
            axes.margins(*rng.uniform(0, 0.2, 2))
            axes.set_xlabel("Frequency (GHz)")
        axes.grid(rng.random() < 0.8)
        if rng.random() < 0.6:
            axes.set_title(f"Antenna {rng.integers(1000)} at {rng.uniform(1, 6):.2f} GHz")
        if rng.random() < 0.3:
            axes.legend(loc="upper right")
        figure.savefig(path, dpi=rng.uniform(60, 130))
    return "plain" if plain else "coloured"


def write_plots(folder: Path, seed: int, count: int) -> None:
    """Each curve twice: to be indexed, and redrawn as a query."""
    rng, truth = np.random.default_rng(seed), []
    for part in ("plots", "queries"):
        (folder / part).mkdir(parents=True)
    for number in range(count):
        x, y = curve(polar := number % 2 == 0, rng)
        query, plot = f"{number}{rng.choice(['.png', '.jpg'])}", f"{number}.png"
        inks = {write_plot(path, polar, x, y, rng) for path in (folder / "plots" / plot, folder / "queries" / query)}
        truth.append([query, plot, f"{'polar' if polar else 'xy'}, {'plain' if 'plain' in inks else 'coloured'}"])
    (folder / "truth.json").write_text(json.dumps(truth))


def write_images(folder: Path, data: Path, count: int) -> None:
    """Parts of the backgrounds, so each has dozens of neighbours that overlap it."""
    rng, photos = np.random.default_rng(0), [read_photo(file).pixels for file in find_photos([data / "backgrounds"])]
    folder.mkdir(parents=True)
    for number in range(count):
        write_query(folder / f"{number}.jpg", photos[number % len(photos)], rng)
