"""From a method's sightings to the objects that are answered."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from station.answers import Claim, Found, Sighting

Choice = tuple[Claim, float]
"""With its confidence."""
Rule = Callable[[Sequence[Sighting]], list[Choice]]


def rivals(claims: Iterable[Claim]) -> list[Claim]:
    """Each object's best claim, the likeliest first. Its other poses add nothing to its odds."""
    best: dict[str, Claim] = {}
    for claim in sorted(claims, key=lambda claim: -claim.log_odds):
        best.setdefault(claim.subject.name, claim)
    return list(best.values())


def shares(log_odds: Sequence[float]) -> list[float]:
    """A soft maximum over these and clutter, whose share is last."""
    top = max([*log_odds, 0.0])
    odds = [math.exp(value - top) for value in (*log_odds, 0.0)]
    total = sum(odds)
    return [value / total for value in odds]


def each_on_its_own(sightings: Sequence[Sighting], threshold: float) -> list[Choice]:
    """Any number of objects, and any number of a kind. The threshold is for any of them against clutter, so that one
    of three look-alikes is still answered, with its third of the confidence.
    """
    contests = map(rivals, sightings)
    return [_choice(each) for each in contests if 1 - shares([claim.log_odds for claim in each])[-1] > threshold]


def above_the_largest_gap(sightings: Sequence[Sighting]) -> list[Choice]:
    """The paper's rule (equations 24 to 26), which names each object once at most."""
    best = rivals(claim for sighting in sightings for claim in sighting)
    kept = {claim for claim in best if claim.log_odds > claim.subject.least_log_odds}
    ranking = [claims for sighting in sightings if (claims := rivals(kept.intersection(sighting)))]
    if not ranking:
        return []
    ranking.sort(key=lambda claims: -claims[0].log_odds)
    # The gap is taken between probabilities, where two sure objects lie close however their scores differ.
    # A 0 closes the ranking, so that a photo can show every trained object.
    count = 1 + int(np.argmax(-np.diff([*(shares([claims[0].log_odds])[0] for claims in ranking), 0])))
    return [_choice(claims) for claims in ranking[:count]]


def found(claim: Claim, confidence: float) -> Found:
    outline = claim.outline()
    points = np.concatenate(outline)
    low, high = np.rint([points.min(axis=0), points.max(axis=0)]).astype(int).tolist()
    return Found(
        name=claim.subject.name,
        confidence=confidence,
        box=(low[0], low[1], high[0] - low[0] + 1, high[1] - low[1] + 1),
        pose=claim.refined() if claim.refined else claim.pose,
        outline=outline,
        model=claim.subject.model,
        symmetry=claim.subject.symmetry,
        camera_from_object=claim.metric() if claim.metric else None,
    )


def _choice(claims: Sequence[Claim]) -> Choice:
    return claims[0], shares([claim.log_odds for claim in claims])[0]
