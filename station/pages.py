"""Self-contained HTML pages: no scripts, nothing fetched, and every plain string shown as text."""

import base64
import html
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Tone = Literal["good", "warning", "bad"]

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Told apart by colour-blind readers.
_LEFT, _TOP, _WIDTH, _HEIGHT = 58, 10, 380, 230
_STYLE = """
body{font:15px/1.5 system-ui,sans-serif;color:#1c1c1c;background:#fff;max-width:960px;margin:2em auto;padding:0 1em}
h2{margin-top:1.6em;border-bottom:1px solid #ddd} body{overflow-wrap:anywhere}
table{border-collapse:collapse;margin:.8em 0;font-variant-numeric:tabular-nums;overflow-wrap:break-word}
th,td{text-align:left;vertical-align:top;padding:.2em 1.4em .2em 0;border-bottom:1px solid #eee}
figure{display:inline-block;vertical-align:top;margin:.6em 1em .6em 0;max-width:100%}
figcaption{font-size:13px;color:#555;width:0;min-width:100%} img,svg{max-width:100%;height:auto;display:block}
svg text{font-size:11px;fill:#444}
.good,.warning,.bad{padding:.5em .8em;border-left:4px solid}
.good{background:#eaf6ef;border-color:#009e73} .warning{background:#fdf4e0;border-color:#e69f00}
summary{cursor:pointer;color:#0072b2} h3{font-size:15px;margin:1.6em 0 .2em} article p{margin:.1em 0}
.wide{overflow-x:auto} .bar{display:inline-block;width:60px;height:9px;margin-right:.5em;background:#e4e4e4}
.bar i{display:block;height:100%;background:#0072b2} .rate{white-space:nowrap} .rate small{color:#666}
.matrix{font-size:13px} .matrix td{text-align:center;padding:0 3px;min-width:20px;height:24px;border:1px solid #e4e4e4}
.matrix td,.matrix th{vertical-align:middle} .matrix th{font-weight:400;padding:0 6px;border:0;text-align:right}
.matrix thead th{vertical-align:bottom;padding:6px 0;text-align:center} .matrix thead div{writing-mode:sideways-lr}
.matrix div{display:inline-block;max-inline-size:170px;overflow:hidden;text-overflow:ellipsis;white-space:nowrap;
vertical-align:bottom}
.bad{background:#fdece4;border-color:#d55e00}
"""


class Html(str):
    """Markup made here. Any other string is escaped."""


def page(title: str, *parts: str) -> bytes:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">'
    head += f"<title>{escaped(title)}</title><style>{_STYLE}</style>"
    body = f"<h1>{escaped(title)}</h1>{_joined(parts)}"
    return f'<!doctype html><html lang="en"><head>{head}</head><body>{body}</body></html>'.encode(errors="replace")


def section(heading: str, *parts: str) -> Html:
    return Html(f"<section><h2>{escaped(heading)}</h2>{_joined(parts)}</section>")


def paragraph(text: str, tone: Tone | None = None) -> Html:
    return Html(f'<p class="{tone or ""}">{escaped(text)}</p>')


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    """An empty header gives a table without one."""
    lines = [_row("th", header), *(_row("td", row) for row in rows)]
    return Html(f"<table>{''.join(lines)}</table>")


def picture(pixels: NDArray[np.uint8], caption: str, *, longest: int = 300) -> Html:
    """RGB or grey pixels, scaled down to at most `longest` a side."""
    return figure(f'<img src="{embedded(pixels, longest)}" alt="{html.escape(caption)}">', caption)


def embedded(pixels: NDArray[np.uint8], longest: int) -> str:
    """An address that holds the picture itself."""
    image, data = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((longest, longest))
    image.save(data, "JPEG", quality=88, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"


def folded(summary: str, *parts: str) -> Html:
    """Hidden until the reader clicks on the summary."""
    return Html(f"<details><summary>{escaped(summary)}</summary>{_joined(parts)}</details>")


def card(heading: str, *parts: str) -> Html:
    return Html(f"<article><h3>{escaped(heading)}</h3>{_joined(parts)}</article>")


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
    return figure(svg, Html(f"{escaped(caption)} {''.join(legend)}"))


def escaped(value: str) -> str:
    return value if isinstance(value, Html) else html.escape(value)


def _joined(parts: Iterable[str]) -> str:
    return "\n".join(part if isinstance(part, Html) else paragraph(part) for part in parts)


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escaped(cell)}</{tag}>" for cell in cells) + "</tr>" if cells else ""


def figure(content: str, caption: str) -> Html:
    """`content` is markup."""
    return Html(f"<figure>{content}<figcaption>{escaped(caption)}</figcaption></figure>")


def _span(values: NDArray[np.float64]) -> tuple[float, float]:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    margin = (high - low) * 0.05 if high - low > 1e-9 else 1.0
    return low - margin, high + margin


def _ticks(a: float, b: float) -> list[float]:
    low, high = sorted((a, b))
    power = 10.0 ** math.floor(math.log10((high - low) / 7))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 7.001)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
