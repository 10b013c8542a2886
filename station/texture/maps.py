"""Which class lies where in an image, and the picture of that."""

import colorsys
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from station.photos import Pixels
from station.recognition.drawing import Colour, font_for
from station.texture.gaussians import Doubles, Labels
from station.texture.judging import Judge, Measured
from station.texture.report import NO_CLASS
from station.texture.tiles import Corner, patches_of

NONE = -1

_BLUR_CELLS = 2.5
_MIXED_SHARE = 0.1
_MIXED_ALLOWANCE = 0.4
"""On the log of the distance. A tile with that share of other classes in it is far from each, yet no stranger.
It is added to the classes' mean limit: strangers look mixed too, and lie nearest to the class with the widest."""
_SIDE_PX = (600, 2400)
"""The least and the most of a drawn map's longer side."""
_TINT = 0.5
# Okabe and Ito's, for the colour-blind, with violet for their second blue: as tints, the two look alike.
_COLOURS = ((230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66), (110, 40, 220), (213, 94, 0), (204, 121, 167))
_HATCH_PX = 12


@dataclass(frozen=True, eq=False)
class ClassMap:
    names: tuple[str, ...]
    cells: Labels
    """(rows, columns), in equal parts of the image: an index into `names`, or -1 for like none of them."""

    @property
    def shares(self) -> dict[str | None, float]:
        """Of the area, largest first. None stands for what is like no class."""
        labels, counts = np.unique(self.cells, return_counts=True)
        pairs = sorted(zip(labels.tolist(), counts.tolist(), strict=True), key=lambda pair: -pair[1])
        return {None if label == NONE else self.names[label]: count / self.cells.size for label, count in pairs}

    def draw(self, pixels: Pixels) -> Image.Image:
        """The image, tinted by class, beside a legend."""
        scale = float(np.clip(max(pixels.shape[:2]), *_SIDE_PX)) / max(pixels.shape[:2])
        size = max(round(pixels.shape[1] * scale), 1), max(round(pixels.shape[0] * scale), 1)
        grey = Image.fromarray(np.ascontiguousarray(pixels[..., 1])).resize(size, reducing_gap=2)
        cells = np.asarray(Image.fromarray(self.cells.astype(np.int32)).resize(size, Image.Resampling.NEAREST))
        picture = Image.blend(grey.convert("RGB"), self._painted(cells), _TINT)
        borders = (np.diff(cells, axis=0, prepend=cells[:1]) != 0) | (np.diff(cells, axis=1, prepend=cells[:, :1]) != 0)
        picture.paste("white", mask=Image.fromarray(borders))
        legend = self._legend(max(size) // 50 + 4)
        sheet = Image.new("RGB", (size[0] + legend.width, max(size[1], legend.height)), "white")
        sheet.paste(picture)
        sheet.paste(legend, (size[0], 0))
        return sheet

    def _painted(self, labels: NDArray[np.integer]) -> Image.Image:
        paint = np.array([*map(_colour, range(len(self.names))), (0, 0, 0)], np.uint8)[labels]
        rows, columns = np.ogrid[: labels.shape[0], : labels.shape[1]]
        paint[(labels == NONE) & ((rows + columns) % _HATCH_PX < _HATCH_PX // 2)] = 255
        return Image.fromarray(paint)

    def _legend(self, em: int) -> Image.Image:
        lines = {name: f"{name or NO_CLASS}  {100 * share:.1f} %" for name, share in self.shares.items()}
        fonts = {name: font_for(line, em) for name, line in lines.items()}
        width = max(round(fonts[name].getlength(line)) for name, line in lines.items())
        legend = Image.new("RGB", (width + 4 * em, (2 * len(lines) + 1) * em), "white")
        for row, (name, line) in enumerate(lines.items()):
            top, label = (2 * row + 1) * em, NONE if name is None else self.names.index(name)
            legend.paste(self._painted(np.full((em + em // 4, 3 * em // 2), label)), (em, top))
            ImageDraw.Draw(legend).text((3 * em, top), line, "black", fonts[name])
        return legend


class Mapper:
    """Gathers what overlapping tiles say about each cell of an image."""

    def __init__(self, names: tuple[str, ...], judge: Judge, shape: tuple[int, ...], tile: int) -> None:
        self._names, self._judge, self._side = names, judge, patches_of(tile)
        self._cell = tile / self._side
        self._size = tuple(round(length / self._cell) for length in shape[:2])
        self._scores = np.zeros((*(max(each, self._side) + 1 for each in self._size), len(names)), np.float32)
        self._tiles: list[tuple[tuple[slice, slice], Measured]] = []

    def add(self, corner: Corner, scores: Doubles, measured: Measured) -> None:
        """`scores` are from `Gaussians.local`."""
        top, left = (round(start / self._cell) for start in corner)
        place = np.s_[top : top + self._side, left : left + self._side]
        self._scores[place] += scores - scores.mean(axis=2, keepdims=True)
        self._tiles.append((place, measured))

    def finished(self) -> ClassMap:
        """A cell is like no class if every tile over it is."""
        labels = gaussian_filter(self._scores, _BLUR_CELLS, axes=(0, 1)).argmax(axis=2)
        familiar, covered = np.zeros((2, *labels.shape), bool)
        for place, measured in self._tiles:
            mixed = (
                len(self._tiles) > 1 and np.bincount(labels[place].ravel()).max() < (1 - _MIXED_SHARE) * self._side**2
            )
            near = measured.distances.item() <= self._judge.limits.mean() + _MIXED_ALLOWANCE
            familiar[place] |= self._judge.tiles(measured)[1].item() >= 0 or (mixed and near)
            covered[place] = True
        # The thin margin that no tile covers follows its neighbours.
        spans = np.flatnonzero(covered.any(axis=1)), np.flatnonzero(covered.any(axis=0))
        nearest = (np.arange(count).clip(span[0], span[-1]) for count, span in zip(self._size, spans, strict=True))
        return ClassMap(self._names, np.where(familiar, labels, NONE)[np.ix_(*nearest)])


def _colour(label: int) -> Colour:
    if label < len(_COLOURS):
        return _COLOURS[label]
    red, green, blue = colorsys.hsv_to_rgb(label * 0.382 % 1, 0.85, (1.0, 0.55)[label % 2])
    return round(255 * red), round(255 * green), round(255 * blue)
