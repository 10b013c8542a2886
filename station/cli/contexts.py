"""Commands for contexts: how often each object occurs in a place."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import AsJson, count, finish, say, shown_progress, workspace_of
from station.cli.methods import DEFAULT, Grey, Method, Roll, Scale, Smallest, recognizer_of
from station.errors import StationError

if TYPE_CHECKING:
    from station.workspace.contexts import Context

commands = typer.Typer()
places = typer.Typer(
    no_args_is_help=True,
    help="Learn which objects are likely in a place.\n\nExample: station context learn kitchen photos/kitchen",
)
commands.add_typer(places, name="context")

Name = Annotated[str, typer.Argument(help="The place.")]
_LISTED = 10


@places.command()
def learn(
    context: typer.Context,
    name: Name,
    folder: Annotated[Path, typer.Argument(help="Photos of the place. A truth.csv there is taken at its word.")],
    method: Method = DEFAULT,
    grey: Grey = False,
    roll: Roll = False,
    scale: Scale = None,
    smallest: Smallest = None,
) -> None:
    """Count the objects in photos of a place.

    Example: station context learn kitchen photos/kitchen
    """
    from station.recognition.counting import learn_context

    recognizer = partial(recognizer_of, context, method, grey, roll, scale, smallest)
    with shown_progress() as progress:
        counted = learn_context(workspace_of(context), name, folder, recognizer, progress=progress)
    for note in counted.notes:
        say(f"note: {note}")
    finish(_described(name, counted.context), counted.problems)


@places.command("list")
def list_contexts(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the contexts, and each object's share in them.

    Example: station context list
    """
    from station.workspace.contexts import Contexts

    stored, problems = Contexts(workspace_of(context)), []
    if not (names := stored.names()):
        say("There is no context yet; run `station context learn NAME FOLDER`")
    for name in names:
        try:
            place = stored.load(name)
            print(json.dumps({"name": name, **place.model_dump()}) if as_json else _described(name, place))
        except StationError as error:
            problems.append(str(error))
    finish(None, problems)


@places.command()
def remove(context: typer.Context, name: Name) -> None:
    """Forget a context.

    Example: station context remove kitchen
    """
    from station.workspace.contexts import Contexts

    Contexts(workspace_of(context)).remove(name)
    print(f"Removed the context {name}")


def _described(name: str, place: "Context") -> str:
    total = sum(place.counts.values())
    shares = [f"{each} {number / total:.0%}" for each, number in place.counts.items()]
    listed = ", ".join(shares[:_LISTED]) + (f" and {len(shares) - _LISTED} more" if shares[_LISTED:] else "")
    return f"{name}: {count(total, 'object')} in {count(place.photos, 'photo')}: {listed}"
