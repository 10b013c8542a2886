"""Saving photos with their answers drawn on them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from station.answers import Answer
from station.photos import read_photo
from station.recognition.drawing import draw


def picture_paths(files: Sequence[str], folder: Path) -> list[Path]:
    """A file for each photo, apart from each other and, by its ending, from any photo."""
    taken: Counter[str] = Counter()
    paths = []
    for stem in (Path(file).stem for file in files):
        taken[stem.casefold()] += 1
        number = taken[stem.casefold()]
        paths.append(folder / f"{stem}.found{number if number > 1 else ''}.jpg")
    return paths


def save_picture(answer: Answer, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(draw(read_photo(answer.file).pixels, answer.objects)).save(path, quality=92, subsampling=0)
