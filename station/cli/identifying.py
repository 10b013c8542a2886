"""The command that names what stands on the table."""

import json
from pathlib import Path
from typing import Annotated

import typer

from station.cli.capturing import HomeArm, may_home, rig_progress, size_of
from station.cli.console import AsJson, count, shown_progress, workspace_of
from station.cli.methods import DEFAULT, LOADING, Grey, Method, Place, check_grey, say_notes

commands = typer.Typer()


@commands.command()
def identify(
    context: typer.Context,
    method: Method = DEFAULT,
    grey: Grey = False,
    place: Place = None,
    sure: Annotated[float, typer.Option(min=0.5, max=0.999, help="The probability at which it stops.")] = 0.99,
    views: Annotated[int, typer.Option(min=1, max=12, help="The most views that it takes.")] = 8,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The object's width and height in mm, to check the arm's path.")
    ] = None,
    home_arm: HomeArm = False,
    as_json: AsJson = False,
    draw: Annotated[Path | None, typer.Option(file_okay=False, help="A folder for the views, with the answer.")] = None,
    simulate: Annotated[
        str | None, typer.Option(metavar="NAME", help="What the simulated table holds.  [default: cup]")
    ] = None,
) -> None:
    """Name what stands on the table.

    While unsure, it turns the table for more views. Stand by.

    Example: station identify --draw views
    """
    from PIL import Image

    from station.capture.request import Request
    from station.cli.wording import candidates_line, found_line
    from station.identifying import run
    from station.recognition import drawing, pictures
    from station.rig.assembly import assemble

    check_grey(method, grey)
    size_mm, workspace = size_of(size), workspace_of(context)
    rig = assemble(workspace)
    if simulate is not None:
        if rig.source != "simulated":
            raise typer.BadParameter("is for the simulated rig, and this one is real", param_hint="--simulate")
        rig.receive(simulate)
    with shown_progress() as progress:
        progress(LOADING, 0, 1)
        recognizer = run.rig_recognizer(
            workspace, rig, method=method.value, grey=grey, context=place, progress=progress
        )
    say_notes(workspace, recognizer)
    request = Request(size_mm=size_mm, home_arm=may_home(workspace, rig, home_arm))
    with rig_progress(rig) as progress:
        result = run.identify(workspace, rig, recognizer, sure=sure, views=views, request=request, progress=progress)
    verdict, after = result.verdict, f"after {count(len(result.photos), 'view')}"
    if as_json:
        print(json.dumps(result.to_json()))
    elif verdict.found:
        print(f"Sure {after}: {found_line(verdict.found)}")
    elif result.outcome == "unknown":
        print(f"Unknown {after}: the table is empty, or holds none of the trained objects")
    else:
        print(f"Not sure {after}: {candidates_line(verdict)}")
    for number, (photo, found) in enumerate(zip(result.photos, verdict.views, strict=True), 1):
        if draw:
            picture = Image.fromarray(drawing.draw(photo, [found] if found else []))
            pictures.save_jpeg(picture, draw / f"view-{number}.found.jpg")
