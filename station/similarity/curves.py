"""Line plots compared by the shapes of their curves, since a pretrained network sees mostly their style."""

from dataclasses import dataclass

import cv2
import numpy as np

from station.photos import Pixels
from station.similarity.strokes import Map, lift_stroke

SIDE = 32
"""Of the square on which a curve is redrawn."""

_ZOOMS = 1.05 ** np.arange(-5, 6)


@dataclass(frozen=True, eq=False)
class Curve:
    shapes: Pixels
    """(2, SIDE, SIDE): nearness to the curve, stretched to fill the square, and as it lies on polar axes, if any."""
    aspect: float
    """The logarithm of its width over its height on polar axes. NaN on others, where that is a matter of style."""


def curve_of(pixels: Pixels) -> Curve | None:
    """None for a picture that is no line plot."""
    if not (lifted := lift_stroke(pixels)):
        return None
    stroke, circle = lifted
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
