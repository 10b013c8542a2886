"""Commands that bring frames in, list them and take them out."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import AsJson, count, finish, say, shown_progress, workspace_of
from station.cli.objects import Objects
from station.errors import StationError

if TYPE_CHECKING:
    from station.importing import ImportResult
    from station.workspace.inventory import ObjectSummary, PassSummary

commands = typer.Typer()


class ExportFormat(StrEnum):
    folder = "folder"
    bop = "bop"
    colmap = "colmap"
    nerfstudio = "nerfstudio"
    coco = "coco"
    spin = "spin"


@commands.command("import")
def import_frames(
    context: typer.Context,
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A folder with a poses.csv, or COLMAP, nerfstudio or BOP data; see also --pattern and --handheld.",
        ),
    ],
    pattern: Annotated[
        str | None,
        typer.Option(help="The photos' names, with {object}, {phi_y} or {index}, and perhaps {phi_x}, {light} and *."),
    ] = None,
    step: Annotated[
        float | None, typer.Option(help="Degrees for each {index}; negative if the table turned clockwise.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--object", help="The object's name, if the pattern or poses.csv has none.")
    ] = None,
    unit_mm: Annotated[
        float | None, typer.Option(help="Millimetres in a unit of another program's world; gives metric poses.")
    ] = None,
    up: Annotated[
        str | None, typer.Option(metavar="AXIS", help="That world's upward axis, such as z or -y. Default: estimated.")
    ] = None,
    handheld: Annotated[
        bool,
        typer.Option("--handheld", help="Find the poses: SOURCE is a video, or a folder of photos, of one object."),
    ] = False,
) -> None:
    """Copy in photos with known poses, or a hand-held video.

    Repeat it after mending a photo or correcting an angle: nothing is added twice.

    \b
    Example: station import scans
    Example: station import scans --pattern "{object}__{index}.png" --step 5
    Example: station import colmap-project --object vase
    Example: station import clip.mp4 --object vase --handheld
    """
    if handheld:
        if name is None or (pattern, step, unit_mm, up) != (None,) * 4:
            raise typer.BadParameter("--handheld needs --object NAME, and takes no other option")
        _import_handheld(context, folder, name)
        return
    from station.importing import OptionsError, import_folder

    try:
        with shown_progress() as progress:
            result = import_folder(
                workspace_of(context),
                folder,
                pattern=pattern,
                step=step,
                name=name,
                unit_mm=unit_mm,
                up=up,
                progress=progress,
            )
    except OptionsError as error:
        raise typer.BadParameter(str(error)) from error
    _finish_import(result)


def _import_handheld(context: typer.Context, source: Path, name: str) -> None:
    from station.handheld import import_handheld

    with shown_progress() as progress:
        result = import_handheld(workspace_of(context), source, name, progress=progress)
    print(result.summary)
    _finish_import(result.imported)


def _finish_import(result: "ImportResult") -> None:
    for note in result.notes:
        say(f"note: {note}")
    others = {
        "already stored": result.unchanged,
        "restored": result.restored,
        "replaced by corrections": result.withdrawn,
    }
    summary = f"Imported {count(result.added.total(), 'frame')} of {count(len(result.added), 'object')}"
    finish("; ".join([summary, *(f"{n:,} {what}" for what, n in others.items() if n)]), result.problems)


@commands.command()
def export(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(file_okay=False, help="A new or empty folder. No file is ever overwritten.")
    ],
    layout: Annotated[
        ExportFormat, typer.Option("--format", help="folder is photos and a poses.csv; spin is a page for each object.")
    ] = ExportFormat.folder,
    names: Objects = None,
    light: Annotated[
        str | None, typer.Option(help="Only this light. Default: all, but one for nerfstudio and spin.")
    ] = None,
    scenes: Annotated[
        int | None, typer.Option(min=1, help="For coco: this many cluttered synthetic scenes of each object.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other scenes.")] = 0,
) -> None:
    """Write frames and poses for another workspace or program.

    Masks and cameras go with them. Nominal poses, and guessed intrinsics or scale, are marked.

    \b
    Example: station export outbox --format folder --object cup
    Example: station export nerf --format nerfstudio --light bright
    Example: station export detector --format coco --scenes 500
    """
    if scenes and layout is not ExportFormat.coco:
        raise typer.BadParameter("--scenes needs --format coco")
    if light is not None and layout is ExportFormat.folder:
        raise typer.BadParameter("--format folder takes every light; leave out --light")
    from station.export.folder import export_folder
    from station.export.formats import export_as

    workspace, objects = workspace_of(context), names or ()
    with shown_progress() as progress:
        progress("Measuring the frames", 0, 1)
        if layout is not ExportFormat.folder:
            result = export_as(
                workspace,
                folder,
                layout.value,
                objects=objects,
                light=light,
                scenes=scenes,
                seed=seed,
                progress=progress,
            )
        else:
            result = export_folder(workspace, folder, objects=objects, progress=progress)
    for note in result.notes:
        say(f"note: {note}")
    finish(f"Exported {count(result.frames, 'scene' if scenes else 'frame')} to {folder}", result.problems)


@commands.command("list")
def list_objects(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the workspace's objects and their passes.

    Example: station list --json
    """
    from station.workspace.inventory import inventory
    from station.workspace.models import shelves
    from station.workspace.textures import texture_models

    workspace = workspace_of(context)
    objects, textures = inventory(workspace), list(texture_models(workspace))
    frameless = {name for shelf in shelves(workspace) for name in shelf.names()} - {each.name for each in objects}
    if as_json:
        print(json.dumps({"objects": [summary.to_json() for summary in objects], "textures": textures}))
    elif objects:
        _print_table(objects)
    elif not (frameless or textures):
        say(f"{workspace.root.absolute()} holds no objects yet; add one with `station capture` or `station import`")
    if frameless and not as_json:
        print("Models without frames:", *sorted(frameless), sep="\n  ")
    if textures and not as_json:
        print(f"Models of textures: {', '.join(textures)}")
    finish(None, [summary.error for summary in objects if summary.error])


@commands.command()
def verify(context: typer.Context, as_json: AsJson = False) -> None:
    """Check that every stored file is whole.

    Reads every frame, journal and model in use, and exits with 1 on damage.

    Example: station verify
    """
    from dataclasses import asdict

    from station.workspace.verify import models_in_use, verify

    workspace = workspace_of(context)
    if not (workspace.objects() or workspace.config_file.exists() or models_in_use(workspace)):
        # A scheduled check of a mistyped or unmounted folder must not pass.
        raise StationError(f"{workspace.root.absolute()}: is not a workspace; name one with --workspace")
    with shown_progress() as progress:
        verdict = verify(workspace, progress=progress)
    if as_json:
        print(json.dumps(asdict(verdict)))
    else:
        for label, lines in (("incomplete", verdict.incomplete), ("damaged", verdict.damage)):
            for line in lines:
                print(f"{label}: {line}")
        outcome = count(len(verdict.damage), "fault") if verdict.damage else "all whole"
        print(f"Checked {count(verdict.files, 'file')}: {outcome}")
    if verdict.damage:
        raise typer.Exit(1)


def _print_table(objects: "list[ObjectSummary]") -> None:
    from rich.cells import cell_len, set_cell_size

    rows: list[tuple[str, ...]] = [
        ("Object", "Pass", "Source", "Frames", "Lights", "Elevations", "Table angles", "Notes")
    ]
    rows += [(summary.name, *_cells(held)) for summary in objects for held in summary.passes]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(set_cell_size, row, widths)).rstrip())


def _cells(held: "PassSummary") -> tuple[str, ...]:
    elevations = angles = "-"
    if seen := held.coverage:
        elevations = f"{seen.elevations} from {seen.phi_x_min:g} to {seen.phi_x_max:g}"
        if seen.elevations == 1:
            elevations = f"1 at {seen.phi_x_min:g}"
        angles = f"{seen.table_angles}, widest gap {seen.widest_gap:g}"
    frames = f"{held.frames:,} of {held.expected:,}"
    remarks = [
        held.label,
        "test views" * held.test,
        f"calibrated by {held.calibration}" if held.calibration else "nominal angles" * held.nominal,
        "own axes" * held.own_axes,
        f"{held.unconfirmed:,} unconfirmed" * bool(held.unconfirmed),
        *(f"{key}: {' '.join(text.split())}" for key, text in held.notes.items()),
    ]
    lights = ", ".join(held.lights) or "-"
    return held.name, held.source, frames, lights, elevations, angles, "; ".join(filter(None, remarks))
