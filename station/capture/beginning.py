"""What happens on an open rig before a pass's first frame, or before its next one."""

import logging
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from station.capture.calibrated import calibrated
from station.capture.exposure import controls_of
from station.capture.outlook import Outlook
from station.capture.pilot import Pilot, Views
from station.capture.preflight import Findings, try_lights
from station.capture.relating import Relation, relate
from station.capture.request import Request
from station.capture.saving import set_aside
from station.progress import Progress
from station.rig.rig import Rig, RigNotReady
from station.workspace.disks import delete
from station.workspace.files import PARTIAL, make_folder
from station.workspace.inventory import leading_pass
from station.workspace.names import folder_of
from station.workspace.passes import NOTED, Pass
from station.workspace.records import Event, PassInfo, event
from station.workspace.store import Workspace

log = logging.getLogger(__name__)


def earlier_controls(workspace: Workspace, outlook: Outlook, request: Request) -> dict[str, float]:
    """The camera's values in the frames so far. Test views and flipped passes take those of the first pass."""
    frames = outlook.whole or outlook.damaged
    is_compared = request.test or (request.flipped and not request.settings())
    if not frames and is_compared and (leading := _leading(workspace, outlook)):
        frames = leading.frames()
    return controls_of(frames)


def begin_pass(
    workspace: Workspace, pilot: Pilot, outlook: Outlook, request: Request, progress: Progress
) -> tuple[Pass, Views | None]:
    """The new pass, and its first anchor. Nothing is stored or replaced unless the quick check is passed."""
    rig, plan, findings = pilot.rig, outlook.plan, Findings()
    pilot.lift(plan.elevations[0])
    pilot.turn(0)
    pilot.lock()
    try_lights(pilot, plan.lights, findings)
    if findings.problems:
        raise RigNotReady(findings.problems)
    relation = Relation()
    if request.flipped:
        relation = Relation(axes=uuid4().hex[:8])
    elif leading := _leading(workspace, outlook):
        relation = relate(pilot, plan, leading, progress)
        if relation.axes != leading.info.axes:
            findings.flaws.append(
                f"{outlook.name} is not seen standing as in {leading.folder.name}, so this pass has axes of its own; "
                "the two are never mixed"
            )
        pilot.lift(plan.elevations[0])
    first = pilot.look(0, plan.lights) if plan.checked else None
    for flaw in findings.flaws:
        log.warning("warning: %s", flaw)
    info = PassInfo(
        source=rig.source,
        started=datetime.now(UTC),
        centred=False,
        expected=outlook.missing,
        settings=outlook.settings,
        label=request.pass_label,
        test=request.test,
        flipped=request.flipped,
        size_mm=request.size_mm,
        arm_set=pilot.custody.state.arm_set,
        frames_at=_own_folder(outlook),
        **asdict(relation),
    )
    held = workspace.start_pass(outlook.name, info, replacing=outlook.replaced)
    held.record([_opening("started", rig), *(event("warning", cause=flaw) for flaw in findings.flaws)])
    if outlook.calibration:
        held.record([calibrated(outlook.calibration)])
    add_notes(held, request)
    return held, first and {light: first[light] for light in plan.lights}


def resume_pass(held: Pass, rig: Rig, outlook: Outlook) -> None:
    for leftover in held.files_folder.glob(f"**/.*{PARTIAL}"):
        delete(leftover)
    held.record([_opening("resumed", rig)])
    set_aside(held, outlook.damaged, "missing or damaged")


def add_notes(held: Pass, request: Request) -> None:
    if not request.notes.items() <= held.notes().items():
        held.record([event(NOTED, **request.notes)])


def _leading(workspace: Workspace, outlook: Outlook) -> Pass | None:
    others = [held for held in workspace.passes(outlook.name) if held != outlook.replaced and held.frames()]
    upright = [held for held in others if not held.info.flipped]
    return leading_pass(upright) if upright else None


def _own_folder(outlook: Outlook) -> str | None:
    """A name that no other workspace or pass on that disk can have."""
    if outlook.plan.config.capture.frames_folder is None:
        return None
    folder: Path = outlook.disk.resolve() / folder_of(outlook.name) / f"{datetime.now(UTC):%Y%m%d}-{uuid4().hex[:8]}"
    make_folder(folder)
    return str(folder)


def _opening(what: str, rig: Rig) -> Event:
    return event(
        what,
        camera=rig.camera.identity,
        controllers={name: board.identity for name, board in rig.controllers.items()},
        # A notify command can hold a token, and journals get shared.
        config=rig.config.model_dump(mode="json", exclude={"simulator": True, "capture": {"notify"}}),
    )
