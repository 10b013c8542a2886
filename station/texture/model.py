"""A trained set of classes, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from station.errors import StationError
from station.texture.gaussians import Gaussians
from station.texture.judging import Judge
from station.workspace.arrays import Head, opened, packed
from station.workspace.files import store_file, storing
from station.workspace.models import Method, Shelf
from station.workspace.store import Workspace

FORMAT = 1


def model_path(workspace: Workspace, method: Method) -> Path:
    """Beside the objects' shelves, where nothing takes it for an object."""
    shelf = Shelf(workspace, method, grey=False).folder
    return shelf.with_name("texture") / f"{shelf.name}.npz"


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
        command = f"`station texture train FOLDER --method {method}`"
        if not (path := model_path(workspace, method)).exists():
            raise StationError(f"{workspace.root.absolute()}: holds no {method} model of textures; run {command}")
        try:
            with opened(path, FORMAT) as (head, arrays):
                gaussians = Gaussians(arrays["means"], arrays["sigmas"], arrays["whitening"])
                judge = Judge(float(head["gain"]), arrays["limits"], float(head["sharpening"]))
                return cls(tuple(head["names"]), int(head["tile"]), head["bits"], gaussians, judge)
        except StationError as error:
            raise StationError(str(error).replace("`station train`", command)) from error
