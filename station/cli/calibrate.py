"""Commands that measure the camera and the rig."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from station.cli import calibrations
from station.cli.capturing import HomeArm, may_home, rig_progress
from station.cli.console import AsJson, as_note, say, shown_progress, workspace_of
from station.errors import StationError

if TYPE_CHECKING:
    from station.calibrating.store import Result, Saved
    from station.calibration.boards import Board

commands = typer.Typer()
calibrate = typer.Typer(
    no_args_is_help=True,
    help="Measure the camera and the rig with a printed board.\n\nExample: station calibrate board",
)
commands.add_typer(calibrate, name="calibrate")
calibrate.add_typer(calibrations.commands)

Spec = Annotated[
    str | None,
    typer.Option(
        "--board",
        metavar="SPEC",
        help="chessboard:9x6:25 (inner corners, square in mm), charuco:5x7:40:20:DICT_6X6_250 (squares, square and "
        "marker in mm) or aruco:30:DICT_4X4_50 (loose markers). By default, the one that `calibrate board` prints.",
    ),
]
Ruler = Annotated[float, typer.Option(metavar="MM", help="What the printed sheet's 100 mm ruler really measures.")]


class Paper(StrEnum):
    a4 = "a4"
    letter = "letter"


@calibrate.command("board")
def print_board(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where to write.")] = Path(),
    spec: Spec = None,
    paper: Annotated[Paper | None, typer.Option(case_sensitive=False, help="Only this size of paper.")] = None,
) -> None:
    """Write a board to print, as PDFs for A4 and Letter.

    Example: station calibrate board --paper a4
    """
    from station.calibration.sheet import PAPER_MM, sheet
    from station.workspace.files import make_folder, write_durably

    board = _board(spec)
    stem = str(board).replace(":", "-")
    sheets = {folder / f"{stem}-{size}.pdf": sheet(board, size) for size in PAPER_MM if paper in (None, size)}
    make_folder(folder)
    for path, data in sheets.items():
        write_durably(path, data)
        print(path)
    say("Print at 100 %, check the ruler on the sheet, and glue it to something flat.")


@calibrate.command()
def camera(
    context: typer.Context,
    source: Annotated[
        Path | None, typer.Option("--from", help="Not the rig: a folder of photos, or a YAML file from OpenCV.")
    ] = None,
    home_arm: HomeArm = False,
    spec: Spec = None,
    ruler: Ruler = 100,
    as_json: AsJson = False,
) -> None:
    """Measure the focal length and the lens's distortion.

    Fix the board to the table, and the rig takes the views. With no arm, prop up one of its edges by 20 to 30 degrees.
    Or take 10 to 20 photos, with the board tilted in different directions and reaching every corner of the picture.

    \b
    Example: station calibrate camera
    Example: station calibrate camera --from photos --board chessboard:9x6:25
    """
    from station.calibrating.folders import camera_views
    from station.calibrating.opencv_yaml import read_opencv_yaml
    from station.calibrating.store import Calibrations
    from station.calibration.camera_fit import CameraCalibration, fit_camera, require_grid

    store, board = Calibrations(workspace_of(context)), _board(spec, ruler)
    if source is None:
        _show(_on_the_rig(context, "camera", board, home_arm, as_json), as_json)
        return
    if source.is_file():
        _show(store.save(CameraCalibration(intrinsics=read_opencv_yaml(source)), simulated=False), as_json)
        return
    require_grid(board)
    with _naming_rejects(as_json), shown_progress() as progress:
        folder = camera_views(source, board, progress)
        result = fit_camera(folder.views, board)
    _show(store.save(result, simulated=folder.simulated), as_json)


@calibrate.command()
def rig(
    context: typer.Context,
    source: Annotated[
        Path | None, typer.Option("--from", help="Not the rig: photos and a poses.csv of file,phi_y and perhaps phi_x.")
    ] = None,
    home_arm: HomeArm = False,
    spec: Spec = None,
    ruler: Ruler = 100,
    as_json: AsJson = False,
) -> None:
    """Measure the axes, ratios, backlash and camera mount.

    The board or the markers must lie untouched on the table. The rig takes up to 5 minutes, and measures the lens too.
    Exits with 1, naming the setting to change, if an axis runs backwards, slips or has the wrong ratio.

    \b
    Example: station calibrate rig
    Example: station calibrate rig --from steps --board aruco:30:DICT_4X4_50
    """
    from station.calibrating.folders import rig_views
    from station.calibrating.store import Calibrations
    from station.calibration.rig_fit import fit_rig

    store, board = Calibrations(workspace_of(context)), _board(spec, ruler)
    before = store.current_name("rig")
    if source is None:
        saved = _on_the_rig(context, "rig", board, home_arm, as_json)
    else:
        with _naming_rejects(as_json), shown_progress() as progress:
            folder = rig_views(source, board, progress) if store.current_name("camera") else None
            if not (folder and (lens := store.current_camera(simulated=folder.simulated))):
                raise StationError(
                    f"{store.folder}: holds no calibration of this camera; run `station calibrate camera` first"
                )
            saved = store.save(fit_rig(folder.views, board, lens.result), simulated=folder.simulated)
    result = saved.result
    _show(saved, as_json)
    for fault in result.faults:
        say(f"error: {fault}")
    if result.faults:
        raise typer.Exit(1)
    if before:
        from station.calibrating.summary import camera_move

        with as_note():
            old = (earlier := store.rig(before)).result
            if earlier.simulated == saved.simulated and not old.faults and (move := camera_move(old.geometry, result)):
                say(f"note: the camera's pose differs from {before} by {move[0]:.2f} degrees and {move[1]:.1f} mm")


def _on_the_rig(context: typer.Context, kind: str, board: "Board", home_arm: bool, as_json: bool) -> "Saved[Any]":
    from station.capture.measuring import calibrate_camera, calibrate_rig
    from station.rig.assembly import assemble

    rig = assemble(workspace := workspace_of(context))
    home_arm, measure = may_home(workspace, rig, home_arm), calibrate_rig if kind == "rig" else calibrate_camera
    with _naming_rejects(as_json), rig_progress(rig) as progress:
        return measure(workspace, rig, board, home_arm=home_arm, progress=progress)


def _board(spec: str | None, ruler_mm: float = 100) -> "Board":
    from station.calibration.boards import DEFAULT_BOARD, parse_board
    from station.calibration.sheet import RULER_MM

    if not 20 <= ruler_mm <= 500:
        raise typer.BadParameter("give the ruler's length in millimetres, such as 94", param_hint="--ruler")
    try:
        return parse_board(DEFAULT_BOARD if spec is None else spec).scaled(ruler_mm / RULER_MM)
    except StationError as error:
        raise typer.BadParameter(str(error), param_hint="--board") from error


@contextmanager
def _naming_rejects(as_json: bool) -> Iterator[None]:
    from station.calibration.views import Refusal

    try:
        yield
    except Refusal as refusal:
        for name, reason in refusal.rejected:
            say(f"rejected {name}: {reason}")
        if as_json:
            rejected = [{"file": name, "reason": reason} for name, reason in refusal.rejected]
            print(json.dumps({"error": str(refusal), "rejected": rejected}))
        raise


def _show(saved: "Saved[Result]", as_json: bool) -> None:
    from station.calibrating import summary

    figures = summary.as_json(saved.result)
    for photo in figures.get("rejected", ()):
        say(f"rejected {photo['file']}: {photo['reason']}")
    for warning in figures.get("warnings", ()):
        say(f"warning: {warning}")
    if as_json:
        print(json.dumps({"name": saved.name, **figures, "report": str(saved.report)}))
        return
    rows = [*summary.overview(saved.result), *summary.intervals(saved.result), ("Report", str(saved.report))]
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        print(f"{label:<{width}}  {text}")
