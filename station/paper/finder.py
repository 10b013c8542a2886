"""Which objects a photo shows (section 5.2): those above the largest gap in the ranking."""

import math
from collections.abc import Sequence

import numpy as np

from station.answers import Found
from station.paper.canvas import Scope
from station.paper.likelihood import Words
from station.paper.model import Model
from station.paper.placing import footprint, found
from station.paper.search import Hypothesis, fit_at, search, workroom
from station.photos import Pixels

# A margin is a score less what chance explains. Over `_SOFTNESS`, it is the log odds that the object is there: these
# are the weights of a logistic fit to right and wrong hypotheses in cluttered scenes.
_BESIDE_PX = 16
_BESIDE_WEIGHT = 0.72
_CHANCE = 0.44
_CHANCE_IN_GREY = 0.03
_CHANCE_FOR_EACH_LOG_CANVAS = 0.012
_SOFTNESS = 0.025

_FLOOR = -0.04
"""No answer has a lower margin."""
_LENIENCY_A_DEGREE = 0.025
"""Lowers the floor for a model of few views, whose true matches score less."""
_MOST_LENIENCY = 0.28
_SAME_PIXELS = 0.5


class Finder:
    """Names each object at most once. Safe to share between threads."""

    def __init__(self, models: Sequence[Model], scope: Scope) -> None:
        self._models, self._scope = models, scope
        self._chance = _CHANCE + _CHANCE_FOR_EACH_LOG_CANVAS * math.log(scope.count())

    def find(self, pixels: Pixels) -> tuple[Found, ...]:
        seen = workroom(self._models)
        margins = self._ranking(search(self._models, pixels, self._scope), seen)

        # Look-alikes that claim the same pixels are other names for one object, not further objects.
        shapes = {hypothesis: footprint(hypothesis) for hypothesis in margins}
        rivals: dict[Hypothesis, list[float]] = {}
        for hypothesis, shape in shapes.items():
            owner = next((owner for owner in rivals if shapes[owner].share_under(shape) > _SAME_PIXELS), hypothesis)
            rivals.setdefault(owner, []).append(margins[hypothesis])
        if not rivals:
            return ()

        confidences = {hypothesis: _confidence(claims) for hypothesis, claims in rivals.items()}
        # The gap is taken between probabilities, where two sure objects lie close however their scores differ.
        # A 0 closes the ranking, so that a photo can show every trained object.
        count = 1 + int(np.argmax(-np.diff([*(_confidence(claims[:1]) for claims in rivals.values()), 0])))
        answers = (found(hypothesis, confidences[hypothesis], seen) for hypothesis in list(rivals)[:count])
        return tuple(sorted(answers, key=lambda answer: -answer.confidence))

    def _ranking(self, hypotheses: list[Hypothesis], seen: Words) -> dict[Hypothesis, float]:
        """One hypothesis for each object that may be there, with its margin; the greatest first."""
        margins = {hypothesis: self._margin(hypothesis, seen) for hypothesis in hypotheses}
        ranking: dict[Hypothesis, float] = {}
        for place in sorted(margins, key=lambda each: -margins[each]):
            model = place.model
            floor = _FLOOR - min(_LENIENCY_A_DEGREE * model.gap_deg, _MOST_LENIENCY)
            if margins[place] > floor and all(model is not each.model for each in ranking):
                # The margin tells best where the object is, and the density which side it shows.
                sides = (each for each in hypotheses if each.model is model and each.distance_to(place) <= _BESIDE_PX)
                ranking[max(sides, key=lambda each: each.score)] = margins[place]
        return ranking

    def _margin(self, hypothesis: Hypothesis, seen: Words) -> float:
        """A patch that only has the object's colours fits nearly as well a little to the side. The object does not."""
        node, x, y, roll, size = hypothesis.place
        steps = ((_BESIDE_PX, 0), (-_BESIDE_PX, 0), (0, _BESIDE_PX), (0, -_BESIDE_PX))
        beside = sum(fit_at(hypothesis, (node, x + dx, y + dy, roll, size), 1, seen) for dx, dy in steps) / len(steps)
        return hypothesis.score - _BESIDE_WEIGHT * beside - self._chance - _CHANCE_IN_GREY * hypothesis.model.grey


def _confidence(claims: list[float]) -> float:
    """The first margin's share of a soft maximum over all claims to some pixels, and clutter's."""
    return 1 / sum(math.exp((other - claims[0]) / _SOFTNESS) for other in (*claims, 0))
