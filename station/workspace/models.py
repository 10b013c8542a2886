"""Where a workspace keeps its models: a folder for each kind, and in it a file for each object."""

from pathlib import Path
from typing import Literal

from station.errors import StationError
from station.workspace.names import folder_of, name_of
from station.workspace.store import Workspace

Method = Literal["paper"]


class Shelf:
    """The models of one method."""

    def __init__(self, workspace: Workspace, method: Method, *, grey: bool) -> None:
        if method != "paper":
            raise StationError(f"there is no method {method!r}; choose paper")
        self.folder = workspace.root / "models" / (f"{method}-grey" if grey else method)
        self.command = f"station train --method {method}{' --grey' * grey}"
        """What builds them."""

    def path(self, name: str) -> Path:
        return self.folder / f"{folder_of(name)}.npz"

    def names(self) -> list[str]:
        # macOS leaves a hidden twin of each file on foreign disks.
        return sorted(name_of(path.stem) for path in self.folder.glob("[!.]*.npz"))
