"""Files as other programs read them, in a folder that shows nothing until all are there."""

import io
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
from filelock import FileLock, Timeout
from PIL import ExifTags, Image

from station.errors import StationError
from station.export.shots import Shot, Subject
from station.photos import Pixels, encode_png
from station.threads import in_threads
from station.workspace.disks import contents, delete, patiently
from station.workspace.files import PARTIAL, storing
from station.workspace.manifest import MANIFEST

Result = TypeVar("Result")

_LOCK = ".lock"
_PLAIN_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}
_PNG_DEPTH_AT = 24


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A hidden folder to write in, whose entries move into `folder` at the end. A kill leaves only that one."""
    stage, is_new = folder / PARTIAL, not folder.exists()
    with storing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(entry.name not in (PARTIAL, _LOCK) for entry in contents(folder)):
            raise StationError(f"{folder}: is not empty; export to a new folder")
        try:
            lock = FileLock(folder / _LOCK, timeout=0).acquire()
        except Timeout:
            raise StationError(f"{folder}: another export is writing it; wait for that to end") from None
        try:
            with lock:
                try:
                    delete(stage)
                    stage.mkdir()
                    yield stage
                    # Folders first, since the files beside them list what they hold.
                    for entry in sorted(contents(stage), key=Path.is_file):
                        patiently(entry.rename, folder / entry.name)
                finally:
                    shutil.rmtree(stage, ignore_errors=True)
        finally:
            with suppress(OSError):
                (folder / _LOCK).unlink(missing_ok=True)
                if is_new:
                    folder.rmdir()


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def write_json(path: Path, content: object) -> None:
    # In ASCII, since the other programs open it in the machine's own encoding.
    write(path, json.dumps(content, allow_nan=False).encode())


def write_manifest(folder: Path, subject: Subject, files: list[str]) -> None:
    write(folder / MANIFEST, subject.manifest(files).model_dump_json(indent=1).encode())


def write_mask(path: Path, mask: Pixels) -> None:
    write(path, encode_png(np.uint8(255) * (mask > 127), simulated=False))


def write_photo(stem: Path, shot: Shot, pixels: Pixels, *, png: bool = False) -> str:
    """The stored file if every reader takes it for `pixels`, and else those as a PNG. Returns the file's name."""
    frame = shot.view.frame
    data = shot.view.held.read(frame)
    with Image.open(io.BytesIO(data)) as image:
        suffix = _PLAIN_SUFFIXES.get(image.format or "")
        plain = image.mode == "RGB" and not image.has_transparency_data and "icc_profile" not in image.info
        # A PNG's EXIF block may follow its pixels, so only decoding would show it.
        if image.format == "PNG":
            plain &= data[_PNG_DEPTH_AT] == 8 and b"eXIf" not in data and b"Raw profile type exif" not in data
        else:
            plain &= not png and _is_upright(image)
    if not (suffix and plain):
        suffix, data = ".png", encode_png(pixels, simulated=frame.source == "simulated")
    write(stem.with_suffix(suffix), data)
    return stem.with_suffix(suffix).name


def _is_upright(image: Image.Image) -> bool:
    with suppress(SyntaxError):
        return bool(image.getexif().get(ExifTags.Base.Orientation, 1) == 1)
    return False


def for_shots(subject: Subject, work: Callable[[int, Shot], Result]) -> list[Result]:
    task, results = f"Exporting {subject.name}", []
    subject.progress(task, 0, len(subject.shots))
    for result in in_threads(lambda job: work(*job), enumerate(subject.shots)):
        results.append(result)
        subject.progress(task, len(results), len(subject.shots))
    return results


def write_images(folder: Path, subject: Subject) -> list[str]:
    """`images/000000.jpg` and `masks/000000.jpg.png`, as COLMAP pairs them. It cuts a name at its first space."""

    def one(number: int, shot: Shot) -> str:
        pixels, mask = shot.view.load()
        name = write_photo(folder / "images" / f"{number:06}", shot, pixels)
        write_mask(folder / "masks" / f"{name}.png", mask)
        return name

    names = for_shots(subject, one)
    write_manifest(folder, subject, names)
    return names
