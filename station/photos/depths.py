"""The reader's part for instruments, which write 10, 12 or 14 bits into a file of 16."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

from station.errors import StationError

Deep = NDArray[np.uint16]

_USUAL_BITS = (8, 10, 12, 14, 16)
_WHITE = 0xFFFF
_BAND_PIXELS = 1 << 20
_LONGEST_BUFFER = 2**31 - 1
"""What OpenCV takes."""
_LAYOUT = (Tag.ImageWidth, Tag.ImageLength, Tag.Compression, Tag.Orientation, Tag.Predictor)
_STRIPS = (Tag.StripOffsets, Tag.StripByteCounts, Tag.RowsPerStrip)
_TILES = (Tag.TileOffsets, Tag.TileByteCounts, Tag.TileWidth, Tag.TileLength)


@dataclass(frozen=True)
class Depth:
    """How many of 16 bits span black to white."""

    bits: int | None = None
    """None to tell from each file."""
    usual: int | None = None
    """That of the instrument's other files. One that seems two bits short of it is taken for a dark one."""

    def __post_init__(self) -> None:
        if self.bits is not None and self.bits not in range(8, 17):
            raise StationError(f"a 16-bit file cannot hold {self.bits} bits; give a number from 8 to 16")

    def explains(self, guess: int | None) -> bool:
        return guess is not None and guess + 2 == self.usual

    def reduced(self, samples: Deep, name: str, stated: int | None = None) -> tuple[NDArray[np.uint8], int | None]:
        """Eight bits, and the depth if only the brightest sample told it."""
        seen = np.zeros(_WHITE + 1, bool)
        for rows in _bands(*samples.shape[:2]):
            seen[samples[rows]] = True
        # Software burns scale bars in at the file's white, whatever the camera's is.
        levels = np.flatnonzero(seen[:_WHITE])
        needed = int(levels.max(initial=0)).bit_length()
        if self.bits and needed > self.bits:
            raise StationError(f"{name}: has values up to {levels.max()}, more than {self.bits} bits hold; give more")
        bits, guess = self.bits or (stated if stated and stated >= needed else _evident(levels, needed)), None
        if bits is None:
            guess = next(each for each in _USUAL_BITS if each >= needed)
            bits = guess + 2 * self.explains(guess)
        table = np.minimum(np.arange(_WHITE + 1) >> (bits - 8), 255).astype(np.uint8)
        pixels = np.empty(samples.shape, np.uint8)
        for rows in _bands(*samples.shape[:2]):
            pixels[rows] = table[samples[rows]]
        return pixels, guess


def eight_bit_image(image: ImageFile.ImageFile, path: str, depth: Depth) -> tuple[Image.Image, int | None]:
    """The image itself, unless it has 16 bits; and the depth if it was guessed."""
    tags = dict(getattr(image, "tag_v2", {}))
    if (samples := _samples(image, path, tags)) is None:
        return image, None
    kept: dict[Any, Any] = {key: image.info[key] for key in ("icc_profile", "exif") if key in image.info}
    image.close()
    most = int(np.max(tags.get(Tag.MaxSampleValue, 0)))
    # Some programs give the brightest sample there, not the camera's white.
    stated = 12 if tags.get(Tag.BitsPerSample) == (12,) else {1023: 10, 4095: 12, 16383: 14}.get(most)
    pixels, guess = depth.reduced(samples, path, stated)
    del samples
    # Pillow honours "white is zero" only up to eight bits.
    reduced = Image.fromarray(~pixels if tags.get(Tag.PhotometricInterpretation) == 0 else pixels)
    reduced.info.update(kept)
    return reduced, guess


def array_of(image: Image.Image) -> NDArray[Any]:
    """`np.asarray(image)` holds two more copies on the way."""
    corner = np.asarray(image.crop((0, 0, 1, 1)))
    array = np.empty((image.height, image.width, *corner.shape[2:]), corner.dtype.newbyteorder("="))
    for rows in _bands(image.height, image.width):
        array[rows] = image.crop((0, rows.start, image.width, rows.stop))
    return array


def _bands(height: int, width: int) -> Iterator[slice]:
    step = max(_BAND_PIXELS // width, 1)
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


def _evident(levels: NDArray[np.intp], needed: int) -> int | None:
    """The depth of an 8-bit picture's copy, whether shifted or stretched, and of data in a file's upper bits."""
    for bits in (each for each in _USUAL_BITS[:0:-1] if each >= needed):
        upper = levels >> (bits - 8)
        if (levels == upper << (bits - 8)).all() or (np.abs(levels - upper * (2**bits - 1) / 255) < 1).all():
            return bits
    return None if (levels & 3).any() else 16


def _samples(image: ImageFile.ImageFile, path: str, tags: dict[int, Any]) -> Deep | None:
    if image.mode.startswith("I"):
        grey = array_of(image)
        return grey.astype(np.uint16, copy=False) if grey.min() >= 0 and grey.max() <= _WHITE else None
    deep = 16 in tags.get(Tag.BitsPerSample, ()) or (image.format == "PNG" and ";16" in str(image.tile[0].args))
    if not deep or image.mode not in ("RGB", "RGBA"):
        return None
    # Pillow keeps only the upper byte of a colour.
    data = np.memmap(path, np.uint8, "r")
    if tags.get(Tag.PlanarConfiguration) == 2:
        return np.dstack([_plane(data, tags, number) for number in range(3)])

    import cv2

    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        samples = cv2.imdecode(data[:_LONGEST_BUFFER], cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise ValueError from error
    finally:
        cv2.utils.logging.setLogLevel(level)
    if samples is None:
        raise StationError(
            f"{path}: is damaged, or compressed in a rare way; copy it again, or save it with LZW or ZIP"
        )
    if image.mode == "RGBA":
        samples[samples[..., 3] == 0] = 0
    return np.asarray(samples[..., 2::-1], np.uint16)


def _plane(data: NDArray[np.uint8], tags: dict[int, Any], number: int) -> Deep:
    """One colour of a TIFF that stores them apart, which OpenCV garbles: its strips are made into a grey TIFF."""
    offsets, lengths, *sizes = _TILES if Tag.TileOffsets in tags else _STRIPS
    count = len(tags[offsets]) // tags[Tag.SamplesPerPixel]
    spans = list(zip(tags[offsets], tags[lengths], strict=True))[number * count : (number + 1) * count]
    if any(start + length > len(data) for start, length in spans) or sum(each for _, each in spans) > len(data):
        raise EOFError
    order = "<" if data[0] == ord("I") else ">"
    starts = np.cumsum([8, *(length for _, length in spans)]).tolist()
    own = {tag: [tags[tag]] for tag in (*_LAYOUT, *sizes) if tag in tags}
    own |= {Tag.BitsPerSample: [16], Tag.PhotometricInterpretation: [1]}
    own |= {offsets: starts[:-1], lengths: [length for _, length in spans]}
    lists, entries = b"", b""
    for tag, values in sorted(own.items()):
        entries += struct.pack(
            f"{order}HHII", tag, 4, len(values), starts[-1] + len(lists) if values[1:] else values[0]
        )
        lists += struct.pack(f"{order}{len(values)}I", *values)
    head = data[:2].tobytes() + struct.pack(f"{order}HI", 42, starts[-1] + len(lists))
    strips = (data[start : start + length].tobytes() for start, length in spans)
    file = b"".join([head, *strips, lists, struct.pack(f"{order}H", len(own)), entries, bytes(4)])
    with Image.open(io.BytesIO(file), formats=["TIFF"]) as plane:
        return array_of(plane)
