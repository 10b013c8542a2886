"""Things that a recogniser should ignore: busy backgrounds, and objects that it was never shown."""

import string

import cv2
import numpy as np

from station.simulators.mesh import Mesh, assemble
from station.simulators.shapes import Part, ball, lathe, slab, smooth, tube
from station.simulators.textures import Canvas, Colour, Picture

_LETTERS = list(string.ascii_letters + string.digits)


def clutter(width: int, height: int, rng: np.random.Generator, *, marks: int = 150) -> Picture:
    """A heap of random shapes and words, mottled with noise at several scales."""
    canvas = Canvas(_colour(rng), width, height)
    # Large marks go first, so that they do not bury the small ones.
    for size in np.sort(np.exp(rng.uniform(np.log(0.02), np.log(0.35), marks)))[::-1]:
        _mark(canvas, size, rng)
    picture = canvas.picture.astype(np.float32)
    for cells, strength in [(4, 0.16), (20, 0.07), (90, 0.05)]:
        gain = 1 + strength * rng.standard_normal((cells, cells), np.float32)
        picture *= cv2.resize(gain, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]
    return np.asarray(np.clip(picture, 0, 255), np.uint8)


def _colour(rng: np.random.Generator) -> Colour:
    """Most are muted, as in a room."""
    saturation = rng.uniform(0.1, 1)
    red, green, blue = (saturation * rng.uniform(0, 255, 3) + (1 - saturation) * rng.uniform(10, 245)).tolist()
    return round(red), round(green), round(blue)


def _mark(canvas: Canvas, size: float, rng: np.random.Generator) -> None:
    (x, y), colour = rng.random(2), _colour(rng)
    match rng.integers(5):
        case 0:
            canvas.disc(x, y, size * 0.7, colour)
        case 1:
            canvas.block(x, y, x + size * rng.uniform(-1.5, 1.5), y + size * rng.uniform(-1.5, 1.5), colour)
        case 2:
            canvas.text("".join(rng.choice(_LETTERS, rng.integers(2, 7))), x, y, size * 0.6, colour)
        case 3:
            canvas.star(x, y, size, colour, tips=int(rng.integers(2, 9)), waist=rng.uniform(0.2, 0.9))
        case _:
            canvas.polygon(rng.normal((x, y), size, (rng.integers(3, 6), 2)), colour)


def stranger(rng: np.random.Generator) -> Mesh:
    """An unknown object: one to three random solids, stuck together and painted with clutter."""
    parts: list[Part] = []
    for index in range(rng.integers(1, 4)):
        scale, shift = rng.uniform(0.6, 1.2, 3) / (1 + index / 2), rng.uniform(-22, 22, 3)
        tilt_deg = rng.uniform(0, 360)
        parts += [part.stretched(*scale).turned("x", tilt_deg).moved(*shift) for part in _solid(rng)]
    return assemble(parts)


def _solid(rng: np.random.Generator) -> list[Part]:
    paint = clutter(128, 128, rng, marks=int(rng.integers(3, 30)))
    angles = np.linspace(2 * np.pi, 0, rng.integers(4, 8))
    ring = 40 * np.column_stack([np.cos(angles), np.sin(angles)])
    match rng.integers(4):
        case 0:
            return [ball(40, paint)]
        case 1:
            return slab(ring[:-1], rng.uniform(20, 80), paint, paint, [paint])
        case 2:
            return [tube(smooth(ring[:-1]), rng.uniform(8, 16), paint)]
        case _:
            side = np.column_stack([rng.uniform(10, 40, 5), np.linspace(45, -45, 5)])
            return [lathe(smooth([(0, 45), *side, (0, -45)], 1), paint, 24)]
