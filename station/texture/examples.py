"""A folder of classes, read into the features of its tiles."""

import os
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from station.errors import StationError
from station.photos import Depth, Pixels, read_photo, sides_of
from station.pretrained.backbone import Singles
from station.progress import Progress
from station.recognition.pictures import photos_in
from station.texture.copies import thumbnail, turned
from station.texture.features import Describe
from station.texture.tiles import LEAST_TILE_PX, MOST_TILE_PX, cut, grid, tile_for
from station.threads import in_threads

FEWEST_IMAGES = 3
"""Of a class: one to hold out, and two to learn its spread from."""

_VIEWS_A_CLASS = 200
_FEWEST_TILES = 4
_FEWEST_VIEWS, _MOST_VIEWS = 3, 8
_LOG_GAINS = (-0.5, 0.25)


@dataclass(frozen=True, eq=False)
class Example:
    file: str
    name: str
    features: Singles
    """(tiles, views, features). A tile's first view is as it was taken."""
    thumbnail: Singles
    guessed_bits: int | None


@dataclass
class Examples:
    tile: int = 0
    bits: int | None = None
    images: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A line for each image that was left out."""

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except StationError as error:
            self.problems.append(str(error))


def survey(folder: str | os.PathLike[str], tile: int | None) -> tuple[dict[str, list[str]], Examples]:
    """Each class's files, and all that can be told without decoding them."""
    if tile is not None and not LEAST_TILE_PX <= tile <= MOST_TILE_PX:
        raise StationError(f"a tile cannot have {tile} pixels; give {LEAST_TILE_PX} to {MOST_TILE_PX}")
    if not (folder := Path(folder)).is_dir():
        raise StationError(f"{folder}: is no folder; name one that has a subfolder of images for each class")
    examples, sides, loose = Examples(), [], 0
    classes: dict[str, list[str]] = {}
    for file in photos_in(os.fspath(folder)):
        subfolder, *rest = Path(file).relative_to(folder).parts
        if not rest and not Path(file).is_dir():
            loose += 1
            continue
        files = classes.setdefault(unicodedata.normalize("NFC", subfolder), [])
        with examples.noting():
            sides.append(sides_of(file)[0])
            files.append(file)
    if len(classes) < 2:
        held = f"only the class {next(iter(classes))}" if classes else "no subfolder of images"
        raise StationError(f"{folder}: has {held}; sort the images into two or more subfolders, one for each class")
    require_enough({name: len(files) for name, files in classes.items()}, examples.problems)
    if loose:
        examples.notes.append(f"{folder}: images outside its subfolders have no class, and were left out ({loose})")
    for each in sorted(folder.glob("[!._@]*/")):
        if unicodedata.normalize("NFC", each.name) not in classes:
            examples.notes.append(f"{each}: holds no images, so it is no class")
    examples.tile = tile or tile_for(sides)
    return classes, examples


def require_enough(counts: Mapping[str, int], problems: Sequence[str]) -> None:
    if few := [f"{name} has {count}" for name, count in counts.items() if count < FEWEST_IMAGES]:
        cause = f" ({len(problems)} could not be used, such as {problems[0]})" if problems else ""
        raise StationError(
            f"a class needs {FEWEST_IMAGES} images that are not copies of each other, but {', '.join(few)}{cause}; "
            "add images, or take such classes out of the folder"
        )


def read_into(
    examples: Examples,
    classes: Mapping[str, Sequence[str]],
    describe: Describe,
    *,
    bits: int | None,
    varied: bool,
    progress: Progress,
) -> None:
    """If `varied`, each tile is also seen turned, mirrored and under other exposures."""
    read: dict[str, Example] = {}
    paged: Counter[str] = Counter()

    def one(file: str, name: str, depth: Depth) -> Example:
        photo, tile = read_photo(file, depth=depth), examples.tile
        paged[file] = photo.pages - 1
        corners, small = list(product(*grid(photo.pixels, tile, file))), thumbnail(photo.pixels)
        # By the content, so that neither its name nor its neighbours change what an image teaches.
        rng = np.random.default_rng(zlib.crc32(small.tobytes()))
        share = _VIEWS_A_CLASS // len(classes[name])
        corners = [corners[each] for each in rng.permutation(len(corners))[: max(share // 2, _FEWEST_TILES)]]
        count = min(max(share // len(corners), _FEWEST_VIEWS), _MOST_VIEWS) if varied else 1
        views = (view for corner in corners for view in _views(cut(photo.pixels, corner, tile), count, rng))
        features = np.stack([each.mean(axis=(0, 1)) for each in in_threads(describe, views)])
        return Example(file, name, features.reshape(len(corners), count, -1), small, photo.guessed_bits)

    def each(task: str, files: Sequence[tuple[str, str]], depth: Depth) -> None:
        for done, (file, name) in enumerate(files):
            progress(task, done, len(files))
            with examples.noting():
                read[file] = one(file, name, depth)
            progress(task, done + 1, len(files))

    each("Reading", [(file, name) for name, files in classes.items() for file in files], Depth(bits))
    depth = Depth(bits, bits or max((image.guessed_bits or 0 for image in read.values()), default=0) or None)
    each("Reading dark images", [(it.file, it.name) for it in read.values() if depth.explains(it.guessed_bits)], depth)
    examples.images, examples.bits = list(read.values()), depth.usual
    if depth.usual and not bits:
        examples.notes.append(f"the 16-bit files seem to hold {depth.usual} bits; if they do not, give --bits")
    if files := list(+paged):
        examples.notes.append(f"only the first page of a TIFF is read; {len(files)} have more, such as {files[0]}")


def _views(tile: Pixels, count: int, rng: np.random.Generator) -> Iterator[Pixels]:
    yield tile
    for way in range(1, count):
        yield np.minimum(turned(tile, way) * np.exp(rng.uniform(*_LOG_GAINS)), 255).astype(np.uint8)
