"""Putting XMP into a photo's file (XMP Specification, part 3). No byte of the picture is decoded or changed."""

import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from station.service.heif import Heif
from station.service.xmp import MOST_BYTES, CannotEmbed, Tags, packet

Merge = Callable[[bytes], bytes]
"""From the packet that the file has, if any, to the one that it is to have."""

_JPEG_XMP, _JPEG_MOST_BYTES = b"http://ns.adobe.com/xap/1.0/\0", 65502
_PNG_XMP = b"XML:com.adobe.xmp\0"
_TIFF_XMP, _MP_ENTRIES = 700, 0xB002
_WEBP_ALPHA, _WEBP_XMP = 0x10, 0x04
_MOST_PARTS = 100_000


@dataclass(frozen=True)
class Tagged:
    data: bytes
    media_type: str
    is_sidecar: bool = False
    """Then `data` is the packet alone, to be kept beside the photo."""


def tagged(data: bytes, tags: Tags, orientation: int) -> Tagged:
    """`tags` are about the photo as it is displayed, after the turn of its EXIF `orientation`."""
    stored = tags.before(orientation)

    def merge(earlier: bytes) -> bytes:
        return packet(stored, earlier)

    try:
        if data.startswith(b"\xff\xd8"):
            return Tagged(_jpeg(data, merge), "image/jpeg")
        if data.startswith(b"\x89PNG"):
            return Tagged(_png(data, merge), "image/png")
        if data[8:12] == b"WEBP":
            return Tagged(_webp(data, merge, stored.width, stored.height), "image/webp")
        if data[:4] in (b"II*\0", b"MM\0*"):
            return Tagged(_tiff(data, merge), "image/tiff")
        if data[4:8] == b"ftyp":
            # Its own boxes turn it, and its EXIF tag is only a remark.
            heif, stored = Heif(data), tags
            for turn in reversed(heif.turns()):
                stored = stored.before(turn)
            return Tagged(heif.with_xmp(merge), "image/heic")
    except (CannotEmbed, struct.error, zlib.error, LookupError, ValueError, OverflowError):
        pass
    return Tagged(packet(stored), "application/rdf+xml", is_sidecar=True)


def _jpeg(data: bytes, merge: Merge) -> bytes:
    at, place, old, index = 2, 2, None, None
    for _ in range(_MOST_PARTS):
        if data[at] != 0xFF:
            raise CannotEmbed
        if (marker := data[at + 1]) == 0xFF:  # Padding.
            at += 1
            continue
        if marker == 0xDA:
            break
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if marker == 0xE1 and data.startswith(_JPEG_XMP, at + 4):
            old = old or (at, end)
        elif marker in (0xE0, 0xE1) and place == at:
            # JFIF and EXIF stay first.
            place = end
        elif marker == 0xE2 and data.startswith(b"MPF\0", at + 4):
            index = at + 8
        at = end
    else:
        raise CannotEmbed
    start, end = old or (place, place)
    if len(xmp := merge(data[start + 4 + len(_JPEG_XMP) : end])) > _JPEG_MOST_BYTES:
        raise CannotEmbed
    segment = struct.pack(">HH", 0xFFE1, 2 + len(_JPEG_XMP) + len(xmp)) + _JPEG_XMP + xmp
    out = bytearray(data)
    if index:
        _follow_pictures(out, index, len(segment) - (end - start), moves=start > index)
    out[start:end] = segment
    return bytes(out)


def _follow_pictures(data: bytearray, index: int, growth: int, *, moves: bool) -> None:
    """Phones append gain maps and depth maps, and list their places counted from this `index` (CIPA DC-007)."""
    order, entries, _ = _directory(bytes(data[index : index + 0x10000]))
    length, offset = struct.unpack_from(f"{order}II", entries[_MP_ENTRIES], 4)
    for at in range(index + offset + 4, index + offset + min(length, 0x10000), 16):
        size, place = struct.unpack_from(f"{order}II", data, at)
        struct.pack_into(f"{order}II", data, at, *((size, place + growth * moves) if place else (size + growth, 0)))


def _png(data: bytes, merge: Merge) -> bytes:
    at, earlier, header_end = 8, b"", 33
    start = end = header_end
    for _ in range(_MOST_PARTS):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind in (b"iTXt", b"tEXt", b"zTXt") and data.startswith(_PNG_XMP, at + 8):
            start, end, earlier = at, at + 12 + length, data[at + 8 + len(_PNG_XMP) : at + 8 + length]
            is_packed = kind == b"zTXt" or (kind == b"iTXt" and earlier[0] == 1)
            earlier = earlier[2:].split(b"\0", 2)[2] if kind == b"iTXt" else earlier[is_packed:]
            earlier = zlib.decompressobj().decompress(earlier, MOST_BYTES + 1) if is_packed else earlier
            break
        if kind == b"IEND":
            break
        at += 12 + length
    else:
        raise CannotEmbed
    body = b"iTXt" + _PNG_XMP + bytes(4) + merge(earlier)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return b"".join((data[:header_end], chunk, data[header_end:start], data[end:]))


def _webp(data: bytes, merge: Merge, width: int, height: int) -> bytes:
    at, end, chunks = 12, 8 + int.from_bytes(data[4:8], "little"), list[tuple[bytes, bytes]]()
    while at < end:
        kind, length = struct.unpack_from("<4sI", data, at)
        chunks.append((kind, data[at + 8 : at + 8 + length]))
        at += 8 + length + length % 2
        if len(chunks) > _MOST_PARTS:
            raise CannotEmbed
    kind, first = chunks[0]
    if kind == b"VP8X":
        del chunks[0]
    else:
        # Only the extended form has metadata. A lossless picture's header says whether it uses its alpha.
        flags = first[4] & _WEBP_ALPHA if kind == b"VP8L" else 0
        first = bytes([flags, 0, 0, 0]) + b"".join((side - 1).to_bytes(3, "little") for side in (width, height))
    xmp = merge(next((body for kind, body in chunks if kind == b"XMP "), b""))
    chunks = [
        (b"VP8X", bytes([first[0] | _WEBP_XMP]) + first[1:]),
        *(chunk for chunk in chunks if chunk[0] != b"XMP "),
        (b"XMP ", xmp),
    ]
    riff = b"".join(struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2) for kind, body in chunks)
    return b"".join((b"RIFF", struct.pack("<I", 4 + len(riff)), b"WEBP", riff, data[end:]))


def _tiff(data: bytes, merge: Merge) -> bytes:
    """The packet and a new first directory go at the end, so that every offset in the file stays true."""
    order, entries, following = _directory(data)
    earlier = b""
    if _TIFF_XMP in entries:
        length, offset = struct.unpack_from(f"{order}II", entries[_TIFF_XMP], 4)
        earlier = data[offset : offset + length] if length > 4 else b""
    xmp, place = merge(earlier), len(data) + len(data) % 2
    xmp += b" " * (len(xmp) % 2)
    entries[_TIFF_XMP] = struct.pack(f"{order}HHII", _TIFF_XMP, 1, len(xmp), place)
    directory = struct.pack(f"{order}H", len(entries)) + b"".join(entries[tag] for tag in sorted(entries)) + following
    head = data[:4] + struct.pack(f"{order}I", place + len(xmp))
    return b"".join((head, data[8:], bytes(len(data) % 2), xmp, directory))


def _directory(tiff: bytes) -> tuple[str, dict[int, bytes], bytes]:
    """The byte order, the first directory's entries by their tags, and its pointer to the next."""
    order = "<" if tiff.startswith(b"II") else ">"
    [start] = struct.unpack_from(f"{order}I", tiff, 4)
    [count] = struct.unpack_from(f"{order}H", tiff, start)
    *entries, following = struct.unpack_from("12s" * count + "4s", tiff, start + 2)
    return order, {struct.unpack_from(f"{order}H", entry)[0]: entry for entry in entries}, following
