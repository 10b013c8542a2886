"""The command that captures an object."""

import re
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import say, shown_progress, workspace_of
from station.cli.objects import object_names
from station.errors import StationError
from station.progress import Progress, silent
from station.shell import quoted

if TYPE_CHECKING:
    from station.capture.request import Request
    from station.capture.run import Captured
    from station.rig.rig import Rig
    from station.workspace.store import Workspace

commands = typer.Typer()

HomeArm = Annotated[bool, typer.Option("--home-arm", help="You are watching, so an arm that was left up may home.")]


@commands.command()
def capture(
    context: typer.Context,
    name: Annotated[
        str | None,
        typer.Option("--object", metavar="NAME", autocompletion=object_names, help="The object on the table."),
    ] = None,
    step: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="Between views.  [default: that of station.yaml]")
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="Its width as it turns and its height, in mm, to check the arm's path."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print frames, duration and disk space; open no device.")
    ] = False,
    rehearse: Annotated[bool, typer.Option("--rehearse", help="Trace the path slowly, and store nothing.")] = False,
    test: Annotated[
        bool, typer.Option("--test", help="Take test views with a truth.csv. They are never trained on.")
    ] = False,
    flipped: Annotated[
        bool,
        typer.Option("--flipped", help="The object is turned over, in any position: join this pass to the first."),
    ] = False,
    empty: Annotated[
        bool, typer.Option("--empty", help="Take the empty table, for better masks. Do so after the object.")
    ] = False,
    uncalibrated: Annotated[
        bool, typer.Option("--uncalibrated", help="Use nominal angles, though there is a calibration.")
    ] = False,
    label: Annotated[str, typer.Option("--pass", metavar="LABEL", help="Take a further pass of the object.")] = "",
    zoom: Annotated[float | None, typer.Option(metavar="MM", help="The focal length of a further pass.")] = None,
    distance: Annotated[
        float | None, typer.Option(metavar="MM", help="The camera's distance in a further pass.")
    ] = None,
    notes: Annotated[
        list[str] | None, typer.Option("--note", metavar="KEY=TEXT", help="Kept with the pass; may be repeated.")
    ] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Set the earlier capture aside and begin again.")] = False,
    home_arm: HomeArm = False,
    table_at_start: Annotated[
        bool, typer.Option("--table-at-start", help="You have turned a table with no switch to where it began.")
    ] = False,
) -> None:
    """Photograph an object from every side. The same command again resumes.

    \b
    Example: station capture --object cup
    Example: station capture --object duck --step 15 --dry-run
    Example: station capture --object cup --note accession=1923/45
    Example: station capture --object cup --flipped
    Example: station capture --object cup --flipped --pass "on its side"
    """
    from dataclasses import replace

    from station.capture import bench, run
    from station.capture.request import Request
    from station.rig.assembly import assemble

    if empty and (dry_run or rehearse or restart or label or notes or flipped):
        raise typer.BadParameter(
            "takes no --dry-run, --rehearse, --restart, --pass, --note or --flipped", param_hint="--empty"
        )
    if flipped and test:
        raise typer.BadParameter("takes no --test, whose views are of the upright object", param_hint="--flipped")
    if name is None and not empty:
        raise typer.BadParameter("name the object on the table, as in --object cup", param_hint="--object")
    request = Request(
        test=test,
        flipped=flipped,
        label=label,
        zoom_mm=zoom,
        distance_mm=distance,
        size_mm=size_of(size),
        notes=_notes(notes or []),
        uncalibrated=uncalibrated,
        restart=restart,
        home_arm=home_arm,
        table_at_start=table_at_start,
    )
    workspace = workspace_of(context)
    rig = assemble(workspace)
    if empty or name is None:
        return _capture_empty(workspace, rig, name, step, replace(request, home_arm=may_home(workspace, rig, home_arm)))
    if dry_run:
        return _foretell(workspace, name, rig, step, request)
    if rehearse:
        say("Rehearsing at a quarter of the speed; homing keeps its own. Ctrl-C brakes.")
        with rig_progress(rig) as progress:
            bench.rehearse(workspace, rig, step=step, request=request, progress=progress)
        return print("The whole path was traced. No frame was stored.")
    request = replace(request, home_arm=may_home(workspace, rig, home_arm))
    try:
        with rig_progress(rig) as progress:
            result = run.capture(workspace, name, rig=rig, step=step, request=request, progress=progress)
    except (KeyboardInterrupt, SystemExit):
        once = {"--restart": restart, "--table-at-start": table_at_start}
        without = "".join(f", without {flag}" for flag, given in once.items() if given)
        say(f"Stopped. The frames so far are kept. To go on, repeat the command{without}.")
        raise
    return _print_result(workspace, result)


def may_home(workspace: "Workspace", rig: "Rig", given: bool) -> bool:
    """Asks an operator who is there, if the arm needs watching."""
    from station.capture.bearings import needs_watching
    from station.capture.custody import Custody

    custody = Custody(workspace, rig)
    if not given and sys.stdin.isatty() and custody.state.latch is None and needs_watching(rig, custody):
        return typer.confirm("The arm was left along its path and has to home. Is its way clear?", err=True)
    return given


def _capture_empty(
    workspace: "Workspace", rig: "Rig", like: str | None, step: float | None, request: "Request"
) -> None:
    from station.capture.applying import rejoin
    from station.capture.empty import capture_empty

    with rig_progress(rig) as progress:
        held = capture_empty(workspace, rig, like=like, step=step, request=request, progress=progress)
    print(f"The empty table: {held.info.expected:,} frames in {held.folder}")
    # Better masks may mend a flipped pass that was refused.
    for name in workspace.objects():
        with shown_progress() as progress, suppress(StationError):  # Training names a damaged object.
            rejoin(workspace.passes(name), progress)
    say("Next: station train")


def rig_progress(rig: "Rig") -> AbstractContextManager[Progress]:
    """A moving bar would paint over the prompts."""
    return nullcontext(silent) if rig.attended else shown_progress()


def size_of(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d+\.?\d*)\s*[xX]\s*(\d+\.?\d*)\s*(mm)?", text)):
        raise typer.BadParameter("give the width and the height in millimetres, as in 120x95", param_hint="--size")
    return float(match[1]), float(match[2])


def _notes(texts: list[str]) -> dict[str, str]:
    notes: dict[str, str] = {}
    for text in texts:
        key, value = (part.strip() for part in text.split("=", 1)) if "=" in text[1:] else ("note", text)
        notes[key] = f"{notes[key]}; {value}" if key in notes else value
    return notes


def _foretell(workspace: "Workspace", name: str, rig: "Rig", step: float | None, request: "Request") -> None:
    from station.capture import outlook
    from station.capture.clearance import require_clearance

    with shown_progress() as progress:
        ahead = outlook.look_ahead(workspace, name, rig, step=step, request=request, progress=progress)
    plan = ahead.plan
    print(
        f"Frames: {len(plan.shots):,} = {len(plan.elevations)} elevations ({plan.elevations[0]:g} to "
        f"{plan.elevations[-1]:g}) x {len(plan.table_angles)} table angles (0 to {plan.table_angles[-1]:g}) x "
        f"{len(plan.lights)} lights ({', '.join(plan.lights)})"
    )
    if ahead.resumed:
        print(f"Left to take: {ahead.missing:,}")
    else:
        print(f"Poses: {f'calibrated by {ahead.calibration.name}' if ahead.calibration else 'nominal angles'}")
    simulated = " of simulated time" if plan.config.simulator else ""
    print(f"Duration: about {timedelta(seconds=round(ahead.seconds))}{simulated}")
    print(f"Disk: up to {outlook.size(ahead.bytes)}, of {outlook.size(outlook.free_bytes(ahead.disk))} free")
    outlook.require_room(ahead.disk, ahead.bytes)
    if request.size_mm:
        require_clearance(rig.config, request.size_mm, request)
        print("Size: within the arm's path")
    elif rig.config.safety.clear_radius_mm is not None and not (ahead.resumed and ahead.resumed.info.size_mm):
        print("Size: not given; the capture will need --size WIDTHxHEIGHT")


def _print_result(workspace: "Workspace", result: "Captured") -> None:
    from station.workspace.inventory import flipped_state

    held = result.stored
    kind = " simulated" if held.info.source == "simulated" else ""
    summary = f"{held.object}: {result.taken + result.kept:,}{kind} frames in {held.files_folder}"
    if not result.taken:
        summary += ", already complete and whole; no frame was changed"
    elif result.kept or result.retaken:
        summary += f" ({result.taken:,} taken now, {result.retaken:,} of them to replace damaged or doubtful ones)"
    print(summary)
    calibration = held.calibration()
    print(f"Poses: calibrated by {calibration['name']}" if calibration else "Poses: nominal angles, not calibrated")
    if state := flipped_state(held, workspace.passes(held.object)):
        print(f"Flipped: {held.folder.name} {state}")
    print(f"Report: {result.report}")
    if state and not result.taken:
        say("For yet another resting position, add --pass LABEL.")
    if held.info.test:
        say(f"Next: station evaluate {quoted(str(held.files_folder))}")
    elif result.taken:
        say("Next: capture another object, or run: station train")
