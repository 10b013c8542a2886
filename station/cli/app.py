"""The command's root: global options, and errors as one line."""

import atexit
import gc
import io
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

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
from station.shell import expanded
from station.workspace.disks import windows_remedy

# Plain help: drawing it with rich would take longer than all the rest.
app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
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
        typer.Option(
            envvar="STATION_WORKSPACE",
            file_okay=False,
            help="The folder of settings, frames and models. Give it before the command.",
        ),
    ] = Path(),
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Scan objects on a turntable, then find them and their pose in photos.

    The usual order is init, check, calibrate, capture (or import), train, recognize. Each command has its own --help.

    \b
    Example: station demo
    Example: station --workspace museum list
    """
    context.obj = workspace


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write files and pipes in a code page that lacks most of the world's letters.
            is_ours = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
            # A name that the terminal cannot show must not end the command.
            stream.reconfigure(encoding="utf-8" if is_ours else None, errors="backslashreplace")
    # Python would else search all of numba's and SciPy's objects for garbage as it ends, several times.
    atexit.register(gc.freeze)
    # Pillow remarks on broken metadata in photos whose pixels are whole.
    warnings.filterwarnings("ignore", module="PIL")
    # The model hub copies its one file where Windows allows no link, and advises running as an administrator.
    os.environ.setdefault("HF_HUB_DISABLE_SYMLINKS_WARNING", "1")
    command, words = typer.main.get_command(app), None
    if sys.platform == "win32":
        # Typer's own expansion takes every word for a pattern, so it could change a name or a note.
        _expand_lists(command)
        # Its installer for PowerShell sets the user's execution policy to Unrestricted, unasked.
        command.params = [each for each in command.params if each.name != "install_completion"]
        words = [str(Path.home() / word[2:]) if word[:2] in ("~/", "~\\") else word for word in sys.argv[1:]]
    try:
        command(words, prog_name="station")
    except StationError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        say(f"error: {cause}; {remedy}" if (remedy := windows_remedy(error)) else f"error: {cause}")
        sys.exit(1)


def _expand_lists(command: Any) -> None:
    """Every argument that takes many words is a list of files."""
    for parameter in command.params:
        if parameter.nargs == -1:
            parameter.callback = lambda context, parameter, paths: expanded(paths or ())
    for inner in getattr(command, "commands", {}).values():
        _expand_lists(inner)
