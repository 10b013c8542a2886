"""Rates, confusions and pose errors over a folder of photos."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from station.answers import Answer
from station.errors import StationError
from station.evaluation.matching import match, pose_errors, pose_is_right
from station.evaluation.truth import TrueObject, read_truth
from station.progress import Progress, silent

RATES = {
    "class": "photos of one object whose first answer names it",
    "found": "objects named, and boxed where the truth has a box",
    "pose": "objects found with a right pose",
    "exact": "photos with every object found and nothing more",
}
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
    """The first answer, or None if there was none."""
    photos: int


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    photos: int
    rates: dict[str, Rate]
    """Those of `RATES` that the truth allows to be measured. Misses count against every one."""
    extra: float
    """Answers that match no object, for each photo."""
    errors: dict[str, Spread]
    """Pose errors of the objects that were found."""
    confusions: tuple[Confusion, ...]
    """Of photos with one object or none, the commonest first."""
    seconds: float | None
    """The median for a photo."""
    unreadable: tuple[str, ...]
    """A line for each photo that gave an error."""

    def to_json(self) -> dict[str, Any]:
        return {
            "photos": self.photos,
            **{name: round(rate.percent, 2) for name, rate in self.rates.items()},
            "extra": round(self.extra, 3),
            "counts": {name: asdict(rate) for name, rate in self.rates.items()},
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
        for name, rate in self.rates.items():
            lines.append(f"  {name:<6}{rate.percent:6.1f} %  {rate.right:,} of {rate.total:,} {RATES[name]}")
        lines.append(f"  extra {self.extra:7.2f}   answers a photo that match no object")
        if self.errors:
            lines += ["", f"{'Errors of found objects':<24}{'median':>8}{'90 %':>8}"]
            for name, spread in self.errors.items():
                label, _, unit = name.rpartition("_")
                lines.append(f"  {f'{label} ({unit})':<22}{spread.median:8.1f}{spread.p90:8.1f}")
        if self.confusions:
            lines += ["", "Confusions"]
            for confusion in self.confusions[:SHOWN_CONFUSIONS]:
                true, answered = confusion.true or "(nothing)", confusion.answered or "(nothing)"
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
    truth, tally = read_truth(folder), _Tally()
    progress("Evaluating", 0, len(truth))
    for done, (photo, objects) in enumerate(truth.items(), 1):
        try:
            answer = recognize(photo)
        except StationError as error:
            answer = Answer(file=str(photo), error=str(error))
        tally.add(photo, objects, answer)
        progress("Evaluating", done, len(truth))
    return tally.evaluation()


class _Tally:
    def __init__(self) -> None:
        self._outcomes: dict[str, list[bool]] = {name: [] for name in RATES}
        self._errors: defaultdict[str, list[float]] = defaultdict(list)
        self._confusions: Counter[tuple[str | None, str | None]] = Counter()
        self._extra: list[int] = []
        self._seconds: list[float] = []
        self._unreadable: list[str] = []

    def add(self, photo: Path, truth: Sequence[TrueObject], answer: Answer) -> None:
        if answer.error is None:
            self._seconds.append(answer.seconds)
        else:
            self._unreadable.append(answer.error if str(photo) in answer.error else f"{photo}: {answer.error}")
        if len(truth) <= 1:
            name, first = truth[0].name if truth else None, answer.objects[0].name if answer.objects else None
            if truth:
                self._outcomes["class"].append(first == name)
            if first != name and answer.error is None:
                self._confusions[name, first] += 1
        matches = match(truth, answer.objects)
        for true, found in zip(truth, matches, strict=True):
            self._outcomes["found"].append(found is not None)
            if true.pose:
                self._outcomes["pose"].append(found is not None and pose_is_right(true, found, photo))
            if found is not None:
                for kind, error in pose_errors(true, found.pose).items():
                    self._errors[kind].append(error)
        hits = sum(found is not None for found in matches)
        self._extra.append(len(answer.objects) - hits)
        self._outcomes["exact"].append(answer.error is None and hits == len(truth) == len(answer.objects))

    def evaluation(self) -> Evaluation:
        return Evaluation(
            photos=len(self._extra),
            rates={name: Rate(sum(outcomes), len(outcomes)) for name, outcomes in self._outcomes.items() if outcomes},
            extra=float(np.mean(self._extra)),
            errors={kind: Spread(*np.percentile(errors, [50, 90]).tolist()) for kind, errors in self._errors.items()},
            confusions=tuple(Confusion(*names, photos) for names, photos in self._confusions.most_common()),
            seconds=float(np.median(self._seconds)) if self._seconds else None,
            unreadable=tuple(self._unreadable),
        )
