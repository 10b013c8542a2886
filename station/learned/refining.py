"""Moving placements until the edges of their nearest views lie on the photo's.

Each edge point looks along its normal for an edge of its kind. Where it finds one clearly, it pulls hard, and where it
is covered it finds none. A damped Gauss-Newton step over all seven values then follows the pulls.
"""

import math

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.learned.compiled import compiled
from station.learned.model import EDGE_UNIT
from station.learned.network import Singles
from station.learned.placements import PERSPECTIVE, RADIUS, X, Y, nearest_view

Edges = NDArray[np.int16]

_REACH = 3
"""Pixels searched on each side of an edge."""
_STIFFNESS = np.array([0.25, 0.25, 0.2, 0.2, 0.2, 0.5, 2.0])
"""How firmly a step holds three angles, two shifts in radii, the log size and the perspective."""


@compiled
def refine(
    placements: Floats, turns: Floats, edges: Edges, usual: float, field: Singles, window: Floats, foci: Floats
) -> Floats:
    """Changes the placements, and gives (N, 22), in pairs of summed match and weight: the rim, the inner edges, the
    parts that stick out, and each eighth of the rim.

    `usual` is the frames' perspective, and `window` the field's corner and pixel size in the photo. There is a step
    for each of `foci`: the distance, in the field's pixels, at which an edge still pulls.
    """
    results, change, equations = np.zeros((len(placements), 22)), np.empty((3, 3)), np.empty((8, 8), single)
    points, nearness = np.empty((edges.shape[1], 12), single), np.empty((len(foci), 2 * _REACH + 1), single)
    for step, shift in np.ndindex(nearness.shape):
        nearness[step, shift] = math.exp(-0.5 * ((shift - _REACH) / foci[step]) ** 2)
    for index, placement in enumerate(placements):
        for step in range(len(foci) + 1):
            seen = _project(edges[nearest_view(turns, placement, change)], change, placement, window, field, points)
            _exposed(field, seen)
            if step < len(foci):
                radius = placement[RADIUS] / window[2]
                _pull(field, seen, nearness[step], single(radius), single(placement[PERSPECTIVE]), equations)
                _move(placement, equations, 300 / radius**2 + 0.2, usual)
            else:
                _score(field, seen, results[index])
    return results


@compiled
def _project(edges: Edges, change: Floats, placement: Floats, window: Floats, field: Singles, out: Singles) -> Singles:
    """A row a point: column, row, normal, step in colour, weight, then x, y, z and zoom. Column is 0 off the field."""
    x0, y0 = (placement[X] - window[0]) / window[2], (placement[Y] - window[1]) / window[2]
    radius, count, unit, border = placement[RADIUS] / window[2], 0, 1 / EDGE_UNIT, _REACH + 1
    for edge in edges:
        if edge[8] == 0:
            break
        x = (change[0, 0] * edge[0] + change[0, 1] * edge[1] + change[0, 2] * edge[2]) * unit
        y = (change[1, 0] * edge[0] + change[1, 1] * edge[1] + change[1, 2] * edge[2]) * unit
        z = (change[2, 0] * edge[0] + change[2, 1] * edge[1] + change[2, 2] * edge[2]) * unit
        zoom = 1 / (1 + placement[PERSPECTIVE] * z)
        column, row = x0 + radius * zoom * x, y0 + radius * zoom * y
        inside = border <= column < field.shape[1] - border and border <= row < field.shape[0] - border
        out[count, 0], out[count, 1] = column if inside else 0, row
        out[count, 2] = (change[0, 0] * edge[3] + change[0, 1] * edge[4]) * unit
        out[count, 3] = (change[1, 0] * edge[3] + change[1, 1] * edge[4]) * unit
        for at in range(4):
            out[count, 4 + at] = edge[5 + at] * unit
        out[count, 8], out[count, 9], out[count, 10], out[count, 11] = x, y, z, zoom
        count += 1
    return out[:count]


@compiled
def _exposed(field: Singles, points: Singles) -> None:
    """Gives the rim's colours the brightness that the photo has just inside it."""
    seen = known = single(0.5)
    for at in range(0, len(points), 2):
        if points[at, 7] >= 1 and points[at, 0] > 0:
            column, row = points[at, 0] - 1.5 * points[at, 2], points[at, 1] - 1.5 * points[at, 3]
            seen, known = seen + field[np.uint32(row + 0.5), np.uint32(column + 0.5), 6], known + points[at, 4]
    gain = single(min(max(float(seen / known), 0.7), 1.7))
    for at in range(len(points)):
        if points[at, 7] >= 1:
            for channel in range(4, 7):
                points[at, channel] *= gain


@compiled
def _match(field: Singles, column: np.uint32, row: np.uint32, point: tuple[single, ...]) -> single:
    """How well the photo has the point's edge there."""
    nx, ny, a, b, c, weight = point
    u0, u1, u2 = field[row, column, 0], field[row, column, 1], field[row, column, 2]
    v0, v1, v2 = field[row, column, 3], field[row, column, 4], field[row, column, 5]
    p0, p1, p2 = nx * u0 + ny * v0, nx * u1 + ny * v1, nx * u2 + ny * v2
    if weight < 1:
        # Under another light a crease may be reversed, which counts a little.
        step = a * p0 + b * p1 + c * p2
        return single(step * (single(0.575) * step + single(0.425) * abs(step)))
    # Whatever lies beyond the rim, the step must lead away from the object's colour.
    q0, q1, q2 = nx * v0 - ny * u0, nx * v1 - ny * u1, nx * v2 - ny * u2
    d0, d1, d2 = field[row, column, 6] - a, field[row, column, 7] - b, field[row, column, 8] - c
    across, away = p0 * p0 + p1 * p1 + p2 * p2, p0 * d0 + p1 * d1 + p2 * d2
    outward = away * abs(away) / (across * (d0 * d0 + d1 * d1 + d2 * d2 + single(0.001)) + single(1e-6))
    return max(across - single(2) * (q0 * q0 + q1 * q1 + q2 * q2), single(0)) * max(
        single(0.62) + single(0.48) * outward, single(0.1)
    )


@compiled
def _score(field: Singles, points: Singles, out: Floats) -> None:
    for at in range(len(points)):
        x, y, nx, ny = points[at, 0] + 0.5, points[at, 1] + 0.5, points[at, 2], points[at, 3]
        a, b, c, weight, best = points[at, 4], points[at, 5], points[at, 6], points[at, 7], single(0)
        if points[at, 0] > 0:
            for shift in (-0.4, 0.4):
                best = max(
                    best, _match(field, np.uint32(x + shift * nx), np.uint32(y + shift * ny), (nx, ny, a, b, c, weight))
                )
        kind = 0 if weight >= 1 else 2
        out[kind] += weight * best
        out[kind + 1] += weight
        if kind == 0:
            eighth = 6 + 2 * (
                4 * (points[at, 8] > 0) + 2 * (points[at, 9] > 0) + (abs(points[at, 8]) > abs(points[at, 9]))
            )
            out[eighth], out[eighth + 1] = out[eighth] + best, out[eighth + 1] + 1
            if weight > 1:
                out[4], out[5] = out[4] + best, out[5] + 1


@compiled
def _pull(
    field: Singles, points: Singles, nearness: Singles, radius: single, perspective: single, out: Singles
) -> None:
    """Fills `out` with the normal equations, their right side in the last column."""
    out[:] = 0
    slope = np.empty(8, single)
    for at in range(len(points)):
        column, row, nx, ny = points[at, 0], points[at, 1], points[at, 2], points[at, 3]
        if column == 0:
            continue
        a, b, c = points[at, 4], points[at, 5], points[at, 6]
        total, first, second = single(1e-6), single(0), single(0)
        for shift in range(2 * _REACH + 1):
            right = np.uint32(column + single(shift - _REACH) * nx + single(0.5))
            down = np.uint32(row + single(shift - _REACH) * ny + single(0.5))
            match = _match(field, right, down, (nx, ny, a, b, c, points[at, 7]))
            share, off = match * match * nearness[shift], (single(right) - column) * nx + (single(down) - row) * ny
            total, first, second = total + share, first + share * off, second + share * off * off
        gap, x, y, z, zoom = first / total, points[at, 8], points[at, 9], points[at, 10], points[at, 11]
        spread = second / total - single(0.7) * gap * gap + single(0.4)
        weight, outward = points[at, 7] * total / ((total + single(0.12)) * spread), (nx * x + ny * y) * zoom
        slope[0], slope[1] = -zoom * (ny * z + perspective * outward * y), zoom * (nx * z + perspective * outward * x)
        slope[2], slope[3], slope[4] = zoom * (ny * x - nx * y), nx, ny
        slope[5], slope[6], slope[7] = outward, -outward * zoom * z, gap / radius
        for one in range(7):
            scaled = weight * slope[one]
            for other in range(one, 8):
                out[one, other] += scaled * slope[other]


@compiled
def _move(placement: Floats, equations: Singles, stiffness: float, usual: float) -> None:
    for one in range(7):
        equations[one, one] += stiffness * _STIFFNESS[one]
        for other in range(one):
            equations[one, other] = equations[other, one]
    equations[6, 7] += stiffness * _STIFFNESS[6] * 0.5 * (usual - placement[PERSPECTIVE])
    # Eliminated here, since numba's solver would load SciPy's LAPACK at every start.
    for one in range(7):
        for other in range(7):
            factor = equations[other, one] / equations[one, one] if other != one else 0
            for column in range(one, 8):
                equations[other, column] -= factor * equations[one, column]
    step = equations[:, 7]
    for one in range(7):
        step[one] = min(max(step[one] / equations[one, one], -0.4), 0.4)
    for axis in range(3):
        cos, sin = math.cos(np.float64(step[axis])), math.sin(np.float64(step[axis]))
        for column in range(3):
            one, other = 3 * ((axis + 1) % 3) + column, 3 * ((axis + 2) % 3) + column
            u, v = placement[one], placement[other]
            placement[one], placement[other] = cos * u - sin * v, sin * u + cos * v
    placement[X] += placement[RADIUS] * step[3]
    placement[Y] += placement[RADIUS] * step[4]
    placement[RADIUS] *= math.exp(step[5])
    placement[PERSPECTIVE] = min(max(placement[PERSPECTIVE] + step[6], 0.0), 0.4)
