"""How much more a pixel looks like the object than like its surroundings, learned from the pass itself.

Two tables give log odds. One is indexed by the pixel's change from the empty scene under each light. A shadow keeps
the hue and seldom falls on the same place under both lights, so it has cells of its own. The other table is indexed
by colour, and by the ratio of the two lights, which tells a surface's slope whatever its paint.
"""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from station.calibration.pose import Floats
from station.photos import Pixels
from station.views.regions import Region

Cells = NDArray[np.int32]
"""(2, H, W): each pixel's cell in the table of changes, and in that of colours."""

_HALF, _HUES = 23, 6
_CHANGES = (2 * _HALF + 1, 2 * _HALF + 1, _HUES)
_COLOURS = (64, 20, 13, 13)
_DRIFT = 0.012
"""How much a surface's brightness varies from frame to frame without meaning anything."""
_STEPS = 8
_BEND = 6 * np.arcsinh(np.arange(-64 * _STEPS, 64 * _STEPS + 1) / _STEPS / 2)
"""Cells are narrow for small changes and wide for large ones."""
_CHANGE_CELL = (np.clip(np.rint(_BEND), -_HALF, _HALF) + _HALF).astype(np.int32)
_TINT_CELL = (np.clip(np.rint(1.6 * np.arcsinh(np.arange(-128, 129) / 128 * 16)), -6, 6) + 6).astype(np.int32)
_COLOUR_WEIGHT = 0.6
_MOST = 6.0


@dataclass(frozen=True, eq=False)
class Odds:
    changes: NDArray[np.float32]
    colours: NDArray[np.float32]
    familiar: NDArray[np.bool_]
    """Whether noise or a shadow can account for each change."""
    is_first: bool
    """Whether they rest on the first guess alone."""

    def of(self, cells: Cells) -> NDArray[np.float32]:
        change = self.changes.take(cells[0])
        # Whatever its colour, what has not changed is a mark on the backdrop.
        return np.asarray(change + np.minimum(self.colours.take(cells[1]), 0.6 * np.abs(change) + 0.5), np.float32)


class Tally:
    """Counts of pixels whose side is known."""

    def __init__(self) -> None:
        self._changes = np.zeros((2, np.prod(_CHANGES)))
        self._colours = np.zeros((2, np.prod(_COLOURS)))

    def add(self, cells: Cells, inside: Region, outside: Region, near: Region) -> None:
        """What lies `near` the object, its shadows above all, is what it must be told from, and counts for more."""
        _count(cells, outside, 0.1, self._changes[0], self._colours[0])
        _count(cells, outside & near, 0.9, self._changes[0], self._colours[0])
        _count(cells, inside, 1.0, self._changes[1], self._colours[1])

    def odds(self, lights: int, *, trust: float) -> Odds:
        """`trust`, from 0 to 1, weighs the counted changes against what shadows and noise are known to do."""
        outside, inside = (_shares(counts, _CHANGES, (0.7, 0.7, 0.3)) for counts in self._changes)
        usual_outside, usual_inside = _usual_changes(lights)
        changes = np.log(
            (trust * inside + (1 - trust) * usual_inside) / (trust * outside + (1 - trust) * usual_outside)
        )
        outside, inside = (_shares(counts, _COLOURS, (0.6, 0.5, 0.4, 0.4)) + 2e-6 for counts in self._colours)
        colours = _COLOUR_WEIGHT * np.clip(np.log(inside / outside), -_MOST, _MOST)
        if not trust:
            # The first guess takes in the shadows, so its colours can only speak for the surroundings.
            changes, colours = np.maximum(changes, -1.5), np.clip(colours, -1, 0)
        familiar = usual_outside > 0.3 * usual_inside
        return Odds(np.clip(changes, -_MOST, _MOST).astype(np.float32), colours.astype(np.float32), familiar, not trust)


def _shares(counts: Floats, shape: tuple[int, ...], blur: tuple[float, ...]) -> Floats:
    smooth = gaussian_filter(counts.reshape(shape), blur, truncate=2.5)
    return np.asarray(smooth.ravel() / max(counts.sum(), 1), np.float64)


def _usual_changes(lights: int) -> tuple[Floats, Floats]:
    """The share of each cell among the surroundings' pixels, and among an object's."""
    change = 2 * np.sinh(np.arange(-_HALF, _HALF + 1) / 6)
    lit = np.exp(-0.5 * (change / 1.5) ** 2) * np.gradient(change)
    shaded = ((change < 0) & (change > -36)).astype(np.float64)
    lit, shaded, anything = lit / lit.sum(), shaded / shaded.sum(), np.full(len(change), 1 / len(change))
    if lights == 1:
        outside, inside = np.diag(0.5 * lit + 0.15 * shaded), np.diag(anything)
    else:
        once = np.outer(lit, shaded)
        outside = 0.3 * np.outer(lit, lit) + 0.04 * (once + once.T) + 0.05 * np.outer(shaded, shaded)
        inside = np.outer(anything, anything)
    hues = np.array([0.6, 0.33, 0.06, 0.008, 0.0015, 0.0005])
    return (outside[..., None] * hues).ravel() + 1e-8, inside.repeat(_HUES) / _HUES + 1e-8


def cells_of(pictures: Pixels, plate: Pixels, noise: float) -> Cells:
    """For (lights, H, W, 3) pictures. `plate` is two such guesses at the empty scene; the nearer one counts."""
    cells = np.empty((2, *pictures.shape[1:3]), np.int32)
    _index(pictures, plate, noise, _CHANGE_CELL, _TINT_CELL, cells)
    return cells


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _index(
    pictures: Pixels, plate: Pixels, noise: float, bend: NDArray[np.int32], tint: NDArray[np.int32], cells: Cells
) -> None:
    lights, height, width, _ = pictures.shape
    middle = len(bend) // 2
    for y in range(height):
        for x in range(width):
            change, hue, red, blue, total, first = 0, 0.0, 0.0, 0.0, 0.0, 0.0
            for light in (0, lights - 1):
                r, g, b = pictures[light, y, x, 0], pictures[light, y, x, 1], pictures[light, y, x, 2]
                lead = 0
                for k in range(3):
                    value = np.int32(pictures[light, y, x, k])
                    lead += abs(value - plate[0, light, y, x, k]) - abs(value - plate[1, light, y, x, k])
                n = int(lead > 0)
                r0, g0, b0 = plate[n, light, y, x, 0], plate[n, light, y, x, 1], plate[n, light, y, x, 2]
                grey, grey0 = (1.0 * r + g + b) / 3, (1.0 * r0 + g0 + b0) / 3
                steps = (grey - grey0) / (0.7 * noise + _DRIFT * grey0) * _STEPS
                change = change * (2 * _HALF + 1) + bend[min(max(int(steps + middle + 0.5), 0), 2 * middle)]
                gain = (grey + 4) / (grey0 + 4)
                off = (r - grey - gain * (r0 - grey0)) ** 2 + (g - grey - gain * (g0 - grey0)) ** 2
                off += (b - grey - gain * (b0 - grey0)) ** 2
                hue += off / (noise + _DRIFT * grey) ** 2
                red, blue, first, total = red + r - g, blue + b - (1.0 * r + g) / 2, total, total + grey
            cells[0, y, x] = change * _HUES + (hue > 4) + (hue > 12) + (hue > 30) + (hue > 90) + (hue > 400)
            level = min(int(np.sqrt(total / 510 + 0.04) * 78 - 15.6), 63)
            ratio = min(max(int((2 * first - total) / (total + 16) * 33 + 10), 0), 19)
            scale = 128 / (total + 100)
            redness = tint[min(max(int(red * scale + 128.5), 0), 256)]
            blueness = tint[min(max(int(blue * scale + 128.5), 0), 256)]
            cells[1, y, x] = ((level * 20 + ratio) * 13 + redness) * 13 + blueness


@numba.njit(cache=True, nogil=True)
def _count(cells: Cells, region: Region, weight: float, changes: Floats, colours: Floats) -> None:
    for y in range(region.shape[0]):
        for x in range(region.shape[1]):
            if region[y, x]:
                changes[cells[0, y, x]] += weight
                colours[cells[1, y, x]] += weight
