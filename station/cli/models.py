"""Commands that use the models."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import AsJson, finish, say, shown_progress, workspace_of
from station.cli.methods import DEFAULT, Grey, Method, MethodName, Roll, Scale
from station.errors import StationError

if TYPE_CHECKING:
    from station.answers import Answer
    from station.recognition.recognizer import Recognizer

commands = typer.Typer()


@commands.command()
def recognize(
    context: typer.Context,
    photos: Annotated[list[str], typer.Argument(help="Photos, or folders of them.")],
    method: Method = DEFAULT,
    grey: Grey = False,
    roll: Roll = False,
    scale: Scale = "100:100",
    as_json: AsJson = False,
    draw: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for pictures with names, outlines and pose axes.")
    ] = None,
) -> None:
    """Find trained objects and their poses in photos.

    Example: station recognize desk.jpg --roll --scale 60:140 --draw found
    """
    from station.recognition.pictures import photos_in, picture_paths, save_picture

    recognizer = _recognizer(context, method, grey, roll, scale)
    files: list[str] = []
    problems: list[str] = []
    for path in photos:
        with _noting(problems):
            files += photos_in(path)
    pictures = picture_paths(files, draw) if draw else []
    with shown_progress() as progress:
        for done, file in enumerate(files):
            progress("Recognising", done, len(files))
            answer = recognizer.answer(file)
            if as_json:
                print(json.dumps(answer.to_json()), flush=True)
            if answer.error is not None:
                problems.append(answer.error)
                continue
            if not as_json:
                print(_described(answer), flush=True)
            if pictures:
                with _noting(problems):
                    save_picture(answer, pictures[done])
    finish(None, problems)


@commands.command()
def evaluate(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Photos and their truth.csv.")],
    method: Method = DEFAULT,
    grey: Grey = False,
    roll: Roll = False,
    scale: Scale = "100:100",
    as_json: AsJson = False,
    min_class: Annotated[float | None, typer.Option(min=0, max=100, help="Fail below this class rate, in %.")] = None,
    min_found: Annotated[float | None, typer.Option(min=0, max=100, help="The same for objects found.")] = None,
    min_pose: Annotated[float | None, typer.Option(min=0, max=100, help="The same for right poses.")] = None,
    min_exact: Annotated[float | None, typer.Option(min=0, max=100, help="The same for wholly right photos.")] = None,
) -> None:
    """Score recognition against known answers.

    Example: station evaluate scenes --min-class 95 --min-pose 80
    """
    from station.evaluation import evaluate

    recognizer = _recognizer(context, method, grey, roll, scale)
    with shown_progress() as progress:
        evaluation = evaluate(folder, recognizer.answer, progress=progress)
    print(json.dumps(evaluation.to_json()) if as_json else evaluation.report())
    problems = list(evaluation.unreadable)
    for name, least in {"class": min_class, "found": min_found, "pose": min_pose, "exact": min_exact}.items():
        if least is None:
            continue
        if (rate := evaluation.rates.get(name)) is None:
            problems.append(f"{folder / 'truth.csv'}: has no row to measure the {name} rate on; drop --min-{name}")
        elif not rate.percent >= least:
            problems.append(f"the {name} rate is {rate.percent:.2f} %, below the {least:g} % required")
    finish(None, problems)


def _recognizer(context: typer.Context, method: MethodName, grey: bool, roll: bool, scale: str) -> "Recognizer":
    from station.paper.canvas import Scope
    from station.recognition.recognizer import Recognizer
    from station.training.sources import stale_notes

    try:
        least, most = (float(size.removesuffix("%")) for size in scale.split(":"))
        Scope(scale=(least, most))
    except ValueError:
        raise typer.BadParameter("give two sizes in percent, such as 60:140", param_hint="--scale") from None
    except StationError as error:
        raise typer.BadParameter(str(error), param_hint="--scale") from None
    workspace = workspace_of(context)
    recognizer = Recognizer(workspace, method=method.value, grey=grey, roll=roll, scale=(least, most))
    for note in recognizer.notes + stale_notes(workspace, recognizer.shelf, recognizer.made_from):
        say(f"note: {note}")
    return recognizer


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except StationError as error:
        problems.append(str(error))


def _described(answer: "Answer") -> str:
    lines = [
        f"{answer.file}: {found.name}, confidence {found.confidence:.2f}, "
        + " ".join(f"{name}={value:.1f}" for name, value in found.rounded_pose(1).items())
        for found in answer.objects
    ]
    return "\n".join(lines) or f"{answer.file}: no trained object"
