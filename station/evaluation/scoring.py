"""One photo's answer, judged against its truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from station.answers import Answer, Found
from station.evaluation.matching import match, pose_errors, pose_is_right
from station.evaluation.truth import TrueObject


@dataclass(frozen=True)
class Outcome:
    """What became of one true object."""

    true: TrueObject
    found: Found | None
    errors: dict[str, float] = field(default_factory=dict)
    posed: bool | None = None
    """None if the truth has no pose."""
    posed_symmetric: bool | None = None


@dataclass(frozen=True)
class Scored:
    photo: Path
    answer: Answer
    outcomes: tuple[Outcome, ...]
    extras: tuple[Found, ...]
    """Answers that match no object."""

    @property
    def named(self) -> bool | None:
        """Whether the first answer names the object. None unless the photo shows just one."""
        return self._first == self.outcomes[0].true.name if len(self.outcomes) == 1 else None

    @property
    def exact(self) -> bool:
        return self.answer.error is None and not self.extras and all(outcome.found for outcome in self.outcomes)

    @property
    def judged(self) -> list[tuple[float, bool]]:
        """Each answer's confidence, and whether it is right."""
        right = [(outcome.found.confidence, True) for outcome in self.outcomes if outcome.found]
        return right + [(found.confidence, False) for found in self.extras]

    @property
    def namings(self) -> list[tuple[str | None, str | None]]:
        """What was there and what it was called, each such pair once. None is nothing.

        With one object or none, that is the first answer. With more, it is the answer at each object's box.
        """
        if self.answer.error is not None:
            return []
        if len(self.outcomes) <= 1:
            return [(self.outcomes[0].true.name if self.outcomes else None, self._first)]
        missed = [outcome.true for outcome in self.outcomes if not outcome.found]
        boxed = [true for true in missed if true.box]
        rivals = zip(boxed, match(boxed, self.extras, any_name=True), strict=True)
        pairs = [
            *((outcome.true.name, outcome.true.name) for outcome in self.outcomes if outcome.found),
            *((true.name, rival.name if rival else None) for true, rival in rivals),
            *((true.name, None) for true in missed if not true.box),
        ]
        return list(dict.fromkeys(pairs))

    @property
    def _first(self) -> str | None:
        return self.answer.objects[0].name if self.answer.objects else None


def score(photo: Path, truth: Sequence[TrueObject], answer: Answer) -> Scored:
    matches = match(truth, answer.objects)
    outcomes = tuple(_outcome(true, found, photo) for true, found in zip(truth, matches, strict=True))
    extras = list(answer.objects)
    for found in filter(None, matches):
        extras.remove(found)
    return Scored(photo, answer, outcomes, tuple(extras))


def _outcome(true: TrueObject, found: Found | None, photo: Path) -> Outcome:
    if not true.pose:
        return Outcome(true, found)
    if found is None:
        return Outcome(true, None, posed=False, posed_symmetric=False)
    strict, symmetric = (pose_is_right(true, found, photo, symmetric=allowed) for allowed in (False, True))
    return Outcome(true, found, pose_errors(true, found), strict, symmetric)
