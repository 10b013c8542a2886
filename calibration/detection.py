"""Finding a board in a picture, or saying why it cannot be found. The work is bounded whatever the picture holds."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from station.calibration.boards import MARKER_CORNERS, MAX_SIDE, Board, Ints, dictionary
from station.calibration.chessboard import find_grids, upright
from station.calibration.corners import (
    Grey,
    evened,
    mapped,
    refine_crossings,
    refine_marker,
    rescaled,
    smoothed,
    within,
)
from station.calibration.pose import Floats

MIN_CORNERS = 6

_WORK_SIDE, _SEARCH_SIDE = 1920, 960
_FAMILIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "APRILTAG_36H11")


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one picture shows of a board."""

    size: tuple[int, int]
    """The picture's width and height."""
    ids: Ints
    """Rising; see `Board.points`."""
    pixels: Floats


@dataclass(frozen=True)
class Miss:
    reason: str
    instead: Board | None = None
    """The board that the picture seems to show."""


_Found = tuple[Ints, Floats] | Miss


def detect(pixels: NDArray[np.uint8], board: Board) -> Sighting | Miss:
    """`pixels` are RGB or grey."""
    full = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels, np.uint8)
    if min(full.shape) < 64:
        return Miss("too small to show a board")
    grey = within(full, _WORK_SIDE)
    # Shrinking averages noise away, so a frame with the lamps off is left with no detail at all.
    small = within(grey, 200).astype(np.float32)
    if np.percentile(np.abs(small - cv2.blur(small, (15, 15))), 99.8) < 5:
        cause = "dark; were the lamps off?" if small.mean() < 60 else "blank; is it overexposed or the lens covered?"
        return Miss(f"the picture is {cause}")
    found = {"chessboard": _chessboard, "charuco": _charuco, "aruco": _loose}[board.kind](grey, board)
    if isinstance(found, Miss):
        return found
    ids, at = found
    if board.kind != "aruco" and (len(ids) < MIN_CORNERS or _in_a_line(board.points(ids))):
        return Miss(f"only {len(ids)} corners are clear, or they lie in a line; avoid glare, blur and cover")
    return Sighting((full.shape[1], full.shape[0]), ids, rescaled(at, grey, full))


def _in_a_line(points: Floats) -> bool:
    """Whether all but one do, which leaves the board's pose open."""
    flat = points[:, :2]
    rests = (np.delete(flat, index, axis=0) for index in range(len(flat)))
    return len(flat) <= MAX_SIDE and any(np.linalg.matrix_rank(rest - rest[0], tol=1e-6) < 2 for rest in rests)


def _chessboard(grey: Grey, board: Board) -> _Found:
    wanted, other = (board.rows - 1, board.columns - 1), None
    for grid in find_grids(grey, wanted[::-1]):
        if grid.shape[:2] in (wanted, wanted[::-1]):
            corners = upright(grey, grid, wanted).reshape(-1, 2)
            ids = np.flatnonzero(np.isfinite(corners[:, 0]))
            return ids, corners[ids]
        if other is not None and grid.shape[:2] in (other.shape[:2], other.shape[1::-1]):
            break  # Two searches agree.
        if other is None or grid.size > other.size:
            other = grid
    if other is None:
        return Miss("no chessboard found; all of it must be in view, sharp, and tilted by under 70 degrees")
    rows, columns = sorted(other.shape[:2], reverse=board.rows > board.columns)
    reason = f"shows {columns} x {rows} inner corners, not {wanted[1]} x {wanted[0]}"
    return Miss(reason, replace(board, columns=columns + 1, rows=rows + 1))


def _markers(grey: Grey, name: str) -> dict[int, Floats]:
    """(4, 2) corners by marker. One that appears twice cannot be told from its twin, and is left out."""
    options = cv2.aruco.DetectorParameters()
    options.minMarkerDistanceRate = 0.05  # At a slant, a ChArUco marker's outline lies close to its square's.
    corners, ids, _ = cv2.aruco.ArucoDetector(dictionary(name), options).detectMarkers(grey)
    numbers = [] if ids is None else [int(n) for n in np.ravel(ids)]
    found = zip(numbers, corners, strict=True)
    return {n: np.asarray(at, np.float64).reshape(4, 2) for n, at in found if numbers.count(n) == 1}


def _read_markers(grey: Grey, board: Board, *, enough: int) -> dict[int, Floats] | Miss:
    markers = _markers(grey, board.dictionary)
    if len(markers) < enough:
        markers = _markers(evened(grey), board.dictionary) | markers
    if len(markers) >= (3 if board.kind == "charuco" else 1):
        return markers
    small = within(grey, _SEARCH_SIDE)
    for name in (f"DICT_{family}" for family in _FAMILIES):
        if name[:9] != board.dictionary[:9] and len(_markers(small, name)) >= 3:
            return Miss(f"its markers are from {name}, not {board.dictionary}", replace(board, dictionary=name))
    return Miss(f"{len(markers)} markers could be read; come closer, tilt the board less, and avoid blur and glare")


def _loose(grey: Grey, board: Board) -> _Found:
    if isinstance(markers := _read_markers(grey, board, enough=2), Miss):
        return markers
    image, cells = smoothed(grey), dictionary(board.dictionary).markerSize + 2
    ids = np.array([4 * marker + corner for marker in sorted(markers) for corner in range(4)])
    return ids, np.concatenate([refine_marker(image, markers[marker], cells) for marker in sorted(markers)])


def _charuco(grey: Grey, board: Board) -> _Found:
    if isinstance(markers := _read_markers(grey, board, enough=board.rows * board.columns // 4), Miss):
        return markers
    # The old and the new layout put their corners in the same places, so whichever fits will do.
    known, pixels = max((_matched(markers, replace(board, legacy=old)) for old in (False, True)), key=_matches)
    if len(known) < max(12, 3 * len(markers)):
        return _other_layout(markers, board)
    ids = np.arange(board.corner_count)
    squares = board.points(ids)[:, :2] / board.square_mm
    near = np.linalg.norm(squares[:, None] - known, axis=2).min(axis=1) < 2
    ids, squares, image = ids[near], squares[near], smoothed(grey)
    clear = 0.3 * (1 - board.marker_mm / board.square_mm)
    corners, seen = refine_crossings(image, known, pixels, squares, clear)
    if seen.sum() >= MIN_CORNERS and not _in_a_line(squares[seen]):
        # The corners just found guide a second look better than the markers' rough outlines did.
        corners, seen = refine_crossings(image, squares[seen], corners[seen], squares, clear)
    return ids[seen], corners[seen]


def _matches(matched: tuple[Floats, Floats]) -> int:
    return len(matched[0])


def _matched(markers: dict[int, Floats], board: Board) -> tuple[Floats, Floats]:
    """The markers' corners that agree with this layout: in squares, and in pixels."""
    middles = board.squares(black=False)
    numbers = [number for number in markers if number < len(middles)]
    if len(numbers) < 3:
        return np.empty((0, 2)), np.empty((0, 2))
    known = (middles[numbers, None] + MARKER_CORNERS * board.marker_mm).reshape(-1, 2) / board.square_mm
    pixels = np.concatenate([markers[number] for number in numbers])
    to_board, _ = cv2.findHomography(pixels, known, cv2.RANSAC, 0.25, maxIters=200)
    if to_board is None:
        return known[:0], pixels[:0]
    agree = np.linalg.norm(mapped(np.asarray(to_board, np.float64)[None], pixels)[0] - known, axis=1) < 0.3
    return known[agree], pixels[agree]


def _other_layout(markers: dict[int, Floats], board: Board) -> Miss:
    needed = 2 * max(markers) + 1
    for columns in range(3, MAX_SIDE + 1):
        rows = -(-needed // columns)
        for old in (False, True):
            other = replace(board, columns=columns, rows=rows, legacy=old)
            if len(markers) >= 8 and rows <= MAX_SIDE and _matches(_matched(markers, other)) >= 3.6 * len(markers):
                return Miss(f"shows {columns} x {rows} squares, not {board.columns} x {board.rows}", other)
    return Miss("its markers are not laid out as on this board; check the counts of squares and both sizes")
