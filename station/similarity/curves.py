"""The curve of a line plot, apart from its axes, grid, labels, colour and size.

A pretrained network sees mostly the style of a plot, so the curve is lifted off it and compared as a shape.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from station.photos import Pixels

SIDE = 32
"""Of the square on which a curve is redrawn."""

Map = NDArray[Any]
Circle = tuple[float, float, float]

_WORK_PX = 480
_LEAST_PAPER = 0.7
_FAINT, _COLOURED = 14, 11
_LEAST_SPAN = 0.2
_GAP_PX, _LETTER_PX = 13, 22
_MOST_CELLS = 30
_ANGLES = 720
_ZOOMS = 1.05 ** np.arange(-5, 6)


@dataclass(frozen=True, eq=False)
class Curve:
    shapes: Pixels
    """(2, SIDE, SIDE): nearness to the curve, stretched to fill the square, and as it lies on polar axes, if any."""
    aspect: float
    """The logarithm of its width over its height on polar axes. NaN on others, where that is a matter of style."""


def curve_of(pixels: Pixels) -> Curve | None:
    """None for a picture that is no line plot."""
    # This quick look spares nearly all photos the rest.
    sample = cv2.cvtColor(cv2.resize(pixels, (96, 96), interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY)
    if _off_paper(sample).mean() > 1 - _LEAST_PAPER:
        return None
    scale = _WORK_PX / max(pixels.shape[:2])
    if min(pixels.shape[:2]) * scale < 2 * SIDE:
        return None
    picture = cv2.resize(
        pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if _shaded(grey):
        return None
    paper = cv2.medianBlur(grey, 21)
    # The rim of polar axes is a line, or only the edge of a tinted panel.
    circle = _rim((cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _square(3)) > _FAINT).astype(np.uint8))
    stroke = _coloured_stroke(picture, circle)
    if stroke is None:
        # Only the side of the paper that the curve can be on: some styles have a white grid on grey.
        ink = cv2.subtract(paper, grey) if np.median(paper) > 110 else cv2.subtract(grey, paper)
        ink = cv2.GaussianBlur(ink.astype(np.float32), (0, 0), 0.8)
        stroke = _stroke(
            ink - cv2.dilate(_polar_grid(ink, circle) if circle else _square_grid(ink), _square(3)),
            _FAINT,
            lettered=True,
        )
        if stroke is None and circle:
            # An omnidirectional antenna's curve is itself a ring, only stronger than the grid's.
            stroke = _stroke(
                ink
                * cv2.circle(
                    np.zeros_like(ink), np.rint(circle[:2]).astype(int).tolist(), int(circle[2]) - 4, (1,), -1
                ),
                _FAINT,
                lettered=True,
            )
    return None if stroke is None else _described(stroke, circle)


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
    panel = np.pi * circle[2] ** 2 if circle else max(np.prod(cv2.boundingRect(tinted)[2:]), tinted.size / 4)
    if tinted.sum() > 0.8 * panel:  # The colour is that of the axes' panel.
        return None
    stroke = _stroke(cv2.GaussianBlur(np.hypot(tint[..., 0], tint[..., 1]), (0, 0), 0.8), _COLOURED)
    # So many cells mean that the colour is the grid's.
    if stroke is None or cv2.connectedComponents(1 - stroke, connectivity=4)[0] > _MOST_CELLS:
        return None
    return stroke - cv2.erode(stroke, _square(9))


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
    return np.asarray(1.2 * grid, np.float32)


def _square_grid(ink: Map) -> Map:
    """The ink that lines across most of the picture explain. A curve's level stretch is seldom so long."""
    rows, columns = np.quantile(ink, 0.42, axis=1), np.quantile(ink, 0.42, axis=0)
    return np.asarray(1.2 * np.maximum(rows[:, None], columns), np.float32)


def _described(stroke: Map, circle: Circle | None) -> Curve:
    x, y, width, height = cv2.boundingRect(stroke)
    alone = _redrawn(stroke[y : y + height, x : x + width])
    if not circle:
        return Curve(np.stack([alone, np.zeros_like(alone)]), np.nan)
    # A label that clings to the curve shifts its box, but not its axes.
    on_axes = cv2.getRectSubPix(stroke, (round(2 * circle[2]),) * 2, circle[:2])
    return Curve(np.stack([alone, _redrawn(on_axes)]), float(np.log(width / height)))


def _redrawn(stroke: Map) -> Pixels:
    margin = 8
    drawn = cv2.resize(stroke * 255, (4 * SIDE - 2 * margin,) * 2, interpolation=cv2.INTER_AREA)
    # By distance, so that neither the stroke's width nor its dashes count for much.
    distance = cv2.distanceTransform((np.pad(drawn, margin) < 32).astype(np.uint8), cv2.DIST_L2, 5)
    return cv2.resize(255 * np.exp(-distance / 6), (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.uint8)


class Curves:
    """Many curves, to compare one with."""

    def __init__(self, shapes: Map, aspects: Map) -> None:
        self._alone, self._on_axes, self._aspects = _centred(shapes[:, 0]), _centred(shapes[:, 1]), aspects

    def likeness(self, curve: Curve) -> Map:
        """For each, from 0 to 1."""
        alike = self._alone @ _centred(curve.shapes[0])
        polar = ~np.isnan(self._aspects)
        if not np.isnan(curve.aspect):
            alike = alike - np.nan_to_num(self._aspects - curve.aspect) ** 2 / 2
            zooms = (cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, 0, zoom) for zoom in _ZOOMS)
            zoomed = np.array([cv2.warpAffine(curve.shapes[1], zoom, (SIDE, SIDE)) for zoom in zooms])
            on_axes = (self._on_axes @ _centred(zoomed).T).max(axis=1)
            alike = np.where(polar, 0.8 * np.maximum(alike, on_axes) + 0.2 * np.minimum(alike, on_axes), alike)
        return np.asarray(np.clip((1 + alike) / 2, 0, 1) * np.where(polar == np.isnan(curve.aspect), 0.9, 1))


def _centred(shapes: Map) -> Map:
    flat = shapes.reshape(*shapes.shape[:-2], SIDE**2).astype(np.float32)
    flat -= flat.mean(axis=-1, keepdims=True)
    return np.asarray(flat / np.maximum(np.linalg.norm(flat, axis=-1, keepdims=True), 1))
