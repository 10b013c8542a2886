"""Which of a scene's surface points are the object's: what stands where the cameras aim, off its table or wall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, label

from station.calibration.pose import Floats
from station.views.standing import eyes_of
from station.views.stereo import Relief

_MOST_POINTS = 240_000
_AGREES, _SEES_THROUGH = 0.015, 0.04
"""As shares of a point's depth."""
_CELLS, _FINE_CELLS = 60, 100
"""In the scene's reach, which is how far from the aim a usual photo sees."""
_ROOM, _ON_PLANE, _OFF_PLANE = 1.25, 0.012, 0.04
"""As shares of the reach."""
_PLANE_TRIES = 400
_LEAST_POINTS = 100


@dataclass(frozen=True, eq=False)
class Isolated:
    points: Floats
    """(N, 3), on the object, one in each cell that its surface crosses."""
    cell: float


def isolate(reliefs: Sequence[Relief], aim: Floats) -> Isolated | None:
    """None if no surface is found there."""
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.permutation(relief.points())[: _MOST_POINTS // len(reliefs)] for relief in reliefs])
    agreeing, through = np.zeros((2, len(points)), np.intp)
    for relief in reliefs:
        beyond = relief.beyond(points)
        agreeing += np.abs(beyond) < _AGREES
        through += beyond > _SEES_THROUGH
    # A window that straddles an edge lends the edge's depth to what lies beside it. Other views see past such points.
    points = points[2 * through < agreeing]
    cameras = [relief.camera for relief in reliefs]
    eyes, lenses = eyes_of(cameras), [camera.intrinsics for camera in cameras]
    fields = [max(lens.width, lens.height) / (2 * lens.fx) for lens in lenses]
    reach = float(np.median(np.linalg.norm(eyes - aim, axis=1) * fields))
    scaled = (points - aim) / reach
    free = np.abs(scaled).max(axis=1, initial=0) < _ROOM
    if free.sum() < _LEAST_POINTS:
        return None
    heights = _heights(scaled[free], (eyes - aim) / reach, rng)
    if heights is not None:
        free[free] = heights > _OFF_PLANE
    free[free] = _central_pieces(scaled[free])
    if free.sum() < _LEAST_POINTS:
        return None
    # Evenly spread, since a side that few views show is as much the object's as its front.
    cells = np.ravel_multi_index(
        tuple(((scaled[free] + _ROOM) * _FINE_CELLS).astype(np.intp).T), (4 * _FINE_CELLS,) * 3
    )
    _, firsts, counts = np.unique(cells, return_index=True, return_counts=True)
    # Where points are plenty, a lone one is a ghost of a repeated pattern.
    return Isolated(points[free][firsts[counts >= min(2, counts.mean() - 0.5)]], reach / _FINE_CELLS)


def _centrality(points: Floats) -> Floats:
    return np.asarray(np.exp(-(points**2).sum(axis=1) / (2 * 0.35**2)), np.float64)


def _heights(points: Floats, eyes: Floats, rng: np.random.Generator) -> Floats | None:
    """Over the largest plane that has the cameras and the object before it, and nothing of the object behind."""
    sample = rng.permutation(points)[:4000]
    first, second, third = sample[rng.integers(len(sample), size=(3, _PLANE_TRIES))]
    normals = np.cross(second - first, third - first)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    normals *= np.sign(((np.median(eyes, axis=0) - first) * normals).sum(axis=1, keepdims=True))
    offsets = (first * normals).sum(axis=1)
    heights, weights = sample @ normals.T - offsets, _centrality(sample)
    before, behind = weights @ (heights > _OFF_PLANE), weights @ (heights < -_OFF_PLANE)
    fits = ((eyes @ normals.T > offsets).mean(axis=0) > 0.9) & (before > 0.05 * weights.sum()) & (behind < 0.1 * before)
    support = (np.abs(heights) < _ON_PLANE).mean(axis=0) * fits
    if support.max() < 0.04:
        return None
    normal, height = normals[support.argmax()], heights[:, support.argmax()]
    for _ in range(3):
        on = sample[np.abs(height) < 1.5 * _ON_PLANE]
        fitted = np.linalg.eigh(np.cov(on.T))[1][:, 0]
        normal = fitted * np.sign(fitted @ normal)
        height = (sample - on.mean(axis=0)) @ normal
    return np.asarray((points - on.mean(axis=0)) @ normal, np.float64)


def _central_pieces(points: Floats) -> NDArray[np.bool_]:
    if not len(points):
        return np.zeros(0, np.bool_)
    cells = ((points - points.min(axis=0)) * _CELLS).astype(np.intp)
    counts = np.zeros(cells.max(axis=0) + 1, np.int32)
    np.add.at(counts, tuple(cells.T), 1)
    # Stray points must not bridge two things, and a plain patch must not part one.
    pieces = label(binary_dilation(counts >= min(2, counts.max())), np.ones((3, 3, 3)))[0][*cells.T]
    weights = np.bincount(pieces, _centrality(points))
    weights[0] = 0
    usual = weights / np.maximum(np.bincount(pieces), 1)
    return np.asarray(((weights > 0.03 * weights.max()) & (usual > 0.5 * usual[weights.argmax()]))[pieces])
