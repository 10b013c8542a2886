"""A placement lays an object into a photo. It is 13 numbers, so that compiled loops can pass many around:

0 to 8   the rotation, row by row
9, 10    the middle's x and y, in the photo's pixels
11       the radius, in those pixels
12       the perspective: the radius over the camera's distance
"""

import math

import numpy as np

from station.calibration.pose import Floats
from station.learned.compiled import compiled

X, Y, RADIUS, PERSPECTIVE, SIZE = 9, 10, 11, 12, 13


@compiled
def nearest_view(turns: Floats, placement: Floats, change: Floats) -> int:
    """It also fills `change` with the rotation from that view's axes to the placement's."""
    best, most = 0, -2.0
    for view in range(len(turns)):
        cosine = turns[view, 2, 0] * placement[6] + turns[view, 2, 1] * placement[7] + turns[view, 2, 2] * placement[8]
        if cosine > most:
            best, most = view, cosine
    for row in range(3):
        for column in range(3):
            change[row, column] = 0
            for axis in range(3):
                change[row, column] += placement[3 * row + axis] * turns[best, column, axis]
    return best


@compiled
def distinct(placements: Floats, scores: Floats, count: int, apart_deg: float) -> Floats:
    """The best few that differ from each other, in rotation or in place."""
    kept, used, same = np.empty((count, SIZE)), 0, 1 + 2 * math.cos(math.radians(apart_deg))
    for index in np.argsort(-scores):
        own, new = placements[index], used < count
        for other in kept[:used]:
            trace = 0.0
            for entry in range(9):
                trace += own[entry] * other[entry]
            moved = math.hypot(own[X] - other[X], own[Y] - other[Y]) + abs(own[RADIUS] - other[RADIUS])
            new &= trace < same or moved > 0.015 * apart_deg * own[RADIUS]
        if new:
            for entry in range(SIZE):
                kept[used, entry] = own[entry]
            used += 1
    return kept[:used]
