"""The photos of a batch, and the pictures of them with their answers drawn."""

import io
import re
import struct
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image

from station.answers import Answer
from station.errors import StationError, unreadable
from station.photos import find_photos, read_photo
from station.recognition.drawing import draw
from station.workspace.files import write_durably

_PICTURE = re.compile(r"\.found\d*\.jpg$")
_LONGEST_JPEG_PX = 65500


def photos_in(path: str) -> list[str]:
    """A file as given, or a folder's photos without the pictures that an earlier run drew there."""
    try:
        files = [file for file in find_photos([path]) if file == path or not _PICTURE.search(file)]
    except OSError as error:
        raise unreadable(error.filename or repr(path), error) from error
    if not files:
        raise StationError(f"{path}: holds no photos; name a folder that does")
    return files


def orientation_of(file: str | BinaryIO) -> int:
    """The EXIF tag by which `read_photo` has turned this file: 1 for none, or for one that viewers ignore."""
    with suppress(OSError, SyntaxError, struct.error), Image.open(file) as image:
        tag = image.info.get("original_orientation") or image.getexif().get(ExifTags.Base.Orientation)
        return int(tag) if tag in range(1, 9) and tag else 1
    return 1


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
    save_jpeg(Image.fromarray(draw(read_photo(answer.file).pixels, answer.objects)), path)


def save_jpeg(picture: Image.Image, path: Path) -> None:
    picture.thumbnail((_LONGEST_JPEG_PX, _LONGEST_JPEG_PX))
    # In memory first: Pillow does not notice a write that a full disk cuts short.
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=92, subsampling=0)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(path, data.getvalue())
    except OSError as error:
        raise StationError(f"{path}: {error.strerror}; make room, or name another folder") from error
