"""Parameters that name a stored object, which the shell completes."""

import re
from typing import Annotated

import typer

from station.workspace.models import shelves


def object_names(context: typer.Context) -> list[str]:
    """Only those that need no quotes: typer's scripts put a name on the line as it is, and zsh's evaluates it."""
    from station.workspace.store import Workspace

    # No callback runs during completion, so the context has no `obj`.
    workspace = Workspace(context.find_root().params["workspace"] or ".")
    names = {*workspace.objects(), *(name for shelf in shelves(workspace) for name in shelf.names())}
    return sorted(name for name in names if re.fullmatch(r"\w[\w.+-]*", name))


Name = Annotated[str, typer.Argument(metavar="OBJECT", autocompletion=object_names, help="As `station list` shows it.")]
Objects = Annotated[
    list[str] | None,
    typer.Option("--object", metavar="NAME", autocompletion=object_names, help="Only this object; may be repeated."),
]
