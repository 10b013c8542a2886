"""A capture from start to end."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import JsonValue

from station.capture.bearings import Bearings, Placed, TrackedArm
from station.capture.outlook import Outlook, look_ahead, require_room
from station.capture.saving import Saver, Taken
from station.capture.signals import orderly_stop
from station.progress import Progress, silent
from station.rig.assembly import assemble
from station.rig.rig import Rig
from station.workspace.files import PARTIAL
from station.workspace.names import clean_name
from station.workspace.passes import Pass
from station.workspace.records import Event, PassInfo, Withdrawal
from station.workspace.store import Workspace


@dataclass(frozen=True)
class Captured:
    stored: Pass
    """The whole pass; `stored.frames()` lists it."""
    taken: int
    """Frames that this call took."""
    retaken: int
    """Those of `taken` that replace damaged files."""
    kept: int
    """Frames that were there already."""


def capture(
    workspace: Workspace,
    name: str,
    *,
    rig: Rig | None = None,
    step: float | None = None,
    restart: bool = False,
    arm_at_start: bool = False,
    table_at_start: bool = False,
    progress: Progress = silent,
) -> Captured:
    """Take the object's grid of views, or what is missing or damaged of it, on `rig` or that of station.yaml.

    `step` is in degrees. `restart` sets an earlier capture aside and begins again. `arm_at_start` and
    `table_at_start` vouch that an axis with no home switch has been put back by hand.
    """
    rig, name = rig or assemble(workspace), clean_name(name)
    with orderly_stop(), workspace.writing(name, rig.source):
        outlook = look_ahead(workspace, name, rig, step=step, restart=restart, progress=progress)
        held = outlook.resumed
        if held is None or outlook.stops:
            require_room(workspace, outlook.bytes)
            held = _complete(workspace, rig, outlook, Placed(arm_at_start, table_at_start), progress)
        return Captured(held, outlook.missing, len(outlook.damaged), len(outlook.whole))


def _complete(workspace: Workspace, rig: Rig, outlook: Outlook, placed: Placed, progress: Progress) -> Pass:
    arm = TrackedArm(workspace, rig)
    bearings = Bearings(rig, arm, outlook, placed)
    # In this order, the rig is made safe before the disk is waited for.
    with _logged_stop() as passes, Saver() as saver, rig.connected():
        evidence = bearings.establish(progress)
        passes.append(held := _begin(workspace, rig, outlook, evidence))
        for pictures in _take(rig, arm, outlook, progress):
            saver.save(held, pictures)
        rig.switch(None)
        saver.flush()
        held.record([_event("finished")])
        passes.clear()
        # Back at their start, axes with no switch are ready for the next capture.
        arm.park()
        rig.table.move_to(_ahead(rig, rig.config.table.start_deg))
    return held


@contextmanager
def _logged_stop() -> Iterator[list[Pass]]:
    """A pass put in the list gets a last entry that says why it stopped."""
    unfinished: list[Pass] = []
    try:
        yield unfinished
    except BaseException as error:
        for held in unfinished:
            # The disk may be the very reason.
            with suppress(OSError):
                held.record([_event("stopped", reason=str(error) if isinstance(error, Exception) else "interrupted")])
        raise


def _begin(workspace: Workspace, rig: Rig, outlook: Outlook, evidence: str) -> Pass:
    if held := outlook.resumed:
        for leftover in held.folder.glob(f"*/.*{PARTIAL}"):
            leftover.unlink()
        held.record(Withdrawal(withdrawn=frame.file, reason="missing or damaged") for frame in outlook.damaged)
    else:
        if outlook.replaced:
            workspace.set_aside(outlook.replaced)
        info = PassInfo(
            source=rig.source,
            started=datetime.now(UTC),
            centred=False,
            expected=outlook.missing,
            settings=outlook.settings,
        )
        held = workspace.start_pass(outlook.name, info)
    event = _event(
        "resumed" if outlook.resumed else "started",
        position=evidence,
        camera=rig.camera.identity,
        controllers={name: board.identity for name, board in rig.controllers.items()},
        config=rig.config.model_dump(mode="json", exclude={"simulator"}),
    )
    held.record([event])
    return held


def _take(rig: Rig, arm: TrackedArm, outlook: Outlook, progress: Progress) -> Iterator[list[Taken]]:
    """The pictures of each stop in turn."""
    task, done, total = f"Capturing {outlook.name}", len(outlook.whole), len(outlook.whole) + outlook.missing
    progress(task, done, total)
    ring = None
    for stop in outlook.stops:
        if stop.phi_x != ring:
            arm.move_to(ring := stop.phi_x)
        rig.table.move_to(_ahead(rig, stop.phi_y))
        rig.settle()
        pictures = []
        # Beginning with the light that is on saves one change a stop.
        for shot in sorted(stop.shots, key=lambda shot: shot.light != rig.light):
            picture = rig.take(shot.light)
            pictures.append(Taken(shot, rig.arm.angle_deg, rig.table.angle_deg, datetime.now(UTC), picture))
        yield pictures
        done += len(pictures)
        progress(task, done, total)


def _ahead(rig: Rig, angle_deg: float) -> float:
    """The angle itself; on an endless table, its next occurrence."""
    if not rig.config.table.endless:
        return angle_deg
    return angle_deg + 360 * math.ceil((rig.table.angle_deg - rig.table.axis.step_deg - angle_deg) / 360)


def _event(event: str, **details: JsonValue) -> Event:
    return Event(event=event, time=datetime.now(UTC), details=details)
