"""From an object's views to its model: the object area (section 4.3) and its densities (4.4 and 4.5)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.cluster.vq import kmeans, vq

import station.compiling  # noqa: F401
from station.calibration.pose import Floats
from station.paper.features import CELLS, STEPS, Floats32
from station.paper.model import NODE_DEG, PEAK_STEPS, RING, WEIGHT_STEPS, Level, Model, Sketches
from station.paper.samples import sample, zoom_for
from station.paper.series import Series
from station.photos import Pixels
from station.progress import Progress, silent
from station.views.scale import px_per_mm
from station.views.symmetry import symmetry_of
from station.views.view import View, extent_of

# In natural logs, low-pass then high-pass. Two lights give two samples a view, too few to trust a small spread.
_LEAST_SIGMA = np.repeat([0.1, 0.25], 3)
_UNSEEN_LIGHT = 0.13
"""Frames under one light do not show how light varies. This is the spread that a bright and a dark one give."""
_BACKGROUND_RANGE = 2.5
"""The width of each feature's uniform density (equation 12), in natural logs."""
_LEAST_COVER = 0.8
"""The threshold of equation 5."""
_PEAK_SHARE = 0.8
"""Without this, a view of plain, sharply known cells outscores the right one on any plain patch of its colour."""
_FARTHEST_DEG = 30.0
_SKETCH_TOLERANCE = 1.4
"""Widens the background's range for sketches, whose broad densities would otherwise barely rise above it."""
_SKETCH_CELLS = 48
_SKETCH_DENSITIES = 40
_FRAME_CELLS_AT_ONCE = 1_000_000


def fit(views: Sequence[View], *, made_from: str, grey: bool = False, progress: Progress = silent) -> Model:
    extent = extent_of(views)
    samples = sample(views, extent, grey=grey, progress=progress)
    lights = {view.frame.light for view in views}
    floor = (STEPS**2 * (_LEAST_SIGMA**2 + _UNSEEN_LIGHT**2 * (len(lights) == 1))).astype(np.float32)
    angles = np.array([(view.pose.phi_x, view.pose.phi_y) for view in views])
    series = Series(angles)
    elevations = _elevations(series.views[:, 0])
    nodes = np.array([(phi_x, NODE_DEG * turn) for phi_x in elevations for turn in range(RING)])
    weights = series.weights(nodes, NODE_DEG)
    gaps, seen = _support(nodes, angles, weights)
    covers = [_cover(weights, cells) * seen[:, None] for cells in samples.levels]
    side = math.isqrt(covers[-1].shape[1])
    silhouettes = _area(covers[-1], 0.5).reshape(-1, side, side)
    areas = (CELLS[-1] ** 2 * silhouettes.sum(axis=(1, 2))).astype(np.float32)
    chosen = _sketched(len(elevations), areas > 0)
    wide = sparse.hstack([series.weights(nodes[chosen], 2 * NODE_DEG) / len(samples.shifted)] * len(samples.shifted))
    return Model(
        name=views[0].held.object,
        made_from=made_from,
        grey=samples.colourless,
        zoom=zoom_for(extent),
        gap_deg=float(gaps[seen].mean()),
        middle=extent.middle,
        elevations=elevations,
        areas=areas,
        silhouettes=np.packbits(silhouettes, axis=2),
        levels=tuple(_level(weights, *level, floor) for level in zip(samples.levels, covers, CELLS, strict=True)),
        sketches=_sketches(chosen, wide.tocsr(), np.concatenate(samples.shifted), floor),
        symmetry=symmetry_of(views),
        px_per_mm=px_per_mm(views),
    )


def _elevations(phi_x: Floats) -> Floats:
    rows = round(float(np.ptp(phi_x)) / NODE_DEG) + 1
    return np.linspace(phi_x.min(), phi_x.max(), rows) if rows > 1 else np.array([phi_x.mean()])


def _support(nodes: Floats, angles: Floats, weights: sparse.csr_array) -> tuple[Floats, NDArray[np.bool_]]:
    """Degrees from each node to its nearest frame, and whether the frames can speak for it.

    Far from all of them the series is a blur of unrelated sides. Past the end of an arc it repeats the last view,
    which would then be found under the wrong angle.
    """
    terms = weights.tocoo()
    offsets = (angles[terms.col] - nodes[terms.row] + 180) % 360 - 180
    gaps = np.minimum.reduceat(np.hypot(*offsets.T), weights.indptr[:-1])
    lean = np.hypot(*np.add.reduceat(offsets * terms.data[:, None], weights.indptr[:-1]).T)
    return gaps, (gaps <= _FARTHEST_DEG) & (np.minimum(gaps, lean) <= 0.75 * NODE_DEG)


def _sketched(rows: int, shown: NDArray[np.bool_]) -> NDArray[np.int64]:
    row, turn = np.divmod(np.arange(rows * RING), RING)
    # The first shown node of every two by two, so that none lies far from a sketch.
    blocks = ((rows - 1 - row) // 2 * RING + turn // 2)[shown]
    order = np.argsort(-row[shown], kind="stable")
    return np.flatnonzero(shown)[order[np.unique(blocks[order], return_index=True)[1]]]


def _cover(weights: sparse.csr_array, samples: Pixels) -> Floats32:
    """The assignment function (equation 4) at each node and cell."""
    return np.asarray(weights @ (samples[..., 6] / np.float32(255)), np.float32)


def _area(cover: Floats32, least: float = _LEAST_COVER) -> NDArray[np.bool_]:
    # Relative, since a thin object may fill no cell.
    return np.asarray((cover > 0) & (cover >= least * cover.max(axis=1, keepdims=True)))


def _normals(
    weights: sparse.csr_array, samples: Pixels, area: NDArray[np.bool_], floor: Floats32
) -> tuple[Floats32, Floats32]:
    """Equation 11, pooled over neighbouring views: (cells, 6) means and variances for the area, node by node."""
    order = (np.cumsum(area) - 1).reshape(area.shape)
    means, variances = np.empty((2, area.sum(), 6), np.float32)
    used = np.flatnonzero(area.any(axis=0))
    for part in np.array_split(used, 1 + len(used) * max(weights.shape) // _FRAME_CELLS_AT_ONCE):
        values = samples[:, part, :6].reshape(len(samples), -1).astype(np.float32)
        inside = area[:, part]
        mean, square = ((weights @ moment).reshape(*inside.shape, 6)[inside] for moment in (values, values**2))
        means[order[:, part][inside]], variances[order[:, part][inside]] = mean, np.maximum(square - mean**2, 0)
    return means, variances + floor


def _peaks(variances: Floats32) -> Floats32:
    """The log of each density at its mean over the background density."""
    logs = np.log(_BACKGROUND_RANGE * STEPS / np.sqrt(2 * np.pi * variances)).sum(axis=-1)
    return np.asarray(np.maximum(logs, 0), np.float32)


def _gains(peak_sums: NDArray[np.number], counts: NDArray[np.int64]) -> Floats32:
    """The N-th root of equation 19, on logs, and most of the way to a share of the best that the view can score."""
    counts = np.maximum(counts, 1)
    return np.asarray(1 / counts / np.maximum(peak_sums / counts, 1) ** _PEAK_SHARE, np.float32)


def _level(weights: sparse.csr_array, samples: Pixels, cover: Floats32, cell: int, floor: Floats32) -> Level:
    side = math.isqrt(cover.shape[1])
    row, column = np.array(np.divmod(np.arange(side**2), side)) - side // 2
    area = _area(cover)
    if cell == CELLS[-1]:
        # Neighbours this small say nearly the same, so every other one does as well in half the time and space.
        area &= (row + column) % 2 == 0
    means, variances = _normals(weights, samples, area, floor)
    node, place = np.nonzero(area)
    peaks, counts = _peaks(variances), area.sum(axis=1)
    spread = WEIGHT_STEPS / np.sqrt(2 * variances)
    words: list[tuple[ArrayLike, ArrayLike]] = [
        (means[:, :3], column[place] + 128),
        (means[:, 3:], row[place] + 128),
        (spread[:, :3], PEAK_STEPS * peaks),
        (spread[:, 3:], np.zeros_like(peaks)),
    ]
    cells = np.array([np.rint(np.column_stack(word)).astype(np.uint8) for word in words]).view(np.uint32)[..., 0]
    return Level(np.append(0, np.cumsum(counts)), cells, _gains(np.bincount(node, peaks, len(area)), counts))


def _sketches(nodes: NDArray[np.int64], weights: sparse.csr_array, samples: Pixels, floor: Floats32) -> Sketches:
    rng = np.random.default_rng(0)
    area = _area(_cover(weights, samples))
    means, variances = _normals(weights, samples, area, floor)
    counts = area.sum(axis=1)
    # Evenly through each view's cells, repeating them if it has too few.
    picks = (np.cumsum(counts) - counts)[:, None] + np.arange(_SKETCH_CELLS) * counts[:, None] // _SKETCH_CELLS
    means, variances = means[picks.ravel()], variances[picks.ravel()]
    labels = _clusters(np.hstack([means / np.sqrt(variances.mean(axis=0)), np.log(variances) / 2]), rng)
    members = [labels == label for label in range(labels.max() + 1)]
    pooled = np.array([variances[group].mean(axis=0) + means[group].var(axis=0) for group in members])
    peaks = _peaks(pooled / _SKETCH_TOLERANCE**2)
    side = math.isqrt(area.shape[1])
    row, column = np.array(np.divmod(np.nonzero(area)[1][picks], side)) - side // 2
    labels = labels.reshape(picks.shape)
    return Sketches(
        nodes,
        np.dstack([column, row, labels]).astype(np.int16),
        np.column_stack([[means[group].mean(axis=0) for group in members], 1 / np.sqrt(2 * pooled), peaks]),
        _gains(peaks[labels].sum(axis=1), np.full(len(nodes), _SKETCH_CELLS)),
    )


def _clusters(points: Floats32, rng: np.random.Generator) -> NDArray[np.int64]:
    """Labels from 0 up, none of them unused."""
    centres = kmeans(points, min(_SKETCH_DENSITIES, len(points)), iter=1, thresh=1e-3, seed=rng)[0]
    return np.unique(vq(points, centres)[0], return_inverse=True)[1]
