"""An evaluation as one HTML file."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from station import charts, pages
from station.calibration.symmetry import describe
from station.errors import StationError
from station.evaluation.matching import MAX_ROTATION_DEG, MAX_SCALE_PERCENT, MAX_SHIFT_PX
from station.evaluation.rates import CONFIDENCE, NOTHING, RATES, SURE, Evaluation, error_label, errors_of, rate_of
from station.evaluation.scoring import Outcome, Scored
from station.evaluation.worst import card, worst
from station.workspace.files import make_folder

_WORST = 12
_BANDS = (0, 0.1, 0.3, 0.5, 0.7, SURE, 0.99, 1)


def write_page(evaluation: Evaluation, path: str | os.PathLike[str], title: str = "Evaluation") -> None:
    if Path(path).is_file() and Path(path).suffix.lower() not in (".html", ".htm"):
        raise StationError(f"{os.fspath(path)}: exists, and is no page; name a file that ends in .html")
    page = page_of(evaluation, title)
    try:
        make_folder(Path(path).parent)
        Path(path).write_bytes(page)
    except OSError as error:
        raise StationError(f"{os.fspath(path)}: cannot be written ({error.strerror}); name another file") from error


def page_of(evaluation: Evaluation, title: str = "Evaluation") -> bytes:
    """The worst photos are read again for it."""
    sections = {
        "Objects": _objects(evaluation.scored),
        "Confusions": _confusions(evaluation),
        "Pose errors": _errors(evaluation),
        "Confidence": _confidence(evaluation),
        "Worst photos": _worst(evaluation.scored),
        "Unreadable photos": _unreadable(evaluation),
    }
    filled = ((heading, list(parts)) for heading, parts in sections.items())
    return pages.page(title, *_summary(evaluation), *(pages.section(name, *parts) for name, parts in filled if parts))


def _summary(evaluation: Evaluation) -> Iterator[str]:
    time = f", {evaluation.seconds:.3f} s each (median)" if evaluation.seconds else ""
    yield f"Photos: {evaluation.photos:,}{time}."
    if evaluation.unreadable:
        yield pages.paragraph(f"Unreadable, and counted as misses: {len(evaluation.unreadable):,}.", "warning")
    rows: list[Sequence[str]] = [(n, charts.bar(r.right, r.total), RATES[n]) for n, r in evaluation.rates.items()]
    yield charts.long_table((), [*rows, ("extra", f"{evaluation.extra:.2f}", "answers a photo that match no object")])


def _objects(scored: Sequence[Scored]) -> Iterator[str]:
    outcomes: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in (outcome for each in scored for outcome in each.outcomes):
        outcomes[outcome.true.name].append(outcome)
    symmetries = {found.name: found.symmetry for each in scored for found in each.answer.objects if found.symmetry}
    has_poses = any(outcome.true.pose for own in outcomes.values() for outcome in own)
    header = ["found", *["pose"] * has_poses, *["pose_symmetric"] * (has_poses and bool(symmetries))]
    rows = []
    for name, own in outcomes.items():
        verdicts = zip(*((o.found is not None, o.posed, o.posed_symmetric) for o in own), strict=True)
        rates = [rate_of(each) for each in verdicts]
        cells = [charts.bar(rate.right, rate.total) for rate in rates[: len(header)]]
        words = [describe(symmetries[name]) if name in symmetries else ""] * bool(symmetries)
        rows.append(([rate.percent for rate in rates[::2] if rate.total], [name, *cells, *words]))
    if rows:
        yield "The weakest first."
        yield charts.long_table(["Object", *header, *["Symmetry"] * bool(symmetries)], [r for _, r in sorted(rows)])


def _confusions(evaluation: Evaluation) -> Iterator[str]:
    counts = Counter((true or NOTHING, name or NOTHING) for each in evaluation.scored for true, name in each.namings)
    if counts:
        yield charts.matrix(counts, last=[NOTHING])
    if evaluation.confusions:
        rows = [(c.true or NOTHING, c.answered or NOTHING, f"{c.photos:,}") for c in evaluation.confusions]
        yield charts.long_table(("Object", "Taken for", "Photos"), rows, shown=8)


def _errors(evaluation: Evaluation) -> Iterator[str]:
    errors = errors_of(evaluation.scored)
    if not errors:
        return
    yield "Of the objects that were found."
    if "rotation_deg" in errors:
        series = {"as answered": errors["rotation_deg"]}
        if any(found.symmetry for each in evaluation.scored for found in each.answer.objects):
            series["with symmetry"] = errors["rotation_symmetric_deg"]
        caption = f"Rotation: right within {MAX_ROTATION_DEG:g}°."
        yield charts.cumulative(caption, series, x_label="error in degrees", up_to=3 * MAX_ROTATION_DEG)
        yield charts.cumulative("Rotation, with the gross errors.", series, x_label="error in degrees", up_to=180)
    if "shift_px" in errors:
        caption = f"Place: right within {MAX_SHIFT_PX:g} px across and down, or more for large objects in large photos."
        reach = max(3 * MAX_SHIFT_PX, 1.2 * evaluation.errors["shift_px"].p90)
        yield charts.cumulative(caption, {"": errors["shift_px"]}, x_label="error in pixels", up_to=reach)
    if "scale_percent" in errors:
        caption = f"Size: right within {MAX_SCALE_PERCENT:g} %."
        yield charts.cumulative(
            caption, {"": errors["scale_percent"]}, x_label="error in %", up_to=3 * MAX_SCALE_PERCENT
        )
    rows = [(error_label(kind), f"{s.median:.1f}", f"{s.p90:.1f}") for kind, s in evaluation.errors.items()]
    yield pages.table(("Error", "Median", "90 % are within"), rows)


def _confidence(evaluation: Evaluation) -> Iterator[str]:
    answers = [answer for each in evaluation.scored for answer in each.judged]
    if not answers:
        return
    yield "An answer is right if it names an object that is there, in its place. Its pose is not judged here."
    rates = evaluation.confidence.items()
    yield pages.table((), ((charts.bar(rate.right, rate.total), CONFIDENCE[name]) for name, rate in rates))
    rows = []
    for low, high in reversed(list(pairwise(_BANDS))):
        if band := [(said, right) for said, right in answers if low <= said and (said < high or high == 1)]:
            rate, mean = rate_of(right for _, right in band), sum(said for said, _ in band) / len(band)
            rows.append((f"{low:g} to {high:g}", f"{100 * mean:.1f} %", charts.bar(rate.right, rate.total)))
    yield pages.table(("Confidence", "Should be right", "Are right"), rows)


def _worst(scored: Sequence[Scored]) -> Iterator[str]:
    if chosen := worst(scored, _WORST):
        yield "Blue answers find an object, and orange ones match none. The axes x, y and z are red, green and blue."
        folder = _common_folder(scored)
        yield from (card(each, os.path.relpath(each.photo, folder) if folder else str(each.photo)) for each in chosen)


def _common_folder(scored: Sequence[Scored]) -> str | None:
    with suppress(ValueError):  # On Windows, photos on two drives have none.
        return os.path.commonpath([each.photo.absolute().parent for each in scored])
    return None


def _unreadable(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.unreadable:
        yield charts.long_table((), [(line,) for line in evaluation.unreadable])
