"""The one reader and writer of CSV tables, such as poses.csv and truth.csv, as people and spreadsheets save them."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, TextIO

from station.calibration.pose import wrap_signed, wrap_turn
from station.errors import StationError, unreadable
from station.headings import find_header, places_of
from station.workspace.names import clean_name

POSE_COLUMNS = ("phi_x", "phi_y", "phi_z", "t_x", "t_y", "t_z")
MAX_ROWS = 1_000_000
MAX_BYTES = 256_000_000

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
_FORMULA = re.compile(r"'*[=+\-@]")


@dataclass(frozen=True, slots=True)
class Row:
    """A fault in a row is raised when its cells are read, so that a caller can go on to the next."""

    table: Path
    line: int
    _cells: dict[str, str]
    _overflows: bool
    _decimal_marks: set[str]
    """The marks that cannot be taken for thousands separators in this table."""

    @property
    def where(self) -> str:
        return f"{self.table}, line {self.line}"

    def error(self, message: str) -> StationError:
        return StationError(f"{self.where}: {message}")

    def name(self, column: str) -> str:
        """An object's name, as the workspace would store it."""
        text = self.text(column)
        try:
            return clean_name(text)
        except StationError as error:
            raise self.error(str(error)) from error

    def has(self, column: str) -> bool:
        """Whether the table has this column, filled in or not."""
        return column in self._cells

    def text(self, column: str) -> str:
        """Empty if the cell is, or if the table has no such column."""
        if self._overflows:
            raise self.error("has more cells than the header; put quotes round any name or number that holds a comma")
        text = self._cells.get(column, "")
        return text[1:] if text.startswith("'") and _FORMULA.match(text) else text

    def path(self, column: str) -> Path | None:
        """Relative to the table's folder."""
        text = self.text(column)
        if "\0" in text:
            raise self.error(f"{column} holds a control character; type it again")
        if not text:
            return None
        # macOS stores accents decomposed, spreadsheets compose them, and other systems tell the two apart.
        path = self.table.parent
        for part in Path(text.replace("\\", "/")).parts:
            spellings = [] if part.isascii() else [part, *(unicodedata.normalize(form, part) for form in _FORMS)]
            path /= next((each for each in spellings if os.path.lexists(path / each)), part)
        return path

    def number(self, column: str) -> float | None:
        if not (text := self.text(column)):
            return None
        digits = _digits(text.removesuffix("%") if column == "t_z" else text)
        if not _NUMBER.fullmatch(digits) or not math.isfinite(value := float(digits.replace(",", "."))):
            raise self.error(f"{column} is {text!r}, which is not a plain number; write it like 22.5")
        if _MAYBE_THOUSANDS.fullmatch(digits) and digits[-4] not in self._decimal_marks:
            whole = digits[:-4] + digits[-3:]
            raise self.error(f"{column} is {text!r}, which could be thousands or decimals; write {whole} or {digits}0")
        return value

    def pose_values(self) -> dict[str, float]:
        """Those of the six that are filled in."""
        given = {column: value for column in POSE_COLUMNS if (value := self.number(column)) is not None}
        return checked_pose_values(given, self.where)


def checked_pose_values(given: dict[str, float], where: str) -> dict[str, float]:
    """With angles in their usual ranges. Those already there keep every digit."""
    values = dict(given)
    if "phi_y" in values:
        values["phi_y"] = wrap_turn(values["phi_y"])
    for angle in ("phi_x", "phi_z"):
        if abs(values.get(angle, 0)) > 180:
            values[angle] = wrap_signed(values[angle])
    if abs(values.get("phi_x", 0)) > 90:
        raise StationError(f"{where}: phi_x is {given['phi_x']:g}, but an elevation lies in -90 to 90; is it phi_y?")
    if values.get("t_z", 100) <= 0:
        raise StationError(f"{where}: t_z is {given['t_z']:g}; give the apparent size in percent, such as 100")
    return values


def read_table(path: Path, *, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the first line that names every required column. Other columns are ignored."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise StationError(f"{path}: is over {MAX_BYTES // 10**6} MB; split it")
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _rows(path, file, required, optional)
    except UnicodeDecodeError as error:
        raise StationError(f'{path}: is not UTF-8 text; save it as "CSV UTF-8"') from error
    except OSError as error:
        raise unreadable(path, error) from error


def encode_table(columns: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which `Row.text` takes off."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows([f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row] for row in rows)
    text = out.getvalue()
    # Excel needs the byte order mark to show accents; scripts trip over it, so plain ASCII goes without.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _rows(path: Path, file: TextIO, required: Sequence[str], optional: Sequence[str]) -> list[Row]:
    above, delimiter, header = find_header(path, file, required)
    places = places_of(f"{path}, line {above + 1}", header, [*required, *optional])
    # Counting first makes the refusal quick, and it takes no memory.
    if any(islice(_records(path, file, above, delimiter), MAX_ROWS + 1, None)):
        raise StationError(f"{path}: has over {MAX_ROWS:,} rows; split it")
    rows: list[Row] = []
    marks: set[str] = set()
    for line, raw in _records(path, file, above, delimiter):
        if (cells := [cell.strip() for cell in raw]) != header:
            named = {column: cells[place] if place < len(cells) else "" for column, place in places.items()}
            rows.append(Row(path, line, named, any(cells[len(header) :]), marks))
    if not rows:
        raise StationError(f"{path}: has no rows under its header; fill it in")
    marks |= _decimal_marks(rows, delimiter)
    return rows


def _records(path: Path, file: TextIO, above: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The header and each row that is not empty, with its line."""
    file.seek(0)
    reader = csv.reader(islice(file, above, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for raw in reader:
            if "".join(raw).strip():
                yield line, raw
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise StationError(
            f"{path}, line {line}: a quote is misplaced or never closed, or a cell has over "
            f"{csv.field_size_limit():,} characters; mend that line"
        ) from error


def _digits(text: str) -> str:
    return text.replace("\N{MINUS SIGN}", "-").removesuffix("°").rstrip()


def _decimal_marks(rows: list[Row], delimiter: str) -> set[str]:
    numbers = {_digits(cell) for row in rows for cell in row._cells.values() if "." in cell or "," in cell}
    telling = (text for text in numbers if _NUMBER.fullmatch(text) and not _MAYBE_THOUSANDS.fullmatch(text))
    seen = {mark for text in telling for mark in ".," if mark in text}
    if len(seen) == 2:
        return set()
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    return seen or {"," if delimiter == ";" else "."}
