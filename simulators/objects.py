"""The built-in objects. None of `NAMES` looks the same from two table angles, even from straight above."""

from collections.abc import Callable
from functools import cache

import numpy as np

from station.errors import StationError
from station.simulators.mesh import Mesh, assemble
from station.simulators.shapes import Part, ball, lathe, rectangle, sheet, slab, smooth, tube
from station.simulators.textures import (
    BLUE,
    BROWN,
    CREAM,
    GREEN,
    ORANGE,
    PINK,
    PURPLE,
    RED,
    SKY,
    SLATE,
    TEAL,
    YELLOW,
    Canvas,
    Colour,
    Picture,
    plain,
)


def _sign(words: str, ground: Colour, ink: Colour, width: int = 256, height: int = 256) -> Picture:
    """A panel with a word above a star."""
    panel = Canvas(ground, width, height)
    size = min(0.28, width / height / len(words))
    panel.text(words, 0.5, 0.27, size, ink)
    panel.star(0.5, 0.68, min(0.22, 0.36 * width / height), ink)
    return panel.picture


def _cup() -> list[Part]:
    outside = Canvas(BLUE, 768, 288)
    outside.band(0, 0.08, [CREAM])
    outside.band(0.8, 0.9, [YELLOW, ORANGE, RED, PINK, CREAM, GREEN])
    outside.text("TEA", 0.5, 0.42, 0.3, CREAM)
    outside.disc(0.25, 0.44, 0.25, ORANGE)
    outside.star(0.25, 0.44, 0.2, YELLOW, tips=8)
    outside.star(0.08, 0.34, 0.16, CREAM)
    outside.polygon([(0.8, 0.72), (0.89, 0.2), (0.98, 0.72)], GREEN)
    inside = Canvas(CREAM, 512, 256)
    inside.band(0.08, 0.2, [RED, CREAM, TEAL, CREAM, CREAM, YELLOW, BLUE])
    inside.band(0.68, 1, [ORANGE, BROWN, BROWN])
    return [
        lathe(smooth([(36, 82), (38, 82), (38, 76), (36, 30), (31, 3), (28, 0), (24, 0)]), outside.picture),
        lathe([(24, 0), (0, 0)], plain(CREAM)),
        lathe(smooth([(36, 82), (34.5, 82), (34.5, 76), (32, 30), (27, 6), (18, 6), (0, 6)]), inside.picture),
        tube(smooth([(35.5, 66), (52, 71), (66, 60), (63, 34), (46, 21), (33, 20)]), 4.5, plain(YELLOW)),
    ]


def _box() -> list[Part]:
    front = Canvas(ORANGE, 288, 400)
    front.band(0.06, 0.3, [RED])
    front.text("OATS", 0.5, 0.18, 0.15, CREAM)
    for x, y, colour in [(0.33, 0.58, YELLOW), (0.52, 0.53, PURPLE), (0.68, 0.59, GREEN)]:
        front.disc(x, y, 0.09, colour)
    front.polygon([(0.12, 0.62), (0.88, 0.62), (0.7, 0.88), (0.3, 0.88)], CREAM)
    back = Canvas(CREAM, 288, 400)
    back.text("RECIPE", 0.5, 0.12, 0.1, RED)
    for line, length in enumerate([0.8, 0.6, 0.9, 0.5]):
        back.block(0.1, 0.25 + line / 12, length, 0.28 + line / 12, SLATE)
    back.band(0.66, 1, [ORANGE])
    back.disc(0.7, 0.82, 0.11, BLUE)
    lid = Canvas(RED, 128, 288)
    lid.band(0.62, 1, [YELLOW])
    lid.disc(0.5, 0.25, 0.14, CREAM)
    sides = [_sign("500", GREEN, CREAM, 128, 400), lid.picture, _sign("NEW", YELLOW, RED, 128, 400), plain(BROWN)]
    return slab(rectangle(0, 0, 72, 100), 34, front.picture, back.picture, sides)


def _bottle() -> list[Part]:
    label = Canvas(GREEN, 512, 384)
    label.band(0.14, 0.3, [GREEN, YELLOW, GREEN, GREEN, TEAL, CREAM, GREEN])
    label.band(0.42, 0.84, [CREAM])
    label.text("LIME", 0.5, 0.54, 0.12, GREEN)
    label.disc(0.5, 0.73, 0.08, YELLOW)
    label.star(0.18, 0.63, 0.17, RED, tips=7, waist=0.6)
    label.block(0.74, 0.42, 0.94, 0.84, PURPLE)
    label.text("7", 0.84, 0.62, 0.2, CREAM)
    cap = Canvas(RED, 128, 128)
    cap.polygon([(0.5, 0.5), (1, 0.1), (1, 0.9)], CREAM)
    body = smooth([(9, 106), (9, 94), (12, 84), (26, 70), (26, 56), (26, 10), (26, 0), (18, 0), (0, 0)])
    return [
        lathe(body, label.picture).stretched(1.3, 1.05, 1),
        lathe([(0, 114), (12, 114), (13.5, 112.5), (13.5, 102), (0, 102)], cap.picture).printed_from_above(),
    ]


def _duck() -> list[Part]:
    feathers = Canvas(YELLOW)
    for x, y, radius in [(0.2, 0.42, 0.07), (0.34, 0.6, 0.05), (0.42, 0.36, 0.04), (0.08, 0.62, 0.04)]:
        feathers.disc(x, y, radius, ORANGE)
    parts = [
        ball(1, feathers.picture).stretched(42, 31, 26).printed_from_above(),
        ball(20, plain(YELLOW)).moved(22, 0, 37),
        ball(1, plain(RED)).stretched(14, 11, 4).moved(42, 0, 33),
        ball(1, plain(YELLOW)).stretched(20, 12, 8).turned("y", 45).moved(-37, 0, 14),
        lathe([(0, 3), (18, 3), (20, 0), (18, -3), (0, -3)], plain(BLUE), 24).turned("y", 15).moved(19, 0, 22),
    ]
    for side, colour in [(-1, TEAL), (1, ORANGE)]:
        wing = Canvas(colour, 64, 64)
        wing.band(0.42, 0.52, [CREAM])
        parts.append(ball(1, wing.picture).stretched(23, 7, 14).turned("y", 15).moved(-5, 27 * side, 5))
        parts.append(ball(3.6, plain(SLATE)).moved(34, 12 * side, 44))
    return parts


def _truck() -> list[Part]:
    window = Canvas(RED, 128, 128)
    window.block(0.1, 0.12, 0.9, 0.85, SKY)
    door = Canvas(RED, 128, 128)
    door.block(0.3, 0.14, 0.7, 0.48, SKY)
    door.band(0.64, 0.74, [CREAM])
    nose = Canvas(RED, 256, 128)
    nose.block(0.32, 0.25, 0.68, 0.8, SLATE)
    for x in (0.15, 0.85):
        nose.disc(x, 0.5, 0.2, YELLOW)
    cab = [plain(RED), plain(CREAM), window.picture, nose.picture, plain(SLATE)]
    load = [_sign("24", YELLOW, SLATE), _sign("UP", TEAL, CREAM, 192, 320), plain(TEAL), plain(SLATE)]
    hub = Canvas(SLATE, 64, 64)
    hub.disc(0.5, 0.5, 0.26, CREAM)
    wheel = lathe([(0, 4), (10, 4), (12, 2), (12, -2), (10, -4), (0, -4)], hub.picture, 24).printed_from_above()
    flanks = _sign("POST", CREAM, RED, 320, 224), _sign("MAIL", TEAL, YELLOW, 320, 224)
    return [
        *slab([(16, 10), (16, 50), (38, 50), (52, 32), (52, 10)], 42, door.picture, door.picture, cab),
        *slab(rectangle(-54, 16, 14, 62), 46, *flanks, load),
        *slab(rectangle(-52, 9, 16, 16), 34, plain(SLATE), plain(SLATE), [plain(SLATE)]),
        *(wheel.turned("x", 90).moved(x, y, 10) for x in (-34, 33) for y in (-22, 22)),
    ]


def _wall(colour: Colour, windows: list[tuple[float, float]]) -> Canvas:
    wall = Canvas(colour)
    wall.band(0.92, 1, [SLATE])
    for x, y in windows:
        wall.block(x - 0.12, y - 0.12, x + 0.12, y + 0.12, BROWN)
        wall.block(x - 0.09, y - 0.09, x + 0.09, y + 0.09, SKY)
    return wall


def _house() -> list[Part]:
    front = _wall(CREAM, [(0.72, 0.66)])
    front.block(0.16, 0.54, 0.42, 1, GREEN)
    front.disc(0.5, 0.28, 0.09, BLUE)
    sides = [_wall(YELLOW, [(0.25, 0.45), (0.75, 0.45)]), _wall(CREAM, [(0.3, 0.4)])]
    sides[1].star(0.72, 0.5, 0.2, GREEN, tips=9, waist=0.7)
    edges = [sides[0].picture, plain(BROWN), plain(BROWN), sides[1].picture, plain(SLATE)]
    outline = [(-30, 0), (-30, 46), (0, 76), (30, 46), (30, 0)]
    parts = slab(outline, 66, front.picture, _wall(PINK, [(0.5, 0.35), (0.28, 0.7)]).picture, edges)
    for side, colour in [(-1, RED), (1, PURPLE)]:
        tiles = Canvas(colour)
        for row in range(1, 6):
            tiles.band(row / 6, row / 6 + 0.025, [CREAM])
        tiles.block(0.55, 0.36, 0.82, 0.66, SKY)
        parts.append(sheet([[(x * side, y, z) for y in (-38, 38)] for x, z in [(0, 77), (37, 40)]], tiles.picture))
    bricks = [plain(ORANGE), plain(SLATE)]
    return parts + [part.moved(0, 18, 0) for part in slab(rectangle(9, 54, 21, 86), 12, bricks[0], bricks[0], bricks)]


def _rocket() -> list[Part]:
    hull = Canvas(CREAM, 384, 384)
    hull.band(0, 0.26, [RED, RED, SLATE, RED, YELLOW])
    hull.band(0.68, 0.76, [SLATE, CREAM, RED, CREAM, BLUE, CREAM])
    hull.disc(0.5, 0.43, 0.09, SLATE)
    hull.disc(0.5, 0.43, 0.065, SKY)
    hull.text("R2", 0.17, 0.48, 0.13, RED)
    hull.star(0.82, 0.48, 0.11, BLUE)
    parts = [
        lathe(smooth([(0, 120), (12, 104), (22, 76), (21, 40), (13, 16)], 3), hull.picture),
        lathe([(13, 16), (9, 16), (13, 6), (0, 10)], plain(SLATE)),
    ]
    for index, colour in enumerate([BLUE, ORANGE, GREEN]):
        paint = plain(colour)
        fin = slab([(13, 20), (18, 54), (33, 34), (31, 6)], 5, paint, paint, [paint])
        parts += [part.turned("z", 120 * index - 30) for part in fin]
    return [part.stretched(1.3, 1.3, 0.95) for part in parts]


def _mushroom() -> list[Part]:
    cap = Canvas(PURPLE, 384, 384)
    for index, colour in enumerate([YELLOW, CREAM, CREAM, PINK, CREAM, TEAL, CREAM, ORANGE, CREAM, CREAM, SKY]):
        # The golden angle spreads the spots evenly, and never repeats.
        place = 0.135 * np.sqrt(index + 0.7) * np.exp(2.4j * index)
        cap.disc(0.5 + place.real, 0.5 + place.imag, 0.05 + 0.015 * (index % 3), colour)
    stem = Canvas(CREAM, 384, 192)
    stem.block(0.44, 0.35, 0.56, 0.8, RED)
    stem.disc(0.2, 0.42, 0.1, BLUE)
    stem.star(0.8, 0.45, 0.16, ORANGE)
    stem.band(0.62, 1, [GREEN])
    dome = smooth([(0, 84), (20, 84), (40, 70), (48, 48), (42, 46)], 3)
    return [
        lathe(dome, cap.picture).printed_from_above(),
        lathe([(42, 46), (14, 54)], plain(BROWN)),
        lathe(smooth([(14, 54), (15, 36), (23, 10), (20, 0), (14, 0), (0, 0)]), stem.picture),
    ]


def _kettle() -> list[Part]:
    iron = plain((30, 30, 33))
    body = smooth([(0, 58), (18, 58), (34, 48), (42, 20), (34, 0), (26, 0), (0, 0)])
    return [
        lathe(body, iron),
        ball(6, plain((44, 40, 38))).moved(0, 0, 62),
        tube(smooth([(-28, 48), (-32, 80), (0, 96), (32, 80), (28, 48)]), 3.5, iron),
        tube(smooth([(36, 20), (50, 26), (54, 44), (62, 52)]), 5, iron),
    ]


def _jug() -> list[Part]:
    china = plain((240, 239, 235))
    outside = smooth([(24, 96), (25, 94), (18, 74), (36, 40), (28, 4), (24, 0), (0, 0)])
    return [
        lathe(outside, china),
        lathe(smooth([(24, 96), (22, 94), (15, 74), (30, 40), (20, 6), (0, 6)]), china),
        tube(smooth([(19, 82), (42, 90), (58, 72), (50, 44), (31, 34)]), 4.5, china),
    ]


def _ring() -> list[Part]:
    angles = np.linspace(0, 2 * np.pi, 33) + 0.6  # The stone hides the seam.
    band = tube(36 * np.column_stack([np.sin(angles), np.cos(angles)]), 8, plain(YELLOW))
    return [band, ball(12, plain(RED)).moved(22, 0, 32)]


_BUILDERS: dict[str, Callable[[], list[Part]]] = {
    "cup": _cup,
    "box": _box,
    "bottle": _bottle,
    "duck": _duck,
    "truck": _truck,
    "house": _house,
    "rocket": _rocket,
    "mushroom": _mushroom,
}
NAMES = tuple(_BUILDERS)
_PLAIN: dict[str, Callable[[], list[Part]]] = {"kettle": _kettle, "jug": _jug, "ring": _ring}
"""Hard to mask: a near-black object, a near-white one, and one that is mostly hole."""


@cache
def built_in(name: str) -> Mesh:
    """The object of that name, one of `NAMES` or of the plain ones."""
    builders = _BUILDERS | _PLAIN
    if name not in builders:
        raise StationError(f"the simulator has no built-in object {name!r}; choose from {', '.join(builders)}")
    return assemble(builders[name]())
