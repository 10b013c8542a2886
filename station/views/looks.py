"""Small pictures of an object's views, and how much two of them differ to the eye."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from station.calibration.pose import Floats, wrap_signed
from station.views.view import View
from station.warping import chained, warped

_SIDE = 96
_RADIUS = 42
"""Of the circle about the silhouette's centroid that holds it."""
_MIDDLE = (_SIDE - 1) / 2
_MAX_ZOOM = 1.12
"""An object that stands off the axis comes nearer and recedes."""
_MAX_LEAN_DEG = 6.0
_SLACK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
"""How far an edge may move."""
_CONTRAST = (0.04, 0.3)
"""Differences in colour, as shares of white, that begin to count and that count in full."""

Image = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Look:
    """An unrolled view, centred on its silhouette."""

    colour: Image
    """RGB. Beyond the silhouette, the colours near its border go on."""
    cover: Image
    zoom: float
    """Its pixels for one at reference scale."""
    outline: Floats
    """The corners of the silhouette's convex hull, in pixels at reference scale."""


def look_of(view: View) -> Look | None:
    """None if the frame shows no object."""
    pixels, mask = view.straightened()
    solid = np.asarray(mask > 127).view(np.uint8)
    borders = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(border) for border in borders]
    if max(areas, default=0) < 16:
        return None
    parts = [border for border, area in zip(borders, areas, strict=True) if area > 0.02 * max(areas)]
    frame_from_upright = view.frame_from_upright()
    back = cv2.invertAffineTransform(frame_from_upright)
    outline = cv2.convexHull(np.concatenate(parts))[:, 0] @ back[:, :2].T + back[:, 2]
    area, x, y = np.sum([[cv2.moments(part)[name] for name in ("m00", "m10", "m01")] for part in parts], axis=0)
    centre = back @ (x / area, y / area, 1)
    zoom = _RADIUS / float(np.linalg.norm(outline - centre, axis=1).max())
    source = chained(frame_from_upright, np.column_stack([np.eye(2) / zoom, centre - _MIDDLE / zoom]))
    cover = np.divide(warped(mask, source, (_SIDE, _SIDE)), 255, dtype=np.float32)
    colour = warped(pixels, source, (_SIDE, _SIDE)).astype(np.float32)
    inside = cv2.erode(cover, np.ones((3, 3), np.uint8)) > 0.9
    return Look(_carried_on(colour, inside), cover, zoom, outline)


def difference(a: Look, b: Look, roll_deg: float) -> tuple[float, float]:
    """The shares of the object in which the silhouettes differ, and the colours, with `b` rolled by this much.

    What a small shift, lean or change of distance explains does not count, nor exposure and gradual shading.
    """
    zoom = np.sqrt(a.cover.sum() / b.cover.sum())
    zoom = np.clip(zoom, a.zoom / b.zoom / _MAX_ZOOM, a.zoom / b.zoom * _MAX_ZOOM)
    leans = sorted(np.linspace(-_MAX_LEAN_DEG, _MAX_LEAN_DEG, 7), key=abs)
    maps = [cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), roll_deg + lean, float(zoom)) for lean in leans]
    covers = [cv2.warpAffine(b.cover, matrix, (_SIDE, _SIDE)) for matrix in maps]
    # A round silhouette fits at every lean, and then none is meant.
    costs = [cv2.norm(a.cover, cover, cv2.NORM_L1) + 4 * abs(lean) for cover, lean in zip(covers, leans, strict=True)]
    best = int(np.argmin(costs))
    cover, area = covers[best], float(a.cover.sum())
    shape = float((_beyond(a.cover, cover) > 0.5).sum()) / area
    both = cv2.erode(np.minimum(a.cover, cover), _SLACK) > 0.9
    if not both.any():
        return shape, 0.0
    colour = cv2.warpAffine(b.colour, maps[best], (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)
    relit = _relit(np.asarray(colour, np.float32), a.colour, both, rolled=abs(wrap_signed(roll_deg)) > 20)
    return shape, float(np.interp(_contrast(a.colour, relit, both), _CONTRAST, (0, 1)).sum()) / area


def _relit(colour: Image, like: Image, where: NDArray[np.bool_], *, rolled: bool) -> Image:
    """The lamps stay with the camera, so they light a rolled view from another side."""
    ratio = _carried_on(np.log((like.max(axis=2) + 5) / (colour.max(axis=2) + 5)), where)
    if rolled:
        # A median follows the step from one face to the next, and passes over print.
        levels = cv2.medianBlur((128 + 100 * ratio).clip(0, 255).round().astype(np.uint8), 17)
        shading = ((levels - np.float32(128)) / 100).clip(-0.55, 0.55)
    else:
        exposure = np.median(ratio[where])
        shading = cv2.GaussianBlur(ratio, (0, 0), 10).clip(exposure - 0.1, exposure + 0.1)
    return np.asarray(colour * np.exp(shading)[..., None], np.float32)


def _contrast(a: Image, b: Image, where: NDArray[np.bool_]) -> Image:
    """At these pixels, as a share of white."""
    white = 160 + np.quantile(a[where].max(axis=1), 0.9) / 4
    # Gloss adds white to a coloured surface, where print would change its hue.
    gloss = np.interp(np.minimum(np.ptp(a, axis=2), np.ptp(b, axis=2)), (25, 60), (0, 0.6)).astype(np.float32)
    a, b = (colour - (gloss * colour.min(axis=2))[..., None] for colour in (a, b))
    return np.asarray(np.sqrt((_beyond(a, b)[where] ** 2).mean(axis=1)) / white, np.float32)


def _beyond(a: cv2.typing.MatLike, b: cv2.typing.MatLike) -> Image:
    """How far each picture's values lie outside the range of the other's near the same place."""
    gaps = [gap for p, q in ((a, b), (b, a)) for gap in (p - cv2.dilate(q, _SLACK), cv2.erode(q, _SLACK) - p)]
    return np.asarray(np.maximum.reduce(gaps).clip(0), np.float32)


def _carried_on(values: Image, where: NDArray[np.bool_]) -> Image:
    """Every pixel outside `where` takes the value of the nearest one in it."""
    rows, columns = distance_transform_edt(~where, return_distances=False, return_indices=True)
    return np.asarray(values[rows, columns], np.float32)
