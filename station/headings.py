"""The table reader's part for the header: where it is, and which heading is which column."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from station.errors import StationError

MAX_TITLE_LINES = 50

_HEADER_LINES = 16
"""Headings may hold line breaks."""
_LAST_REMARK = re.compile(r"[(\[][^()\[\]]*[)\]]\s*$")
_UNITS = {
    "degrees": (r"phi_.", "°|deg|degrees?"),
    "percent": (r"t_z", "%|percent"),
    "pixels": (r"t_[xy]|box_.|[fc][xy]", "px|pixels?"),
}
"""The columns that are in each unit, and the ways to write it."""


def find_header(path: Path, file: Iterable[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number of lines above it, the delimiter and its cells."""
    missing, most = list(required), csv.field_size_limit()
    lines = [line[:most] for line in islice(file, MAX_TITLE_LINES + _HEADER_LINES)]
    for above in range(min(len(lines), MAX_TITLE_LINES + 1)):
        for delimiter in ",;\t|":
            text = "".join(lines[above : above + _HEADER_LINES])[:most]
            cells = next(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
            keys = {_key(_LAST_REMARK.sub("", cell)) for cell in cells} | set(map(_key, cells))
            lacking = [column for column in required if _key(column) not in keys]
            if not lacking:
                return above, delimiter, [cell.strip() for cell in cells]
            missing = min(missing, lacking, key=len)
    raise StationError(f"{path}: has no column {' or '.join(missing)}; the header must name {', '.join(required)}")


def places_of(where: str, header: list[str], columns: list[str]) -> dict[str, int]:
    """A heading with a remark, such as `Date (approx.)`, counts if there is none without."""
    headings = [(_key(heading), *_parted(heading)) for heading in header]
    places: dict[str, int] = {}
    for column in columns:
        key = _key(column)
        unit, ways = next(((unit, w) for unit, (of, w) in _UNITS.items() if re.fullmatch(of, column)), ("", ""))
        remarks = {place: remark for place, (_, name, remark) in enumerate(headings) if name == key}
        plain = [place for place, (whole, *_) in enumerate(headings) if whole == key and not remarks.get(place)]
        plain += [place for place, remark in remarks.items() if remark and re.fullmatch(ways, remark)]
        if unit and remarks and not plain:
            # Ignoring it would quietly leave that value at its default.
            raise StationError(f"{where}: {header[min(remarks)]!r} is not in {unit}; convert it, and name it {column}")
        if len(found := plain or list(remarks)) > 1:
            raise StationError(f"{where}: has two columns named {column}; remove or rename one")
        if found:
            places[column] = found[0]
    return places


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _parted(heading: str) -> tuple[str, str]:
    """The key of `Phi Y (deg)`, and its remark."""
    name, *remark = re.split(r"[(\[]", heading.casefold(), maxsplit=1)
    return _key(name), "".join(remark).strip().rstrip(")]").strip()
