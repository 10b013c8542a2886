"""Where a workspace keeps its models: a folder for each kind, and in it a file for each object."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from station.errors import StationError
from station.shell import quoted
from station.workspace.disks import entry_in
from station.workspace.files import exclusively, storing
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
        self.workspace, self.method, self.grey = workspace, method, grey
        self.folder = workspace.root / "models" / (f"{method}-grey" if grey else method)
        self.stage = self.folder / "next"
        """Where new models stand among the others for their self-check."""
        self.options = f"--method {method}{' --grey' * grey}"
        self.command = f"station train {self.options}"
        """What builds them."""

    def path(self, name: str) -> Path:
        return entry_in(self.folder, f"{folder_of(name)}.npz")

    def staged(self, name: str) -> Path:
        return self.stage / self.path(name).name

    def all_staged(self) -> dict[str, Path]:
        return {name_of(path.stem): path for path in sorted(self.stage.glob("[!.]*.npz"))}

    def accept_advice(self, name: str) -> str:
        return f"to use the newer one, run `{self.command} --accept {quoted(name)}`"

    def names(self) -> list[str]:
        # macOS leaves a hidden twin of each file on foreign disks.
        return sorted(name_of(path.stem) for path in self.folder.glob("[!.]*.npz"))


def shelves(workspace: "Workspace") -> list[Shelf]:
    return [
        *(Shelf(workspace, method, grey=False) for method in get_args(Method)),
        Shelf(workspace, "paper", grey=True),
    ]


def changing_models(workspace: "Workspace") -> AbstractContextManager[object]:
    """For a `with`, within which no other command does."""
    refusal = f"{workspace.root.absolute()}: another command is training or changing its models; wait for that to end"
    with storing(folder := workspace.root / "models"):
        return exclusively(folder / ".lock", refusal)
