"""Self-contained HTML pages: no scripts, nothing fetched, and every plain string shown as text."""

import base64
import html
import io
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Tone = Literal["good", "warning", "bad"]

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


def escaped(value: str) -> str:
    return value if isinstance(value, Html) else html.escape(value)


def _joined(parts: Iterable[str]) -> str:
    return "\n".join(part if isinstance(part, Html) else paragraph(part) for part in parts)


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escaped(cell)}</{tag}>" for cell in cells) + "</tr>" if cells else ""


def figure(content: str, caption: str) -> Html:
    """`content` is markup."""
    return Html(f"<figure>{content}<figcaption>{escaped(caption)}</figcaption></figure>")
