"""The coloured surface of a pass's hull, in a form in which two passes compare whatever their shading."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from station.calibration.pose import Floats

_NEIGHBOURS = 12
_BLURS = (1, 8)
"""Rounds of averaging with the neighbours, for fine colours and for coarse ones."""
_SHADING_POINTS, _SHADING_CELLS, _SHADING_SLANT = 1000, 7.0, 0.3
_BLACK = 20
"""Added before taking logs, so that noise in the dark counts for little."""
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.5, -0.5, 0], [0.25, 0.25, -0.5]])
_FACING = (0.55, 0.85)
"""Cosines of the best view of a point, between which its colour comes to be trusted."""
_MARGIN = 8
"""Cells round the body in which the nearest point is known exactly."""


@dataclass(frozen=True, eq=False)
class Paint:
    values: Floats
    """(N, 3) in natural logs: brightness against its surroundings, red against green, and yellow against blue."""
    slopes: Floats
    """(N, 3, 3): how each changes along the surface."""


@dataclass(frozen=True, eq=False)
class Skin:
    points: Floats
    normals: Floats
    trust: Floats
    """From 0 where no view faces the surface, as under the object, to 1."""
    fine: Paint
    coarse: Paint
    cell: float

    @classmethod
    def of(cls, points: Floats, normals: Floats, colours: Floats, facing: Floats, cell: float) -> "Skin":
        """`colours` are RGB, and `facing` is the cosine at which each point was best seen."""
        trust = np.interp(facing, _FACING, (0, 1))
        # With the normals, so that the two sides of a thin part are no neighbours.
        places = np.hstack([points / cell, 1.5 * normals])
        near = KDTree(places).query(places, _NEIGHBOURS)[1]
        weights = trust[near] + 1e-6
        weights /= weights.sum(axis=1, keepdims=True)
        averaging = sparse.csr_array((weights.ravel(), near.ravel(), np.arange(len(near) + 1) * _NEIGHBOURS))
        blurred = [np.log(colours + _BLACK) @ _OPPONENTS.T]
        for _ in range(_BLURS[-1]):
            blurred.append(averaging @ blurred[-1])
        offsets = (points[near] - points[:, None]) / cell
        offsets -= offsets @ normals[..., None] * normals[:, None]
        fit = np.linalg.solve(offsets.mT @ offsets + 0.5 * np.eye(3), offsets.mT) / cell
        shading = np.outer(_shading(points / cell, normals, blurred[-1][:, 0], trust), (1, 0, 0))
        fine, coarse = (blurred[rounds] - shading for rounds in _BLURS)
        paints = [Paint(values, (fit @ (values[near] - values[:, None])).mT) for values in (fine, coarse)]
        return cls(points, normals, trust, paints[0], paints[1], cell)

    @cached_property
    def middle(self) -> Floats:
        """Of the surface, and so the same point of the object however it lies."""
        return np.asarray(np.average(self.points, axis=0, weights=self._areas))

    @cached_property
    def radius(self) -> float:
        return float(np.average(np.linalg.norm(self.points - self.middle, axis=1), weights=self._areas))

    def nearest(self, places: Floats) -> NDArray[np.int32]:
        """The index of a point within about a cell of the nearest, for (..., 3) places."""
        corner, table = self._table
        cells = ((places - corner) / self.cell).astype(np.intp)
        flat = np.ravel_multi_index(tuple(np.moveaxis(cells, -1, 0)), table.shape, mode="clip")
        return np.asarray(table.take(flat), np.int32)

    def sample(self, count: int) -> NDArray[np.intp]:
        """Seeded indices of points that were seen."""
        return np.random.default_rng(0).permutation(np.flatnonzero(self.trust > 0))[:count]

    @property
    def _areas(self) -> Floats:
        # A slanted surface has fewer cells for its area.
        return np.asarray(1 / np.abs(self.normals).max(axis=1).clip(0.5))

    @cached_property
    def _table(self) -> tuple[Floats, NDArray[np.int32]]:
        corner = self.points.min(axis=0) - _MARGIN * self.cell
        cells = ((self.points - corner) / self.cell).astype(np.intp)
        table = np.full(cells.max(axis=0) + _MARGIN, -1, np.int32)
        table[tuple(cells.T)] = np.arange(len(cells))
        return corner, table[tuple(distance_transform_edt(table < 0, return_distances=False, return_indices=True))]


def _shading(cells: Floats, normals: Floats, brightness: Floats, trust: Floats) -> Floats:
    """The mean over what is near and faces alike. A bright lid, which one pass sees, must not darken the sides."""
    places = np.hstack([cells / _SHADING_CELLS, normals / _SHADING_SLANT])
    some = np.random.default_rng(0).permutation(np.flatnonzero(trust))[:_SHADING_POINTS]
    weights = np.exp(-0.5 * cdist(places, places[some], "sqeuclidean").clip(max=100)) * trust[some]
    return np.asarray(weights @ brightness[some] / weights.sum(axis=1))
