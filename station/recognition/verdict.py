"""The one answer that several views give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from station.answers import Found
from station.recognition.fusion import Candidate

_LISTED_FROM = 0.001


@dataclass(frozen=True, kw_only=True)
class Verdict:
    found: Found | None
    """In the first view that shows it, with the confidence of all views. None if no object is likely enough."""
    view: int
    """The number of that view, from 0."""
    views: tuple[Found | None, ...]
    """The same object in each view. None where it was missed, or seen in a pose that the known turn rules out."""
    pose_confidence: float | None
    """The pose's share among those that any view claimed for this object. It needs the turns."""
    candidates: dict[str, float]
    """The probability of each object that may be it, the likeliest first."""
    unknown: float
    """The probability that it is none of the trained objects."""

    @classmethod
    def of(cls, candidates: Sequence[Candidate], count: int, *, least: float) -> "Verdict":
        """An answer needs more than the probability `least`. A guess also needs a view that chance does not explain."""
        likely = (each for each in candidates[:1] if each.probability > least)
        best = next((each for each in likely if each.probability > 0.5 or each.anchor.above_chance), None)
        views: tuple[Found | None, ...] = (None,) * count
        if best:
            views = tuple(replace(seen.answer, confidence=best.probability) if seen else None for seen in best.views)
        view = next((number for number, found in enumerate(views) if found), 0)
        return cls(
            found=views[view],
            view=view,
            views=views,
            pose_confidence=best.pose_probability if best else None,
            candidates={each.name: each.probability for each in candidates if each.probability >= _LISTED_FROM},
            unknown=max(0.0, 1 - sum(each.probability for each in candidates)),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "objects": [self.found.to_json()] if self.found else [],
            "pose_confidence": self.pose_confidence and round(self.pose_confidence, 4),
            "candidates": {name: round(probability, 4) for name, probability in self.candidates.items()},
            "unknown": round(self.unknown, 4),
            "views": [found and found.to_json() for found in self.views],
        }
