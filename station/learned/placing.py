"""From a placement to what an answer gives: the six pose values, and the outline."""

import cv2
import numpy as np

from station.answers import Polygon
from station.calibration.pose import Floats, Pose, angles_of, centre_of, rotation
from station.learned.model import EDGE_UNIT, MARGIN, MASK_SIDE, Model, Templates
from station.learned.placements import PERSPECTIVE, RADIUS, X, Y, nearest_view
from station.views.middle import middle_at

_FINER = 3
_SMALLEST_BORDER = 6 * _FINER**2


def pose_of(placement: Floats, model: Model, size: tuple[int, int]) -> Pose:
    """`size` is the photo's width and height."""
    turn, zoom = placement[:9].reshape(3, 3), placement[RADIUS] / model.reach
    phi_x, phi_y, phi_z = angles_of(turn)
    roll = (turn @ rotation(phi_x, phi_y).T)[:2, :2]
    origin = placement[[X, Y]] - zoom * roll @ middle_at(model.middle, phi_x, phi_y)
    t_x, t_y = (origin - centre_of(*size)).tolist()
    return Pose(t_x=t_x, t_y=t_y, t_z=float(100 * zoom), phi_x=phi_x, phi_y=phi_y, phi_z=phi_z)


def hull_of(placement: Floats, templates: Templates) -> Floats:
    """The corners of a convex polygon around the object, quickly."""
    _, change, rim = _rim(placement, templates)
    return np.asarray(cv2.convexHull(_projected(rim, change, placement).astype(np.float32))[:, 0])


def outline_of(placement: Floats, templates: Templates) -> tuple[Polygon, ...]:
    view, change, rim = _rim(placement, templates)
    # Enlarged first, because a border runs through the centres of its outermost pixels.
    fine = cv2.resize(255 * np.unpackbits(templates.masks[view], axis=1), None, fx=_FINER, fy=_FINER)
    solid = np.asarray(cv2.blur(fine, (3, 3)) > 100, np.uint8)
    largest, *others = sorted(cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)[
        ::-1
    ]
    polygons, rim_seen = [], rim[:, :2] / (1 + templates.perspective * rim[:, 2:])
    for border in (largest, *(each for each in others if cv2.contourArea(each) >= _SMALLEST_BORDER)):
        seen = ((cv2.approxPolyDP(border, 1.3, True)[:, 0] + 0.5) * 2 / (_FINER * MASK_SIDE) - 1) * MARGIN
        depths = rim[np.square(seen[:, None] - rim_seen).sum(axis=2).argmin(axis=1), 2:]
        points = np.hstack([seen * (1 + templates.perspective * depths), depths])
        polygons.append(tuple(map(tuple, _projected(points, change, placement).tolist())))
    return tuple(polygons)


def _rim(placement: Floats, templates: Templates) -> tuple[int, Floats, Floats]:
    change = np.empty((3, 3))
    view = nearest_view(templates.turns, placement, change)
    edges = templates.fine_edges[view]
    count = np.count_nonzero(edges[:, 8] >= EDGE_UNIT)
    return view, change, edges[: max(count, 1), :3] / EDGE_UNIT


def _projected(points: Floats, change: Floats, placement: Floats) -> Floats:
    turned = points @ change.T
    return np.asarray(
        placement[[X, Y]] + placement[RADIUS] * turned[:, :2] / (1 + placement[PERSPECTIVE] * turned[:, 2:])
    )
