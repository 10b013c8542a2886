"""Which views must look alike if an object is symmetric about an axis, and whether there are enough to tell."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from station.calibration.pose import Floats

_PAIRS = 16
_MISSES_DEG = (1.0, 3.0, 6.1)
"""By how much a pair may miss the turn: the least that gives enough pairs. 6 lets an 18 degree grid show thirds."""
_POLE_DEG = 80
_FINE_DEG = 24.5
"""Steps up to this leave no room for a turn that matters to a pose. Coarser ones show a fold at most."""
_UPRIGHT_DEG = 20
_SPHERE = Rotation.create_group("I").apply((0.2, 0.4, 0.8**0.5))

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    roll_deg: float
    """Turns the second's unrolled picture onto the first's."""


def across(axis: Floats) -> Floats:
    """Two unit vectors at right angles to the axis and to each other."""
    return np.asarray(np.linalg.svd(axis[None])[2][1:], np.float64)


class Circles:
    """The views on circles about an axis. A turn about it carries each along its circle."""

    def __init__(self, rotations: Floats, anchors: Indices, axis: Floats) -> None:
        """`rotations` are without roll. The first view of every pair is one of `anchors`, the earlier the sooner."""
        self._directions, self._anchors = rotations[:, 2], anchors
        self._upright = abs(axis[2]) > np.cos(np.radians(_UPRIGHT_DEG))
        seen = rotations @ axis
        self._slant = np.degrees(np.arctan2(seen[:, 1], seen[:, 0]))
        self._latitude = latitude = np.degrees(np.arcsin(seen[:, 2].clip(-1, 1)))
        self._longitude = np.degrees(np.arctan2(*across(axis) @ self._directions.T))
        # Along the axis a view has no longitude.
        usable = np.abs(latitude) < _POLE_DEG
        anchors = anchors[usable[anchors]]
        ranks, self._second = np.nonzero((np.abs(latitude[anchors, None] - latitude) <= _MISSES_DEG[-1]) & usable)
        self._first = anchors[ranks]
        self._rise = np.abs(latitude[self._first] - latitude[self._second])
        self._turn = np.abs((self._longitude[self._first] - self._longitude[self._second] + 180) % 360 - 180)

    def pairs(self, fold: int) -> list[Pair]:
        """From all sides, and for all multiples of the turn. Empty if the views cannot show this symmetry."""
        steps = np.rint(self._turn * fold / 360)
        off = self._turn - steps * 360 / fold if fold else 0
        misses = np.where(steps > 0 if fold else self._turn > 5, np.hypot(self._rise, off), np.inf)
        for allowed in _MISSES_DEG:
            rows = np.flatnonzero(misses <= allowed)
            if fold:
                # The single step stands for all the others, so it must itself be seen from all sides.
                shown = len(np.unique(steps[rows])) == fold // 2 and self._surround(rows[steps[rows] == 1], fold)
            else:
                turns = np.concatenate([[0], self._turn[rows], -self._turn[rows]])
                shown = _widest_gap(turns) <= _FINE_DEG and self._surround(rows, fold)
            if shown:
                return self._chosen(rows)
        return []

    def _surround(self, rows: Indices, fold: int) -> bool:
        views = np.union1d(self._first[rows], self._second[rows])
        flanks = views[np.abs(self._latitude[views]) < 65]
        # What is round on all of its upper half, and in outline from its ends, may be taken for round.
        if not len(flanks) or _widest_gap(self._longitude[flanks]) > (125 if self._upright or fold else 200):
            return False
        # Any other turn about a level axis brings up the underside, which must have been seen.
        wanted = self._directions[self._anchors] if self._upright or not fold else _SPHERE
        wanted = wanted[np.abs(wanted[:, 2]) < np.sin(np.radians(_POLE_DEG))]
        return bool((wanted @ self._directions[views].T).max(axis=1).min() > np.cos(np.radians(45)))

    def _chosen(self, rows: Indices) -> list[Pair]:
        pairs: list[Pair] = []
        while len(rows) and len(pairs) < _PAIRS:
            # The golden ratio spreads the turns evenly, however soon the list ends.
            off = np.abs(self._turn[rows] - 180 * ((0.5 + 0.618034 * len(pairs)) % 1))
            row = rows[off <= off.min() + _MISSES_DEG[-1]][0]
            first, second = int(self._first[row]), int(self._second[row])
            pairs.append(Pair(first, second, float(self._slant[second] - self._slant[first])))
            reverse = (self._first[rows] == second) & (self._second[rows] == first)
            rows = rows[(self._first[rows] != first) & ~reverse]
        return pairs


def _widest_gap(angles_deg: Floats) -> float:
    ordered = np.sort(angles_deg % 360)
    return float(np.diff(ordered, append=ordered[0] + 360).max())
