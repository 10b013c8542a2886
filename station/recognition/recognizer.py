"""A workspace's models, loaded and ready for photos."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from station.answers import Answer, Found
from station.errors import StationError
from station.paper.canvas import Scope
from station.paper.finder import Finder
from station.paper.model import Model
from station.photos import Pixels, as_pixels, read_photo
from station.recognition.pictures import photos_in
from station.workspace.models import Method, Shelf
from station.workspace.store import Workspace

PathLike = str | os.PathLike[str]


class Recognizer:
    """Loads the models once. `roll` also tries every roll, and `scale` every `t_z` from its first to its second."""

    def __init__(
        self,
        workspace: Workspace,
        *,
        method: Method = "paper",
        grey: bool = False,
        roll: bool = False,
        scale: tuple[float, float] = (100.0, 100.0),
    ) -> None:
        shelf, scope = Shelf(workspace, method, grey=grey), Scope(roll=roll, scale=scale)
        self.names = shelf.names()
        """The objects that it can find."""
        if not self.names:
            raise StationError(f"{shelf.folder.absolute()}: holds no models; run `{shelf.command}`")
        self.notes = [
            f"{name}: has no model and cannot be found; run `{shelf.command}`"
            for name in sorted(set(workspace.objects()) - set(self.names))
        ]
        """A line for each object whose model is missing or out of date."""
        # The file's name rules, so that it follows an object's folder when both are renamed.
        models = [replace(Model.load(shelf.path(name)), name=name) for name in self.names]
        self.shelf, self.made_from = shelf, {model.name: model.made_from for model in models}
        self._finder = Finder(models, scope)
        # Loads the compiled code, which would otherwise count as the first photo's time.
        Finder(models[:1], Scope()).find(np.zeros((1, 1, 3), np.uint8))

    def recognize(self, photo: PathLike | NDArray[Any]) -> tuple[Found, ...]:
        """The objects in a file or an RGB array, the most confident first."""
        if isinstance(photo, np.ndarray):
            return self._finder.find(as_pixels(photo))
        return self._find_in(photo, read_photo(photo).pixels)

    def recognize_all(self, paths: PathLike | Iterable[PathLike]) -> Iterator[Answer]:
        """An answer for each file, and for each photo in each folder. A bad one gets an answer with its error."""
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            try:
                yield from map(self.answer, photos_in(os.fspath(path)))
            except StationError as error:
                yield Answer(file=os.fspath(path), error=str(error))

    def answer(self, path: PathLike) -> Answer:
        start = time.perf_counter()
        try:
            objects = self.recognize(path)
        except StationError as error:
            return Answer(file=os.fspath(path), error=str(error))
        return Answer(file=os.fspath(path), objects=objects, seconds=time.perf_counter() - start)

    def _find_in(self, path: PathLike, pixels: Pixels) -> tuple[Found, ...]:
        try:
            return self._finder.find(pixels)
        except StationError as error:
            raise StationError(f"{os.fspath(path)}: {error}") from error
