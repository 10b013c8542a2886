"""The maximum likelihood search (equations 20 and 22): the objects' best poses in a photo, coarse to fine."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from station.paper.canvas import STRIDES, Canvas, Scope, canvases
from station.paper.features import CELLS, Floats32, as_grey, grid_features
from station.paper.likelihood import SIZE_STEP, Place, Words, climb, quality
from station.paper.model import Model
from station.paper.sweep import shortlist, sweep
from station.photos import Pixels

_AREA_POWER = 0.12
"""Equation 19 alone lets a small, thin view win by chance, so larger evidence counts a little more."""
_USUAL_AREA = 6400.0
_TRIES = 120
_PROPOSALS = 16
_MOST_PROPOSALS = 5000
_KEPT = ((48, 4, 24), (16, 1, 12), (6, 1, 12))
"""For each scale: the best hypotheses overall, and how many more for each of how many of the best objects."""


@dataclass(eq=False, slots=True)
class Hypothesis:
    model: Model
    canvas: Canvas
    place: Place
    score: float
    """The mean quality over the scales tried so far, weighted by the area. About 1 for a true object."""

    def distance_to(self, other: "Hypothesis") -> float:
        """Between their middles, in pixels of this one's model."""
        own, others = (each.canvas.photo_from_canvas @ (*each.place[1:3], 1) for each in (self, other))
        return math.dist(own, others) * self.model.zoom * 100 / self.canvas.t_z


def search(models: Sequence[Model], photo: Pixels, scope: Scope) -> list[Hypothesis]:
    """The best hypotheses of the likeliest objects."""
    scope.check_size(photo, max(model.zoom for model in models))
    hypotheses = _proposals(models, photo, scope)
    seen = workroom(models)
    # More canvases give chance more tries, so more hypotheses must be kept to be sure of the right one.
    breadth = round(scope.count() ** 0.3)
    for level, (overall, each, objects) in enumerate(_KEPT):
        distinct = {}
        for hypothesis in _best(hypotheses, overall * breadth, each, objects):
            model, canvas = hypothesis.model, hypothesis.canvas
            arguments = canvas.features(level), CELLS[level], STRIDES[level], *model.levels[level]
            fit, place = climb(*arguments, hypothesis.place, seen, canvas.freedom)
            if (model, canvas, place) not in distinct:
                fit = (fit + sum(fit_at(hypothesis, place, coarser, seen) for coarser in range(level))) / (level + 1)
                t_z = canvas.t_z * SIZE_STEP ** place[4]
                score = fit * float(model.areas[place[0]] * _evidence(model, t_z)) ** _AREA_POWER
                distinct[model, canvas, place] = Hypothesis(model, canvas, place, score)
        hypotheses = list(distinct.values())
    return hypotheses


def workroom(models: Sequence[Model]) -> Words:
    return np.empty((2, max(model.radius for model in models) ** 2), np.uint32)


def fit_at(hypothesis: Hypothesis, place: Place, level: int, seen: Words) -> float:
    features = hypothesis.canvas.features(level)
    return quality(features, CELLS[level], STRIDES[level], *hypothesis.model.levels[level], place, seen)


def _evidence(model: Model, t_z: float) -> float:
    """What a pixel of the model's silhouette is worth. Enlarging a small object adds cells, but no evidence."""
    return min(t_z / 100 / model.zoom, 1) ** 2 / _USUAL_AREA


def _proposals(models: Sequence[Model], photo: Pixels, scope: Scope) -> list[Hypothesis]:
    alike = defaultdict(list)
    for model in models:
        alike[model.grey, model.zoom].append(model)
    shown = {grey: as_grey(photo) if grey else photo for grey in {model.grey for model in models}}
    proposals: list[Hypothesis] = []
    for (grey, zoom), group in alike.items():
        for canvas in canvases(shown[grey], scope, zoom, max(model.radius for model in group)):
            features = grid_features(canvas.pixels(), CELLS[0])
            proposals += [each for model in group for each in _sketched(model, canvas, features)]
            if len(proposals) > 2 * _MOST_PROPOSALS:
                proposals = _best(proposals, _MOST_PROPOSALS, *_KEPT[0][1:])
    return proposals


def _sketched(model: Model, canvas: Canvas, features: Floats32) -> list[Hypothesis]:
    nodes, cells, densities, gains = model.sketches
    # A model of few sketches gets more places for each, so that every object has as many tries.
    best = sweep(features, cells, densities, model.radius // CELLS[0], math.ceil(_TRIES / len(nodes)))
    best[..., 0] *= gains * (model.areas[nodes] * _evidence(model, canvas.t_z)) ** _AREA_POWER
    return [
        Hypothesis(model, canvas, (node, CELLS[0] * column, CELLS[0] * row, 0, 0), score)
        for node, column, row, score in shortlist(best, nodes, _PROPOSALS)
    ]


def _best(hypotheses: list[Hypothesis], overall: int, each: int, objects: int) -> list[Hypothesis]:
    kept: list[Hypothesis] = []
    counts: dict[Model, int] = {}
    for rank, hypothesis in enumerate(sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)):
        count = counts.get(hypothesis.model, 0)
        if rank < overall or (count < each and (count or len(counts) < objects)):
            kept.append(hypothesis)
            counts[hypothesis.model] = count + 1
    return kept
