"""Knowing where table and arm stand before a frame is taken. Opening a port can reboot a board and erase its zero.

An axis with a switch is homed. An arm without one moves only if it is known to be at its start, or the camera has
confirmed where it was left. A table without one is found again from a stored frame.
"""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from station.capture.likeness import TOLERANCE_DEG, Sketch, locate, shows, sketch
from station.capture.outlook import Outlook
from station.errors import StationError
from station.photos import decode_photo
from station.progress import Progress
from station.rig.rig import Rig
from station.workspace.files import sync_folder, write_durably
from station.workspace.passes import Pass
from station.workspace.records import FORMAT, Frame
from station.workspace.store import Workspace

ARM_NOTE = ".arm.json"


@dataclass(frozen=True)
class Placed:
    """What the operator vouches for having put at its `start_deg`."""

    arm: bool = False
    table: bool = False


class TrackedArm:
    """Moves the arm. One that cannot home leaves a note in the workspace for as long as it is away from its start."""

    def __init__(self, workspace: Workspace, rig: Rig) -> None:
        self._rig = rig
        self._note = workspace.root / ARM_NOTE
        self._tracked = not rig.config.homes(rig.config.arm)

    def left_at(self) -> float | None:
        """The angle to which an earlier run last sent it; None if it was brought back, or can home."""
        if not (self._tracked and self._note.exists()):
            return None
        try:
            return float(json.loads(self._note.read_bytes())["arm_deg"])
        except (ValueError, KeyError, TypeError) as error:
            raise self.lost(f"{self._note} is damaged") from error

    def lost(self, cause: str) -> StationError:
        return StationError(
            f"arm: its position cannot be trusted, as it has no home switch and {cause}; put it back at "
            f"{self._rig.config.arm.start_deg:g} degrees, then repeat the command with --arm-at-start"
        )

    def move_to(self, angle_deg: float) -> None:
        self.probe(angle_deg)
        if angle_deg == self._rig.config.arm.start_deg:
            self.clear()

    def probe(self, angle_deg: float) -> float:
        """Move it while its position is still in doubt: the note stays, wherever it ends."""
        if self._tracked:
            write_durably(self._note, json.dumps({"format": FORMAT, "arm_deg": angle_deg}).encode())
        return self._rig.arm.move_to(angle_deg)

    def park(self) -> None:
        self.move_to(self._rig.config.arm.start_deg)

    def clear(self) -> None:
        self._note.unlink(missing_ok=True)
        sync_folder(self._note.parent)


class Bearings:
    """Refuses on being made, before any device is opened, if the workspace already shows that there is no way."""

    def __init__(self, rig: Rig, arm: TrackedArm, outlook: Outlook, placed: Placed) -> None:
        self._rig, self._arm, self._outlook = rig, arm, outlook
        self._table_known = placed.table or rig.config.homes(rig.config.table)
        self._arm_left_at = None if placed.arm else arm.left_at()
        # The lowest ring shows most of a turn; the first light is the brightest.
        candidates = [frame for frame in outlook.whole if self._is_in_view(frame)]
        self._reference = min(
            candidates,
            key=lambda frame: (frame.light != outlook.plan.lights[0], abs(frame.pose.phi_x)),
            default=None,
        )
        if self._arm_left_at is not None and self._reference is None:
            raise arm.lost(f"an interrupted capture left it near {self._arm_left_at:g} degrees")

    def establish(self, progress: Progress) -> str:
        """Give table and arm their angles, and lock the camera. Returns the evidence, for the journal."""
        rig, plan, reference = self._rig, self._outlook.plan, self._reference
        rig.find_zero()
        if self._arm_left_at is None:
            self._arm.clear()
        self._require_reach()
        if reference is None or self._outlook.resumed is None:
            self._arm.move_to(plan.elevations[0])
            rig.table.move_to(0)
            self._lock({})
            return "start"
        if self._arm_left_at is None:
            self._arm.move_to(_requested(reference)[0])
        self._lock(_controls(reference))
        return self._match(self._outlook.resumed, reference, progress)

    def _is_in_view(self, frame: Frame) -> bool:
        """Whether it can be compared without moving an arm whose position is in doubt."""
        return self._arm_left_at in (None, _requested(frame)[0])

    def _require_reach(self) -> None:
        plan, table, arm = self._outlook.plan, self._rig.table, self._rig.arm
        last_turn = 360 * len(plan.elevations) if self._rig.config.table.endless else plan.table_angles[-1]
        for joint, angles in ((table, (0, last_turn)), (arm, plan.elevations)):
            joint.require(angles[0])
            joint.require(angles[-1])
            if joint.axis.step_deg > plan.step_deg:
                raise StationError(
                    f"{joint.name}: its motor's step of {joint.axis.step_deg:.3g} degrees is coarser than the grid's; "
                    "use a larger --step, or check the steps a degree set in its controller"
                )

    def _lock(self, controls: Mapping[str, float]) -> None:
        self._rig.switch(self._outlook.plan.lights[0])
        self._rig.camera.lock(controls)

    def _match(self, held: Pass, reference: Frame, progress: Progress) -> str:
        rig, arm_in_doubt = self._rig, self._arm_left_at is not None
        stored = sketch(decode_photo(held.read(reference), str(held.path(reference))).pixels)
        phi_x, phi_y = _requested(reference)

        def look(move: Callable[[float], float], angle_deg: float) -> Sketch:
            move(angle_deg)
            rig.settle()
            return sketch(rig.take(reference.light).pixels)

        turn, lift = partial(look, rig.table.move_to), partial(look, self._arm.probe)
        if self._table_known:
            beside = phi_y + math.copysign(TOLERANCE_DEG, 180 - phi_y)
            matched = shows(stored, turn, phi_y, beside, tellingly=arm_in_doubt)
        else:
            found = locate(stored, turn, progress)
            matched = found is not None
            if found is not None:
                rig.table.move_to(found)
                rig.table.declare(reference.pose.phi_y)
        if arm_in_doubt:
            # The view has shown the arm to be close, so a small move inwards is safe. It shows how close.
            if matched:
                rig.arm.declare(reference.pose.phi_x)
                low, high = rig.arm.range_deg
                beside = min(max(phi_x + math.copysign(TOLERANCE_DEG, (low + high) / 2 - phi_x), low), high)
                matched = shows(stored, lift, phi_x, beside, tellingly=True)
            if not matched:
                raise self._arm.lost("the camera's view does not confirm where it was left")
        if matched:
            return f"the view matches {reference.file}"
        # Its position is known now, so spare the operator from putting it back a second time.
        rig.switch(None)
        self._arm.park()
        restart = "add --restart to set the frames aside and begin again"
        if self._table_known:
            raise StationError(
                f"{held.object}: the camera no longer sees what {held.path(reference)} shows, so the object, the "
                f"camera or the light has changed; put it back, or {restart}"
            )
        raise StationError(
            f"table: it has no home switch, and no single angle shows what {held.path(reference)} does (the object is "
            f"symmetric, or has moved); turn it to where the capture began and add --table-at-start, or {restart}"
        )


def _requested(frame: Frame) -> tuple[float, float]:
    """The angles to ask for again. Those reported may lie half a motor step outside the limits."""
    if frame.exposure is None:
        return frame.pose.phi_x, frame.pose.phi_y
    return frame.exposure.requested_phi_x, frame.exposure.requested_phi_y


def _controls(frame: Frame) -> dict[str, float]:
    recorded = frame.exposure.camera if frame.exposure else {}
    return {name: value for name, value in recorded.items() if isinstance(value, int | float)}
