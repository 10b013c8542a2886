"""A trained set of classes, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from station.errors import StationError
from station.texture.features import feature_count
from station.texture.gaussians import Gaussians
from station.texture.judging import Judge
from station.texture.tiles import LEAST_TILE_PX, MOST_TILE_PX
from station.workspace.arrays import Head, opened, packed
from station.workspace.files import store_file, storing
from station.workspace.models import Method
from station.workspace.store import Workspace
from station.workspace.textures import texture_command, texture_path

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Model:
    names: tuple[str, ...]
    tile: int
    bits: int | None
    """The depth of the training images, if they had 16-bit samples and were no copies of 8-bit ones."""
    gaussians: Gaussians
    judge: Judge

    def save(self, path: Path) -> None:
        head: Head = {"names": self.names, "tile": self.tile, "bits": self.bits}
        head |= {"gain": self.judge.gain, "sharpening": self.judge.sharpening}
        with storing(path.parent):
            store_file(path, packed(FORMAT, head, vars(self.gaussians) | {"limits": self.judge.limits}))

    @classmethod
    def load(cls, workspace: Workspace, method: Method) -> Self:
        command = texture_command(method)
        if not (path := texture_path(workspace, method)).exists():
            raise StationError(f"{workspace.root.absolute()}: holds no {method} model of textures; run `{command}`")
        with opened(path, FORMAT, command) as (head, arrays):
            gaussians = Gaussians(arrays["means"], arrays["sigmas"], arrays["whitening"])
            judge = Judge(float(head["gain"]), arrays["limits"], float(head["sharpening"]))
            model = cls(tuple(map(str, head["names"])), int(head["tile"]), head["bits"], gaussians, judge)
            model._check(method)
            return model

    def _check(self, method: Method) -> None:
        """A model may come from anywhere, or have been copied under the other method's name."""
        if not LEAST_TILE_PX <= self.tile <= MOST_TILE_PX or self.bits not in (None, *range(8, 17)):
            raise ValueError("no training gives these settings")
        classes, features = len(self.names), feature_count(method, self.tile)
        arrays = [*vars(self.gaussians).values(), self.judge.limits]
        wanted = [(classes, features), (classes, features), (0 if method == "paper" else features,) * 2, (classes,)]
        if classes < 2 or [each.shape for each in arrays] != wanted or not (self.gaussians.sigmas > 0).all():
            raise ValueError("the arrays do not belong together")
        if not all(np.isfinite(each).all() for each in (*arrays, np.array([self.judge.gain, self.judge.sharpening]))):
            raise ValueError("they hold no numbers")
