"""The morning report as one HTML file: first what needs a person, then every object."""

import html
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from station import charts, pages
from station.pages import Html
from station.training.checks import Check, Showing
from station.training.findings import Weak
from station.workspace.models import Shelf

Entry = Mapping[str, Any]

_STATES = {
    "built": "new",
    "current": "up to date",
    "held": "held back",
    "not rebuilt": "not rebuilt",
    "no model": "no model",
}
_KINDS = {"left_out": "Left-out views", "trained": "Trained views", "clutter": "Synthetic clutter"}
_CARDS = 12
_ABOUT = (
    "A view is right if the object is named, in its place, with a rotation within 15° of the true one or of one that "
    "looks the same. Left-out views are frames that the model was not made from. Where there are none, trained views "
    "stand in: they show a broken model, but not how well it does on new views. Synthetic clutter is the object's own "
    "views pasted into generated scenes.",
    "So few photos give rough rates, and all come from the object's own frames. For rates on your photos, run "
    "`station evaluate`. An object is checked when it is trained, beside the objects that exist then.",
)


def page_of(report: Entry, checks: Mapping[str, Check], shelf: Shelf) -> bytes:
    objects = sorted(report["objects"], key=_urgency)
    cards = [_card(each, checks.get(each["name"]), shelf) for each in objects if _needs_care(each)]
    sections: dict[str, Sequence[str]] = {
        "To look at, and to capture again": [
            *cards[:_CARDS],
            *[pages.folded(f"{len(cards) - _CARDS:,} more", *cards[_CARDS:])] * (len(cards) > _CARDS),
        ],
        "Objects": ["The weakest first.", _table(objects, checks)],
        "Look-alikes": list(_look_alikes(objects)),
        "Notes": [charts.long_table((), [(note,) for note in report["notes"]], shown=5)] * bool(report["notes"]),
        "How to read this": _ABOUT,
    }
    filled = (pages.section(heading, *parts) for heading, parts in sections.items() if parts)
    return pages.page("Training report", *_summary(report, len(cards)), *filled)


def _needs_care(entry: Entry) -> bool:
    return _is_troubled(entry) or bool(entry["check"] and entry["check"]["recapture"])


def _is_troubled(entry: Entry) -> bool:
    return bool(entry["problems"] or entry["held_because"] or entry["warning"])


def _urgency(entry: Entry) -> tuple[bool, float, str]:
    rates = [entry["check"][kind] for kind in _KINDS if entry["check"][kind]] if entry["check"] else []
    right = sum(rate["posed"] for rate in rates) / max(sum(rate["shown"] for rate in rates), 1)
    return not _is_troubled(entry), right, entry["name"]


def _summary(report: Entry, needy: int) -> Iterator[str]:
    objects = report["objects"]
    states = Counter(each["state"] for each in objects)
    counts = ", ".join(f"{states[state]:,} {words}" for state, words in _STATES.items() if states[state])
    yield f"{report['time'][:16].replace('T', ', ')}. Method: {report['method']}. Objects: {counts or 'none'}."
    yield from (pages.paragraph(line, "bad") for line in report["problems"])
    if needy:
        verb = "needs" if needy == 1 else "need"
        yield pages.paragraph(f"{needy:,} of {len(objects):,} objects {verb} a look.", "warning")
    elif states["no model"] or states["not rebuilt"]:
        yield pages.paragraph("Not every object has a model of its frames; see the notes, or train again.", "warning")
    elif not report["problems"]:
        yield pages.paragraph("Every model is up to date, and nothing needs capturing again.", "good")
    rows = []
    for kind, title in _KINDS.items():
        rates = [each["check"][kind] for each in objects if each["check"] and each["check"][kind]]
        shown, named, posed = (sum(rate[key] for rate in rates) for key in ("shown", "named", "posed"))
        if rates:
            rows.append((title, f"{len(rates):,}", charts.bar(named, shown), charts.bar(posed, shown)))
    if rows:
        yield charts.long_table(("Self-check", "Objects", "Named", "Named and posed"), rows)
        if rows[0][0] != _KINDS["left_out"]:
            yield "No view was left out of training. `station capture --test` takes some that never are trained on."


def _table(objects: Sequence[Entry], checks: Mapping[str, Check]) -> Html:
    kinds = [kind for kind in _KINDS if any(each["check"] and each["check"][kind] for each in objects)]
    rows = []
    for entry in objects:
        name, found, state = entry["name"], entry["check"], _STATES[entry["state"]]
        if not found:
            rows.append(["", name, state, *[charts.bar(0, 0)] * len(kinds), ""])
            continue
        seen = found["coverage"]
        about = f"{seen['views']:,} views, {seen['lowest_deg']}° to {seen['highest_deg']}°"
        change = ""
        if entry["previous_score"] is not None:
            change = f"score {found['score']:.0f}, was {entry['previous_score']:.0f}"
        cells = [_picture(checks[name].picture, name, 56), _lines(_breakable(name), about), _lines(state, change)]
        rows.append([*cells, *(_rate(found[kind]) for kind in kinds), found["symmetry"] or "none"])
    return charts.long_table(("", "Object", "Model", *(_KINDS[kind] for kind in kinds), "Symmetry"), rows, shown=40)


def _rate(rate: Entry | None) -> Html:
    if not rate:
        return _lines("", "none")
    bar = charts.bar(rate["posed"], rate["shown"], counts=False)
    return _lines(bar, f"{rate['posed']} of {rate['shown']}; {rate['named']} named")


def _card(entry: Entry, check: Check | None, shelf: Shelf) -> Html:
    parts: list[str] = [pages.paragraph(line, "bad") for line in entry["problems"]]
    if entry["held_because"] and not parts:
        line = f"It keeps its earlier model, as {entry['held_because']}; {shelf.accept_advice(entry['name'])}."
        parts.append(pages.paragraph(line, "warning"))
    if entry["warning"]:
        parts.append(pages.paragraph(entry["warning"], "warning"))
    if check and (found := entry["check"]):
        parts += [*found["recapture"], *found["notes"]]
        if rows := [
            (Weak(**each).words(), f"{each['missed']} of {each['shown']}") for each in found["weak_viewpoints"]
        ]:
            parts.append(pages.table(("Weak viewpoint", "Wrong"), rows))
        parts += [_miss(showing) for showing in check.showings if showing.picture]
    return pages.card(entry["name"], *parts)


def _miss(showing: Showing) -> Html:
    fault = f"taken for {showing.taken_for}" if showing.taken_for else "wrong pose" if showing.named else "not found"
    caption = f"Elevation {showing.phi_x:.0f}°, table {showing.phi_y:.0f}°: {fault}"
    return pages.figure(_picture(showing.picture, caption, 140), caption)


def _look_alikes(objects: Sequence[Entry]) -> Iterator[str]:
    pairs = [(each["name"], other) for each in objects if each["check"] for other in each["check"]["look_alikes"]]
    ranked = sorted((-other["mistaken"], name, other["name"]) for name, other in pairs if name < other["name"])
    if ranked:
        yield "The two of a pair look much the same, or one was taken for the other in a self-check."
        yield charts.long_table(("Object", "Looks like", "Times confused"), [(a, b, f"{-n}") for n, a, b in ranked])


def _picture(data: str, words: str, side: int) -> Html:
    source = html.escape(f"data:image/jpeg;base64,{data}")
    return Html(f'<img src="{source}" alt="{html.escape(words)}" width="{side}" style="min-width:{side}px">')


def _breakable(name: str) -> Html:
    """Or one long name without spaces would push the last columns off the page."""
    return Html(f'<span style="overflow-wrap:anywhere">{pages.escaped(name)}</span>')


def _lines(first: str, second: str) -> Html:
    return Html(f'{pages.escaped(first)}<br><small style="color:#666">{pages.escaped(second)}</small>')
