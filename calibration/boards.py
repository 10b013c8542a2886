"""Printed targets. A board's frame is in millimetres: origin in its middle, x right, y up, z out of the paper."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.errors import StationError

Ints = NDArray[np.int64]

DEFAULT_BOARD = "charuco:7x7:25:18:DICT_4X4_50"
"""Fits A4 and Letter, and its coarse markers can be read at a slant by a 640 x 480 camera."""
MAX_SIDE = 50
MARKER_CORNERS = np.array([[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]])
"""In OpenCV's order, for a side of 1."""

_COUNT, _MM, _NAME = r"(?P<columns>\d{1,9})x(?P<rows>\d{1,9})", r"\d{1,9}(?:\.\d+)?", r"(?P<dictionary>\w+)"
_FORMS = (
    rf"(?P<kind>chessboard):{_COUNT}:(?P<square>{_MM})",
    rf"(?P<kind>charuco):{_COUNT}:(?P<square>{_MM}):(?P<marker>{_MM}):{_NAME}(?P<legacy>:legacy)?",
    rf"(?P<kind>aruco):(?P<marker>{_MM}):{_NAME}",
)


@dataclass(frozen=True, kw_only=True)
class Board:
    kind: Literal["chessboard", "charuco", "aruco"]
    columns: int = 0
    """Squares across, for a chessboard too; 0 for loose markers."""
    rows: int = 0
    square_mm: float = 0.0
    marker_mm: float = 0.0
    dictionary: str = ""
    legacy: bool = False
    """The layout of OpenCV before 4.6, which starts with a white square if the rows are even."""

    def __str__(self) -> str:
        if self.kind == "chessboard":
            return f"chessboard:{self.columns - 1}x{self.rows - 1}:{self.square_mm:g}"
        markers = f"{self.marker_mm:g}:{self.dictionary}"
        if self.kind == "aruco":
            return f"aruco:{markers}"
        return f"charuco:{self.columns}x{self.rows}:{self.square_mm:g}:{markers}{':legacy' * self.legacy}"

    def scaled(self, factor: float) -> "Board":
        return replace(self, square_mm=self.square_mm * factor, marker_mm=self.marker_mm * factor)

    @property
    def corner_count(self) -> int:
        return (self.columns - 1) * (self.rows - 1)

    @property
    def symmetry(self) -> int:
        """In how many turns of a circle its corners look the same."""
        if self.kind != "chessboard" or (self.columns + self.rows) % 2:
            return 1
        return 4 if self.columns == self.rows else 2

    def points(self, ids: Ints) -> Floats:
        """(N, 3). Inner corners count row by row from the top left; marker m has 4m to 4m + 3, in its own frame."""
        if self.kind == "aruco":
            flat = MARKER_CORNERS[ids % 4] * self.marker_mm
        else:
            row, column = np.divmod(ids, self.columns - 1)
            flat = self._at(column + 1.0, row + 1.0)
        return np.column_stack([flat, np.zeros(len(ids))])

    def pieces(self, ids: Ints) -> Ints:
        """The rigid piece that each point lies on: the one board, or a loose marker."""
        return ids // 4 if self.kind == "aruco" else np.zeros_like(ids)

    def squares(self, *, black: bool) -> Floats:
        """(N, 2) middles, row by row. The n-th white square of a ChArUco board holds marker n."""
        row, column = np.divmod(np.arange(self.rows * self.columns), self.columns)
        chosen = ((row + column + (self.legacy and self.rows % 2 == 0)) % 2 == 0) == black
        return self._at(column[chosen] + 0.5, row[chosen] + 0.5)

    def ink(self, marker: int = 0) -> Floats:
        """(N, 4) black rectangles as left, bottom, right, top: of the board, or of one loose marker."""
        if self.kind == "aruco":
            return self._marker_ink(marker)
        parts = [np.tile(self.squares(black=True), 2) + np.array([-0.5, -0.5, 0.5, 0.5]) * self.square_mm]
        if self.kind == "charuco":
            parts += [self._marker_ink(n) + np.tile(at, 2) for n, at in enumerate(self.squares(black=False))]
        return np.concatenate(parts)

    def _marker_ink(self, marker: int) -> Floats:
        codes = dictionary(self.dictionary)
        cells = codes.markerSize + 2
        row, column = np.nonzero(codes.generateImageMarker(marker, cells) == 0)
        edges = np.column_stack([column, cells - row - 1, column + 1, cells - row])
        return np.asarray((edges / cells - 0.5) * self.marker_mm, np.float64)

    def _at(self, column: Floats, row: Floats) -> Floats:
        return np.column_stack([column - self.columns / 2, self.rows / 2 - row]) * self.square_mm


def dictionary(name: str) -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))


def parse_board(spec: str) -> Board:
    match = next(filter(None, (re.fullmatch(form, spec.strip(), re.IGNORECASE | re.ASCII) for form in _FORMS)), None)
    if not match:
        raise StationError(
            f"{spec!r} is not a board; write chessboard:9x6:25 (inner corners, square in mm), "
            "charuco:5x7:40:20:DICT_6X6_250 (squares, square and marker in mm) or aruco:30:DICT_4X4_50"
        )
    given = match.groupdict()
    kind: Any = given["kind"].lower()
    sizes = {f"{name}_mm": float(given[name]) for name in ("square", "marker") if name in given}
    counts: dict[str, int] = {
        name: int(given[name]) + (kind == "chessboard") for name in ("columns", "rows") if name in given
    }
    name = given.get("dictionary", "").upper()
    fields: dict[str, Any] = {**sizes, **counts, "dictionary": name, "legacy": bool(given.get("legacy"))}
    board = Board(kind=kind, **fields)
    if not all(1 <= size <= 2000 for size in sizes.values()):
        raise StationError(f"{spec}: sizes are in millimetres, from 1 to 2000")
    if not all(3 + (kind == "chessboard") <= count <= MAX_SIDE for count in counts.values()):
        raise StationError(f"{spec}: each count must lie in 3 to {MAX_SIDE - (kind == 'chessboard')}")
    if name and not (name.startswith("DICT_") and isinstance(getattr(cv2.aruco, name, None), int)):
        raise StationError(f"{spec}: OpenCV has no dictionary {name}; they are named like DICT_4X4_50 or DICT_6X6_250")
    if kind == "charuco":
        if board.marker_mm >= board.square_mm:
            raise StationError(f"{spec}: the marker must be smaller than the square; give the square's size first")
        if (needed := math.ceil((board.columns * board.rows - 1) / 2)) > len(dictionary(name).bytesList):
            raise StationError(f"{spec}: needs {needed} markers, more than {name} holds; name a larger dictionary")
    return board
