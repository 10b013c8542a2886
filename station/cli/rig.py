"""Commands that set up and drive a rig."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from station.cli import capturing
from station.cli.console import finish, say, workspace_of

commands = typer.Typer()
commands.add_typer(capturing.commands)

Table = Annotated[float | None, typer.Option(metavar="DEGREES", help="Turn the table to this angle.")]
Arm = Annotated[float | None, typer.Option(metavar="DEGREES", help="Bring the arm to this elevation.")]


@commands.command()
def init(
    context: typer.Context,
    rig: Annotated[
        str,
        typer.Option(
            metavar="KIND", help="sim (no hardware), grbl, grblhal, fluidnc, marlin, zaber, serial, manual or dslr."
        ),
    ],
) -> None:
    """Write a commented station.yaml for a kind of rig.

    Example: station init --rig sim
    """
    from station.rig import config

    if rig not in config.presets():
        raise typer.BadParameter(f"choose from {', '.join(config.presets())}", param_hint="--rig")
    print(config.init(workspace_of(context), rig))
    if rig == "sim":
        say("Next: station capture --object cup")
    else:
        say("Next: fill in what it marks, then run: station check")


@commands.command()
def check(
    context: typer.Context,
    move: Annotated[
        bool, typer.Option("--move", help="Also home, turn the table and raise the arm by 3 degrees. Stand by.")
    ] = False,
    board: Annotated[
        bool, typer.Option("--board", help="Instead, try the calibration on its board. The rig moves all the way.")
    ] = False,
    home_arm: capturing.HomeArm = False,
) -> None:
    """Try the rig and list all that is wrong. No real rig moves without --move or --board.

    Example: station check --move
    """
    from station.capture.check import check
    from station.capture.measuring import check_calibration
    from station.rig.assembly import assemble

    def ask(question: str) -> bool:
        display.close()  # It would paint over the question.
        return typer.confirm(question, err=True)

    rig = assemble(workspace := workspace_of(context))
    home_arm = board and capturing.may_home(workspace, rig, home_arm)
    with ExitStack() as display:
        progress = display.enter_context(capturing.rig_progress(rig))
        progress("Trying the rig", 0, 1)
        if board:
            findings = check_calibration(workspace, rig, home_arm=home_arm, progress=progress)
        else:
            findings = check(workspace, rig=rig, move=move, ask=ask if sys.stdin.isatty() else None)
    for fact in findings.facts:
        print(fact)
    finish(None if findings.problems else "No problem found.", findings.problems)


@commands.command()
def home(context: typer.Context) -> None:
    """Home the rig, and bring the arm to its start.

    Stand by. An axis with no home switch is not homed.

    Example: station home
    """
    from station.capture import bench
    from station.rig.assembly import assemble

    workspace = workspace_of(context)
    with capturing.rig_progress(rig := assemble(workspace)) as progress:
        progress("Homing", 0, 1)
        bench.home(workspace, rig)
    if rig.table.can_home:
        print("The rig stands at its start.")
    else:
        print("The arm stands at its start. The table has no home switch, and was left as it stood.")


@commands.command()
def jog(
    context: typer.Context,
    table: Table = None,
    arm: Arm = None,
    nudge: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="Move an arm with no switch by this much, from anywhere.")
    ] = None,
) -> None:
    """Move table and arm to given angles.

    Stand by. Those with home switches home first.

    Example: station jog --arm 45 --table 90
    """
    from station.capture import bench
    from station.rig.assembly import assemble

    if (nudge is None) == (table is None and arm is None):
        raise typer.BadParameter("give --table, --arm or both; or else --nudge")
    workspace = workspace_of(context)
    if nudge is None:
        with capturing.rig_progress(rig := assemble(workspace)) as progress:
            progress("Moving", 0, 1)
            angles = bench.jog(workspace, rig, table=table, arm=arm)
        print("Arm at {:.2f} degrees, table at {:.2f}".format(*angles))
    else:
        bench.nudge(workspace, assemble(workspace), nudge)
        say("Once the arm stands at its start, run: station clear --arm-at-start")


@commands.command()
def snapshot(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(dir_okay=False, help="Gets the camera's file type, and a number if it exists.")
    ] = Path("snapshot.png"),
    light: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of station.yaml's lights.  [default: the first]")
    ] = None,
    table: Table = None,
    arm: Arm = None,
) -> None:
    """Take one picture, to judge framing, focus and exposure.

    Example: station snapshot top.png --arm 90 --light dark
    """
    from station.capture import bench
    from station.rig.assembly import assemble

    workspace = workspace_of(context)
    with capturing.rig_progress(rig := assemble(workspace)) as progress:
        progress("Taking the picture", 0, 1)
        file = bench.snapshot(workspace, rig, file, light=light, table=table, arm=arm)
    print(file)


@commands.command()
def clear(
    context: typer.Context,
    arm_at_start: Annotated[
        bool, typer.Option("--arm-at-start", help="You have put an arm with no home switch back at its start.")
    ] = False,
) -> None:
    """Release a latched rig, once you have looked at it. Nothing moves.

    Example: station clear
    """
    from station.capture import bench
    from station.rig.assembly import assemble

    workspace = workspace_of(context)
    cause = bench.clear(workspace, assemble(workspace), arm_at_start=arm_at_start)
    print(f"Cleared: {cause}" if cause else "The rig was not latched.")
