"""Name the texture of an image."""

import os
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from station.photos import Depth, Photo, Pixels, as_pixels, read_photo
from station.progress import Progress, silent
from station.recognition.pictures import save_jpeg
from station.texture.features import describer
from station.texture.gaussians import Doubles
from station.texture.judging import Measured
from station.texture.maps import ClassMap, Mapper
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
        pixels, tile = photo.pixels, self._model.tile
        mapper = Mapper(self.names, self._model.judge, pixels.shape, tile) if map or draw is not None else None
        corners = list(product(*grid(pixels, tile, name, halves=mapper is not None)))
        # Without the tiles between, so that a map does not change the answer.
        deciding, decisive = set(product(*grid(pixels, tile, name))), []
        progress = self._progress if len(corners) >= _MANY_TILES else silent
        progress(task := f"Tiles of {Path(name).name}", 0, len(corners))
        for done, (corner, measured, scores) in enumerate(in_threads(partial(self._look, pixels), corners), 1):
            if corner in deciding:
                decisive.append(measured)
            if mapper:
                mapper.add(corner, scores, measured)
            progress(task, done, len(corners))
        class_map = mapper.finished() if mapper else None
        if class_map and draw is not None:
            save_jpeg(class_map.draw(pixels), Path(draw))
        label, confidence, familiar = self._model.judge.image(Measured.joined(decisive))
        nearest = self.names[label]
        return Texture(nearest if familiar else None, confidence * familiar, nearest, photo.pages, class_map)

    def _look(self, pixels: Pixels, corner: Corner) -> tuple[Corner, Measured, Doubles]:
        described, gaussians = self._describe(cut(pixels, corner, self._model.tile)), self._model.gaussians
        return corner, Measured(*gaussians.measure(described.mean(axis=(0, 1))[None])), gaussians.local(described)
