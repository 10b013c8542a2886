"""What a photo may show, by the models in a folder."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from station.answers import Claim, Sighting
from station.calibration.pose import Floats
from station.learned.judging import Judge
from station.learned.keeping import Kept
from station.learned.model import Namer, head_of, subject_of
from station.learned.placing import outline_of, pose_of
from station.learned.search import SURE, Hypothesis, Search
from station.learned.tiling import SMALLEST_PX, tiles_of, zooms_for
from station.photos import Pixels
from station.pretrained.backbone import Backbone
from station.progress import Progress, silent
from station.threads import WORKERS
from station.workspace.names import folder_of

CLOSER = 1.55
_FAINTEST = -6.0
"""Weaker claims are dropped."""
_SMALL_PX = 250_000


class Finder:
    """Safe to share between threads. A model is read when a photo first calls for it."""

    threshold = 0.5

    def __init__(
        self, folder: Path, *, weights: Path | None, smallest: float | None = None, progress: Progress = silent
    ) -> None:
        namer = Namer.load(folder) if Namer.path(folder).exists() else None
        self._names = list(namer.digests) if namer else []
        self._paths = {name: path for name in self._names if (path := folder / f"{folder_of(name)}.npz").exists()}
        heads = {name: head_of(path) for name, path in self._paths.items()}
        self.subjects = {name: subject_of(name, head) for name, head in heads.items()}
        self.made_from = {name: head["made_from"] for name, head in heads.items()}
        self._smallest, self._progress = smallest or SMALLEST_PX, progress
        if namer:
            self.backbone = Backbone(weights, threads=WORKERS)
            models = Kept([self._paths.get(name) for name in self._names])
            self.search = Search(self.backbone, namer.network, models, Judge.load())

    def sightings(self, pixels: Pixels) -> Sequence[Sighting]:
        size, zooms = (pixels.shape[1], pixels.shape[0]), zooms_for(pixels, self._smallest)
        hypotheses = self._searched(pixels, zooms, [])
        # A small, thin or covered object often shows when it is larger, and a small photo has the time for that.
        small = size[0] * size[1] * zooms[0] ** 2 < _SMALL_PX
        if small and not any(each.log_odds[0] > SURE - 1 for each in hypotheses):
            hypotheses = self._searched(pixels, [CLOSER * zooms[0]], hypotheses)
        groups = _grouped(hypotheses)
        gains = _company(np.array([rivals[0].log_odds[0] for rivals in groups]))
        claims = (
            [c for each in rivals for c in self._claims(each, size, gain)]
            for rivals, gain in zip(groups, gains, strict=True)
        )
        return [sorted(rivals, key=lambda claim: -claim.log_odds) for rivals in claims if rivals]

    def _searched(self, pixels: Pixels, zooms: list[float], earlier: list[Hypothesis]) -> list[Hypothesis]:
        hypotheses = list(earlier)
        for tile in tiles_of(pixels, self.backbone, zooms, self._progress):
            hypotheses += self.search.hypotheses(pixels, tile, self.search.leads(tile), hypotheses)
        return hypotheses

    def _claims(self, hypothesis: Hypothesis, size: tuple[int, int], gain: float) -> list[Claim]:
        model = hypothesis.model
        subject = subject_of(self._names[hypothesis.index], model.head)
        return [
            Claim(
                subject=subject,
                pose=pose_of(placement, model, size),
                log_odds=log_odds + gain,
                outline=partial(outline_of, placement, model.templates),
            )
            for placement, log_odds in zip(hypothesis.placements, hypothesis.log_odds.tolist(), strict=True)
            if log_odds > _FAINTEST
        ]


def _company(log_odds: Floats) -> list[float]:
    """What the other sightings add to each one's log odds. Where they are mostly strangers, it is likely one too."""
    chances = (1 + np.tanh(log_odds / 2)) / 2
    known, strange = chances.sum() - chances, (1 - chances).sum() - (1 - chances)
    return list(map(float, np.log(4 * (known + 0.5) / (strange + 1)).clip(-0.9, 1.8)))


def _grouped(hypotheses: Iterable[Hypothesis]) -> list[list[Hypothesis]]:
    """Those that claim the same pixels are rivals. The likeliest of each group comes first."""
    groups: list[list[Hypothesis]] = []
    for hypothesis in sorted(hypotheses, key=lambda each: -each.log_odds[0]):
        for rivals in groups:
            alike = any(rival.index == hypothesis.index for rival in rivals)
            if _same_pixels(hypothesis.hull, rivals[0].hull, alike=alike):
                rivals.append(hypothesis)
                break
        else:
            groups.append([hypothesis])
    return groups


def _same_pixels(one: Floats, other: Floats, *, alike: bool) -> bool:
    """A small object may stand before a large one, but a part of an object is not another of its kind."""
    if (
        min(len(one), len(other)) < 3
        or np.any(one.min(axis=0) > other.max(axis=0))
        or np.any(other.min(axis=0) > one.max(axis=0))
    ):
        return False
    both, areas = cv2.intersectConvexConvex(one, other)[0], (cv2.contourArea(one), cv2.contourArea(other))
    return both > 0.55 * min(areas) if alike else both > 0.55 * (sum(areas) - both)
