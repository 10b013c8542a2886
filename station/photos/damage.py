"""The photo reader's checks for damage that decoders paint over with grey, black or a pattern."""

import io
import re
import struct
from typing import BinaryIO

from PIL import ExifTags, Image, ImageFile, JpegImagePlugin, TiffImagePlugin

_JPEG_END = b"\xff\xd9"
_JPEG_LOSS = re.compile(r"premature end|bad (?:Huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_JPEG_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_FEW_BYTES = 16
"""Webcams leave so many over in whole pictures."""
_SECTOR = bytes(512)


def require_whole(image: ImageFile.ImageFile, file: BinaryIO) -> None:
    """Of an image that has just been opened from `file`. Raises what a decoder would."""
    start = file.tell()
    file.seek(0)
    if image.format in ("JPEG", "MPO"):
        _jpeg(file.read())
    elif image.format == "PNG":
        # Decoding skips the checksums, and verifying uses the image up.
        Image.open(file, formats=["PNG"]).verify()
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        _tiff(image, file)
    elif image.format == "HEIF":
        _heif(file.read())
    file.seek(start)


def _jpeg(data: bytes) -> None:
    # The header's thumbnail has an end marker too. Reading the header stops where the picture's data starts.
    with JpegImagePlugin.JpegImageFile(file := io.BytesIO(data)):
        scan = file.tell()
    # An interrupted copy can leave a file of full length that ends in zeros.
    if (end := data.find(_JPEG_END, scan)) < 0 and data[-1] == 0:
        raise EOFError
    warning = _jpeg_warning(data)
    if (found := _JPEG_LEFT_OVER.search(warning)) and (left_over := int(found[1])) > _FEW_BYTES:
        # Cameras pad before the end marker only. A flat backdrop can be a run of zeros, but then leaves nothing over.
        if found[2] != "d9" or _SECTOR in (used := data[: end - left_over])[scan:]:
            raise EOFError
        warning = _jpeg_warning(used + _JPEG_END)
    if _JPEG_LOSS.search(warning):
        raise EOFError


def _jpeg_warning(data: bytes) -> str:
    """libjpeg's first about the picture's data, which Pillow drops. One about the header hides any other."""
    import simplejpeg

    try:
        simplejpeg.decode_jpeg_header(data, strict=True)
    except (ValueError, KeyError):
        return ""
    try:
        # At an eighth of the size, which still reads every byte.
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        return str(warning)
    return ""


def _heif(data: bytes) -> None:
    """HEVC data never holds a run of zeros, so a whole picture can do without those at the file's end."""
    if data.endswith(_SECTOR):
        Image.open(io.BytesIO(data.rstrip(b"\0") + _SECTOR[:_FEW_BYTES]), formats=["HEIF"]).load()


def _tiff(image: TiffImagePlugin.TiffImageFile, file: BinaryIO) -> None:
    """libtiff puts the colour profile last, and Pillow does without one that is cut off."""
    order = "<" if file.read(2) == b"II" else ">"
    big = struct.unpack(f"{order}H", file.read(2)) == (43,)
    count, entry = (struct.Struct(order + fields) for fields in (("Q", "H2xQ8x") if big else ("H", "H2xI4x")))
    file.seek(image.tag_v2.offset)
    for _ in range(count.unpack(file.read(count.size))[0]):
        tag, length = entry.unpack(file.read(entry.size))
        if tag == ExifTags.Base.InterColorProfile and length and not image.info.get("icc_profile"):
            raise EOFError
