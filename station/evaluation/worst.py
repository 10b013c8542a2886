"""The photos that went worst, each with its truth beside its answer."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from station import pages
from station.calibration.pose import Floats, Pose, centre_of
from station.charts import Mark, marked
from station.errors import StationError
from station.evaluation.scoring import Outcome, Scored
from station.evaluation.truth import Box
from station.photos import read_photo
from station.recognition.drawing import AXIS_COLOURS

_TRUE, _RIGHT, _WRONG = (255, 255, 255), (80, 230, 240), (255, 170, 90)

_OFF = {
    "rotation_symmetric_deg": "{:.0f}° in rotation",
    "shift_px": "{:.0f} px in place",
    "scale_percent": "{:.0f} % in size",
}
_MOST_LINES = 6


def worst(scored: Sequence[Scored], count: int) -> list[Scored]:
    """Of those with a fault. One troublesome object takes more than three places only if there is room."""
    faulty = sorted(
        (each for each in scored if each.answer.error is None and any(_harm(each))), key=_harm, reverse=True
    )
    seen: Counter[tuple[str, ...]] = Counter()
    rounds = []
    for each in faulty:
        names = tuple(sorted(outcome.true.name for outcome in each.outcomes))
        rounds.append(seen[names] // 3)
        seen[names] += 1
    return [faulty[index] for index in np.argsort(rounds, kind="stable")[:count]]


def card(scored: Scored, heading: str) -> pages.Html:
    lines = list(_faults(scored))
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"And {len(lines) - _MOST_LINES + 1} more faults."]
    try:
        pixels = read_photo(scored.photo).pixels
    except StationError as error:
        return pages.card(heading, *lines, pages.paragraph(str(error), "warning"))
    centre = centre_of(*pixels.shape[1::-1])
    truth, answers = [], []
    for true in (outcome.true for outcome in scored.outcomes):
        if true.box:
            truth.append(Mark(_corners(true.box), _TRUE, true.name))
            # Axes from half a rotation would mislead. A missing roll is none.
            if true.pose.keys() >= {"phi_x", "phi_y"}:
                x, y = _corners(true.box)[:4].mean(axis=0) - centre
                truth += _axes(Pose(**{"t_x": x, "t_y": y} | true.pose), true.box, centre)
    for found in reversed(scored.answer.objects):
        colour = _WRONG if found in scored.extras else _RIGHT
        answers.append(Mark(_corners(found.box), colour, f"{found.name} {found.confidence:.2f}"))
        answers += _axes(found.pose, found.box, centre)
    there = ", ".join(outcome.true.name for outcome in scored.outcomes) or "nothing"
    called = ", ".join(found.name for found in scored.answer.objects) or "nothing"
    return pages.card(
        heading, *lines, marked(pixels, truth, f"Truth: {there}"), marked(pixels, answers, f"Answer: {called}")
    )


def _harm(scored: Scored) -> tuple[float, float]:
    """A miss counts 1, a wrong answer by its confidence, and a wrong pose a half. Then the worse rotation."""
    misposed = [outcome for outcome in scored.outcomes if _misposed(outcome)]
    missed = sum(not outcome.found for outcome in scored.outcomes)
    rotation = max((outcome.errors.get("rotation_symmetric_deg", 0) for outcome in misposed), default=0)
    return missed + sum(found.confidence for found in scored.extras) + len(misposed) / 2, rotation


def _misposed(outcome: Outcome) -> bool:
    return outcome.found is not None and outcome.posed_symmetric is False


def _faults(scored: Scored) -> Iterator[str]:
    for outcome in scored.outcomes:
        if not outcome.found:
            yield f"Not found: {outcome.true.name}."
        elif _misposed(outcome):
            off = (words.format(outcome.errors[kind]) for kind, words in _OFF.items() if kind in outcome.errors)
            yield f"Wrong pose: {outcome.true.name}, off by {', '.join(off)}."
    for found in scored.extras:
        yield f"Matches no object: {found.name}, at a confidence of {found.confidence:.2f}."


def _corners(box: Box) -> Floats:
    x, y, width, height = np.subtract(box, (0.5, 0.5, 0, 0))
    return np.array([(x + i * width, y + j * height) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))])


def _axes(pose: Pose, box: Box, centre: Floats) -> list[Mark]:
    origin, axes = centre + np.array([pose.t_x, pose.t_y]), pose.rotation.T * 0.45 * max(box[2:])
    return [Mark([origin, origin + axes[axis, :2]], AXIS_COLOURS[axis]) for axis in np.argsort(-axes[:, 2])]
