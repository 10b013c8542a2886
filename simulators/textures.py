"""Pictures to wrap round procedural objects, and the form in which the renderer reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Picture = NDArray[np.uint8]
"""(H, W, 3) RGB, gamma-encoded."""
Colour = tuple[int, int, int]

GAMMA = 2.2
TEXEL_WHITE = 65535
_LEVELS = 12

RED, ORANGE, YELLOW = (214, 52, 48), (242, 138, 36), (250, 208, 56)
GREEN, TEAL, BLUE = (72, 166, 76), (32, 164, 170), (48, 100, 204)
PURPLE, PINK, BROWN = (138, 78, 182), (238, 122, 168), (146, 96, 58)
CREAM, SKY, SLATE = (242, 234, 214), (160, 212, 240), (74, 80, 94)


class Atlas(NamedTuple):
    """Several pictures, each halved again and again, so that a distant surface does not sparkle."""

    texels: NDArray[np.uint16]
    """(N, 3) linear RGB: every level of every picture, row by row."""
    levels: NDArray[np.int64]
    """(picture, level, 3): first texel, width, height."""


def to_linear(encoded: ArrayLike) -> NDArray[np.float32]:
    """Light from 0 to 1, for grey values from 0 to 255."""
    return np.asarray((np.asarray(encoded, np.float32) / 255) ** GAMMA, np.float32)


def pack(pictures: Sequence[Picture]) -> Atlas:
    decode = np.round(to_linear(np.arange(256)) * TEXEL_WHITE).astype(np.uint16)
    texels, levels, start = [], [], 0
    for picture in pictures:
        level = decode[picture]
        for _ in range(_LEVELS):
            height, width = level.shape[:2]
            texels.append(level.reshape(-1, 3))
            levels.append((start, width, height))
            start += width * height
            half = (max(1, width // 2), max(1, height // 2))
            level = np.asarray(cv2.resize(level, half, interpolation=cv2.INTER_AREA), np.uint16)
    return Atlas(np.concatenate(texels), np.array(levels, np.int64).reshape(-1, _LEVELS, 3))


def plain(colour: Colour) -> Picture:
    return np.array([[colour]], np.uint8)


class Canvas:
    """A picture being painted. Places are fractions of its width and height from the top left; sizes, of its height."""

    def __init__(self, colour: Colour, width: int = 256, height: int = 256) -> None:
        self.picture: Picture = np.tile(plain(colour), (height, width, 1))
        self._size = np.array([width, height])

    def polygon(self, corners: ArrayLike, colour: Colour) -> None:
        pixels = np.round(np.asarray(corners) * self._size).astype(np.int32)
        cv2.fillPoly(self.picture, [pixels], colour, cv2.LINE_AA)

    def block(self, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], colour)

    def band(self, top: float, bottom: float, colours: Sequence[Colour]) -> None:
        """A stripe of the whole width, shared equally among the colours."""
        for index, colour in enumerate(colours):
            self.block(index / len(colours), top, (index + 1) / len(colours), bottom, colour)

    def star(self, x: float, y: float, radius: float, colour: Colour, *, tips: int = 5, waist: float = 0.45) -> None:
        angles = np.arange(2 * tips) * np.pi / tips
        reach = np.tile([radius, radius * waist], tips) * self._size[1]
        offsets = np.column_stack([np.sin(angles), -np.cos(angles)]) * reach[:, None] / self._size
        self.polygon(np.add(offsets, (x, y)), colour)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.star(x, y, radius, colour, tips=20, waist=1)

    def text(self, words: str, x: float, y: float, size: float, colour: Colour) -> None:
        """Write `words` with their middle at (x, y)."""
        font, height = cv2.FONT_HERSHEY_DUPLEX, max(4, round(size * self._size[1]))
        stroke = max(1, height // 8)
        scale = cv2.getFontScaleFromHeight(font, height, stroke)
        (width, _), _ = cv2.getTextSize(words, font, scale, stroke)
        corner = round(x * self._size[0] - width / 2), round(y * self._size[1] + height / 2)
        cv2.putText(self.picture, words, corner, font, scale, colour, stroke, cv2.LINE_AA)
