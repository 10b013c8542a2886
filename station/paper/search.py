"""The maximum likelihood search (equations 20 and 22): each object's best pose in a photo, coarse to fine."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from station.paper.canvas import STRIDES, Canvas, Scope, canvases
from station.paper.features import CELLS, as_grey, grid_features
from station.paper.likelihood import SIZE_STEP, Place, Words, climb, quality, sweep
from station.paper.model import Model
from station.photos import Pixels

_AREA_POWER = 0.12
"""Equation 19 alone lets a small, thin view win by chance, so larger evidence counts a little more."""
_USUAL_AREA = 6400.0
_SKETCHES_AN_OBJECT = 24
_KEPT = ((48, 3, 24), (16, 1, 12), (6, 1, 12))
"""For each scale: the best hypotheses overall, and how many more for each of how many of the best objects."""


@dataclass(eq=False, slots=True)
class Hypothesis:
    model: Model
    canvas: Canvas
    place: Place
    score: float
    """The mean quality over the scales tried so far, weighted by the area. About 1 for a true object."""


def search(models: Sequence[Model], photo: Pixels, scope: Scope) -> list[Hypothesis]:
    """The best hypothesis of each of the likeliest objects, best first."""
    hypotheses = _proposals(models, photo, scope)
    seen = workroom(models)
    # More canvases give chance more tries, so more hypotheses must be kept to be sure of the right one.
    breadth = round((len(scope.rolls()) * len(scope.sizes())) ** 0.3)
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
    return _best(hypotheses, 0, 1, len(models))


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
    proposals = []
    for (grey, zoom), group in alike.items():
        for canvas in canvases(shown[grey], scope, zoom, max(model.radius for model in group)):
            features = grid_features(canvas.pixels(), CELLS[0])
            for model in group:
                nodes, cells, densities, gains = model.sketches
                best = sweep(features, cells, densities, model.radius // CELLS[0])
                scores = best[:, 0] * gains * (model.areas[nodes] * _evidence(model, canvas.t_z)) ** _AREA_POWER
                top = np.argsort(-scores)[:_SKETCHES_AN_OBJECT]
                places = zip(nodes[top].tolist(), *(CELLS[0] * best[top, 1:].T.astype(int)).tolist(), strict=True)
                proposals += [
                    Hypothesis(model, canvas, (node, x, y, 0, 0), score)
                    for (node, x, y), score in zip(places, scores[top].tolist(), strict=True)
                ]
    return proposals


def _best(hypotheses: list[Hypothesis], overall: int, each: int, objects: int) -> list[Hypothesis]:
    kept: list[Hypothesis] = []
    counts: dict[Model, int] = {}
    for rank, hypothesis in enumerate(sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)):
        count = counts.get(hypothesis.model, 0)
        if rank < overall or (count < each and (count or len(counts) < objects)):
            kept.append(hypothesis)
            counts[hypothesis.model] = count + 1
    return kept
