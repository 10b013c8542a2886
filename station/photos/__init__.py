"""Photo files: finding them, reading them as a viewer displays them, and writing frames."""

from station.photos.depths import Depth
from station.photos.finding import SUFFIXES, find_photos
from station.photos.reading import (
    Photo,
    Pixels,
    as_pixels,
    decode_photo,
    opened,
    read_photo,
    read_photo_bytes,
    sides_of,
)
from station.photos.writing import encode_png, mark_simulated

__all__ = [
    "SUFFIXES",
    "Depth",
    "Photo",
    "Pixels",
    "as_pixels",
    "decode_photo",
    "encode_png",
    "find_photos",
    "mark_simulated",
    "opened",
    "read_photo",
    "read_photo_bytes",
    "sides_of",
]
