"""Seeded collections of any size: objects that vary in shape and print, some of them in look-alike pairs."""

import string
from collections.abc import Callable

import numpy as np

from station.simulators.clutter import clutter
from station.simulators.mesh import Mesh, assemble
from station.simulators.shapes import Part, ball, lathe, rectangle, slab, smooth, tube
from station.simulators.textures import Canvas, Colour, Picture, plain

Paint = Callable[[], Picture]

PAIR_EVERY = 5
"""The last of every five objects is a look-alike of the one before it."""
_SIDE_PX = 256


def twin_of(number: int) -> int | None:
    return {PAIR_EVERY - 2: number + 1, PAIR_EVERY - 1: number - 1}.get(number % PAIR_EVERY)


def generated(number: int, seed: int = 0) -> Mesh:
    """The same for a number and a seed, so a larger collection begins with a smaller one.

    The two of a pair have one shape and one print, but for the colour and the word of a label.
    """
    design = number - (number % PAIR_EVERY == PAIR_EVERY - 1)
    rng, own = np.random.default_rng([seed, design]), np.random.default_rng([seed, number, 1])
    word, label = "".join(own.choice(list(string.ascii_uppercase), 3)), _colour(own)

    def paint() -> Picture:
        canvas = _print(rng)
        top = rng.uniform(0.25, 0.55)
        for middle in (0.25, 0.75):
            canvas.block(middle - 0.17, top, middle + 0.17, top + 0.24, label)
            canvas.text(word, middle, top + 0.12, 0.11, (20, 20, 20) if sum(label) > 400 else (240, 240, 240))
        return canvas.picture

    shapes = (_vessel, _carton, _figure, _vehicle)
    return assemble(shapes[rng.integers(len(shapes))](rng, paint))


def _colour(rng: np.random.Generator) -> Colour:
    """Never so dark that it would vanish before a black backdrop."""
    red, green, blue = rng.permutation([rng.integers(130, 256), *rng.integers(30, 256, 2)]).tolist()
    return red, green, blue


def _print(rng: np.random.Generator) -> Canvas:
    canvas, inks = Canvas(_colour(rng), _SIDE_PX, _SIDE_PX), [_colour(rng) for _ in range(3)]
    match rng.integers(4):
        case 0:
            canvas.picture[:] = np.maximum(clutter(_SIDE_PX, _SIDE_PX, rng, marks=int(rng.integers(8, 50))), 50)
        case 1:
            for top in rng.random(rng.integers(2, 7)):
                canvas.band(top, top + rng.uniform(0.04, 0.15), inks[: rng.integers(1, 4)])
        case 2:
            for index, (x, y) in enumerate(rng.random((rng.integers(4, 24), 2))):
                canvas.star(x, y, rng.uniform(0.04, 0.12), inks[index % 3], tips=int(rng.integers(3, 9)))
    # One mark on even the plainest, or it would look the same from behind.
    canvas.disc(rng.random(), rng.uniform(0.15, 0.85), 0.1, inks[0])
    return canvas


def _vessel(rng: np.random.Generator, paint: Paint) -> list[Part]:
    height, radii = rng.uniform(50, 130), rng.uniform(14, 42, 5)
    side = np.column_stack([radii, np.linspace(height, 0, 5)])
    parts = [lathe(smooth([(0, height), *side, (0, 0)], 1), paint(), 24)]
    if rng.random() < 0.6:
        reach = radii.max() + rng.uniform(12, 25)
        path = [(0, 0.8 * height), (reach, 0.85 * height), (reach, 0.3 * height), (0, 0.2 * height)]
        parts.append(tube(smooth(path), rng.uniform(3, 6), plain(_colour(rng))))
    return parts


def _carton(rng: np.random.Generator, paint: Paint) -> list[Part]:
    width, height = rng.uniform(45, 110, 2)
    roof = [(width * rng.uniform(0.2, 0.8), height * rng.uniform(1.15, 1.5))] * int(rng.integers(2))
    outline = [(0, 0), (0, height), *roof, (width, height), (width, 0)]
    return slab(outline, rng.uniform(22, 70), paint(), paint(), [paint(), paint()])


def _figure(rng: np.random.Generator, paint: Paint) -> list[Part]:
    parts, z = [], 0.0
    for radius in np.sort(rng.uniform(14, 38, rng.integers(2, 4)))[::-1]:
        z += 0.7 * radius
        body, (wide, deep), (x, y) = ball(radius, paint()), rng.uniform(0.75, 1.35, 2), rng.uniform(-9, 9, 2)
        parts.append(body.stretched(wide, deep, 1).moved(x, y, z))
        z += 0.7 * radius
    limb = tube(smooth([(0, z / 2), (45, rng.uniform(0.3, 0.6) * z), (52, z)]), rng.uniform(4, 8), paint())
    return [*parts, limb.turned("z", rng.uniform(0, 360))]


def _vehicle(rng: np.random.Generator, paint: Paint) -> list[Part]:
    length, height, depth, wheel = rng.uniform((70, 22, 32, 9), (130, 45, 60, 15))
    start, tyre = rng.uniform(0, 0.5) * length, plain(_colour(rng))
    cabin = rectangle(start, height, start + rng.uniform(0.25, 0.5) * length, height + rng.uniform(14, 32))
    parts = slab(rectangle(0, 0, length, height), depth, paint(), paint(), [paint()])
    parts += slab(cabin, 0.9 * depth, paint(), paint(), [paint()])
    places = [(x * length, y * depth, 0) for x in (0.2, 0.8) for y in (-0.5, 0.5)]
    return parts + [ball(wheel, tyre).stretched(1, 0.4, 1).moved(*place) for place in places]
