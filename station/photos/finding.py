"""The photos in a folder, by their names alone."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".heic", ".heif", ".hif", ".webp", ".tif", ".tiff", ".bmp"}
    | {".ppm", ".pgm", ".pbm", ".pnm"}
)

_LITTER = ("__macosx", "@eadir", "#recycle", "$recycle.bin", "system volume information", "lost+found")


def find_photos(paths: Iterable[str | os.PathLike[str]], *, suffixes: Container[str] = SUFFIXES) -> list[str]:
    """Files exactly as given, and the photos at any depth of each folder, with 2.jpg before 10.jpg.

    A folder that cannot be listed stands for its photos, so that it fails as one item of the batch when it is read.
    `suffixes` are in lower case, with their dots.
    """
    found: list[str] = []
    for path in (os.fspath(path) for path in paths):
        found += _photos_under(path, suffixes, frozenset()) if Path(path).is_dir() else [path]
    return found


def _photos_under(folder: str, suffixes: Container[str], above: frozenset[Path]) -> Iterator[str]:
    # Links to folders are followed, so one could lead back up.
    if (real := Path(folder).resolve()) in above:
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: _natural(entry.name))
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name.casefold() in _LITTER:
            continue
        if _is_folder(entry):
            yield from _photos_under(entry.path, suffixes, above | {real})
        elif Path(entry.name).suffix.lower() in suffixes:
            yield entry.path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):  # A link that loops, or leads somewhere forbidden.
        return entry.is_dir()
    return False


def _natural(name: str) -> tuple[list[str | int], str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())], name
