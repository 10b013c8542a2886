"""Rates, confusions and pose errors over a folder of photos."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from station.answers import Answer
from station.errors import StationError
from station.evaluation.scoring import Scored, score
from station.evaluation.truth import read_truth
from station.progress import Progress, silent
from station.workspace.names import key_of

RATES = {
    "class": "photos of one object whose first answer names it",
    "found": "objects named, and boxed where the truth has a box",
    "pose": "objects found with a right pose",
    "pose_symmetric": "objects found with a right pose, or one that looks the same",
    "exact": "photos with every object found and nothing more",
}
SURE = 0.9
CONFIDENCE = {
    "sure_are_right": f"answers at {SURE} or more are right",
    "right_are_sure": f"right answers reach {SURE}",
}
NOTHING = "(nothing)"
SHOWN_CONFUSIONS = 10


@dataclass(frozen=True)
class Rate:
    right: int
    total: int

    @property
    def percent(self) -> float:
        return 100 * self.right / self.total


@dataclass(frozen=True)
class Spread:
    median: float
    p90: float


@dataclass(frozen=True)
class Confusion:
    true: str | None
    """None for a photo that shows no known object."""
    answered: str | None
    """None if there was no answer."""
    photos: int


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    photos: int
    rates: dict[str, Rate]
    """Those of `RATES` that the truth allows to be measured. Misses count against every one."""
    confidence: dict[str, Rate]
    """Those of `CONFIDENCE` that have an answer to count. An answer is right if it finds an object."""
    extra: float
    """Answers that match no object, for each photo."""
    errors: dict[str, Spread]
    """Pose errors of the objects that were found."""
    confusions: tuple[Confusion, ...]
    """The commonest first."""
    seconds: float | None
    """The median for a photo."""
    unreadable: tuple[str, ...]
    """A line for each photo that gave an error."""
    scored: tuple[Scored, ...] = field(repr=False)
    """Each photo, in the order of the truth."""

    def to_json(self) -> dict[str, Any]:
        return {
            "photos": self.photos,
            **{name: round(rate.percent, 2) for name, rate in self.rates.items()},
            "extra": round(self.extra, 3),
            "confidence": {name: round(rate.percent, 2) for name, rate in self.confidence.items()},
            "counts": {name: asdict(rate) for name, rate in (self.rates | self.confidence).items()},
            "errors": {
                name: {"median": round(spread.median, 2), "p90": round(spread.p90, 2)}
                for name, spread in self.errors.items()
            },
            "confusions": [asdict(confusion) for confusion in self.confusions],
            "seconds": None if self.seconds is None else round(self.seconds, 4),
            "unreadable": list(self.unreadable),
        }

    def report(self) -> str:
        lines = [f"Photos: {self.photos:,}" + (f", {self.seconds:.3f} s each (median)" if self.seconds else "")]
        lines += [f"  {name:<15}{_line(rate, RATES[name])}" for name, rate in self.rates.items()]
        lines.append(f"  {'extra':<15}{self.extra:7.2f}   answers a photo that match no object")
        if self.confidence:
            lines += ["", "Confidence", *(f"  {_line(r, CONFIDENCE[name])}" for name, r in self.confidence.items())]
        if self.errors:
            lines += ["", f"{'Errors of found objects':<28}{'median':>8}{'90 %':>8}"]
            for name, spread in self.errors.items():
                lines.append(f"  {error_label(name):<26}{spread.median:8.1f}{spread.p90:8.1f}")
        if self.confusions:
            lines += ["", "Confusions"]
            for confusion in self.confusions[:SHOWN_CONFUSIONS]:
                true, answered = confusion.true or NOTHING, confusion.answered or NOTHING
                lines.append(f"  {confusion.photos:>5}  {true} taken for {answered}")
            if (more := len(self.confusions) - SHOWN_CONFUSIONS) > 0:
                lines.append(f"  and {more} more, which --json lists")
        if self.unreadable:
            lines += ["", "Unreadable, and counted as misses", *(f"  {line}" for line in self.unreadable)]
        return "\n".join(lines)


def evaluate(
    folder: str | os.PathLike[str], recognize: Callable[[Path], Answer], *, progress: Progress = silent
) -> Evaluation:
    """Recognise each photo that `folder/truth.csv` lists, once, and score the answers."""
    truth, answers = read_truth(folder), {}
    progress("Evaluating", 0, len(truth))
    for done, photo in enumerate(truth, 1):
        try:
            answers[photo] = recognize(photo)
        except StationError as error:
            answers[photo] = Answer(file=str(photo), error=str(error))
        progress("Evaluating", done, len(truth))
    # No two objects differ in case alone, and spreadsheets like to change it.
    names = {key_of(found.name): found.name for answer in answers.values() for found in answer.objects}
    for objects in truth.values():
        objects[:] = [replace(true, name=names.setdefault(key_of(true.name), true.name)) for true in objects]
    return summarise([score(photo, objects, answers[photo]) for photo, objects in truth.items()])


def summarise(scored: Sequence[Scored]) -> Evaluation:
    """Of one photo or more."""
    outcomes = [outcome for each in scored for outcome in each.outcomes]
    answers = [answer for each in scored for answer in each.judged]
    confusions = Counter(names for each in scored for names in each.namings if names[0] != names[1])
    seconds = [each.answer.seconds for each in scored if each.answer.error is None]
    errors = errors_of(scored)
    return Evaluation(
        photos=len(scored),
        rates=_rates(
            {
                "class": (each.named for each in scored),
                "found": (outcome.found is not None for outcome in outcomes),
                "pose": (outcome.posed for outcome in outcomes),
                "pose_symmetric": (outcome.posed_symmetric for outcome in outcomes),
                "exact": (each.exact for each in scored),
            }
        ),
        confidence=_rates(
            {
                "sure_are_right": (right for confidence, right in answers if confidence >= SURE),
                "right_are_sure": (confidence >= SURE for confidence, right in answers if right),
            }
        ),
        extra=float(np.mean([len(each.extras) for each in scored])),
        errors={kind: Spread(*np.percentile(values, [50, 90]).tolist()) for kind, values in errors.items()},
        confusions=tuple(Confusion(*names, photos) for names, photos in confusions.most_common()),
        seconds=float(np.median(seconds)) if seconds else None,
        unreadable=tuple(
            error if str(each.photo) in error else f"{each.photo}: {error}"
            for each in scored
            if (error := each.answer.error) is not None
        ),
        scored=tuple(scored),
    )


def rate_of(verdicts: Iterable[bool | None]) -> Rate:
    """None is for what cannot be judged, and is not counted."""
    known = [bool(verdict) for verdict in verdicts if verdict is not None]
    return Rate(sum(known), len(known))


def errors_of(scored: Iterable[Scored]) -> dict[str, list[float]]:
    errors = defaultdict(list)
    for outcome in (outcome for each in scored for outcome in each.outcomes):
        for kind, error in outcome.errors.items():
            errors[kind].append(error)
    return dict(errors)


def error_label(kind: str) -> str:
    label, _, unit = kind.rpartition("_")
    return f"{label} ({unit})"


def _rates(verdicts: dict[str, Iterable[bool | None]]) -> dict[str, Rate]:
    return {name: rate for name, each in verdicts.items() if (rate := rate_of(each)).total}


def _line(rate: Rate, what: str) -> str:
    return f"{rate.percent:6.1f} %  {rate.right:,} of {rate.total:,} {what}"
