"""A capture's report: one HTML file, made from the journal and a few frames."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar

import cv2
import numpy as np

from station import charts, pages
from station.capture.anchors import requested
from station.capture.quality import BLURRED, CLIPPED
from station.errors import StationError
from station.photos import Pixels
from station.threads import in_threads
from station.views.masks import Masks
from station.views.stops import photo_of
from station.workspace.files import write_durably
from station.workspace.inventory import flipped_state, joint_of, leading_pass, shares_axes
from station.workspace.passes import CALIBRATED, Pass
from station.workspace.records import Event, Frame, Quality, Withdrawal

REPORT = "report.html"

_ROWS, _COLUMNS, _TILE = 4, 6, 138
_MOST_LINES = 200
_MASKS = "What is left out is tinted magenta: that should be all of the backdrop, the table, shadows and holes."

Item = TypeVar("Item")


def write_report(held: Pass, passes: Sequence[Pass], masks: Masks | None = None) -> Path:
    entries, frames, waiting = held.journal().entries, held.frames(), held.unconfirmed()
    events = [entry for entry in entries if isinstance(entry, Event)]
    withdrawn = Counter(entry.reason for entry in entries if isinstance(entry, Withdrawal))
    page = pages.page(
        f"Capture of {held.object}",
        _outcome(held, len(frames), len(waiting), events),
        *_joint(held, passes),
        *(pages.paragraph(line, "warning") for line in _warnings(held, passes, frames, events)),
        pages.table((), _facts(held, frames, events, withdrawn.total())),
        pages.section("Contact sheet", *contact_sheet(held, frames)),
        *([pages.section("Masks", _MASKS, *contact_sheet(held, frames, masks))] if masks else []),
        pages.section("Coverage", _coverage(frames, waiting)),
        pages.section(
            "Sharpness and exposure",
            _by_view(frames, "Sharpness: 1 is crisp, 0 blurred.", "sharpness", lambda quality: quality.sharpness),
            _by_view(frames, "Mean brightness.", "0 to 255", lambda quality: quality.brightness),
            _by_view(frames, "White pixels.", "% of the frame", lambda quality: 100 * quality.clipped),
            _softest(frames),
        ),
        pages.section(
            "Retakes",
            pages.table(("Frames set aside", "Why"), ((f"{n:,}", why) for why, n in withdrawn.items()))
            if withdrawn
            else "No frame was set aside.",
        ),
        pages.section("Timing", *_timeline(events)),
    )
    write_durably(held.folder / REPORT, page)
    return held.folder / REPORT


def contact_sheet(held: Pass, frames: list[Frame], masks: Masks | None = None) -> list[pages.Html]:
    """Views spread over the grid under the brightest light, and without `masks` a row under each of the others."""
    chosen: list[Frame] = []
    glow: Counter[str] = Counter()
    for frame, quality in _measured(frames):
        glow[frame.light] += round(quality.brightness)
    for index, (light, _) in enumerate(glow.most_common(1 if masks else None)):
        rings: dict[float, list[Frame]] = {}
        for frame in sorted((frame for frame in frames if frame.light == light), key=requested):
            rings.setdefault(requested(frame)[0], []).append(frame)
        for ring in _spread(list(rings.values()), 1 if index else _ROWS, closed=True):
            chosen += _spread(ring, _COLUMNS, closed=False)
    # Several large frames at once would need more memory than the capture did.
    large = bool(frames) and frames[0].width * frames[0].height > 4e6
    tiles = (map if large else in_threads)(partial(_tile, held, masks), chosen)
    return [
        pages.picture(tile, "{:g}° up, {:g}°, ".format(*requested(frame)) + frame.light, longest=_TILE)
        for frame, tile in zip(chosen, tiles, strict=True)
        if tile is not None
    ]


def _tile(held: Pass, masks: Masks | None, frame: Frame) -> Pixels | None:
    try:
        pixels = photo_of(held, frame).pixels
    except StationError:
        return None
    if masks and frame in masks:
        tinted = cv2.add(pixels >> 1, np.array([(110.0, 0, 110, 0)]).T)
        pixels = np.asarray(cv2.copyTo(pixels, masks.computed(frame), tinted), np.uint8)
    scale = min(1, _TILE / max(pixels.shape[:2]))
    return np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def _spread(items: list[Item], count: int, *, closed: bool) -> list[Item]:
    places = np.linspace(0, len(items) - closed, count, endpoint=closed)
    return [items[place] for place in dict.fromkeys(places.astype(int).tolist())]


def _outcome(held: Pass, frames: int, waiting: int, events: list[Event]) -> pages.Html:
    if frames - waiting >= held.info.expected:
        return pages.paragraph(f"Complete: all {frames:,} frames are stored.", "good")
    reason = events[-1].details.get("reason", "interrupted") if events else "interrupted"
    return pages.paragraph(
        f"Stopped with {frames:,} of {held.info.expected:,} frames, {waiting:,} of them not yet confirmed: {reason}",
        "bad",
    )


def _joint(held: Pass, passes: Sequence[Pass]) -> list[pages.Html]:
    if not (state := flipped_state(held, passes)):
        return []
    if not ((joint := joint_of(held, passes)) and (fit := joint.fit)):
        return [pages.paragraph(f"This flipped pass {state}. Until it is joined, it is not trained on.", "bad")]
    evidence = (
        f"It shares {fit.overlap:.0%} of its surface with {fit.partner}. There the colours have a likeness of "
        f"{fit.likeness:.2f}, where 1 is equal, and the outlines meet within {fit.gap:.1%} of the object's size."
    )
    return [pages.paragraph(f"This flipped pass {state}. {evidence} The angles below are the rig's.", "good")]


def _warnings(held: Pass, passes: Sequence[Pass], frames: list[Frame], events: list[Event]) -> list[str]:
    # A calibration that fits puts an end to what was said of an earlier one.
    mended = CALIBRATED if held.calibration() else ""
    lines = [str(e.details["cause"]) for e in events if e.event == "warning" and e.details.get("of") != mended]
    if held.info.source == "simulated":
        lines.append("These frames are simulated.")
    if not (held.info.flipped or shares_axes(held, passes)):
        lines.append(f"Its poses are not in the axes of {leading_pass(passes).folder.name}, and are not trained on.")
    checks = {event.details["phi_x"]: event.details["checked"] for event in events if event.event == "ring"}
    texts = {
        "none": "Rings that the camera did not check against an anchor view",
        "light": "Rings in which a slip of the table would not show, as the object looks alike from all sides",
    }
    lines += [f"{texts[str(kind)]}: {n}." for kind, n in Counter(checks.values()).items() if kind in texts]
    qualities = [quality for _, quality in _measured(frames)]
    usual = median([quality.sharpness for quality in qualities] or [0])
    flawed = {
        "overexposed": sum(quality.clipped > CLIPPED for quality in qualities),
        "blurred": sum(quality.sharpness < max(BLURRED, 0.6 * usual) for quality in qualities),
    }
    return lines + [f"Frames that look {flaw}: {n:,}." for flaw, n in flawed.items() if n]


def _facts(held: Pass, frames: list[Frame], events: list[Event], withdrawn: int) -> list[tuple[str, str]]:
    info = held.info
    total = {key: sum(_number(event, key) for event in events) for key in ("seconds", "lit_s", "second_looks")}
    # A killed run could not record its last ring's time.
    kinds = Counter(event.event for event in events)
    least = "at least " * (kinds["started"] + kinds["resumed"] > kinds["finished"] + kinds["stopped"])
    first = frames[0] if frames else None
    controls = first.exposure.camera if first and first.exposure else {}
    facts = {
        "Pass": ", ".join(filter(None, (held.folder.name, info.label, "test views" * info.test))),
        "Started": f"{info.started.astimezone():%Y-%m-%d %H:%M %Z}",
        "Frames": f"{len(frames):,}, of {first.width} x {first.height} pixels" if first else "",
        "Poses": f"calibrated by {name}" if (name := held.calibration().get("name")) else "nominal: no calibration",
        "Kept in": info.frames_at or "",
        "Camera": ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in controls.items()),
        "Size": f"{info.t_z:g} % of the first pass's" * (info.t_z != 100),
        "Turned": f"by {info.turned_deg:.1f}° since the first pass; its poses allow for that" * bool(info.turned_deg),
        "Time on the rig": least + _duration(total["seconds"]),
        "Time under the lamps": least + _duration(total["lit_s"]),
        "Faults": f"{kinds['fault']:,}, with {withdrawn:,} frames set aside",
        "Stops looked at twice": f"{total['second_looks']:,.0f}",
    }
    return [*held.notes().items(), *((key, text) for key, text in facts.items() if text)]


def _coverage(frames: list[Frame], waiting: set[str]) -> pages.Html:
    series = {}
    for name, confirmed in (("confirmed", True), ("not yet confirmed", False)):
        views = {(f.pose.phi_y, f.pose.phi_x) for f in frames if (f.file not in waiting) == confirmed}
        series[name] = [view[0] for view in views], [view[1] for view in views]
    return charts.plot("Each dot is a stop.", series, x_label="table angle", y_label="elevation", x_range=(-5, 365))


def _by_view(frames: list[Frame], caption: str, unit: str, value: Callable[[Quality], float]) -> pages.Html:
    series: dict[str, tuple[list[float], list[float]]] = {}
    elevations = sorted({requested(frame)[0] for frame in frames})
    for frame, quality in _measured(frames):
        places, values = series.setdefault(frame.light, ([], []))
        places.append(1 + elevations.index(requested(frame)[0]) + requested(frame)[1] / 360)
        values.append(value(quality))
    top = 1.1 * max([1, *(max(values) for _, values in series.values())])
    return charts.plot(caption, series, x_label="ring from the lowest, and its turn", y_label=unit, y_range=(0, top))


def _softest(frames: list[Frame]) -> pages.Html:
    softest = sorted(_measured(frames), key=lambda pair: pair[1].sharpness)[:3]
    return pages.table(
        ("Softest frames", "Sharpness"), ((f.file, f"{quality.sharpness:.2f}") for f, quality in softest)
    )


def _timeline(events: list[Event]) -> list[pages.Html]:
    rings = [event for event in events if event.event == "ring"]
    times = [_number(ring, "phi_x") for ring in rings], [_number(ring, "seconds") for ring in rings]
    caption = "Time for each ring. The first includes homing and the anchor views."
    top = 1.1 * max([1, *times[1]])
    rows = [
        (f"{event.time.astimezone():%m-%d %H:%M:%S}", event.event, str(details.get("cause", details.get("reason", ""))))
        for event in events
        if event.event in ("started", "resumed", "fault", "stopped", "finished") and (details := event.details)
    ]
    return [
        charts.plot(caption, {"ring": times}, x_label="elevation", y_label="seconds", y_range=(0, top)),
        pages.table(("When", "What", ""), rows[-_MOST_LINES:]),
    ]


def _measured(frames: list[Frame]) -> list[tuple[Frame, Quality]]:
    return [(frame, frame.exposure.quality) for frame in frames if frame.exposure and frame.exposure.quality]


def _number(event: Event, key: str) -> float:
    value = event.details.get(key)
    return value if isinstance(value, int | float) else 0


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
