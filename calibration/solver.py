"""Least squares on reprojected points, with priors, outliers, uncertainty and views left out.

SciPy's solver gives neither the normal equations view by view, which the jackknife needs, nor priors that are learned.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from station.calibration.boards import Ints
from station.calibration.corners import Flags
from station.calibration.pose import Floats

Values = dict[str, Floats]

_STEP = 2e-7
"""Small, because a drive's scale multiplies hundreds of degrees, and a crude slope would pass for information."""
_LEAST_NOISE_PX, _LEAST_LEARNED = 0.005, 0.001
_OUTLIER_SIGMAS, _OUTLIER_PX = 5.0, 0.5
_FOLDS = 40


@dataclass(frozen=True, eq=False)
class Unknown:
    start: Floats
    std: Floats | float = 1e3
    """Of the prior. 0 holds it at its start; the default only keeps the equations solvable."""
    mean: Floats | float | None = None
    """Of the prior; by default the start."""
    owner: Ints | None = None
    """For each point, the one row of `start` on which it depends."""
    learned: bool = False
    """A scatter about 0, whose size is estimated too."""
    trusted: bool = False
    """Held at its start, though its `std` counts in the others' uncertainty."""


class Adjustment:
    """Solved on creation. `predict` gives (N, 2) pixels to match `seen`; `view_of` says which view each belongs to."""

    def __init__(
        self, predict: Callable[[Values], Floats], seen: Floats, view_of: Ints, unknowns: dict[str, Unknown]
    ) -> None:
        self._predict, self._seen, self._view_of, self._unknowns = predict, seen, view_of, unknowns
        ends = np.cumsum([0, *(unknown.start.size for unknown in unknowns.values())])
        self._slices = dict(zip(unknowns, (slice(*pair) for pair in pairwise(ends)), strict=True))
        self._x = self._flat(lambda unknown: unknown.start)
        self._mean = self._flat(lambda unknown: unknown.start if unknown.mean is None else unknown.mean)
        self._std = self._flat(lambda unknown: unknown.std)
        self._trusted = (self._flat(lambda unknown: unknown.trusted) > 0) & (self._std > 0)
        self._free = (self._std > 0) & ~self._trusted
        self._groups, self._columns = self._structure()
        breaks = np.diff(np.column_stack([view_of, self._columns]), axis=0).any(axis=1)
        self._runs = [slice(*pair) for pair in pairwise([0, *(np.flatnonzero(breaks) + 1), len(seen)])]
        self.inliers: Flags = np.ones(len(seen), bool)
        self._descend(robust=True, rounds=60)
        self._flag_outliers()
        self._descend(robust=False, rounds=15)

    @property
    def values(self) -> Values:
        return self._values(self._x)

    @property
    def residuals(self) -> Floats:
        """Seen less predicted."""
        return self._seen - self._predict(self.values)

    @property
    def rms_px(self) -> float:
        return rms(self.residuals[self.inliers])

    def learn(self) -> None:
        """Shrink each scatter's prior to what the data show (MacKay's update), and solve again."""
        places = [self._slices[name] for name, unknown in self._unknowns.items() if unknown.learned]
        for _ in range(8):
            variances, before = np.diag(self._covariance()), self._std.copy()
            for at in (at for at in places if self._free[at].all()):
                determined = np.sum(1 - variances[at] / self._std[at] ** 2)
                self._std[at] = max(np.sqrt(np.sum(self._x[at] ** 2) / max(determined, 1e-3)), _LEAST_LEARNED)
            self._descend(robust=False, rounds=1)
            if np.allclose(self._std, before, rtol=0.03):
                break

    def left_out(self) -> Iterator[tuple[Flags, Values]]:
        """The points of some views, and the solution without them, to first order."""
        for points, change in self._jackknife():
            yield points, self._values(self._x + change)

    def covariance_of(self, derive: Callable[[Values], Floats], names: list[str]) -> Floats:
        """Of quantities derived from the named unknowns.

        The formal covariance takes every corner's error as independent, which is seldom so. Each variance is
        therefore raised to the jackknife's over views, where that is larger.
        """
        columns = np.concatenate([np.arange(len(self._x))[self._slices[name]] for name in names])
        columns, here = columns[self._std[columns] > 0], derive(self.values)
        moved = (derive(self._values(self._x + _STEP * (np.arange(len(self._x)) == c))) for c in columns)
        slopes = np.array([(there - here) / _STEP for there in moved]).reshape(len(columns), len(here))
        formal = slopes.T @ self._covariance()[np.ix_(columns, columns)] @ slopes
        samples = np.array([change[columns] for _, change in self._jackknife()]) @ slopes
        jackknife = (len(samples) - 1) * samples.var(axis=0)
        widen = np.sqrt(np.maximum(jackknife / np.maximum(np.diag(formal), 1e-30), 1))
        return np.asarray(formal * np.outer(widen, widen))

    def _flat(self, pick: Callable[[Unknown], Floats | float]) -> Floats:
        parts = [np.broadcast_to(pick(unknown), unknown.start.shape).ravel() for unknown in self._unknowns.values()]
        return np.concatenate(parts, dtype=np.float64)

    def _values(self, x: Floats) -> Values:
        return {name: x[at].reshape(self._unknowns[name].start.shape) for name, at in self._slices.items()}

    def _structure(self) -> tuple[list[Ints], Ints]:
        """Unknowns that no point shares are differentiated together. Returns these groups, and each point's member."""
        groups, columns = [], []
        for name, unknown in self._unknowns.items():
            rows = 1 if unknown.owner is None else len(unknown.start)
            for group in np.arange(len(self._x))[self._slices[name]].reshape(rows, -1).T:
                if self._std[group].any():
                    groups.append(group)
                    columns.append(group[np.zeros(len(self._seen), int) if unknown.owner is None else unknown.owner])
        return groups, np.column_stack(columns)

    def _flag_outliers(self) -> None:
        distances = np.linalg.norm(self.residuals, axis=1)
        self.inliers = distances <= max(_OUTLIER_SIGMAS * _robust_noise(distances), _OUTLIER_PX)
        # What little fits of a view that mostly does not, fits by chance.
        shares = np.bincount(self._view_of, self.inliers) / np.maximum(np.bincount(self._view_of), 1)
        self.inliers &= shares[self._view_of] > 0.5

    def _linearise(self, *, robust: bool) -> None:
        """Leaves each run's part of the normal equations in `_parts`, in units of the noise."""
        residuals = self.residuals
        distances = np.linalg.norm(residuals, axis=1)
        if robust:
            noise = _robust_noise(distances)
            self._weights = 1 / np.hypot(noise, distances / 3)
        else:
            spare = max(2 * self.inliers.sum() - self._free.sum(), 1)
            self._weights = self.inliers / max(np.sqrt(np.sum(distances[self.inliers] ** 2) / spare), _LEAST_NOISE_PX)
        slopes = np.empty((len(self._seen), 2, len(self._groups)))
        for index, group in enumerate(self._groups):
            moved = self._x.copy()
            moved[group] += _STEP
            slopes[..., index] = self._predict(self._values(moved)) - self._seen + residuals
        slopes *= self._weights[:, None, None] / _STEP
        residuals *= self._weights[:, None]
        blocks = [slopes[run].reshape(-1, len(self._groups)) for run in self._runs]
        self._parts = [(b.T @ b, b.T @ residuals[run].ravel()) for b, run in zip(blocks, self._runs, strict=True)]
        self._changes: list[tuple[Flags, Floats]] = []

    def _equations(self, without: Flags | None = None) -> tuple[Floats, Floats]:
        precision = 1 / np.where(self._free, self._std, 1) ** 2
        normal, gradient = np.diag(precision), precision * (self._mean - self._x)
        for run, (block, pull) in zip(self._runs, self._parts, strict=True):
            if without is None or not without[run.start]:
                at = self._columns[run.start]
                normal[at[:, None], at] += block
                gradient[at] += pull
        return normal, gradient

    def _solved(self, normal: Floats, gradient: Floats, damping: float = 0) -> Floats:
        change = np.zeros_like(self._x)
        change[self._free] = cho_solve(self._factored(normal, damping), gradient[self._free])
        return change

    def _cost(self, x: Floats) -> float:
        misfit = (self._seen - self._predict(self._values(x))) * self._weights[:, None]
        return float(np.sum(misfit**2) + np.sum(((x - self._mean)[self._free] / self._std[self._free]) ** 2))

    def _descend(self, *, robust: bool, rounds: int) -> None:
        """Levenberg and Marquardt's method."""
        damping = 1e-5 if robust else 1e-10
        for _ in range(rounds):
            self._linearise(robust=robust)
            equations, cost = self._equations(), self._cost(self._x)
            while damping < 1e6:
                trial = self._x + self._solved(*equations, damping)
                if (gain := cost - self._cost(trial)) >= 0:
                    break
                damping *= 10
            else:
                return
            self._x, damping = trial, damping / 30
            if gain < (1 if robust else 0.01):
                break
        if not robust:
            self._linearise(robust=False)

    def _covariance(self) -> Floats:
        covariance = np.zeros((len(self._x), len(self._x)))
        normal = self._equations()[0]
        covariance[np.ix_(self._free, self._free)] = cho_solve(self._factored(normal, 0), np.eye(self._free.sum()))
        dragged = (np.eye(len(normal))[:, self._trusted] - covariance @ normal[:, self._trusted]) * self._std[
            self._trusted
        ]
        return np.asarray(covariance + dragged @ dragged.T)

    def _factored(self, normal: Floats, damping: float) -> object:
        normal = normal[np.ix_(self._free, self._free)]
        # The small floor outweighs rounding where the views leave a direction open.
        return cho_factor(normal + np.diag(np.diag(normal) * (damping + 1e-12)), check_finite=False)

    def _jackknife(self) -> list[tuple[Flags, Floats]]:
        if not self._changes:
            folds = self._view_of % _FOLDS
            self._changes = [(folds == n, self._solved(*self._equations(folds == n))) for n in np.unique(folds)]
        return self._changes


def _robust_noise(distances: Floats) -> float:
    """A coordinate's standard deviation, from the median of a Rayleigh distribution."""
    return max(float(np.median(distances)) / 1.177, _LEAST_NOISE_PX)


def rms(residuals: Floats) -> float:
    """Of the distances, as OpenCV reports it."""
    return float(np.sqrt(np.sum(residuals**2) / max(len(residuals), 1)))
