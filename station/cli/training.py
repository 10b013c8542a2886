"""Commands that train models."""

from pathlib import Path
from typing import Annotated

import typer

from station.cli.console import count, finish, say, shown_progress, workspace_of
from station.cli.methods import DEFAULT, Grey, Method, check_grey

commands = typer.Typer()


@commands.command()
def train(context: typer.Context, method: Method = DEFAULT, grey: Grey = False) -> None:
    """Build the models that are missing or out of date.

    Example: station train --method paper --grey
    """
    from station.training.run import train

    check_grey(method, grey)
    with shown_progress() as progress:
        trained = train(workspace_of(context), method=method.value, grey=grey, progress=progress)
    for note in trained.notes:
        say(f"note: {note}")
    finish(f"Trained {count(len(trained.built), 'object')}; {len(trained.current):,} up to date", trained.problems)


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
