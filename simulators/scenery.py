"""What surrounds the object: a sweep of paper or cloth, and the table's top. The compiled loop that paints them."""

import math

import cv2
import numba
import numpy as np

from station.calibration.pose import Floats
from station.simulators.raster import Floats32
from station.simulators.textures import Colour, to_linear

THICKNESS = 0.1
"""Of the table. Lengths here are in table radii."""
_WALL = 2.5
_SWEEP_SPAN = 10.0
_SWEEP_SIDE, _TOP_SIDE = 1024, 256


def sweep_picture(colour: Colour, rng: np.random.Generator, *, worn: bool) -> Floats32:
    """The backdrop laid flat, a little uneven. A worn one has creases, stains and bits of tape."""
    shade = 1 + 0.04 * _clouds(rng, 8, 8, _SWEEP_SIDE)
    if not worn:
        return np.asarray(shade[..., None] * to_linear(colour), np.float32)
    folds = np.zeros_like(shade)
    for start, end in rng.integers(0, _SWEEP_SIDE, (30, 2, 2)).tolist():
        cv2.line(folds, start, end, 1, 2)
    shade *= 1 + cv2.GaussianBlur(np.roll(folds, (2, 2), (0, 1)) * 0.3 - folds * 0.5, (0, 0), 1)
    picture = np.asarray(shade[..., None] * to_linear(colour), np.float32)
    for centre in rng.integers(0, _SWEEP_SIDE, (160, 2)).tolist():
        axes, paint = rng.integers(2, 10, 2).tolist(), to_linear(rng.uniform(30, 220, 3)).tolist()
        cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, paint, cv2.FILLED)
    return picture


def top_picture(colour: Colour, rng: np.random.Generator) -> Floats32:
    """The table from above: a grain, and a tick every 30 degrees, so that it is seen to turn."""
    shade = 1 + 0.04 * _clouds(rng, 6, 60, _TOP_SIDE)
    picture = np.asarray(shade[..., None] * to_linear(colour), np.float32)
    ink = to_linear(np.full(3, 90 if max(colour) > 128 else 150)).tolist()
    for angle in np.radians(np.arange(0, 360, 30)):
        ends = (1 + np.outer((0.88 if angle else 0.8, 0.96), (np.cos(angle), np.sin(angle)))) * _TOP_SIDE / 2
        start, end = np.rint(ends).astype(int).tolist()
        cv2.line(picture, start, end, ink, 2)
    return picture


def _clouds(rng: np.random.Generator, across: int, down: int, side: int) -> Floats32:
    coarse = rng.standard_normal((down, across), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def paint(
    rays: Floats32,
    room_from_camera: Floats,
    turn: float,
    sweep: Floats32,
    top: Floats32,
    has_table: bool,
    light: Floats,
    shadows: Floats32,
    span: float,
    out: Floats32,
) -> None:
    """Add one lamp's picture to `out`. The room has the table's top at z = 0, and the wall towards +y.

    `rays` are each pixel's x / z and y / z, and `turn` is the table's angle in radians. The rows of `light` are the
    direction of the lamp, its RGB and that of the ambient light. `shadows` reaches `span` from the axis, in the
    table's axes: how much the object hides of the lamp, and of the ambient light.
    """
    m, cos, sin = room_from_camera, math.cos(turn), math.sin(turn)
    ox, oy, oz = m[0, 3], m[1, 3], m[2, 3]
    floor = -THICKNESS if has_table else 0.0
    rise = max(light[0, 2], 1e-3)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            u, v = rays[row, column, 0], rays[row, column, 1]
            dx = m[0, 0] * u + m[0, 1] * v + m[0, 2]
            dy = m[1, 0] * u + m[1, 1] * v + m[1, 2]
            dz = m[2, 0] * u + m[2, 1] * v + m[2, 2]
            far = min((floor - oz) / dz if dz < -1e-9 and oz > floor else 1e3, (_WALL - oy) / dy if dy > 1e-9 else 1e3)
            on_top = on_edge = False
            if has_table:
                a, b = dx * dx + dy * dy + 1e-18, ox * dx + oy * dy
                square = b * b - a * (ox * ox + oy * oy - 1)
                if square > 0:
                    enters, leaves = (-b - math.sqrt(square)) / a, (-b + math.sqrt(square)) / a
                    if enters > 0 and floor <= oz + enters * dz <= 0:
                        far, on_edge = enters, True
                    elif dz < -1e-9 and max(enters, 0.0) < -oz / dz < leaves:
                        far, on_top = -oz / dz, True
            x, y, z = ox + far * dx, oy + far * dy, oz + far * dz

            # Where the way to the lamp crosses the plane of the table's top.
            lit_x, lit_y = x - z * light[0, 0] / rise, y - z * light[0, 1] / rise
            direct = 1 - _look_up(shadows, (cos * lit_x + sin * lit_y) / span, (cos * lit_y - sin * lit_x) / span, 0)
            table_x, table_y, ambient = cos * x + sin * y, cos * y - sin * x, 1.0
            picture, across, down = top, table_x, table_y
            if on_edge:
                direct = max(0.0, x * light[0, 0] + y * light[0, 1])
            else:
                ambient -= _look_up(shadows, table_x / span, table_y / span, 1)
                upright = min(max((y + z - floor - _WALL) / 2 + 0.5, 0.0), 1.0)
                direct *= max(0.0, (1 - upright) * light[0, 2] - upright * light[0, 1])
                if not on_top:
                    picture, across, down = sweep, 2 * x / _SWEEP_SPAN, 2 * (y + z - 1) / _SWEEP_SPAN
                    if has_table and z < 0:
                        direct *= min(max((math.sqrt(lit_x**2 + lit_y**2) - 1) * 40 + 0.5, 0.0), 1.0)
            for k in range(3):
                colour = _look_up(picture, across, down, k)
                out[row, column, k] += colour * (direct * light[1, k] + ambient * light[2, k])


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _look_up(picture: Floats32, x: float, y: float, channel: int) -> float:
    """In a square picture that spans -1 to 1, and whose edges go on for ever."""
    side = picture.shape[0]
    x = min(max((x + 1) * side / 2 - 0.5, 0.0), side - 1.001)
    y = min(max((y + 1) * side / 2 - 0.5, 0.0), side - 1.001)
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(left + 1), np.uint32(top + 1)
    upper = picture[top, left, channel] + (x - left) * (picture[top, right, channel] - picture[top, left, channel])
    lower = picture[bottom, left, channel]
    lower += (x - left) * (picture[bottom, right, channel] - lower)
    return float(upper + (y - top) * (lower - upper))
