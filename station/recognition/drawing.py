"""Answers drawn on their photo: name, confidence, outline and the object's axes."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from station.answers import Found
from station.calibration.pose import centre_of
from station.photos import Pixels

Colour = tuple[int, int, int]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Light enough for black text, and unlike the axes.
OBJECT_COLOURS = ((255, 214, 10), (80, 230, 240), (255, 150, 240), (255, 170, 90), (235, 235, 235), (190, 170, 255))
AXIS_COLOURS = ((255, 50, 50), (40, 220, 60), (60, 130, 255))
"""x, y and z, which is up."""

_BLACK = (0, 0, 0)
_MIN_TEXT_PX = 10
_SUBPIXEL_BITS = 4
# What Linux, macOS and Windows ship, those for Chinese, Japanese and Korean last.
_FONTS = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "LiberationSans-Regular.ttf", "Arial.ttf", "arial.ttf"),
    *("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "Arial Unicode.ttf", "msyh.ttc", "YuGothR.ttc", "malgun.ttf"),
)


def draw(pixels: Pixels, objects: Sequence[Found]) -> Pixels:
    """A copy of the RGB photo, of the same size. Lines and text grow with it."""
    canvas = pixels.copy()
    side = max(canvas.shape[:2])
    stroke = max(1, round(side / 320))
    coloured = list(zip(objects, itertools.cycle(OBJECT_COLOURS)))
    for found, colour in reversed(coloured):
        x, y, w, h = found.box
        box = ((x, y), (x + w - 1, y), (x + w - 1, y + h - 1), (x, y + h - 1))
        _lines(canvas, [polygon for polygon in found.outline if polygon] or [box], colour, stroke, closed=True)
        _axes(canvas, found, stroke)
    image = Image.fromarray(canvas)
    taken: list[tuple[float, float, float, float]] = []
    for found, colour in coloured:
        _label(image, found, colour, max(_MIN_TEXT_PX, round(side / 45)), taken)
    return np.array(image)


def _lines(canvas: Pixels, paths: Sequence[ArrayLike], colour: Colour, stroke: int, *, closed: bool) -> None:
    points = [np.rint(np.multiply(path, 1 << _SUBPIXEL_BITS)).astype(np.int32) for path in paths]
    # A dark edge keeps a line visible on any background.
    for ink, width in ((_BLACK, stroke + max(1, stroke)), (colour, stroke)):
        cv2.polylines(canvas, points, closed, ink, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def _axes(canvas: Pixels, found: Found, stroke: int) -> None:
    origin = centre_of(canvas.shape[1], canvas.shape[0]) + np.array([found.pose.t_x, found.pose.t_y])
    axes = found.pose.rotation.T * 0.45 * max(found.box[2:])
    for axis in np.argsort(-axes[:, 2]):  # The farthest first, so that nearer ones cover it.
        _lines(canvas, [[origin, origin + axes[axis, :2]]], AXIS_COLOURS[axis], stroke + 1, closed=False)


def _label(
    image: Image.Image, found: Found, colour: Colour, size: int, taken: list[tuple[float, float, float, float]]
) -> None:
    """Above the box, inside the photo, and clear of the labels in `taken`, which it joins."""
    font, pad = font_for(found.name, size), max(1, size // 6)
    name, score = found.name, f" ({found.confidence:.0%})"
    while len(name) > 4 and font.getlength(name + score) + 2 * pad > image.width:
        name = name.removesuffix("...")[:-1] + "..."
    _, top, right, bottom = font.getbbox(name + score)
    width, height = right + 2 * pad, bottom - top + 2 * pad
    x = max(0, min(found.box[0], image.width - width))
    y = max(0, min(found.box[1] - height - pad, image.height - height))
    for left, upper, far, lower in sorted(taken, key=lambda label: label[1]):
        if x < far and left < x + width and y < lower and upper < y + height:
            y = lower + 1
    taken.append((x, y, x + width, y + height))
    pen = ImageDraw.Draw(image)
    pen.rectangle(taken[-1], fill=colour)
    pen.text((x + pad, y + pad - top), name + score, fill=_BLACK, font=font)


@lru_cache(maxsize=256)
def font_for(text: str, size: int) -> Font:
    """Pillow's own font if it has the letters, or else the installed one that lacks the fewest."""
    best = ImageFont.load_default(size)
    for file in _FONTS:
        if not (lacking := _lacking(best, text)):
            break
        if (font := _installed(file, size)) and _lacking(font, text) < lacking:
            best = font
    return best


@lru_cache(maxsize=64)
def _installed(file: str, size: int) -> Font | None:
    with suppress(OSError):
        return ImageFont.truetype(file, size)
    return None


def _lacking(font: Font, text: str) -> int:
    # A font draws every letter that it lacks as it draws this code point, which is never a letter.
    blank = bytes(font.getmask("\uffff"))
    return sum(bytes(font.getmask(letter)) == blank for letter in set(text) if not letter.isascii())
