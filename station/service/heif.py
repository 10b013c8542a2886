"""XMP in a HEIC file (ISO/IEC 23008-12): an item that describes the main picture."""

import io
import struct
from collections.abc import Callable
from typing import NamedTuple

from station.service.xmp import CannotEmbed

_XMP = b"application/rdf+xml"
_PLAIN = {b"ftyp", b"meta", b"mdat", b"free", b"skip", b"sefd"}
"""Any other box, such as a film's, may hold offsets that would no longer be true. Samsung's counts from the end."""
_IN_FILE, _IN_META = 0, 1
_MOST_PARTS = 20_000
_QUARTER_TURNS, _MIRRORS = (1, 8, 3, 6), (4, 2)
"""The EXIF values that do the same as `irot` and `imir`."""


class _Box(NamedTuple):
    kind: bytes
    body: bytes
    start: int
    end: int


class _Place(NamedTuple):
    method: int
    extents: list[tuple[int, int]]
    """Offsets and lengths."""


class _Reader(io.BytesIO):
    def number(self, size: int) -> int:
        if len(data := self.read(size)) < size:
            raise CannotEmbed
        return int.from_bytes(data)

    def version(self) -> int:
        return self.number(4) >> 24


class Heif:
    def __init__(self, data: bytes) -> None:
        self._data, self._top = data, _boxes(data)
        [self._meta] = (box for box in self._top if box.kind == b"meta")
        self._boxes = _boxes(self._meta.body[4:])
        self._parts = {box.kind: box.body for box in self._boxes}
        self._main = int.from_bytes(self._parts[b"pitm"][4:])

    def turns(self) -> list[int]:
        """What is done to the stored picture to display it, in order, as EXIF orientations."""
        boxes = _boxes(self._parts[b"iprp"])
        [properties] = (_boxes(box.body) for box in boxes if box.kind == b"ipco")
        turns = []
        for table in (_Reader(box.body) for box in boxes if box.kind == b"ipma"):
            version, size = table.number(1), 1 + (table.number(3) & 1)
            for _ in range(min(table.number(4), _MOST_PARTS)):
                item = table.number(4 if version else 2)
                # The top bit says whether a reader must know the property.
                indices = [table.number(size) % (1 << 8 * size - 1) for _ in range(table.number(1))]
                for kind, body, *_ in (properties[index - 1] for index in indices if index and item == self._main):
                    if kind in (b"irot", b"imir"):
                        turns.append(_QUARTER_TURNS[body[0] & 3] if kind == b"irot" else _MIRRORS[body[0] & 1])
        return turns

    def with_xmp(self, merge: Callable[[bytes], bytes]) -> bytes:
        """The packet goes into a data box of its own after `meta`, and the offsets of all that follows move on."""
        if not {box.kind for box in self._top} <= _PLAIN or len(self._parts) < len(self._boxes):
            raise CannotEmbed
        parts, places = dict(self._parts), self._places()
        infos = parts[b"iinf"][8 if parts[b"iinf"][0] else 6 :]
        references = parts.get(b"iref", bytes(4))
        wide = 4 if references[0] else 2
        items = {int.from_bytes(box.body[4 : 8 if box.body[0] > 2 else 6]): box.body for box in _boxes(infos)}
        # A gain map has XMP too.
        describing = {
            int.from_bytes(body[:wide])
            for kind, body, *_ in _boxes(references[4:])
            if kind == b"cdsc"
            and self._main in (int.from_bytes(body[at : at + wide]) for at in range(wide + 2, len(body), wide))
        }
        item = next((each for each, info in items.items() if each in describing and _XMP in info), None)
        xmp = merge(b"" if item is None else self._content(places[item]))
        if item is None:
            # Groups of items take their numbers from the same series.
            groups = (int.from_bytes(box.body[4:8]) for box in _boxes(parts.get(b"grpl", b"")))
            item = 1 + max(*items, *places, *groups)
            info = _box(b"infe", struct.pack(">IHH4s", 2 << 24 | 1, item, 0, b"mime") + b"\0" + _XMP + b"\0")
            parts[b"iinf"] = struct.pack(">IH", 0, len(items) + 1) + infos + info
            parts[b"iref"] = references + _box(b"cdsc", item.to_bytes(wide) + b"\0\1" + self._main.to_bytes(wide))

        def meta(growth: int, xmp_at: int) -> bytes:
            moved = {
                each: _Place(method, [(at + growth * (method == _IN_FILE and at >= end), size) for at, size in extents])
                for each, (method, extents) in places.items()
            }
            parts[b"iloc"] = _locations(moved | {item: _Place(_IN_FILE, [(xmp_at, len(xmp))])})
            return _box(b"meta", self._meta.body[:4] + b"".join(_box(*part) for part in parts.items()))

        start, end, holder = self._meta.start, self._meta.end, _box(b"mdat", xmp)
        if any(start <= at < end for method, extents in places.values() if method == _IN_FILE for at, _ in extents):
            raise CannotEmbed
        size = len(meta(0, 0))
        return b"".join(
            (self._data[:start], meta(size + len(holder) - (end - start), start + size + 8), holder, self._data[end:])
        )

    def _places(self) -> dict[int, _Place]:
        table, places, parts = _Reader(self._parts[b"iloc"]), {}, 0
        version = table.version()
        (offset_size, length_size), (base_size, index_size) = divmod(table.number(1), 16), divmod(table.number(1), 16)
        wide = 4 if version > 1 else 2
        for _ in range(table.number(wide)):
            item, method = table.number(wide), table.number(2) & 15 if version else _IN_FILE
            elsewhere, base, count = table.number(2), table.number(base_size), table.number(2)
            if elsewhere or method > _IN_META or (parts := parts + 1 + count) > _MOST_PARTS:
                raise CannotEmbed
            sizes = index_size if version else 0, offset_size, length_size
            extents = [[table.number(size) for size in sizes] for _ in range(count)]
            places[item] = _Place(method, [(base + offset, length) for _, offset, length in extents])
        return places

    def _content(self, place: _Place) -> bytes:
        [(at, length)] = place.extents
        return (self._parts[b"idat"] if place.method == _IN_META else self._data)[at : at + length]


def _locations(places: dict[int, _Place]) -> bytes:
    """Version 1, with offsets and lengths of four bytes."""
    rows = (
        struct.pack(">HHHH", item, method, 0, len(extents)) + b"".join(struct.pack(">II", *each) for each in extents)
        for item, (method, extents) in places.items()
    )
    return struct.pack(">IBBH", 1 << 24, 0x44, 0, len(places)) + b"".join(rows)


def _boxes(data: bytes) -> list[_Box]:
    boxes, at = list[_Box](), 0
    while at < len(data):
        (size, kind), head = struct.unpack_from(">I4s", data, at), 8
        if size == 1:
            size, head = int.from_bytes(data[at + 8 : at + 16]), 16
        end = at + size if size else len(data)
        if not at + head <= end <= len(data) or len(boxes) > _MOST_PARTS:
            raise CannotEmbed
        boxes.append(_Box(kind, b"" if kind == b"mdat" else data[at + head : end], at, end))
        at = end
    return boxes


def _box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(body), kind) + body
