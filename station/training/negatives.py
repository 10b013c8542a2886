"""The user's photos of their own surroundings, which show none of the objects."""

import hashlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from station.errors import StationError
from station.photos import Pixels, find_photos, read_photo, read_photo_bytes
from station.threads import in_threads
from station.workspace.files import mark_of, store_file

MOST_PHOTOS = 300
"""More are sampled evenly."""
_SIDE_PX = 640


class Negatives:
    """`models` is where training notes their digest, so that recognition need not read them all."""

    def __init__(self, folder: Path | None, models: Path) -> None:
        self._folder, self._noted = folder, models / ".negatives"

    @cached_property
    def _files(self) -> list[str]:
        folder = self._folder
        found = find_photos([folder]) if folder and folder.is_dir() else []
        if folder and not found:
            raise StationError(f"{folder}: holds no photos; correct `negatives` in station.yaml, or remove that line")
        return found[:: -(-len(found) // MOST_PHOTOS) or 1]

    def mark(self) -> str:
        return mark_of(map(Path, self._files))

    def digest(self) -> str:
        """It reads every photo, and notes the result."""
        digest = self._read_digest()
        if self._files:
            with suppress(OSError):
                store_file(self._noted, f"{self._stamp()} {digest}".encode())
        return digest

    def trained_digest(self) -> str | None:
        """None if they are plainly not those that training last read."""
        if not self._files or not self._noted.exists():
            return self._read_digest()
        stamp, _, digest = self._noted.read_text("ascii", "replace").partition(" ")
        return digest if stamp == self._stamp() else None

    def _read_digest(self) -> str:
        digests = sorted(in_threads(lambda file: hashlib.sha256(read_photo_bytes(file)).digest(), self._files))
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def _stamp(self) -> str:
        # Unlike their times, their sizes survive a copy.
        return hashlib.sha256(repr(sorted(Path(file).stat().st_size for file in self._files)).encode()).hexdigest()

    def photos(self) -> list[Pixels]:
        return list(in_threads(_shrunk, self._files))


def _shrunk(file: str) -> Pixels:
    pixels = read_photo(file).pixels
    zoom = min(1, max(_SIDE_PX / max(pixels.shape), 1 / min(pixels.shape[:2])))
    return np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.uint8)
