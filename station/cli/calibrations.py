"""Commands for the calibrations that are stored."""

from typing import Annotated

import typer

from station.cli.console import as_note, count, finish, say, shown_progress, workspace_of
from station.cli.objects import Objects

commands = typer.Typer()


@commands.command()
def apply(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(help="As `calibrate list` shows it.  [default: the current one]")
    ] = None,
    objects: Objects = None,
) -> None:
    """Give earlier captures the poses of a calibration. No frame changes.

    A capture whose own frames contradict it keeps the poses that it had.

    Example: station calibrate apply rig-1 --object cup
    """
    from station.capture.applying import apply_calibration

    with shown_progress() as progress:
        result = apply_calibration(workspace_of(context), name, objects=objects or (), progress=progress)
    if result.passes:
        say("Next: station train")
    finish(f"{result.name} gives the poses of {count(len(result.passes), 'capture')}", result.problems)


@commands.command("list")
def list_calibrations(context: typer.Context) -> None:
    """Show the stored calibrations; * marks the current ones.

    Example: station calibrate list
    """
    from station.calibrating.store import Calibrations
    from station.calibrating.summary import as_json

    store = Calibrations(workspace_of(context))
    current = store.current_name("camera"), store.current_name("rig")
    if not (names := store.names("camera") + store.names("rig")):
        say(f"{store.folder.absolute()} holds no calibrations yet; start with `station calibrate board`")
    for name in names:
        with as_note():
            saved = store.rig(name) if name.startswith("rig") else store.camera(name)
            figures = as_json(saved.result)
            fit = "from a file" if figures["rms_px"] is None else f"RMS {figures['rms_px']:.3f} px"
            marks = ", faulty" * bool(figures.get("faults")) + ", simulated" * saved.simulated
            size = f"{figures['width']} x {figures['height']}"
            print(f"{'*' if name in current else ' '} {name:<10} {saved.made:%Y-%m-%d %H:%M} UTC  {size}, {fit}{marks}")


@commands.command()
def use(context: typer.Context, name: Annotated[str, typer.Argument(help="As `calibrate list` shows it.")]) -> None:
    """Make an earlier calibration the current one.

    Example: station calibrate use rig-1
    """
    from station.calibrating.store import Calibrations

    Calibrations(workspace_of(context)).use(name)
    print(f"{name} is now current")
