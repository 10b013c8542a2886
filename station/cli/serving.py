"""Commands of the museum service."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import count, finish, say, workspace_of
from station.cli.methods import DEFAULT, Method, MethodName, Place, Smallest, say_notes
from station.errors import StationError, install_advice
from station.threads import WORKERS
from station.workspace.models import Shelf, shelves

if TYPE_CHECKING:
    from station.recognition.recognizer import Recognizer

commands = typer.Typer()

_DEFAULT_FILE = "[default: catalogue.csv in the workspace]"
_SMALLEST = 0.04
"""Visitors aim at what they photograph, and to search 12 megapixels for specks takes ten seconds."""


@commands.command()
def serve(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that visitors use, as behind a proxy. Repeatable.")
    ] = None,
    catalogue: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help=f"The curator's CSV.  {_DEFAULT_FILE}")
    ] = None,
    method: Method = DEFAULT,
    smallest: Smallest = None,
    place: Place = None,
    workers: Annotated[int, typer.Option(min=1, max=64, help="How many photos to search at once.")] = WORKERS,
) -> None:
    """Serve a page and an API that annotate visitors' photos.

    Unless --smallest is given, it looks for objects of 4% of a photo's longer side or more.

    Example: station serve --port 8000 --catalogue catalogue.csv
    """
    if method == MethodName.paper and smallest is not None:
        raise typer.BadParameter("belongs to the learned method", param_hint="--smallest")
    if method != MethodName.paper:
        smallest = smallest or _SMALLEST
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise StationError(f"the service needs FastAPI; {install_advice('serve')}")
    from station.service.server import is_loopback, listen, server_of, url_of

    workspace = workspace_of(context)

    def load() -> "Recognizer":
        from station.recognition.recognizer import Recognizer

        recognizer = Recognizer(workspace, method=method.value, smallest=smallest, context=place)
        say_notes(workspace, recognizer)
        return recognizer

    with listen(host, port) as listener:
        # Only now, so that a port in use is reported at once.
        from station.service.app import create_app
        from station.service.collection import Collection
        from station.service.limits import Limits
        from station.service.workers import use_one_heap

        use_one_heap()
        logging.basicConfig(format="%(message)s")
        logging.getLogger("station.service").setLevel(logging.INFO)
        for talker in ("python_multipart", "PIL"):  # They remark on every bad upload, and quote from it.
            logging.getLogger(talker).setLevel(logging.CRITICAL)
        say("Loading the models")
        collection = Collection(Shelf(workspace, method.value, grey=False), load, catalogue)
        if not collection.catalogue.entries:
            say("note: there is no catalogue, so artefacts have only their names; start one with `station catalogue`")
        hosts = allow_host or ([] if is_loopback(listener) else None)
        server = server_of(create_app(collection, Limits(workers=workers), hosts))
        say(f"Serving on {url_of(listener)} until Ctrl-C")
        server.run([listener])


@commands.command()
def catalogue(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(dir_okay=False, help=f"The curator's CSV.  {_DEFAULT_FILE}")] = None,
) -> None:
    """Start the service's catalogue, or check one that exists.

    Example: station catalogue
    """
    from station.service.catalogue import FILE, read_catalogue, starter
    from station.workspace.files import store_file

    workspace = workspace_of(context)
    file, trained = (
        file or workspace.root / FILE,
        sorted({name for each in shelves(workspace) for name in each.names()}),
    )
    if file.exists():
        read = read_catalogue(file)
        for note in read.mismatches(file, trained):
            say(f"note: {note}")
        finish(f"{file}: {count(len(read.entries), 'artefact')}", read.notes)
    elif names := sorted({*trained, *workspace.objects()}):
        store_file(file, starter(names))
        print(f"{file}: has a row for each of {count(len(names), 'object')}; fill them in with a spreadsheet")
    else:
        raise StationError(f"{workspace.root.absolute()}: holds no objects to list; capture or import some first")
