"""The whole chain on the simulated rig, for a first look."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from station.capture.run import capture
from station.errors import StationError
from station.evaluation import Evaluation, evaluate
from station.photos import Pixels, read_photo
from station.progress import Progress, silent
from station.recognition.drawing import draw
from station.recognition.pictures import save_jpeg
from station.recognition.recognizer import Recognizer
from station.rig.config import init, load_config
from station.simulators.objects import built_in
from station.simulators.scenes import SceneStyle, write_scenes
from station.training.run import train
from station.workspace.disks import contents
from station.workspace.models import DEFAULT_METHOD, Method
from station.workspace.store import Workspace

STEP_DEG = 15.0

_MARK = ".demo"
_SHEET_WIDTH, _MARGIN, _HEADING = 1272, 12, 40


class _Show(NamedTuple):
    """As many objects as a method learns in a few minutes, and the photos that it is meant for."""

    objects: tuple[str, ...]
    frames: tuple[int, ...]
    """Those of each object that the picture shows."""
    words: str
    photos: int
    per_photo: tuple[int, int]
    style: SceneStyle
    columns: int


_SHOWS: dict[Method, _Show] = {
    "learned": _Show(
        objects=("cup", "duck", "truck", "house"),
        frames=(102, 173, 226),
        words="up to four in each, at any roll and size",
        photos=24,
        per_photo=(1, 4),
        style=SceneStyle(background="strangers", size=(640, 480), phi_z=(-180, 180), t_z=(55, 135)),
        columns=3,
    ),
    "paper": _Show(
        objects=("cup", "duck", "truck", "house", "rocket", "bottle"),
        frames=(102, 173),
        words="from new angles",
        photos=60,
        per_photo=(1, 1),
        style=SceneStyle(background="strangers"),
        columns=4,
    ),
}


def run_demo(
    folder: Path, *, method: Method = DEFAULT_METHOD, progress: Progress = silent, say: Callable[[str], None] = print
) -> tuple[Evaluation, Path]:
    """The rates on photos that training never saw, and a picture of frames and answers."""
    if folder.exists() and contents(folder) and not (folder / _MARK).exists():
        raise StationError(f"{folder}: holds other files; name an empty or new folder for the demo")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    workspace, show = Workspace(folder), _SHOWS[method]
    init(workspace, "sim")
    for name in show.objects:
        say(f"Capturing {name} on the simulated rig, every {STEP_DEG:g} degrees")
        capture(workspace, name, step=STEP_DEG, progress=progress)

    say("Training")
    if problems := train(workspace, method=method, progress=progress).problems:
        raise StationError(problems[0])

    say(f"Recognising them in {show.photos} cluttered photos, {show.words} and under another light")
    camera = load_config(workspace).camera
    known, rng = {name: built_in(name) for name in show.objects}, np.random.default_rng(0)
    scenes, size = folder / f"photos-{method}", (camera.width, camera.height)
    photos = write_scenes(scenes, known, size, rng, count=show.photos, per_photo=show.per_photo, style=show.style)
    recognizer = Recognizer(workspace, method=method)
    evaluation = evaluate(scenes, recognizer.answer, progress=progress)

    passes = [workspace.passes(name)[0] for name in show.objects]
    frames = [held.path(held.frames()[index]) for index in show.frames for held in passes]
    shown = [read_photo(photo).pixels for photo in photos[: 2 * show.columns]]
    picture = folder / "demo.jpg"
    sheet = _sheet(
        ("Captured", 6, [read_photo(frame).pixels for frame in frames]),
        ("Recognised", show.columns, [draw(pixels, recognizer.recognize(pixels)) for pixels in shown]),
    )
    save_jpeg(sheet, picture)
    return evaluation, picture


def _sheet(*sections: tuple[str, int, list[Pixels]]) -> Image.Image:
    """Each section is a heading, its number of columns, and pictures of one shape."""
    placed, headings, top = [], [], 0
    for heading, columns, pictures in sections:
        headings.append(((_MARGIN, top + _MARGIN), heading))
        width = (_SHEET_WIDTH - _MARGIN) // columns - _MARGIN
        height = width * pictures[0].shape[0] // pictures[0].shape[1]
        top += _HEADING
        for index, pixels in enumerate(pictures):
            corner = _MARGIN + index % columns * (width + _MARGIN), top + index // columns * (height + _MARGIN)
            placed.append((Image.fromarray(pixels).resize((width, height), Image.Resampling.LANCZOS), corner))
        top = placed[-1][1][1] + height + _MARGIN
    sheet = Image.new("RGB", (_SHEET_WIDTH, top), "white")
    for image, corner in placed:
        sheet.paste(image, corner)
    for corner, heading in headings:
        ImageDraw.Draw(sheet).text(corner, heading, fill="black", font=ImageFont.load_default(20))
    return sheet
