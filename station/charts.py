"""Numbers as pieces of a page: plots, bars, long tables, a confusion matrix and marked photos."""

import html
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from station import pages
from station.pages import Html, escaped

OTHERS = "(others)"

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Told apart by colour-blind readers.
_LEFT, _TOP, _WIDTH, _HEIGHT = 58, 10, 380, 230


def bar(right: int, total: int, *, counts: bool = True) -> Html:
    """A table cell with a rate, or a dash if nothing was counted."""
    if not total:
        return Html("&ndash;")
    percent = 100 * right / total
    filled = f'<span class="bar"><i style="width:{percent:.0f}%"></i></span>'
    small = f" <small>{right:,} of {total:,}</small>" if counts else ""
    return Html(f'<span class="rate">{filled}{percent:.1f} %{small}</span>')


def long_table(header: Sequence[str], rows: Sequence[Sequence[str]], *, shown: int = 15) -> Html:
    """The first rows, with the rest a click away."""
    table: str = _wide(pages.table(header, rows[:shown]))
    if rest := rows[shown:]:
        table += pages.folded(f"{len(rest):,} more", _wide(pages.table(header, rest)))
    return Html(table)


def matrix(counts: Mapping[tuple[str, str], int], *, last: Sequence[str] = (), most: int = 24) -> Html:
    """A confusion matrix of (true, answered) counts. Beyond `most` names, it keeps those of the commonest confusions.

    The names in `last`, such as one for no object, come at the end.
    """
    ranked = sorted(counts, key=lambda pair: (pair[0] == pair[1], -counts[pair], pair))
    names = list(dict.fromkeys(name for pair in ranked for name in pair if name not in last))
    order = [*sorted(names[:most]), OTHERS, *last]
    kept = set(order)
    cells: Counter[tuple[str, str]] = Counter()
    for (true, answered), count in counts.items():
        if true in kept:
            cells[true, answered if answered in kept else OTHERS] += count
    rows = [name for name in order if any(cells[name, other] for other in order)]
    columns = [name for name in order if name in rows or any(cells[other, name] for other in rows)]
    lines = []
    for true in rows:
        total = sum(cells[true, answered] for answered in columns)
        lines.append(
            f"<tr>{_name(true)}{''.join(_cell(true, name, cells[true, name], total) for name in columns)}</tr>"
        )
    head = f"<thead><tr><th></th>{''.join(map(_name, columns))}</tr></thead>"
    note = "Each row is what was there, and each column what it was called."
    if len(names) > most:
        note += f" Of {len(names):,} objects, these are the {most} in the commonest confusions."
    return Html(pages.paragraph(note) + _wide(f'<table class="matrix">{head}{"".join(lines)}</table>'))


def plot(
    caption: str,
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    x_label: str,
    y_label: str,
    lines: bool = False,
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
) -> Html:
    """Named series of (x, y), as dots or lines. A range from high to low turns its axis round."""
    points = {name: np.column_stack([np.ravel(x), np.ravel(y)]).astype(float) for name, (x, y) in series.items()}
    points = {name: xy[np.isfinite(xy).all(axis=1)] for name, xy in points.items()}
    every = np.concatenate([np.empty((0, 2)), *points.values()])
    (x0, x1), (y0, y1) = x_range or _span(every[:, 0]), y_range or _span(every[:, 1])
    origin, scale = np.array([x0, y1]), np.array([_WIDTH / (x1 - x0), _HEIGHT / (y0 - y1)])
    marks = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="none" stroke="#999"/>']
    for tick in _ticks(x0, x1):
        marks.append(f'<g transform="translate({(tick - x0) * scale[0]:.1f})"><path d="M0 0V{_HEIGHT}" stroke="#eee"/>')
        marks.append(f'<text y="{_HEIGHT + 14}" text-anchor="middle">{tick:g}</text></g>')
    for tick in _ticks(y0, y1):
        marks.append(
            f'<g transform="translate(0 {(tick - y1) * scale[1]:.1f})"><path d="M0 0H{_WIDTH}" stroke="#eee"/>'
        )
        marks.append(f'<text x="-5" y="4" text-anchor="end">{tick:g}</text></g>')
    marks.append(f'<text x="{_WIDTH / 2}" y="{_HEIGHT + 30}" text-anchor="middle">{escaped(x_label)}</text>')
    marks.append(f'<text transform="translate(-46 {_HEIGHT / 2}) rotate(-90)" text-anchor="middle">')
    marks.append(f"{escaped(y_label)}</text>")
    legend = []
    for index, (name, xy) in enumerate(points.items()):
        colour, placed = _COLOURS[index % len(_COLOURS)], (xy - origin) * scale
        if lines:
            path = " ".join(f"{x:.1f},{y:.1f}" for x, y in placed)
            marks.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.5"/>')
        else:
            radius = 2.5 if len(every) < 400 else 1.2
            dots = "".join(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}"/>' for x, y in placed)
            marks.append(f'<g fill="{colour}" fill-opacity=".75">{dots}</g>')
        if len(points) > 1 and len(xy):
            legend.append(f'<span style="color:{colour}">&#9679;</span>&nbsp;{escaped(name)} ')
    width, height = _LEFT + _WIDTH + 16, _TOP + _HEIGHT + 36
    svg = f'<svg role="img" aria-label="{html.escape(caption)}" width="{width}" height="{height}" '
    svg += f'viewBox="{-_LEFT} {-_TOP} {width} {height}">{"".join(marks)}</svg>'
    return pages.figure(svg, Html(f"{escaped(caption)} {''.join(legend)}"))


def cumulative(caption: str, series: Mapping[str, ArrayLike], *, x_label: str, up_to: float) -> Html:
    """For each named set of errors, the share that lies within every bound from 0 to `up_to`."""
    bounds = np.linspace(0, up_to, 181)
    curves = {
        name: (bounds, 100 * np.searchsorted(np.sort(np.ravel(errors)), bounds, side="right") / np.size(errors))
        for name, errors in series.items()
        if np.size(errors)
    }
    return plot(
        caption, curves, x_label=x_label, y_label="% within it", lines=True, x_range=(0, up_to), y_range=(0, 100)
    )


@dataclass(frozen=True)
class Mark:
    """A line through (N, 2) pixels of a photo, with a label above it."""

    points: ArrayLike
    colour: tuple[int, int, int]
    label: str = ""


def marked(pixels: NDArray[np.uint8], marks: Iterable[Mark], caption: str, *, longest: int = 400) -> Html:
    """A photo, `longest` a side whatever its size, under lines and labels that stay sharp."""
    zoom = longest / max(pixels.shape[:2])
    width, height = (max(1, round(side * zoom)) for side in pixels.shape[1::-1])
    lines, labels = [], []
    for mark in marks:
        points, colour = (np.asarray(mark.points, float) + 0.5) * zoom, "#{:02x}{:02x}{:02x}".format(*mark.colour)
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        # A dark edge keeps a line visible on any background.
        for ink, stroke in (("#000", 3.5), (colour, 1.8)):
            lines.append(f'<polyline points="{path}" fill="none" stroke="{ink}" stroke-width="{stroke}"/>')
        if mark.label:
            x, y = points.min(axis=0)
            x, y = max(2, min(x, width - 8 * len(mark.label))), min(max(13, y - 5), height - 3)
            style = f"font-size:12px;font-weight:600;fill:{colour};stroke:#000;stroke-width:3;paint-order:stroke"
            labels.append(f'<text x="{x:.0f}" y="{y:.0f}" style="{style}">{escaped(mark.label)}</text>')
    size = f'width="{width}" height="{height}"'
    svg = f'<svg role="img" aria-label="{html.escape(caption)}" {size} viewBox="0 0 {width} {height}" '
    svg += f'stroke-linejoin="round"><image href="{pages.embedded(pixels, longest)}" {size}/>'
    return pages.figure(f"{svg}{''.join(lines + labels)}</svg>", caption)


def _wide(table: str) -> Html:
    return Html(f'<div class="wide">{table}</div>')


def _name(name: str) -> str:
    return f'<th title="{html.escape(name)}"><div>{escaped(name)}</div></th>'


def _cell(true: str, answered: str, count: int, total: int) -> str:
    if not count:
        return "<td></td>"
    colour = "86,180,233" if true == answered else "240,120,30"
    style = f"background:rgba({colour},{0.2 + 0.7 * count / total:.2f})"
    return f'<td style="{style}" title="{html.escape(f"{true} called {answered}")}">{count:,}</td>'


def _span(values: NDArray[np.float64]) -> tuple[float, float]:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    margin = (high - low) * 0.05 if high - low > 1e-9 else 1.0
    return low - margin, high + margin


def _ticks(a: float, b: float) -> list[float]:
    low, high = sorted((a, b))
    power = 10.0 ** math.floor(math.log10((high - low) / 7))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 7.001)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
