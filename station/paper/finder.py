"""Which objects a photo shows (section 5.2): those above the largest gap in the ranking."""

import math
from collections.abc import Sequence

import numpy as np

from station.answers import Found
from station.paper.canvas import Scope
from station.paper.model import Model
from station.paper.placing import footprint, found
from station.paper.search import Hypothesis, search, workroom
from station.photos import Pixels

_CHANCE = {False: 0.82, True: 0.95}
"""By whether the model is grey: the score that clutter reaches about as often as a true object falls to it."""
_FLOOR = -0.4
"""From `_CHANCE`: what a blank wall of the right colour can score. Nothing below is an answer."""
_SOFTNESS = 0.05
_LEAST_FURTHER_CONFIDENCE = 0.2
_SAME_PIXELS = 0.5


class Finder:
    """Names each object at most once, and its best guess even if unsure. Safe to share between threads."""

    def __init__(self, models: Sequence[Model], scope: Scope) -> None:
        self._models, self._scope = models, scope

    def find(self, pixels: Pixels) -> tuple[Found, ...]:
        ranked = sorted(search(self._models, pixels, self._scope), key=_margin, reverse=True)
        ranked = [hypothesis for hypothesis in ranked if _margin(hypothesis) > _FLOOR]
        if not ranked:
            return ()
        # The floor closes the ranking, so that a photo can show every trained object.
        count = 1 + int(np.argmax(-np.diff([*map(_margin, ranked), _FLOOR])))
        shapes, seen = [footprint(hypothesis) for hypothesis in ranked], workroom(self._models)
        answers: list[Found] = []
        explained: set[int] = set()
        for rank, hypothesis in enumerate(ranked[:count]):
            if rank in explained:
                continue
            # Look-alikes that claim the same pixels are other names for this object, not further objects.
            rivals = [i for i in range(rank + 1, len(ranked)) if shapes[rank].share_under(shapes[i]) > _SAME_PIXELS]
            explained.update(rivals)
            confidence = _confidence(_margin(hypothesis), [_margin(ranked[i]) for i in rivals])
            if not answers or confidence >= _LEAST_FURTHER_CONFIDENCE:
                answers.append(found(hypothesis, confidence, seen))
        return tuple(sorted(answers, key=lambda answer: -answer.confidence))


def _margin(hypothesis: Hypothesis) -> float:
    return hypothesis.score - _CHANCE[hypothesis.model.grey]


def _confidence(margin: float, rivals: list[float]) -> float:
    """The hypothesis's share of a soft maximum over itself, its rivals and clutter."""
    return 1 / sum(math.exp((other - margin) / _SOFTNESS) for other in (margin, 0, *rivals))
