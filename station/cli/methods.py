"""The options that choose a recognition method and set it up."""

from enum import StrEnum
from typing import Annotated

import typer

from station.workspace.models import DEFAULT_METHOD


class MethodName(StrEnum):
    learned = "learned"
    paper = "paper"


DEFAULT = MethodName(DEFAULT_METHOD)

Method = Annotated[
    MethodName, typer.Option(help="learned: for any photo. paper: wavelet features, for the lab's light and scale.")
]
Grey = Annotated[bool, typer.Option("--grey", help="The paper's method: models of grey levels, not of colours.")]
Roll = Annotated[bool, typer.Option("--roll", help="Also find objects that are not upright.")]
Scale = Annotated[
    str, typer.Option(metavar="MIN:MAX", help="Sizes to try, in percent of the size in the frames, such as 60:140.")
]


def check_grey(method: MethodName, grey: bool) -> None:
    if grey and method != MethodName.paper:
        raise typer.BadParameter("belongs to the paper's method; add --method paper, or drop it", param_hint="--grey")
