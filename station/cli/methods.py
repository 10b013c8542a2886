"""The options that choose a recognition method and set it up."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import say, shown_progress, workspace_of
from station.errors import StationError
from station.workspace.models import DEFAULT_METHOD

if TYPE_CHECKING:
    from station.recognition.recognizer import Recognizer
    from station.workspace.store import Workspace


class MethodName(StrEnum):
    learned = "learned"
    paper = "paper"


def _pixels_or_share(text: str | float) -> float:
    """A default comes as a number."""
    if not isinstance(text, str):
        return text
    with suppress(ValueError):
        size = float(text.removesuffix("%").replace(",", "."))
        if 0 < size < 100 if text.endswith("%") else size >= 16:
            return size / 100 if text.endswith("%") else size
    raise typer.BadParameter("give 16 pixels or more, or a share such as 4%")


DEFAULT = MethodName(DEFAULT_METHOD)
LOADING = "Loading the models"

Method = Annotated[
    MethodName, typer.Option(help="learned: for any photo. paper: wavelet features, for the lab's light and scale.")
]
Grey = Annotated[bool, typer.Option("--grey", help="The paper's method: models of grey levels, not of colours.")]
Roll = Annotated[bool, typer.Option("--roll", help="The paper's method: also find objects that are not upright.")]
Scale = Annotated[
    str | None,
    typer.Option(metavar="MIN:MAX", help="The paper's method: sizes to try, in percent of the frames', as in 60:140."),
]
Smallest = Annotated[
    float | None,
    typer.Option(
        metavar="PX|N%",
        parser=_pixels_or_share,
        help="The learned method: the smallest object to look for, in pixels or as a share of the photo's longer side. "
        "More is quicker.",
    ),
]
Camera = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The photos' calibration, the station's or OpenCV's, for a pose in millimetres."),
]
Place = Annotated[
    str | None,
    typer.Option("--context", metavar="NAME|auto", help="Favour the objects of this place, or of the likeliest one."),
]


def check_grey(method: MethodName, grey: bool) -> None:
    if grey and method != MethodName.paper:
        raise typer.BadParameter("belongs to the paper's method; add --method paper, or drop it", param_hint="--grey")


def recognizer_of(
    context: typer.Context,
    method: MethodName,
    grey: bool,
    roll: bool,
    scale: str | None,
    smallest: float | None,
    camera: Path | None = None,
    place: str | None = None,
) -> "Recognizer":
    from station.recognition.recognizer import Recognizer

    check_grey(method, grey)
    if method == MethodName.paper and smallest is not None:
        raise typer.BadParameter("belongs to the learned method; the paper's takes --scale", param_hint="--smallest")
    sizes, workspace = (100.0, 100.0) if scale is None else _sizes(scale), workspace_of(context)
    if method != MethodName.paper and (roll or scale):
        say("note: --roll and --scale are needless, as the learned method tries every roll and size")
    with shown_progress() as progress:
        progress(LOADING, 0, 1)
        recognizer = Recognizer(
            workspace,
            method=method.value,
            grey=grey,
            roll=roll,
            scale=sizes,
            smallest=smallest,
            camera=camera,
            context=place,
            progress=progress,
        )
    say_notes(workspace, recognizer)
    return recognizer


def say_notes(workspace: "Workspace", recognizer: "Recognizer") -> None:
    from station.training.staleness import stale_notes

    for note in recognizer.notes + stale_notes(workspace, recognizer.shelf, recognizer.made_from):
        say(f"note: {note}")


def _sizes(scale: str) -> tuple[float, float]:
    from station.paper.canvas import Scope

    try:
        least, most = (float(size.removesuffix("%")) for size in scale.split(":"))
        return Scope(scale=(least, most)).scale
    except ValueError:
        raise typer.BadParameter("give two sizes in percent, such as 60:140", param_hint="--scale") from None
    except StationError as error:
        raise typer.BadParameter(str(error), param_hint="--scale") from None
