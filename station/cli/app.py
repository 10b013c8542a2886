"""The command's root: global options, and errors as one line."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from station.cli import (
    calibrate,
    contexts,
    frames,
    identifying,
    models,
    packs,
    rig,
    serving,
    similar,
    texture,
    training,
)
from station.cli.console import say
from station.errors import StationError

# Plain help: drawing it with rich would take longer than all the rest.
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for group in (rig, calibrate, frames, training, models, identifying, contexts, packs, serving, texture, similar):
    app.add_typer(group.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("turntable-station"))
        raise typer.Exit


@app.callback()
def root(
    context: typer.Context,
    workspace: Annotated[
        Path,
        typer.Option(envvar="STATION_WORKSPACE", file_okay=False, help="The folder of settings, frames and models."),
    ] = Path(),
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Scan objects on a turntable, then find them and their pose in photos.

    Example: station demo
    """
    context.obj = workspace


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Pillow remarks on broken metadata in photos whose pixels are whole.
    warnings.filterwarnings("ignore", module="PIL")
    try:
        app(prog_name="station")
    except StationError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
