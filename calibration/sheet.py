"""A board as a vector PDF at true size, with a ruler that shows whether the printer kept it."""

from typing import Literal

import numpy as np

from station.calibration.boards import Board
from station.calibration.pose import Floats
from station.errors import StationError

Paper = Literal["a4", "letter"]

PAPER_MM: dict[Paper, tuple[float, float]] = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}
RULER_MM = 100

_POINTS_PER_MM = 72 / 25.4
_SIDE_MM, _FOOT_MM = 12.0, 34.0
_LOOSE_MARKERS = 6


def sheet(board: Board, paper: Paper) -> bytes:
    width, height = PAPER_MM[paper]
    room = np.array([width - 2 * _SIDE_MM, height - _FOOT_MM - _SIDE_MM])
    ink = _loose_markers(board, room) if board.kind == "aruco" else board.ink()
    if (ink[:, 2:].max(axis=0) * 2 > room).any():
        ink = np.column_stack([-ink[:, 3], ink[:, 0], -ink[:, 1], ink[:, 2]])  # A quarter turn.
    if ((size := ink[:, 2:].max(axis=0) * 2) > room).any():
        raise StationError(
            f"{board}: measures {size[0]:.0f} x {size[1]:.0f} mm, and {paper.title()} paper has room for "
            f"{room[0]:.0f} x {room[1]:.0f}; choose smaller or fewer squares"
        )
    ink = ink + np.tile([width / 2, _FOOT_MM + room[1] / 2], 2)
    # One path and one fill, so that no seams show between a marker's cells.
    drawing = [f"{x0:.4f} {y0:.4f} {x1 - x0:.4f} {y1 - y0:.4f} re" for x0, y0, x1, y1 in ink] + ["f", "0.15 w"]
    left, base = (width - RULER_MM) / 2, 23.0
    drawing.append(f"{left} {base} m {left + RULER_MM} {base} l")
    for mm in range(RULER_MM + 1):
        drawing.append(f"{left + mm} {base} m {left + mm} {base + (4 if mm % 10 == 0 else 3 if mm % 5 == 0 else 2)} l")
    drawing.append("S")
    drawing += [_text(left + mm - 0.75 * len(str(mm)), base - 3.5, str(mm)) for mm in range(0, RULER_MM + 1, 10)]
    drawing += [
        _text(_SIDE_MM, 15, f"--board {board}"),
        _text(_SIDE_MM, 11.5, f"Print at 100 %, not fitted to the page. The ruler must then measure {RULER_MM} mm."),
        _text(_SIDE_MM, 8, "If it measures 94 mm, say, add --ruler 94 when you calibrate. Glue the sheet down flat."),
    ]
    return _pdf(width, height, f"{_POINTS_PER_MM:.8f} 0 0 {_POINTS_PER_MM:.8f} 0 0 cm\n" + "\n".join(drawing))


def _loose_markers(board: Board, room: Floats) -> Floats:
    pitch = board.marker_mm * 1.6  # White to spare round each, after cutting them apart.
    columns, rows = np.clip(room // pitch, 1, (2, _LOOSE_MARKERS // 2)).astype(int)
    places = [(x - (columns - 1) / 2, (rows - 1) / 2 - y) for y in range(rows) for x in range(columns)]
    return np.concatenate([board.ink(marker) + np.tile(place, 2) * pitch for marker, place in enumerate(places)])


def _text(x: float, y: float, text: str) -> str:
    return f"BT /F 2.8 Tf {x:.2f} {y:.2f} Td <{text.encode('ascii').hex()}> Tj ET"


def _pdf(width_mm: float, height_mm: float, drawing: str) -> bytes:
    box = f"[0 0 {width_mm * _POINTS_PER_MM:.3f} {height_mm * _POINTS_PER_MM:.3f}]"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /ViewerPreferences << /PrintScaling /None >> >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox {box} /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body, index = "%PDF-1.6\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + index + trailer).encode("ascii")
