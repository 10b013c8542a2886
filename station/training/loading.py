"""Whether a workspace's models, contexts and weights are fit to be packed, or to be put in use from a pack."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from station.errors import StationError
from station.workspace.contexts import Contexts
from station.workspace.models import Shelf, shelves
from station.workspace.settings import WEIGHTS
from station.workspace.store import Workspace
from station.workspace.textures import texture_command, texture_models


def check_contents(workspace: Workspace) -> list[tuple[Shelf, dict[str, str]]]:
    """Loads each file as recognition would, and raises at the first that fails. Gives what each model was made from."""
    Contexts(workspace).all()
    if (workspace.root / WEIGHTS).exists():
        from station.pretrained.weights import load_weights

        load_weights((workspace.root / WEIGHTS).parent)
    for method, path in texture_models(workspace).items():
        from station.texture.model import Model

        with _blaming(path, texture_command(method)):
            Model.load(workspace, method)
    return [(shelf, _made_from(shelf)) for shelf in shelves(workspace) if shelf.names()]


def _made_from(shelf: Shelf) -> dict[str, str]:
    from station.learned import model as learned
    from station.paper import model as paper

    made_from = {}
    if shelf.method == "learned":
        with _blaming(learned.Namer.path(shelf.folder), shelf.command):
            namer = learned.Namer.load(shelf.folder)
            if namer.network.second.shape[1:] != (len(namer.digests) + 1,):
                raise ValueError
    for name in shelf.names():
        with _blaming(path := shelf.path(name), shelf.command):
            if shelf.method == "learned":
                head = learned.Model.load(path).head
                learned.subject_of(name, head)
                made_from[name] = str(head["made_from"])
            else:
                made_from[name] = str(paper.Model.load(path).made_from)
    return made_from


@contextmanager
def _blaming(path: Path, command: str) -> Iterator[None]:
    """For loading a model. They are stored without compression, so none may take more memory than its size."""
    try:
        with zipfile.ZipFile(path) as file:
            parts = file.infolist()
        if any(each.compress_type for each in parts) or sum(each.file_size for each in parts) > path.stat().st_size:
            raise ValueError
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, MemoryError, zipfile.BadZipFile) as error:
        raise StationError(f"{path}: is missing or damaged; run `{command}`") from error
