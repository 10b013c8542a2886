"""Commands that set up and drive a rig."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import say, shown_progress, workspace_of

if TYPE_CHECKING:
    from station.capture.outlook import Outlook

commands = typer.Typer()


@commands.command()
def init(
    context: typer.Context,
    rig: Annotated[str, typer.Option(metavar="KIND", help="sim needs no hardware; grbl is a GRBL 1.1 board.")],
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
        say("Next: fill in its port and the arm's limits, then run: station check")


@commands.command()
def check(
    context: typer.Context,
    home: Annotated[bool, typer.Option("--home", help="Also home the axes that have switches.")] = False,
) -> None:
    """Try the rig and list all that is wrong. Nothing moves without --home.

    Example: station check
    """
    from station.capture.check import check

    findings = check(workspace_of(context), home=home)
    for fact in findings.facts:
        print(fact)
    for problem in findings.problems:
        say(f"error: {problem}")
    if findings.problems:
        raise typer.Exit(1)
    print("No problem found.")


@commands.command()
def capture(
    context: typer.Context,
    name: Annotated[str, typer.Option("--object", metavar="NAME", help="The object on the table.")],
    step: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="Between views.  [default: that of station.yaml]")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print frames, duration and disk space; open no device.")
    ] = False,
    restart: Annotated[
        bool, typer.Option("--restart", help="Set the object's earlier capture aside and begin again.")
    ] = False,
    arm_at_start: Annotated[
        bool, typer.Option("--arm-at-start", help="You have put an arm with no home switch back at its start.")
    ] = False,
    table_at_start: Annotated[
        bool, typer.Option("--table-at-start", help="You have turned a table with no switch to where it began.")
    ] = False,
) -> None:
    """Photograph an object from every side. The same command again resumes.

    Example: station capture --object cup --step 15
    """
    from station.capture import outlook, run
    from station.rig.assembly import assemble

    workspace = workspace_of(context)
    rig = assemble(workspace)
    if dry_run:
        with shown_progress() as progress:
            ahead = outlook.look_ahead(workspace, name, rig, step=step, restart=restart, progress=progress)
        _print_plan(ahead)
        print(f"Disk: up to {outlook.size(ahead.bytes)}, of {outlook.size(outlook.free_bytes(workspace))} free")
        outlook.require_room(workspace, ahead.bytes)
        return
    try:
        with shown_progress() as progress:
            result = run.capture(
                workspace,
                name,
                rig=rig,
                step=step,
                restart=restart,
                arm_at_start=arm_at_start,
                table_at_start=table_at_start,
                progress=progress,
            )
    except (KeyboardInterrupt, SystemExit):
        once = {"--restart": restart, "--arm-at-start": arm_at_start, "--table-at-start": table_at_start}
        without = "".join(f", without {flag}" for flag, given in once.items() if given)
        say(f"Stopped. The frames so far are kept. To go on, repeat the command{without}.")
        raise
    held = result.stored
    kind = " simulated" if held.info.source == "simulated" else ""
    summary = f"{held.object}: {result.taken + result.kept:,}{kind} frames in {held.folder}"
    if not result.taken:
        summary += ", already complete and whole; nothing was changed"
    elif result.kept or result.retaken:
        summary += f" ({result.taken:,} taken now, {result.retaken:,} of them to replace damaged files)"
    print(summary)


def _print_plan(ahead: "Outlook") -> None:
    plan = ahead.plan
    print(
        f"Frames: {len(plan.shots):,} = {len(plan.elevations)} elevations ({plan.elevations[0]:g} to "
        f"{plan.elevations[-1]:g}) x {len(plan.table_angles)} table angles (0 to {plan.table_angles[-1]:g}) x "
        f"{len(plan.lights)} lights ({', '.join(plan.lights)})"
    )
    if ahead.resumed:
        print(f"Left to take: {ahead.missing:,}")
    simulated = " of simulated time" if plan.config.simulator else ""
    print(f"Duration: about {timedelta(seconds=round(ahead.seconds))}{simulated}")
