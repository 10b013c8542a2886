"""The command that ranks images and shots."""

import json
from pathlib import Path
from typing import Annotated

import typer

from station.cli.console import AsJson, count, finish, say, shown_progress, workspace_of

_LISTED = 10

commands = typer.Typer()


@commands.command()
def similar(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="An image: a photo, a line plot, or part of a video's frame.")],
    sources: Annotated[list[str], typer.Argument(help="Images, videos, or folders of them.")],
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"How many to list: by default {_LISTED}, or all with --json."),
    ] = None,
    as_json: AsJson = False,
    index: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", envvar="STATION_INDEX", file_okay=False, help="Keep the index here, not in the user's cache."
        ),
    ] = None,
) -> None:
    """Rank images or video shots by their likeness to a query.

    The first run indexes the files. Later ones read only what is new or changed.

    \b
    Example: station similar pattern.png antennas/
    Example: station similar still.jpg news.mp4 archive/ --top 3 --json
    """
    from station.cli.wording import match_line
    from station.similarity.index import SimilarityIndex, query_pixels
    from station.workspace.settings import recognition_settings

    # First, so that a mistyped query does not wait for the index.
    pixels, weights = query_pixels(query), recognition_settings(workspace_of(context)).weights
    with shown_progress() as progress:
        kept = SimilarityIndex(sources, folder=index, weights=weights, progress=progress)
        matches = kept.query(pixels, top or (None if as_json else _LISTED))
    if kept.files_read:
        say(f"Indexed {count(kept.files_read, 'new or changed file')}")
    for match in matches:
        print(json.dumps(match.to_json()) if as_json else match_line(match))
    if top is None and len(matches) < len(kept):
        say(f"note: these are the best {len(matches)} of {len(kept):,}; --top lists more")
    finish(None, kept.problems)
