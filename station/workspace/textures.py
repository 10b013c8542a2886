"""Where models of textures are kept: beside the objects' shelves, where nothing takes one for an object."""

from pathlib import Path
from typing import get_args

from station.workspace.models import Method, Shelf
from station.workspace.store import Workspace


def texture_path(workspace: Workspace, method: Method) -> Path:
    shelf = Shelf(workspace, method, grey=False).folder
    return shelf.with_name("texture") / f"{shelf.name}.npz"


def texture_command(method: Method) -> str:
    """What builds it."""
    return f"station texture train FOLDER --method {method}"


def texture_models(workspace: Workspace) -> dict[Method, Path]:
    """Those that it holds."""
    return {method: path for method in get_args(Method) if (path := texture_path(workspace, method)).exists()}
