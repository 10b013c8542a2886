"""Name the texture of an image."""

import os
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from station.depths import Depth
from station.photos import Photo, Pixels, as_pixels, read_photo
from station.progress import Progress, silent
from station.recognition.pictures import save_jpeg
from station.texture.features import describer
from station.texture.judging import Measured
from station.texture.maps import ClassMap
from station.texture.model import Model
from station.texture.tiles import Corner, cut, grid
from station.threads import in_threads
from station.workspace.models import DEFAULT_METHOD, Method
from station.workspace.store import Workspace

Source = str | os.PathLike[str] | NDArray[Any]

_MANY_TILES = 50
"""From here an image has a progress of its own."""


@dataclass(frozen=True)
class Texture:
    name: str | None
    """The class of most of the image, or None if most of it is like no class."""
    confidence: float
    """The chance that `name` is right, if the image is of a trained class. It is 0 without a name."""
    nearest: str
    pages: int = 1
    """Of the file. Only the first was read."""
    map: ClassMap | None = None

    def to_json(self) -> dict[str, Any]:
        line: dict[str, Any] = {"name": self.name, "confidence": round(self.confidence, 4)}
        if self.name is None:
            line["nearest"] = self.nearest
        if self.map is not None:
            line["shares"] = [{"name": name, "share": round(share, 4)} for name, share in self.map.shares.items()]
        return line


class TextureClassifier:
    """Keep it for many images. `bits` is the depth of their 16-bit data, which is otherwise told from each."""

    def __init__(
        self,
        workspace: Workspace,
        *,
        method: Method = DEFAULT_METHOD,
        bits: int | None = None,
        progress: Progress = silent,
    ) -> None:
        self._model = Model.load(workspace, method)
        self._depth = Depth(bits, self._model.bits)
        self._describe, self._progress = describer(workspace, method), progress
        self.names = self._model.names

    def classify(self, image: Source, *, map: bool = False, draw: str | os.PathLike[str] | None = None) -> Texture:
        """A file or an array. A `map` takes four times as long; `draw` makes one too, and writes it as a JPEG file."""
        if isinstance(image, np.ndarray):
            name, photo = "the array", Photo(as_pixels(image, depth=self._depth))
        else:
            name, photo = os.fspath(image), read_photo(image, depth=self._depth)
        mapped, judge = map or draw is not None, self._model.judge
        tops, lefts = grid(photo.pixels, self._model.tile, name, halves=mapped)
        measured, class_map = self._measure(photo.pixels, list(product(tops, lefts)), name), None
        if mapped:
            order = np.arange(len(tops) * len(lefts)).reshape(len(tops), -1)
            class_map = ClassMap.of_tiles(self.names, *(part[order] for part in judge.tiles(measured)))
            if draw is not None:
                save_jpeg(class_map.draw(photo.pixels), Path(draw))
            # Without the tiles between, so that a map does not change the answer.
            measured = Measured(*(part[order[::2, ::2].ravel()] for part in measured))
        label, confidence, familiar = judge.image(measured)
        nearest = self.names[label]
        return Texture(nearest if familiar else None, confidence * familiar, nearest, photo.pages, class_map)

    def _measure(self, pixels: Pixels, corners: list[Corner], name: str) -> Measured:
        def one(corner: Corner) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
            return self._model.gaussians.measure(self._describe(cut(pixels, corner, self._model.tile))[None])

        progress = self._progress if len(corners) >= _MANY_TILES else silent
        progress(task := f"Tiles of {Path(name).name}", 0, len(corners))
        tiles = []
        for tile in in_threads(one, corners):
            tiles.append(tile)
            progress(task, len(tiles), len(corners))
        return Measured(*(np.concatenate(parts) for parts in zip(*tiles, strict=True)))
