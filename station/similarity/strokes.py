"""Lifting the curve off a line plot, without its axes, grid and labels."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from station.photos import Pixels

Map = NDArray[Any]
Circle = tuple[float, float, float]

_WORK_PX = 480
_LEAST_PAPER = 0.7
_FAINT, _COLOURED = 14, 11
_LEAST_SPAN = 0.2
_GAP_PX, _LETTER_PX = 13, 22
_ANGLES = 720


def lift_stroke(pixels: Pixels) -> tuple[Map, Circle | None] | None:
    """A mask of the curve, and the rim of its polar axes. None for a picture that is no line plot."""
    # This quick look spares nearly all photos the rest.
    sample = cv2.cvtColor(cv2.resize(pixels, (96, 96), interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY)
    if _off_paper(sample).mean() > 1 - _LEAST_PAPER:
        return None
    scale = _WORK_PX / max(pixels.shape[:2])
    if min(pixels.shape[:2]) * scale < 64:
        return None
    picture = cv2.resize(
        pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if _shaded(grey):
        return None
    # The rim of polar axes is a line, or only the edge of a tinted panel.
    edges = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _square(3)) > _FAINT).astype(np.uint8)
    circle = _rim(edges)
    stroke = _coloured_stroke(picture, circle)
    if stroke is None:
        stroke = _plain_stroke(grey, circle)
    return (stroke, circle) if stroke is not None and (circle or _has_axis(edges) or _is_bare(grey, stroke)) else None


def _has_axis(edges: Map) -> bool:
    """Whether an unbroken line runs across half of it."""
    return bool(cv2.erode(edges, np.ones((1, edges.shape[1] // 2), np.uint8), borderValue=(0,)).any())


def _is_bare(grey: Map, stroke: Map) -> bool:
    """Whether the stroke is most of what is there, unlike in a page of text or a flat-coloured object."""
    marked = np.abs(grey - np.median(grey)) > _FAINT
    near = cv2.dilate(stroke, _square(5)) > 0
    return bool(near[marked].sum() > 0.6 * marked.sum() and near.mean() < 0.15)


def _square(side: int) -> Map:
    return np.ones((side, side), np.uint8)


def _off_paper(grey: Map) -> Map:
    """Where it has none of its three commonest tones: a plot's page, panel and fill."""
    counts, other = np.bincount(grey.ravel(), minlength=256), np.ones(256, np.uint8)
    for _ in range(3):
        tone = int(np.convolve(counts * other, [1, 2, 3, 4, 3, 2, 1], "same").argmax())
        other[max(tone - 4, 0) : tone + 5] = 0
    return np.asarray(cv2.LUT(grey, other))


def _shaded(grey: Map) -> bool:
    """As an object before a plain backdrop is. Off its paper, a plot has only strokes."""
    off = _off_paper(grey)
    return bool(cv2.morphologyEx(off, cv2.MORPH_OPEN, _square(11)).sum() > 0.12 * off.sum())


def _coloured_stroke(picture: Map, circle: Circle | None) -> Map | None:
    tint = cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb)[..., 1:].astype(np.float32)
    tint -= np.median(tint[::4, ::4], axis=(0, 1))
    tinted = (np.hypot(tint[..., 0], tint[..., 1]) > _COLOURED).astype(np.uint8)
    panel = np.pi * circle[2] ** 2 if circle else max(math.prod(cv2.boundingRect(tinted)[2:]), tinted.size / 4)
    if tinted.sum() > 0.8 * panel:  # The colour is that of the axes' panel.
        return None
    stroke = _stroke(cv2.GaussianBlur(np.hypot(tint[..., 0], tint[..., 1]), (0, 0), 0.8), _COLOURED)
    if stroke is None:
        return None
    cells = cv2.connectedComponents(1 - stroke, connectivity=4)[0] - 2
    if cells > 2 and (_grid(stroke.astype(np.float32), circle)[stroke > 0] > 0.5).mean() > 0.6:
        return None  # The colour is the grid's.
    return np.asarray(stroke - cv2.erode(stroke, _square(9)))


def _plain_stroke(grey: Map, circle: Circle | None) -> Map | None:
    paper = cv2.medianBlur(grey, 21)
    # Only the side of the paper that the curve can be on: some styles have a white grid on grey.
    ink: Map = cv2.subtract(paper, grey) if np.median(paper) > 110 else cv2.subtract(grey, paper)
    ink = cv2.GaussianBlur(ink.astype(np.float32), (0, 0), 0.8)
    stroke = _stroke(ink - _grid(ink, circle), _FAINT, lettered=True)
    if stroke is not None or not circle:
        return stroke
    # An omnidirectional antenna's curve is itself a ring, only stronger than the grid's.
    x, y, radius = map(round, circle)
    return _stroke(ink * cv2.circle(np.zeros_like(ink), (x, y), radius - 4, (1,), cv2.FILLED), _FAINT, lettered=True)


def _stroke(ink: Map, least: float, *, lettered: bool = False) -> Map | None:
    """The strong ink that hangs together over a wide span, dashes included. Words and legends are left behind."""
    level = float(np.partition(ink, -_WORK_PX, axis=None)[-_WORK_PX])
    if level < least:
        return None
    strong = (ink > 0.5 * level).astype(np.uint8)
    strong = _without_letters(strong) if lettered else strong
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(strong, _square(_GAP_PX)))
    width, height = np.maximum(boxes[1:, 2:4].T - _GAP_PX + 1, 1)
    # A line of text is wide too, but low.
    extent = np.sqrt(width * height) * (np.minimum(width, height) > 0.04 * _WORK_PX)
    if not extent.any() or max(width[extent.argmax()], height[extent.argmax()]) < _LEAST_SPAN * min(ink.shape):
        return None
    return np.asarray(strong * np.r_[False, extent > 0.3 * extent.max()][parts], np.uint8)


def _without_letters(strong: Map) -> Map:
    """Letters are small, as dashes are, but neither slim nor solid."""
    kept = strong.copy()
    for border in cv2.findContours(strong, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        short = min(cv2.minAreaRect(border)[1]) + 1
        x, y, width, height = cv2.boundingRect(border)
        outer = cv2.contourArea(border, oriented=True) <= 0
        if not (outer and height < _LETTER_PX and width < 2 * _LETTER_PX and short > 5):
            continue
        hull = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), cv2.convexHull(border) - (x, y), (1,))
        if strong[y : y + height, x : x + width][hull > 0].mean() < 0.82:
            cv2.drawContours(kept, [border], 0, (0,), cv2.FILLED)
    return kept


def _rim(marks: Map) -> Circle | None:
    """The outer circle of polar axes: x, y and radius."""
    borders, _ = cv2.findContours(marks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not borders:
        return None
    points = max(borders, key=lambda border: np.prod(cv2.boundingRect(border)[2:]))[:, 0].astype(float)
    terms, squares = np.column_stack([2 * points, np.ones(len(points))]), (points**2).sum(axis=1)

    def fitted(chosen: Map) -> tuple[Circle, Map]:
        x, y, rest = np.linalg.lstsq(terms[chosen], squares[chosen])[0]
        radius = np.sqrt(max(rest + x * x + y * y, 0))
        return (x, y, radius), np.abs(np.hypot(*(points - (x, y)).T) - radius) < 1.5

    # Labels and legends may touch the rim, so it is fitted to the part that agrees best.
    trials = (fitted(three)[1] for three in np.random.default_rng(0).integers(len(points), size=(40, 3)))
    (x, y, radius), on = fitted(max(trials, key=np.count_nonzero))
    around = np.unique(np.degrees(np.arctan2(*(points[on] - (x, y)).T)) // 5)
    return (x, y, radius) if len(around) > 48 and 0.2 < radius / min(marks.shape) < 0.6 else None


def _grid(ink: Map, circle: Circle | None) -> Map:
    """A little stronger and wider than it is, so that none of it is left over."""
    return cv2.dilate(1.2 * (_polar_grid(ink, circle) if circle else _square_grid(ink)), _square(3))


def _polar_grid(ink: Map, circle: Circle) -> Map:
    """The ink that rings and spokes explain, and all outside the rim."""
    x, y, radius = circle
    reach = round(radius) + 4
    flat = cv2.warpPolar(ink, (reach, _ANGLES), (x, y), reach, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS)
    rings, spokes = np.quantile(flat, 0.4, axis=0), np.quantile(flat[:, reach // 4 :], 0.25, axis=1)
    rows, columns = np.indices(ink.shape)
    out = np.hypot(columns - x, rows - y)
    angle = np.arctan2(rows - y, columns - x) % (2 * np.pi) * _ANGLES / (2 * np.pi)
    grid = np.maximum(np.interp(out, range(reach), rings, right=255), np.interp(angle, range(_ANGLES), spokes))
    return np.asarray(grid, np.float32)


def _square_grid(ink: Map) -> Map:
    """The ink that lines across most of the picture explain. A curve's level stretch is seldom so long."""
    rows, columns = np.quantile(ink, 0.42, axis=1), np.quantile(ink, 0.42, axis=0)
    return np.asarray(np.maximum(rows[:, None], columns), np.float32)
