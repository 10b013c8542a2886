"""Capturing the empty table, against which masks are found."""

from dataclasses import replace
from datetime import UTC, datetime

from station.capture.errands import on_errand
from station.capture.exposure import controls_of, latest_capture
from station.capture.outlook import require_room
from station.capture.plan import Shot, plan_grid
from station.capture.preflight import require_reach
from station.capture.request import Request
from station.capture.saving import Saver, Taken
from station.errors import StationError
from station.progress import Progress, silent
from station.rig.rig import Rig
from station.workspace.empties import draft_empty
from station.workspace.files import storing
from station.workspace.passes import Pass
from station.workspace.records import Confirmation, Frame, PassInfo
from station.workspace.store import Workspace

_EMPTY_ANGLES = (0.0, 100.0, 220.0)
"""Uneven, so that no mark on the table lies at one place in two of them."""


def capture_empty(
    workspace: Workspace,
    rig: Rig,
    *,
    like: str | None = None,
    step: float | None = None,
    request: Request | None = None,
    progress: Progress = silent,
) -> Pass:
    """A few views of the empty table at each elevation, with the exposure of the latest capture, or that of `like`."""
    request = request or Request()
    latest = latest_capture(workspace, rig.source, [like] if like else [])
    if like and not latest:
        raise StationError(f"{like}: has no capture whose exposure the empty table could take; leave out --object")
    if step is None and latest and not request.test:
        step = float(str(latest.info.settings["capture.step_deg"]))
    plan = replace(plan_grid(rig.config, step, test=request.test), table_angles=_EMPTY_ANGLES)
    require_room(workspace.root, plan.bytes_for(total := len(plan.shots)))
    rig.receive_board(None)
    info = PassInfo(
        source=rig.source,
        started=datetime.now(UTC),
        centred=False,
        expected=total,
        settings=plan.settings() | request.settings(),
    )
    controls = controls_of(latest.frames() if latest else [])
    with on_errand(workspace, rig, home_arm=request.home_arm, controls=controls) as pilot, storing(workspace.root):
        require_reach(pilot, plan)
        saver = Saver(draft := draft_empty(workspace, info))
        frames: list[Frame] = []
        try:
            for ring, phi_x in enumerate(plan.elevations):
                pilot.lift(phi_x)
                for phi_y in _EMPTY_ANGLES[:: -1 if ring % 2 and not rig.config.table.endless else 1]:
                    pilot.turn(phi_y)
                    pilot.lock()
                    angles = rig.arm.angle_deg, rig.table.angle_deg
                    frames += saver.save(
                        [
                            Taken(Shot(phi_x, phi_y, light), *angles, datetime.now(UTC), pilot.take(light), False)
                            for light in pilot.in_order(plan.lights)
                        ]
                    )
                    progress("Capturing the empty table", len(frames), total)
            frames += saver.flush()
        finally:
            saver.close()
        draft.record([Confirmation(confirmed=[frame.file for frame in frames])])
        return workspace.publish(draft)
