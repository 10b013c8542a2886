"""Lossless files, and the mark by which a simulated frame never passes for a real one."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_MARK_KEY, _MARK_TEXT = "Source", "turntable-station simulator"
_PNG_HEADER_BYTES = 33
_JPEG_START = b"\xff\xd8"


def encode_png(pixels: NDArray[np.uint8] | NDArray[np.uint16], *, simulated: bool) -> bytes:
    """A lossless file of RGB or grey pixels, at their depth."""
    import cv2

    # With no options OpenCV takes its fastest filter and compression.
    data = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels)[1].tobytes()
    return mark_simulated(data) if simulated else data


def mark_simulated(data: bytes) -> bytes:
    """A PNG or JPEG file with the simulator's mark. The mark is in the file, so it survives export and import."""
    if data.startswith(_JPEG_START):
        # After the application segments, since readers expect EXIF first.
        at = len(_JPEG_START)
        while data[at + 1] & 0xF0 == 0xE0:
            at += 2 + int.from_bytes(data[at + 2 : at + 4])
        return data[:at] + struct.pack(">HH", 0xFFFE, len(_MARK_TEXT) + 2) + _MARK_TEXT.encode() + data[at:]
    text = f"tEXt{_MARK_KEY}\0{_MARK_TEXT}".encode()
    chunk = struct.pack(">I", len(text) - 4) + text + struct.pack(">I", zlib.crc32(text))
    return data[:_PNG_HEADER_BYTES] + chunk + data[_PNG_HEADER_BYTES:]


def is_simulated(image: Image.Image) -> bool:
    return bool(image.info.get(_MARK_KEY) == _MARK_TEXT or image.info.get("comment") == _MARK_TEXT.encode())
