"""Carrying a printed board through the views of a calibration."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from station.calibration.boards import Board
from station.calibration.detection import Miss, detect
from station.calibration.plan import Stop, plan_views
from station.calibration.views import RISING, View
from station.capture.clearance import require_clearance
from station.capture.pilot import Pilot
from station.capture.request import Request
from station.drivers.opencv_camera import frames_per_picture
from station.photos import Pixels
from station.progress import Progress, silent
from station.rig.rig import Rig
from station.threads import in_threads

_RAMPS_S = 0.6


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
