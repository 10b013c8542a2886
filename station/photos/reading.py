"""The one reader of photos. Whatever the file, it gives 8-bit sRGB pixels as a viewer displays them."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from station.errors import StationError, unreadable
from station.photos.damage import require_whole
from station.photos.depths import Depth, array_of, eight_bit_image
from station.photos.profiles import profile_of, to_srgb
from station.photos.writing import is_simulated

Pixels = NDArray[np.uint8]

MAX_PIXELS = 250_000_000

# Pillow tries these in order, and loads its rarer plugins only on reaching them.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_KINDS = "JPEG, PNG, HEIC, WebP, TIFF, BMP or PPM"
_LARGE_BYTES = 100_000_000
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's own limit is below what medium-format cameras and phones deliver.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Pixels
    """(H, W, 3), RGB; copy it to change it. Black where the photo is wholly transparent."""
    alpha: Pixels | None = None
    """(H, W), or None if the photo is wholly opaque."""
    simulated: bool = False
    """Whether the file carries the simulator's mark."""
    pages: int = 1
    """Of a TIFF that was read with a `depth`. The pixels are the first's."""
    guessed_bits: int | None = None
    """The depth that its brightest sample suggests, if it was read with a `depth` and nothing else told."""


def read_photo(path: str | os.PathLike[str], *, depth: Depth | None = None) -> Photo:
    """With a `depth`, a 16-bit file need not fill its range, and a grey one's three channels share their memory.

    The rig's frames are read without: a dark one must stay darker than its neighbours.
    """
    name = os.fspath(path)
    if depth is not None:
        with _file(name) as file, opened(file, name) as image:
            if image.format in ("TIFF", "PNG", "PPM"):
                require_whole(image, file)
                pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
                reduced, guess = eight_bit_image(image, name, depth)
                reduced.load()
                return replace(_displayed(reduced, name, lean=True), pages=pages, guessed_bits=guess)
    return decode_photo(read_photo_bytes(path), name)


def read_photo_bytes(path: str | os.PathLike[str]) -> bytes:
    """A photo's file as it is, for callers that keep it as well as decode it."""
    with _file(name := os.fspath(path)) as file:
        if os.fstat(file.fileno()).st_size > _LARGE_BYTES:
            # A video or an archive is refused by its header, before it fills the memory.
            with opened(file, name):
                file.seek(0)
        return file.read()


def decode_photo(data: bytes, name: str) -> Photo:
    """The content decides the format. `name` only appears in errors."""
    with opened(file := io.BytesIO(data), name) as image:
        require_whole(image, file)
        if image.format == "JPEG":
            # libjpeg cannot take arithmetic coding piece by piece.
            image.decodermaxblock = len(data)
        image.load()
        return _displayed(image, name)


def sides_of(path: str | os.PathLike[str]) -> tuple[int, int]:
    """The shorter and the longer, in pixels, without decoding the photo."""
    with _file(name := os.fspath(path)) as file, opened(file, name) as image:
        return min(image.size), max(image.size)


def as_pixels(array: NDArray[Any], *, depth: Depth | None = None) -> Pixels:
    """(H, W, 3) RGB from a grey, RGB or RGBA array of uint8, uint16, or floats from 0 to 1."""
    return _from_array(np.asarray(array), "the array", depth).pixels


@cache
def _heif() -> tuple[str]:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return ("HEIF",)


@contextmanager
def _file(name: str) -> Iterator[BinaryIO]:
    try:
        with Path(name).open("rb") as file:
            yield file
    except OSError as error:
        raise unreadable(name, error) from error


@contextmanager
def opened(file: BinaryIO, name: str) -> Iterator[ImageFile.ImageFile]:
    """The header, with the pixels not yet decoded. What goes wrong in decoding them becomes a StationError too."""
    start, size = file.read(8), file.seek(0, os.SEEK_END)
    too_large = f"{name}: has over {MAX_PIXELS // 10**6} million pixels; save a smaller copy"
    try:
        with Image.open(file, formats=_heif() if start[4:] == b"ftyp" else _FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise StationError(too_large)
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise StationError(too_large) from error
    except MemoryError as error:
        raise StationError(f"{name}: does not fit in the free memory; save a smaller copy") from error
    except UnidentifiedImageError as error:
        cause = f"not a readable {_KINDS} photo" if size else "the file is empty"
        raise StationError(f"{name}: {cause}; copy it again, or convert it to JPEG or PNG") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error) as error:
        raise StationError(f"{name}: the photo is cut short or damaged ({size:,} bytes); copy it again") from error


def _displayed(image: Image.Image, name: str, *, lean: bool = False) -> Photo:
    simulated = is_simulated(image)
    profile, tags = profile_of(image), getattr(image, "tag_v2", {})
    with suppress(SyntaxError, struct.error):  # Viewers ignore broken EXIF data too.
        if (turn := _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
            image = image.transpose(turn)
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion would clip deep grey to white.
        deep = np.asarray(image)
        if deep.dtype.kind == "i" and deep.min() >= 0 and deep.max() <= 0xFFFF:
            deep = deep.astype(np.uint16)
        # It also leaves a TIFF's 12 bits unscaled, and honours "white is zero" only up to eight.
        grey = _eight_bits(deep << 4 if tags.get(ExifTags.Base.BitsPerSample) == (12,) else deep, name)
        image = Image.fromarray(~grey if tags.get(ExifTags.Base.PhotometricInterpretation) == 0 else grey)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
        alpha = np.asarray(image.getchannel("A"))
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode == "LA" else "RGB")
    if profile and (transform := to_srgb(profile, image.mode)):
        image = transform.apply(image)
    if lean and image.mode in ("L", "RGB"):
        layers = np.atleast_3d(array_of(image))
        return _photo(np.broadcast_to(layers, (*layers.shape[:2], 3)), alpha, simulated)
    return _photo(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), alpha, simulated)


def _from_array(array: NDArray[Any], name: str, depth: Depth | None) -> Photo:
    layers = array[..., None] if array.ndim == 2 else array
    if layers.ndim != 3 or layers.shape[2] not in (1, 3, 4) or not layers.size:
        raise StationError(f"{name}: has shape {array.shape}; pass (H, W) grey, (H, W, 3) RGB or (H, W, 4) RGBA")
    if layers.shape[0] * layers.shape[1] > MAX_PIXELS:
        raise StationError(f"{name}: has over {MAX_PIXELS // 10**6} million pixels; scale it down")
    if depth is not None and layers.dtype.kind == "u" and layers.itemsize == 2:
        layers = np.dstack([depth.reduced(layers[..., :3], name)[0], _eight_bits(layers[..., 3:], name)])
    layers = _eight_bits(layers, name)
    colour = layers.repeat(3, axis=2) if layers.shape[2] == 1 else np.ascontiguousarray(layers[..., :3])
    return _photo(colour, layers[..., 3] if layers.shape[2] == 4 else None, simulated=False)


def _eight_bits(array: NDArray[Any], name: str) -> Pixels:
    if array.dtype == np.uint8:
        return np.asarray(array, np.uint8)
    if array.dtype.kind == "u" and array.itemsize == 2:
        return np.asarray(array >> 8, np.uint8)
    if array.dtype.kind != "f":
        raise StationError(f"{name}: holds {array.dtype} values; convert them to uint8, uint16, or floats from 0 to 1")
    # Resampling leaves values a rounding error outside the range.
    if not (array.min() >= -1e-3 and array.max() <= 1 + 1e-3):
        raise StationError(f"{name}: holds floats from {array.min():g} to {array.max():g}; scale them to lie in 0 to 1")
    return np.asarray(np.rint(array * 255), np.uint8)


def _photo(pixels: Pixels, alpha: Pixels | None, simulated: bool) -> Photo:
    if alpha is None or alpha.min() == 255:
        return Photo(pixels, None, simulated)
    return Photo(pixels * (alpha > 0)[..., None], alpha, simulated)
