"""The user's photos of their own surroundings, which show none of the objects."""

import hashlib
from pathlib import Path

import cv2
import numpy as np

from station.errors import StationError
from station.photos import Pixels, find_photos, read_photo, read_photo_bytes
from station.threads import in_threads
from station.workspace.files import mark_of

MOST_PHOTOS = 300
"""More are sampled evenly."""
_SIDE_PX = 640


class Negatives:
    def __init__(self, folder: Path | None) -> None:
        found = find_photos([folder]) if folder and folder.is_dir() else []
        if folder and not found:
            raise StationError(f"{folder}: holds no photos; correct `negatives` in station.yaml, or remove that line")
        self._files = found[:: -(-len(found) // MOST_PHOTOS) or 1]

    def mark(self) -> str:
        return mark_of(map(Path, self._files))

    def digest(self) -> str:
        digests = sorted(in_threads(lambda file: hashlib.sha256(read_photo_bytes(file)).digest(), self._files))
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def photos(self) -> list[Pixels]:
        return list(in_threads(_shrunk, self._files))


def _shrunk(file: str) -> Pixels:
    pixels = read_photo(file).pixels
    zoom = min(1, max(_SIDE_PX / max(pixels.shape), 1 / min(pixels.shape[:2])))
    return np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.uint8)
