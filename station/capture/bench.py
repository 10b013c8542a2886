"""Working the rig with an operator beside it: homing, jogging, a snapshot, a rehearsal, and clearing the latch."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from station.capture.clearance import require_clearance
from station.capture.custody import claimed
from station.capture.pilot import Pilot
from station.capture.plan import plan_grid
from station.capture.preflight import require_reach
from station.capture.request import Request
from station.capture.saving import files_of
from station.capture.signals import orderly_stop
from station.errors import StationError
from station.progress import Progress, silent
from station.rig.rig import Rig
from station.workspace.files import storing, write_durably
from station.workspace.store import Workspace

NUDGE_DEG = 10
"""The most that an arm of unknown position moves at a time."""
_TURN_EVERY_DEG = 30


@contextmanager
def operated(workspace: Workspace, rig: Rig, *, camera: bool = False) -> Iterator[Pilot]:
    """The open rig, unless it is in use or latched. Nothing has moved."""
    with orderly_stop(), claimed(workspace, rig) as custody:
        custody.require_clear()
        with rig.connected(camera=camera), custody.latching():
            yield Pilot(rig, custody)


def take_bearings(pilot: Pilot) -> None:
    """Home what can. An arm with no switch is where it was last sent, and a table with none is at its start."""
    rig, state = pilot.rig, pilot.custody.state
    if not rig.arm.can_home:
        if state.arm_deg is not None and not state.arrived:
            raise StationError(
                f"arm: it has no home switch and its position is unknown; bring it to {rig.config.arm.start_deg:g} "
                "degrees by hand or with `station jog --nudge`, then run `station clear --arm-at-start`"
            )
        rig.arm.declare(rig.config.arm.start_deg if state.arm_deg is None else state.arm_deg)
    pilot.home()
    if not rig.table.known:
        rig.table.declare(rig.config.table.start_deg)


def home(workspace: Workspace, rig: Rig) -> None:
    with operated(workspace, rig) as pilot:
        take_bearings(pilot)
        with rig.slowed():
            pilot.park()


def jog(workspace: Workspace, rig: Rig, *, table: float | None = None, arm: float | None = None) -> tuple[float, float]:
    """Go to these angles, and return the arm's and the table's as reported."""
    with operated(workspace, rig) as pilot:
        _go(pilot, table, arm)
        return rig.arm.angle_deg, rig.table.angle_deg


def nudge(workspace: Workspace, rig: Rig, by_deg: float) -> None:
    """Move an arm with no switch slowly from wherever it is. Its position is unknown afterwards."""
    if rig.arm.can_home or not rig.arm.geared:
        raise StationError("arm: only one with a motor and no home switch is nudged; use --arm")
    if not abs(by_deg) <= NUDGE_DEG:
        raise StationError(f"arm: no limit guards a nudge, so it is at most {NUDGE_DEG} degrees; make several")
    with operated(workspace, rig) as pilot:
        pilot.custody.note_arm(pilot.custody.state.arm_deg or rig.config.arm.start_deg, arrived=False)
        axis, sign = rig.arm.axis, -1 if rig.config.arm.reversed else 1
        with rig.slowed():
            axis.move_to(axis.position_deg() + sign * by_deg, rig.arm.speed_deg_s)


def snapshot(
    workspace: Workspace,
    rig: Rig,
    file: str | os.PathLike[str],
    *,
    light: str | None = None,
    table: float | None = None,
    arm: float | None = None,
) -> Path:
    """One picture, in the file type that a frame would have. Nothing moves unless an angle is given."""
    lights = list(rig.config.lamps.lights)
    if light not in (None, *lights):
        raise StationError(f"station.yaml has no light {light!r}; choose from {', '.join(lights)}")
    if not Path(file).parent.is_dir():
        raise StationError(f"{Path(file).parent}: no such folder; make it, or name another file")
    with operated(workspace, rig, camera=True) as pilot:
        if table is not None or arm is not None:
            _go(pilot, table, arm)
        elif rig.needs_homing and rig.source == "simulated":
            take_bearings(pilot)
        elif rig.needs_homing:
            raise StationError("the controller locks its lamps until it is homed; add --table or --arm, which home it")
        pilot.lock()
        picture = pilot.take(light or lights[0])
        suffix, data = files_of(picture, simulated=rig.source == "simulated")[0]
        path = Path(file).with_suffix(suffix)
        path = next(free for n in count() if not (free := path.with_stem(path.stem + f"-{n}" * bool(n))).exists())
        with storing(path):
            write_durably(path, data)
        picture.release()
    return path


def rehearse(
    workspace: Workspace, rig: Rig, *, step: float | None = None, request: Request, progress: Progress = silent
) -> None:
    """Trace a capture's path slowly and store nothing: the arm's whole way, and a turn of the table now and then."""
    plan = plan_grid(rig.config, step, test=request.test)
    require_clearance(rig.config, request.size_mm, request)
    with operated(workspace, rig) as pilot, rig.slowed():
        take_bearings(pilot)
        require_reach(pilot, plan)
        turned_at = -math.inf
        for done, elevation in enumerate(plan.elevations):
            progress("Rehearsing", done, len(plan.elevations))
            pilot.lift(elevation)
            if rig.table.motorised and (elevation - turned_at >= _TURN_EVERY_DEG or elevation == plan.elevations[-1]):
                # Out at one elevation and back at the next, unless it only goes forward.
                forward = plan.config.table.endless or rig.table.angle_deg < 180
                for angle in (0, 180, 360) if forward else (0,):
                    pilot.turn(angle)
                turned_at = elevation
        pilot.park()


def clear(workspace: Workspace, rig: Rig, *, arm_at_start: bool = False) -> str | None:
    """Release the latch and the controllers' alarms, and move nothing. Returns why it was latched, if it was."""
    with orderly_stop(), claimed(workspace, rig) as custody:
        cause = custody.state.latch
        with rig.connected(clear_alarms=True, camera=False):
            pass
        custody.change(latch=None)
        if arm_at_start:
            custody.note_arm(None)
            if not rig.arm.can_home:
                custody.change(arm_set=datetime.now(UTC).isoformat(timespec="milliseconds"))
    return cause


def _go(pilot: Pilot, table: float | None, arm: float | None) -> None:
    rig, left_at = pilot.rig, pilot.custody.state.arm_deg
    config = rig.config.arm
    if arm is not None and not config.min_deg <= arm <= config.max_deg:
        raise StationError(f"arm: {arm:g} degrees is outside {config.min_deg:g} to {config.max_deg:g}; stay within")
    if table is not None and not abs(table) <= 360:
        raise StationError(f"table: {table:g} degrees is outside -360 to 360; stay within")
    take_bearings(pilot)
    if (arm := left_at if arm is None else arm) is not None:
        pilot.lift(arm)
    if table is not None:
        rig.table.move_to(table)
