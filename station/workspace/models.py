"""Where a workspace keeps its models: a folder for each kind, and in it a file for each object."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from station.errors import StationError
from station.workspace.names import folder_of, name_of

if TYPE_CHECKING:  # The command's help reads the default from here, and must not wait for the store.
    from station.workspace.store import Workspace

Method = Literal["learned", "paper"]
DEFAULT_METHOD: Method = "learned"


class Shelf:
    """The models of one method."""

    def __init__(self, workspace: "Workspace", method: Method, *, grey: bool) -> None:
        if method not in get_args(Method):
            raise StationError(f"there is no method {method!r}; choose {' or '.join(get_args(Method))}")
        if grey and method != "paper":
            raise StationError(f"only the paper's method has models of grey levels; the {method} one needs none")
        self.folder = workspace.root / "models" / (f"{method}-grey" if grey else method)
        self.command = f"station train --method {method}{' --grey' * grey}"
        """What builds them."""

    def path(self, name: str) -> Path:
        return self.folder / f"{folder_of(name)}.npz"

    def names(self) -> list[str]:
        # macOS leaves a hidden twin of each file on foreign disks.
        return sorted(name_of(path.stem) for path in self.folder.glob("[!.]*.npz"))
