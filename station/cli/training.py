"""Commands that train models, and restore, rename and remove them."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from station.cli.console import AsJson, count, finish, say, shown_progress, workspace_of
from station.cli.methods import DEFAULT, Grey, Method, check_grey
from station.cli.objects import Name, object_names
from station.errors import StationError

commands = typer.Typer()


@commands.command()
def train(
    context: typer.Context,
    method: Method = DEFAULT,
    grey: Grey = False,
    workers: Annotated[
        int | None, typer.Option(min=1, max=64, help="Objects to train at once.  [default: 2, or 1 on one core]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster, which shares the workspace.")
    ] = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OBJECT",
            autocompletion=object_names,
            help="Use its newest model even if that is worse; may be repeated.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Build the models that are missing or out of date.

    It never asks, goes on after a kill, and writes a report. It exits with 1 if anything was left out or held back.

    \b
    Example: station train
    Example: station train --method paper --grey
    Example: station train --scheduler tcp://server:8786
    """
    check_grey(method, grey)
    if workers and scheduler is not None:
        raise typer.BadParameter("a cluster's workers are its own; drop this or --scheduler", param_hint="--workers")
    from station.training.run import train

    with shown_progress() as progress:
        trained = train(
            workspace_of(context),
            method=method.value,
            grey=grey,
            workers=workers,
            scheduler=scheduler,
            accept=accept or (),
            progress=progress,
            log=lambda line: say(f"{time.strftime('%H:%M:%S')} {line}"),
        )
    for note in trained.notes:
        say(f"note: {note}")
    summary = f"Trained {count(len(trained.built), 'object')}; {len(trained.current):,} up to date"
    summary += f"; {len(trained.held):,} held back" * bool(trained.held)
    if trained.report:
        say(f"Report: {trained.report.absolute()}")
        if as_json:
            print(trained.report.with_suffix(".json").read_text("utf-8"))
    finish(None if as_json else summary, trained.problems)


@commands.command()
def restore(context: typer.Context, name: Name, method: Method = DEFAULT, grey: Grey = False) -> None:
    """Put an object's previous model back in use.

    Training keeps it until the frames change. `station train --accept OBJECT` undoes this.

    Example: station restore cup
    """
    from station.training.upkeep import restore

    check_grey(method, grey)
    with shown_progress() as progress:
        restore(workspace_of(context), name, method=method.value, grey=grey, progress=progress)
    print(f"Restored the previous model of {name}")


@commands.command()
def rename(
    context: typer.Context,
    name: Name,
    new: Annotated[str, typer.Argument(metavar="NEW_NAME", help="Any name that no other object has.")],
) -> None:
    """Rename an object in its frames, models and contexts.

    Example: station rename cup "tea cup"
    """
    from station.training.upkeep import rename

    rename(workspace_of(context), name, new)
    print(f"Renamed {name} to {new}")


@commands.command()
def remove(
    context: typer.Context,
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Delete its frames without asking.")] = False,
) -> None:
    """Delete an object from the frames, models and contexts.

    Example: station remove cup
    """
    from station.training.upkeep import belongings, remove

    workspace = workspace_of(context)
    if (own := belongings(workspace, name)).passes and not yes:
        loss = (
            f"the frames of {own.name} ({own.passes:,} pass{'es' * (own.passes > 1)}, {own.files_bytes / 1e6:,.1f} MB)"
        )
        if not sys.stdin.isatty():
            raise StationError(f"this would delete {loss} for good, and there is no terminal to ask on; add --yes")
        typer.confirm(f"Delete {loss} for good?", err=True, abort=True)
    for folder in remove(workspace, name).elsewhere:
        say(f"note: {folder}: holds frames of it outside the workspace, and stays; delete it if no copy needs them")
    print(f"Removed {own.name}")


@commands.command()
def demo(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="The demo's own workspace.")] = Path("station-demo"),
    method: Method = DEFAULT,
) -> None:
    """Capture, train and recognise on the simulated rig.

    Example: station demo
    """
    from station.demo import run_demo

    with shown_progress() as progress:
        evaluation, picture = run_demo(folder, method=method.value, progress=progress, say=say)
    print(f"{evaluation.report()}\n\nSee what it captured and recognised: {picture.absolute()}")
