"""Trying a rig before a capture: its plan, the disk, every device, the pictures, and the way its axes turn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np

from station.capture.bench import take_bearings
from station.capture.calibrated import calibration_for
from station.capture.custody import claimed
from station.capture.likeness import shrunk
from station.capture.outline import outlined
from station.capture.outlook import frames_folder, require_room
from station.capture.pilot import Pilot
from station.capture.plan import Plan, plan_grid
from station.capture.preflight import CUT_OFF, Findings, leaves_frame, require_reach, try_lights
from station.capture.signals import orderly_stop
from station.drivers.devices import DeviceError
from station.drivers.discovery import list_cameras, list_ports
from station.errors import StationError
from station.photos import Pixels
from station.rig.assembly import assemble
from station.rig.rig import Rig, RigNotReady
from station.workspace.store import Workspace

Ask = Callable[[str], bool]
"""Puts a question of yes or no to the operator."""

_PROBE_DEG = 3


def check(workspace: Workspace, *, rig: Rig | None = None, move: bool = False, ask: Ask | None = None) -> Findings:
    """Nothing moves unless `move` is set. `ask` is used if the pictures do not show which way an axis turns."""
    rig, findings = rig or assemble(workspace), Findings()
    plan = None
    if rig.source == "real":
        findings.facts.extend(f"port found: {port.device} ({port.description})" for port in list_ports())
        cameras = list_cameras(rig.config.camera.backend)
        findings.facts.extend(f"camera found: {camera.device} ({camera.description})" for camera in cameras)
    with _noting(findings):
        plan = plan_grid(rig.config)
        findings.facts.append(f"grid: {len(plan.shots):,} frames, within the arm's limits")
        require_room(frames_folder(workspace, rig), plan.bytes_for(len(plan.shots)))
        findings.facts.append("disk: room for a whole capture")
    with _noting(findings):
        saved = calibration_for(workspace, rig, plan.elevations if plan else [rig.config.arm.start_deg])
        tried = f"{saved.name}; to see that it still holds, lay its board on the table and add --board" if saved else ""
        findings.facts.append(f"calibration: {tried or 'none, so captures have nominal angles'}")
    with _noting(findings), orderly_stop(), claimed(workspace, rig) as custody:
        with _noting(findings):
            custody.require_clear()
        with rig.connected(), custody.latching():
            findings.facts.extend(f"controller {name}: {board.identity}" for name, board in rig.controllers.items())
            camera = rig.config.camera
            findings.facts.append(f"camera: {rig.camera.identity}, {camera.width} x {camera.height}")
            # Nothing can be damaged on a simulated rig.
            move = (move or rig.source == "simulated") and custody.state.latch is None
            _try(Pilot(rig, custody), plan, findings, move, ask)
    return replace(findings, problems=[*findings.problems, *dict.fromkeys(findings.flaws)], flaws=[])


@contextmanager
def _noting(findings: Findings) -> Iterator[None]:
    try:
        yield
    except StationError as error:
        findings.problems.extend(error.problems if isinstance(error, RigNotReady) else [str(error)])


def _try(pilot: Pilot, plan: Plan | None, findings: Findings, move: bool, ask: Ask | None) -> None:
    rig = pilot.rig
    if move:
        take_bearings(pilot)
        if plan:
            with _noting(findings):
                require_reach(pilot, plan)
    else:
        findings.facts.append("axes: not tried; stand by the rig and add --move to see that they turn the right way")
    if rig.needs_homing:
        rig.camera.lock({})
        findings.facts.append("lamps: not tried, as their board is locked until it is homed; add --move")
        return
    try:
        pilot.lock()
    except DeviceError as error:
        if type(error) is not DeviceError:
            raise
        # A control that did not take is no reason to leave the rest untried.
        findings.problems.append(str(error))
    try_lights(pilot, list(rig.config.lamps.lights), findings)
    locked = ", ".join(f"{name} {value:g}" for name, value in pilot.controls.items())
    findings.facts.append(f"camera locked: {locked or 'nothing'}")
    if (lag_s := rig.measure_lag()) is not None:
        findings.facts.append(f"camera lag: {1000 * lag_s:.0f} ms")
        if (allowed_s := rig.config.camera.lag_s) is not None and lag_s > allowed_s + 1 / rig.config.camera.fps:
            findings.problems.append(f"camera: it lags by {lag_s:.2f} s; raise camera.lag_s to that, or remove it")
    if move:
        _try_axes(pilot, findings, ask)
        pilot.park()


def _try_axes(pilot: Pilot, findings: Findings, ask: Ask | None) -> None:
    """From opposite sides, so that it does not matter where the object stands on the table."""
    rig, light = pilot.rig, next(iter(pilot.rig.config.lamps.lights))
    start, (low, high) = rig.arm.angle_deg, rig.arm.range_deg
    rise = _PROBE_DEG if start + _PROBE_DEG <= high else -_PROBE_DEG
    arm_moves = rig.arm.geared and start + rise >= low
    turning, rising = [], []
    for side in (0, 90, 180, 270) if rig.table.motorised else ():
        pilot.turn(side)
        before = pilot.glance(light)
        if leaves_frame(before):
            findings.flaws.append(CUT_OFF)
        pilot.turn(side + _PROBE_DEG)
        turning.append(_flow(before, turned := pilot.glance(light), start)[0])
        if arm_moves and side % 180 == 0:
            with rig.slowed():
                pilot.lift(start + rise)
                rising.append(_flow(turned, pilot.glance(light), 0)[1] * np.sign(rise))
                pilot.lift(start)
    for name, flows, way in (
        ("table", turning, "turn counter-clockwise, seen from above"),
        ("arm", rising, f"{'raise' if rise > 0 else 'lower'} the camera first"),
    ):
        if not flows:
            continue
        right: bool | None = bool(np.mean(flows) > 0)
        if abs(np.mean(flows)) < 0.1:
            right = ask(f"The pictures do not show it: did the {name} {way}?") if ask else None
        if right is None:
            findings.problems.append(f"{name}: the pictures do not show its direction; put a patterned object on it")
        elif right:
            findings.facts.append(f"{name}: turns the right way")
        else:
            findings.problems.append(f"{name}: it runs backwards; change {name}.reversed in station.yaml")


def _flow(before: Pixels, after: Pixels, elevation_deg: float) -> tuple[float, float]:
    """Pixels that the object's near side goes right, as it does under a rising table angle, and down.

    From above there is no near side, and the turn itself is measured.
    """
    first, second = (
        cv2.cvtColor(shrunk(pixels, 320), cv2.COLOR_RGB2GRAY).astype(np.uint8) for pixels in (before, after)
    )
    corners = cv2.goodFeaturesToTrack(first, 300, 0.02, 4)
    if corners is None or first.shape != second.shape:
        return 0.0, 0.0
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), winSize=(11, 11))
    places, shifts = corners[found == 1], (moved - corners)[found == 1]
    # The backdrop stands still, or moves the other way.
    inside = outlined(before, 320)[1][tuple(places.astype(int).T[::-1])] > 0
    if inside.sum() < 4:
        return 0.0, 0.0
    places, shifts = places[inside] - places[inside].mean(axis=0), shifts[inside]
    # The mean, as corners on the outline of a round object stay where they are.
    right, down = shifts.mean(axis=0)
    if abs(elevation_deg) > 45:
        spin = (places[:, 1] * shifts[:, 0] - places[:, 0] * shifts[:, 1]) / (np.hypot(*places.T) + 1)
        right = np.median(spin) * np.sign(elevation_deg)
    return float(right), float(down)
