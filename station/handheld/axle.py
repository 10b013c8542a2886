"""Cameras for an object that turns about one fixed axis: a lens, the camera's three angles, and one angle a frame.

With so few unknowns a flat label cannot be mistaken for its mirror image in depth, which free cameras are prone to.
The camera stands at (0, -1, 0) of a room whose z is the axis. Halfway between two views their baseline is along x,
so two rays meet if they have the same ratio of y to z.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, centre_of, rotation
from station.handheld.features import Pair
from station.views.cameras import Camera
from station.views.stops import spread

_MOST_MATCHES = 40
"""Of one pair."""
_FIRM_MATCHES = 25
_TILTS_DEG = (-30, 10, 30, 55)
_TRIED = np.radians(np.r_[-60:-15:1.5, -15:15:0.5, 15:60:1.5] + 0.25)
_FITS_PX, _FITTING = 1.0, 0.5
"""A pair agrees with the axis if this share of its matches does."""
_LEAST_AGREEING = 0.75
_ROOM = 1.25
"""How much farther from the axis a point may be than most features show."""
_FOCAL_PULL = 0.5
"""A narrow view hardly tells the focal length. Against errors of 0.3 pixels, this allows the guess 40 %."""
_CLOSING = 0.2
"""By this share a full turn may be misjudged before its two ends are joined."""


@dataclass(frozen=True, eq=False)
class _Links:
    pairs: NDArray[np.intp]
    owners: NDArray[np.intp]
    """Each match's pair."""
    ends: Floats
    """(2, N, 2): its two places, from the picture's centre."""

    @classmethod
    def of(cls, matches: Mapping[Pair, Floats], most: int = _MOST_MATCHES) -> "_Links":
        ends = [both[:, spread(both.shape[1], most)] for both in matches.values()]
        owners = np.repeat(np.arange(len(ends)), [both.shape[1] for both in ends])
        return cls(np.array(list(matches)), owners, np.concatenate(ends, axis=1))

    def misses(self, view: Floats, apart: Floats) -> Floats:
        """(2, N): Sampson's distances, and by how much each match moves too far or too little to lie on the object.

        `view` is the focal length's logarithm and the camera's rotation vector. `apart` is each pair's angle.
        """
        focal, room = np.exp(view[0]), Rotation.from_rotvec(view[1:]).as_matrix()
        sin, cos = np.outer((1, -1), np.sin(apart / 2)[self.owners]), np.cos(apart / 2)[self.owners]
        x, y, z = np.moveaxis(self.ends @ room[:2] / focal + room[2], 2, 0)
        radius = min(_ROOM * np.quantile(np.abs(x / y)[0, ::5], 0.97), 0.6)
        x, y = cos * x - sin * y, sin * x + cos * y
        slopes = np.stack([sin * z[::-1], cos * z[::-1], -y[::-1]], axis=2) @ room[:2].T
        across = (y[0] * z[1] - y[1] * z[0]) / np.sqrt((slopes**2).sum(axis=(0, 2)) + 1e-12)
        disparity = x[1] / y[1] - x[0] / y[0]
        bounds = 2 * sin[0] / (cos + radius), 2 * sin[0] / (cos - radius)
        along = disparity - disparity.clip(np.minimum(*bounds), np.maximum(*bounds))
        return np.asarray(focal * np.array([across, along / 2]), np.float64)

    def apart(self, values: Floats) -> Floats:
        """`values` are a view, and then each frame's angle."""
        return np.asarray(np.diff(values[4:][self.pairs])[:, 0], np.float64)

    def searched(self, view: Floats, count: int, tolerance: float) -> Floats:
        """Values for this view. Each pair tries every angle, and the frames follow what most pairs say."""
        squares = ((self.misses(view, np.full(len(self.pairs), angle)) ** 2).sum(axis=0) for angle in _TRIED)
        votes = np.array([np.bincount(self.owners, np.exp(-square / (2 * tolerance**2))) for square in squares])
        apart, differences = _TRIED[votes.argmax(axis=0)], np.diff(np.eye(count)[self.pairs], axis=1)[:, 0]
        weights = sure = votes.max(axis=0) ** 2
        for _ in range(12):
            weighted = differences.T * weights
            angles = np.linalg.solve(weighted @ differences + 1e-6 * np.eye(count), weighted @ apart)
            weights = sure / (1 + np.degrees(np.abs(differences @ angles - apart)))
        return np.concatenate([view, angles])

    def fitted(self, values: Floats, focal: float, rounds: int) -> tuple[float, Floats]:
        """By reweighted Gauss-Newton steps that grow ever less tolerant. With the cost that is left."""
        rows, nudge = np.arange(len(self.owners)), 1e-6
        columns = np.column_stack([np.tile(np.arange(4), (len(rows), 1)), 4 + self.pairs[self.owners]])
        for tolerance in np.maximum(np.geomspace(3, 0.15, rounds), 0.4) * _FITS_PX:
            view, apart = values[:4], self.apart(values)
            across, along = self.misses(view, apart)
            nudged = [(view + by[:4], apart + by[4]) for by in nudge * np.eye(5)]
            # `along` only weighs, or false matches would widen the angles until they too lay on the object.
            weights = 1 / (1 + (across**2 + along**2) / (2 * tolerance) ** 2)
            slopes = np.array([self.misses(*other)[0] - across for other in nudged]) * weights / nudge
            entries = np.column_stack([*slopes[:4], -slopes[4], slopes[4]]).ravel()
            design = coo_array((entries, (rows.repeat(6), columns.ravel())), (len(rows), len(values))).tocsr()
            normal, pull = (design.T @ design).toarray(), design.T @ (across * weights)
            normal[0, 0] += _FOCAL_PULL
            pull[0] += _FOCAL_PULL * (view[0] - np.log(focal))
            step = np.linalg.solve(normal + 0.1 * np.eye(len(values)), pull)
            values = values - step / max(1, np.abs(step[:4]).max() / 0.15)
        return -float(np.exp(-(self.misses(values[:4], self.apart(values)) ** 2).sum(axis=0)).sum()), values

    def agreeing(self, values: Floats) -> NDArray[np.bool_]:
        fits = np.hypot(*self.misses(values[:4], self.apart(values))) < _FITS_PX
        return np.asarray(np.bincount(self.owners, fits) > _FITTING * np.bincount(self.owners))


def cameras_about_axle(
    near: Mapping[Pair, Floats], far: Mapping[Pair, Floats], shakes: Sequence[Floats], lens: Intrinsics, step: float
) -> tuple[dict[int, Camera], bool]:
    """None at all unless one axis explains the matches. And whether a view comes round again.

    The matches are (2, N, 2) pixels of a camera without shake, between neighbouring frames and between others.
    `shakes` are the homographies from each frame to those pixels, of which `step` make one of the features'.
    """
    if not near:
        return {}, False
    centre, focal = centre_of(lens.width, lens.height), lens.fx / step
    near, far = ({pair: (ends - centre) / step for pair, ends in some.items()} for some in (near, far))
    few, links = _Links.of(near, _MOST_MATCHES // 4), _Links.of(near)
    starts = [few.searched(view, len(shakes), 3 * _FITS_PX) for view in _views(near, focal)]
    values = min((few.fitted(start, focal, 12) for start in starts), key=lambda fit: fit[0])[1]
    for _ in range(2):
        values = links.fitted(links.searched(values[:4], len(shakes), _FITS_PX), focal, 25)[1]
    if (agreeing := links.agreeing(values)).mean() < _LEAST_AGREEING:
        return {}, False
    is_firm = agreeing & (np.bincount(links.owners) >= _FIRM_MATCHES)
    near = {pair: ends for (pair, ends), firm in zip(near.items(), is_firm, strict=True) if firm}
    if not near:
        return {}, False
    pieces = connected_components(coo_array((np.ones(len(near)), np.array(list(near)).T), (len(shakes),) * 2))[1]
    posed = np.flatnonzero(pieces == np.bincount(pieces).argmax()).tolist()
    closed = _closed(near, {pair: ends for pair, ends in far.items() if set(pair) <= set(posed)}, values, focal)
    values = values if closed is None else closed
    lens = Intrinsics.from_terms((lens.width, lens.height), np.r_[[np.exp(values[0]) * step] * 2, centre, np.zeros(5)])
    return {index: _camera(values, index, shakes[index], lens) for index in posed}, closed is not None


def _views(near: Mapping[Pair, Floats], focal: float) -> list[Floats]:
    """Most of what is seen is the object's front, which moves across the axis."""
    moves = np.array([np.median(ends[1] - ends[0], axis=0) for ends in near.values()])
    across = np.linalg.eigh(moves.T @ moves)[1][:, 1]
    across *= np.sign(across[0] or 1)
    places = np.concatenate([ends[0] for ends in near.values()])
    towards = Rotation.align_vectors((*np.median(places, axis=0), focal), (0, 0, 1))[0].as_matrix()
    roll = -np.degrees(np.arctan2(across[1], across[0]))
    turns = Rotation.from_matrix([towards @ rotation(tilt, 0, roll) for tilt in _TILTS_DEG])
    return [np.r_[np.log(focal), turn] for turn in turns.as_rotvec()]


def _closed(near: dict[Pair, Floats], far: Mapping[Pair, Floats], values: Floats, focal: float) -> Floats | None:
    """A view that comes round again measures the angles far better than their sum does."""
    turns = {pair: (values[4 + pair[1]] - values[4 + pair[0]]) / (2 * np.pi) for pair in far}
    closing = {
        pair: far[pair] for pair, turn in turns.items() if round(turn) and abs(turn / round(turn) - 1) < _CLOSING
    }
    if not closing:
        return None
    nearest = min(closing, key=lambda pair: float(np.median(np.abs(closing[pair][1] - closing[pair][0]))))
    start = np.r_[values[:4], values[4:] * round(turns[nearest]) / turns[nearest]]
    links = _Links.of(near | closing)
    closed = links.fitted(start, focal, 20)[1]
    agreeing = links.agreeing(closed)
    return closed if agreeing[: len(near)].mean() > 0.9 and agreeing[len(near) :].mean() > 0.5 else None


def _camera(values: Floats, index: int, shake: Floats, lens: Intrinsics) -> Camera:
    left, _, right = np.linalg.svd(np.linalg.inv(shake @ lens.matrix) @ lens.matrix)
    room = left @ right * np.sign(np.linalg.det(left @ right)) @ Rotation.from_rotvec(values[1:4]).as_matrix()
    return Camera(
        lens, np.column_stack([room @ Rotation.from_rotvec((0, 0, values[4 + index])).as_matrix(), room[:, 1]])
    )
