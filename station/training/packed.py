"""Whether a workspace's models, contexts and weights are fit to be packed, or to be put in use from a pack."""

import zipfile
from pathlib import Path

from station.errors import StationError
from station.workspace.contexts import Contexts
from station.workspace.models import Shelf, shelves
from station.workspace.settings import WEIGHTS, recognition_settings
from station.workspace.store import Workspace

__all__ = ["WEIGHTS", "check_contents", "weights_file"]


def check_contents(workspace: Workspace) -> list[tuple[Shelf, dict[str, str]]]:
    """Loads each file as recognition would, and raises at the first that fails. Gives what each model was made from."""
    Contexts(workspace).all()
    if (workspace.root / WEIGHTS).exists():
        from station.learned.weights import load_weights

        load_weights((workspace.root / WEIGHTS).parent)
    return [(shelf, _made_from(shelf)) for shelf in shelves(workspace) if shelf.names()]


def weights_file(workspace: Workspace) -> Path:
    from huggingface_hub import hf_hub_download

    from station.learned.weights import FILE, REPOSITORY, REVISION, load_weights

    load_weights(folder := recognition_settings(workspace).weights)
    return folder / FILE if folder else Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))


def _made_from(shelf: Shelf) -> dict[str, str]:
    from station.learned import model as learned
    from station.paper import model as paper

    made_from, path = {}, learned.Namer.path(shelf.folder)
    try:
        if shelf.method == "learned":
            _require_plain(path)
            namer = learned.Namer.load(shelf.folder)
            if namer.network.second.shape[1:] != (len(namer.digests) + 1,):
                raise ValueError
        for name in shelf.names():
            _require_plain(path := shelf.path(name))
            if shelf.method == "learned":
                head = learned.Model.load(path).head
                learned.subject_of(name, head)
                made_from[name] = str(head["made_from"])
            else:
                made_from[name] = str(paper.Model.load(path).made_from)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, MemoryError, zipfile.BadZipFile) as error:
        raise StationError(f"{path}: is missing or damaged; run `{shelf.command}`") from error
    return made_from


def _require_plain(path: Path) -> None:
    """Models are stored without compression, so none takes more memory than its size."""
    with zipfile.ZipFile(path) as file:
        members = file.infolist()
    if any(each.compress_type for each in members) or sum(each.file_size for each in members) > path.stat().st_size:
        raise ValueError
