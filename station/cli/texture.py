"""Commands for classes of texture."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import AsJson, finish, noting, say, shown_progress, workspace_of
from station.cli.methods import DEFAULT, MethodName
from station.errors import StationError

if TYPE_CHECKING:
    from station.texture.classifier import Texture

commands = typer.Typer()
textures = typer.Typer(
    no_args_is_help=True,
    help="Sort images by their texture, as in metallography.\n\nExample: station texture train grades",
)
commands.add_typer(textures, name="texture")

Method = Annotated[MethodName, typer.Option(help="learned: pretrained features. paper: wavelets and equation 28.")]
Bits = Annotated[
    int | None,
    typer.Option(min=8, max=16, help="The bits that the camera writes into a 16-bit file.  [default: told from it]"),
]


@textures.command()
def train(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A subfolder of images for each class, all at one magnification.")],
    method: Method = DEFAULT,
    tile: Annotated[
        int | None,
        typer.Option(
            metavar="PX", help="The side of the square judged at once. More for coarse grain.  [default: 196]"
        ),
    ] = None,
    bits: Bits = None,
    as_json: AsJson = False,
) -> None:
    """Learn classes of texture, and report their accuracy.

    Example: station texture train grades
    """
    from station.texture.training import train_textures

    with shown_progress() as progress:
        workspace = workspace_of(context)
        report = train_textures(workspace, folder, method=method.value, tile=tile, bits=bits, progress=progress)
    for note in report.notes:
        say(f"note: {note}")
    if as_json:
        print(json.dumps(report.to_json()))
    finish(None if as_json else report.text(), report.problems)


@textures.command()
def classify(
    context: typer.Context,
    photos: Annotated[list[str], typer.Argument(help="Images, or folders of them, at the training magnification.")],
    method: Method = DEFAULT,
    bits: Bits = None,
    as_json: AsJson = False,
    maps: Annotated[
        Path | None,
        typer.Option("--map", metavar="DIR", file_okay=False, help="A folder for maps of the classes in each image."),
    ] = None,
) -> None:
    """Name the class of each image, or say that it is like none.

    Example: station texture classify section.tif --map maps
    """
    from station.recognition.pictures import photos_in, picture_paths
    from station.texture.classifier import TextureClassifier

    files: list[str] = []
    problems: list[str] = []
    for path in photos:
        with noting(problems):
            files += photos_in(path)
    pictures = picture_paths(files, maps) if maps else [None] * len(files)
    with shown_progress() as progress:
        classifier = TextureClassifier(workspace_of(context), method=method.value, bits=bits, progress=progress)
        for done, (file, picture) in enumerate(zip(files, pictures, strict=True)):
            progress("Classifying", done, len(files))
            try:
                texture = classifier.classify(file, draw=picture)
            except StationError as error:
                problems.append(str(error))
                if as_json:
                    print(json.dumps({"file": file, "error": str(error)}), flush=True)
                continue
            if texture.pages > 1:
                say(f"note: {file}: only the first of its {texture.pages} pages was read")
            line = {"file": file} | texture.to_json() | ({"map": str(picture)} if picture else {})
            print(json.dumps(line) if as_json else _described(file, texture, picture), flush=True)
    finish(None, problems)


def _described(file: str, texture: "Texture", picture: Path | None) -> str:
    from station.texture.report import NO_CLASS

    answer = f"{texture.name} {texture.confidence:.0%}" if texture.name else f"{NO_CLASS} (nearest: {texture.nearest})"
    if texture.map is None:
        return f"{file}: {answer}"
    shares = ", ".join(f"{name or 'none'} {share:.1%}" for name, share in texture.map.shares.items())
    return f"{file}: {answer}\n  {picture}: {shares}"
