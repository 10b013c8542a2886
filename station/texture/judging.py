"""From densities to answers, by what held-out images showed: how sure to be, and how far is like no class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax, stdtrit

from station.texture.gaussians import Doubles, Labels

_FALSE_ALARMS = 2e-4
"""Under a normal law. Real images stray further, and about ten times as many are rejected."""
_OUTLIER_DEVIATIONS = 6
_LEAST_DEVIATION = 0.05
_MOST_SHARPENING = 8.0
_HARD_SHARE = 0.1
_TINY = 1e-12


class Measured(NamedTuple):
    """Tiles, as `Gaussians.measure` gives them."""

    densities: Doubles
    distances: Doubles

    @staticmethod
    def joined(parts: Sequence["Measured"]) -> "Measured":
        return Measured(*map(np.concatenate, zip(*parts, strict=True)))


class Ruling(NamedTuple):
    label: int
    confidence: float
    familiar: bool


@dataclass(frozen=True, eq=False)
class Judge:
    gain: float
    """On log densities. Features are far from independent, so that these overstate the evidence."""
    limits: Doubles
    """For each class, the distance beyond which a tile is not of it."""
    sharpening: float = 1.0
    """The power of several tiles' mean probabilities, as they know more together than each alone."""

    def tiles(self, measured: Measured) -> tuple[Doubles, Doubles]:
        """Probabilities, (tiles, classes), and how far inside its class's limit each tile lies."""
        densities, distances = measured
        return softmax(self.gain * densities, axis=1), self.limits[densities.argmax(axis=1)] - distances

    def image(self, measured: Measured) -> Ruling:
        """An image is like no class if most of its tiles are."""
        logs, familiar = self.pooled(measured)
        chances = softmax(logs * (self.sharpening if len(measured.distances) > 1 else 1))
        return Ruling(int(chances.argmax()), float(chances.max()), familiar)

    def pooled(self, measured: Measured) -> tuple[Doubles, bool]:
        chances, margins = self.tiles(measured)
        familiar = bool(np.mean(margins >= 0) >= 0.5)
        return np.log((chances[margins >= 0] if familiar else chances).mean(axis=0) + _TINY), familiar


def calibrate(images: Sequence[Measured], labels: Labels, independent: int) -> Judge:
    """`images` were each measured by a model that had not seen them; `independent` counts copies once."""
    densities, distances = Measured.joined(images)
    counts = np.array([len(image.distances) for image in images])
    own = labels.repeat(counts)
    densities = densities - densities.max(axis=1, keepdims=True)
    unit = 1 / (np.median(-np.sort(densities)[:, -2]) + _TINY)
    gain = _best_factor(densities, own, independent, (1e-3 * unit, 1e3 * unit))
    judge = Judge(gain, _limits(distances, own, independent))
    if not (several := np.flatnonzero(counts > 1)).size:
        return judge
    logs = np.stack([judge.pooled(images[number])[0] for number in several.tolist()])
    sharpening = _best_factor(logs, labels[several], min(independent, len(several)), (1, _MOST_SHARPENING))
    return Judge(gain, judge.limits, sharpening)


def _best_factor(scores: Doubles, labels: Labels, images: int, bounds: tuple[float, float]) -> float:
    rows = np.arange(len(labels))
    rivals = np.where(np.arange(scores.shape[1]) == labels[:, None], -np.inf, scores).argmax(axis=1)
    # A few images without an error are no ground for certainty, so one more is assumed, among the hardest.
    leads = scores[rows, labels] - scores[rows, rivals]
    hard = leads <= np.quantile(leads, _HARD_SHARE)
    doubt = np.minimum(hard / hard.mean() / (images + 2), 0.5)

    def loss(log_factor: float) -> float:
        logs = log_softmax(np.exp(log_factor) * scores, axis=1)
        return -float(((1 - doubt) * logs[rows, labels] + doubt * logs[rows, rivals]).mean())

    return float(np.exp(minimize_scalar(loss, bounds=np.log(bounds), method="bounded").x))


def _limits(distances: Doubles, labels: Labels, images: int) -> Doubles:
    classes = range(labels.max() + 1)

    def each(statistic: Callable[[Doubles], np.floating], kept: NDArray[np.bool_]) -> Doubles:
        return np.array([statistic(distances[kept & (labels == label)]) for label in classes])

    # One blank image in a class must not open it to everything.
    errors = distances - each(np.median, np.ones(len(labels), bool))[labels]
    kept = errors <= _OUTLIER_DEVIATIONS * max(1.4826 * float(np.median(np.abs(errors))), _LEAST_DEVIATION)
    variances = each(np.var, kept) * images / (images - len(classes))
    # Half its own and half that of all, as a class may have few images.
    deviations = np.maximum(np.sqrt((variances + variances.mean()) / 2), _LEAST_DEVIATION)
    reach = -float(stdtrit(images - len(classes), _FALSE_ALARMS)) * np.sqrt(1 + len(classes) / images)
    return np.asarray(each(np.mean, kept) + reach * deviations)
