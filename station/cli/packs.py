"""Commands that take models to another machine."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import count, say, shown_progress, workspace_of

if TYPE_CHECKING:
    from station.training.packs import Packed

commands = typer.Typer()


@commands.command()
def pack(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The ZIP file to write. An earlier pack is replaced.")],
    weights: Annotated[
        bool, typer.Option("--weights", help="Add the pretrained network (88 MB), for a machine with no network.")
    ] = False,
) -> None:
    """Pack the models and contexts, without the frames.

    Example: station pack museum.zip --weights
    """
    from station.training.packs import pack

    with shown_progress() as progress:
        packed = pack(workspace_of(context), file, weights=weights, progress=progress)
    for note in packed.notes:
        say(f"note: {note}")
    if packed.needs_weights:
        say("note: the other machine will download the pretrained weights once; if it has no network, add --weights")
    print(f"Packed {_contents(packed)} into {file} ({file.stat().st_size / 1e6:,.1f} MB)")


@commands.command()
def unpack(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Made by `station pack`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Let it take the place of all models of its methods, and of its contexts.")
    ] = False,
) -> None:
    """Check a pack and put its models in use.

    Example: station --workspace museum unpack museum.zip
    """
    from station.training.packs import unpack

    workspace = workspace_of(context)
    with shown_progress() as progress:
        packed = unpack(workspace, file, replace=replace, progress=progress)
    if packed.needs_weights:
        say("note: the pretrained weights are downloaded at first use; with no network, make the pack with --weights")
    print(f"Unpacked {_contents(packed)} into {workspace.root.absolute()}")


def _contents(packed: "Packed") -> str:
    kinds = {"object": len(packed.objects), "texture model": len(packed.textures)}
    return " and ".join(count(number, noun) for noun, number in kinds.items() if number)
