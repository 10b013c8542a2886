"""What may be an object in a photo: the search's hypotheses, weighed against chance and grouped by their pixels."""

import math
from collections.abc import Sequence
from functools import partial

import station.compiling  # noqa: F401
from station.answers import Claim, Sighting, Subject
from station.paper.canvas import Scope
from station.paper.likelihood import Words
from station.paper.model import Model
from station.paper.placing import Footprint, footprint, outline, pose_at, refined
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
_HOPELESS = 4.0
"""No further view makes up for log odds this far below the floor."""
_SAME_PIXELS = 0.5


class Finder:
    """Safe to share between threads."""

    def __init__(self, models: Sequence[Model], scope: Scope) -> None:
        self._models, self._scope = models, scope
        self._chance = _CHANCE + _CHANCE_FOR_EACH_LOG_CANVAS * math.log(scope.count())
        self.subjects = {model.name: _subject(model) for model in models}
        self.made_from = {model.name: model.made_from for model in models}

    def sightings(self, pixels: Pixels) -> list[Sighting]:
        seen = workroom(self._models)
        odds = {each: self._margin(each, seen) / _SOFTNESS for each in search(self._models, pixels, self._scope)}
        leading = self._leading(odds)

        # Look-alikes that claim the same pixels are other names for one object, not further objects.
        shapes: dict[Hypothesis, Footprint] = {}
        groups: dict[Hypothesis, list[Claim]] = {}
        for hypothesis, log_odds in leading.items():
            if log_odds > self._floor(hypothesis):
                shape = shapes[hypothesis] = footprint(hypothesis)
                owner = next((each for each in groups if shapes[each].share_under(shape) > _SAME_PIXELS), hypothesis)
                groups.setdefault(owner, []).append(self._claim(hypothesis, log_odds, seen))

        # The rest seldom become answers, so nearness must do for them: overlaps would take as long as the search.
        best = {hypothesis.model: log_odds for hypothesis, log_odds in leading.items()}
        rest = {each: min(value, math.nextafter(best[each.model], -math.inf)) for each, value in odds.items()} | leading
        for hypothesis in sorted(rest.keys() - shapes.keys(), key=lambda each: (-rest[each], each.place)):
            if rest[hypothesis] > self._floor(hypothesis) - _HOPELESS:
                owner = next((each for each in groups if each.distance_to(hypothesis) < _reach(each)), hypothesis)
                groups.setdefault(owner, []).append(self._claim(hypothesis, rest[hypothesis], seen))
        return [sorted(claims, key=lambda claim: -claim.log_odds) for claims in groups.values()]

    def _leading(self, odds: dict[Hypothesis, float]) -> dict[Hypothesis, float]:
        """One hypothesis for each object, with its log odds; the greatest first."""
        leading: dict[Hypothesis, float] = {}
        for place in sorted(odds, key=lambda each: -odds[each]):
            if all(place.model is not each.model for each in leading):
                # The margin tells best where the object is, and the density which side it shows.
                better = (each for each in odds if each.model is place.model and each.score > place.score)
                sides = [place, *(each for each in better if each.distance_to(place) <= _BESIDE_PX)]
                leading[max(sides, key=lambda each: each.score)] = odds[place]
        return leading

    def _margin(self, hypothesis: Hypothesis, seen: Words) -> float:
        """A patch that only has the object's colours fits nearly as well a little to the side. The object does not."""
        node, x, y, roll, size = hypothesis.place
        steps = ((_BESIDE_PX, 0), (-_BESIDE_PX, 0), (0, _BESIDE_PX), (0, -_BESIDE_PX))
        beside = sum(fit_at(hypothesis, (node, x + dx, y + dy, roll, size), 1, seen) for dx, dy in steps) / len(steps)
        return hypothesis.score - _BESIDE_WEIGHT * beside - self._chance - _CHANCE_IN_GREY * hypothesis.model.grey

    def _floor(self, hypothesis: Hypothesis) -> float:
        return self.subjects[hypothesis.model.name].least_log_odds

    def _claim(self, hypothesis: Hypothesis, log_odds: float, seen: Words) -> Claim:
        return Claim(
            subject=self.subjects[hypothesis.model.name],
            pose=pose_at(hypothesis),
            log_odds=log_odds,
            outline=partial(outline, hypothesis),
            refined=partial(refined, hypothesis, seen),
        )


def _subject(model: Model) -> Subject:
    return Subject(
        name=model.name,
        model=f"paper{'-grey' * model.grey}-{model.made_from[-12:]}",
        symmetry=model.symmetry,
        px_per_mm=model.px_per_mm,
        least_log_odds=(_FLOOR - min(_LENIENCY_A_DEGREE * model.gap_deg, _MOST_LENIENCY)) / _SOFTNESS,
    )


def _reach(hypothesis: Hypothesis) -> float:
    """The radius of a disc as large as its silhouette."""
    return math.sqrt(hypothesis.model.areas[hypothesis.place[0]] / math.pi)
