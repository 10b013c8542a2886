"""Short runs of the rig, as safe as a capture: over a printed board, and over the empty table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from station.calibration.boards import Board
from station.calibration.detection import Miss, detect
from station.calibration.plan import Stop, plan_views
from station.calibration.views import RISING, View
from station.capture.anchors import Judge
from station.capture.bearings import Bearings
from station.capture.beginning import controls_of, require_reach
from station.capture.clearance import require_clearance
from station.capture.custody import claimed
from station.capture.host import keeping_awake
from station.capture.outlook import require_room
from station.capture.pilot import Pilot
from station.capture.plan import Shot, plan_grid
from station.capture.request import Request
from station.capture.saving import Saver, Taken
from station.capture.signals import orderly_stop
from station.drivers.opencv_camera import frames_per_picture
from station.errors import StationError
from station.photos import Pixels
from station.progress import Progress, silent
from station.rig.rig import Rig
from station.threads import in_threads
from station.workspace.empties import draft_empty, publish_empty
from station.workspace.files import storing
from station.workspace.passes import Pass
from station.workspace.records import Confirmation, Frame, PassInfo
from station.workspace.store import Workspace

_EMPTY_ANGLES = (0.0, 100.0, 220.0)
"""Uneven, so that no mark on the table lies at one place in two of them."""
_RAMPS_S = 0.6


@contextmanager
def on_errand(
    workspace: Workspace, rig: Rig, *, home_arm: bool, controls: Mapping[str, float] | None = None
) -> Iterator[Pilot]:
    """The rig with its zero known, found as for a new capture. It is parked afterwards, unless something failed."""
    with orderly_stop(), claimed(workspace, rig) as custody, keeping_awake(rig):
        custody.require_clear()
        pilot = Pilot(rig, custody, controls)
        bearings = Bearings(pilot, Judge(pilot), {}, Request(home_arm=home_arm), fresh=True)
        with rig.connected(), custody.latching():
            bearings.establish(silent, doubt=False)
            yield pilot
            pilot.park()


def lay_board(rig: Rig, board: Board) -> None:
    """Raises if the arm could hit it. Without an arm, it may stand at any height."""
    if rig.config.safety.clear_radius_mm is not None and rig.config.arm.fixed_deg is None:
        across = math.hypot(board.columns + 1, board.rows + 1) * (board.square_mm or board.marker_mm)
        require_clearance(rig.config, (across, 1), Request())
    rig.receive_board(board)


def plan_sweep(rig: Rig) -> list[Stop]:
    """For the open rig."""
    config = rig.config
    plan = plan_views(
        None if config.arm.fixed_deg is not None else rig.arm.range_deg,
        table_deg_s=config.table.speed_deg_s,
        arm_deg_s=config.arm.speed_deg_s,
        stop_s=_RAMPS_S + config.capture.settle_s + frames_per_picture(config.camera.queued_frames) / config.camera.fps,
        only=list(config.arm.waypoints),
    )
    low, high = rig.table.range_deg
    shift = max(low, min(0, high - 360))
    return [replace(stop, phi_y=stop.phi_y + shift) for stop in plan]


def board_views(pilot: Pilot, board: Board, plan: Sequence[Stop], progress: Progress = silent) -> list[View]:
    """At the angles that the controllers report. The first stop is reached from below, the others straight."""
    rig, light = pilot.rig, next(iter(pilot.rig.config.lamps.lights))
    for stop in plan:
        rig.table.require(stop.phi_y)
        if stop.phi_x is not None:
            rig.arm.require(stop.phi_x)

    def go(stop: Stop) -> None:
        if stop.phi_x is not None:
            pilot.lift(stop.phi_x)
        pilot.turn(stop.phi_y, exactly=True)

    def pictures() -> Iterator[tuple[View, Pixels]]:
        for done, stop in enumerate(plan):
            progress("Photographing the board", done, len(plan))
            go(stop)
            if stop.shoot:
                pilot.lock()
                # An axis that is set by hand, or follows waypoints, has no direction.
                arm, table = (
                    way if joint.geared else rising
                    for joint, way, rising in zip((rig.arm, rig.table), stop.approach, RISING, strict=True)
                )
                phi_x, phi_y = None if stop.phi_x is None else rig.arm.angle_deg, rig.table.angle_deg
                name = f"view {done} ({'' if phi_x is None else f'arm {phi_x:.1f}, '}table {phi_y:.1f})"
                yield View(name, Miss("not searched yet"), phi_x, phi_y, (arm, table)), pilot.glance(light)
        pilot.dark()

    go(plan[0])
    with rig.straight():
        return list(in_threads(lambda taken: replace(taken[0], seen=detect(taken[1], board)), pictures()))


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
    passes = (held for name in ([like] if like else workspace.objects()) for held in workspace.passes(name))
    captures = [held for held in passes if held.info.source == rig.source and not held.info.centred]
    latest = max(captures, key=lambda held: (not held.info.test, held.info.started), default=None)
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
        return publish_empty(draft)
