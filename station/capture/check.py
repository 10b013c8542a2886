"""Trying a rig before a capture: its plan, the disk, every device, and a picture under each light."""

from dataclasses import dataclass, field
from itertools import combinations

from station.capture.likeness import difference, sketch
from station.capture.outlook import require_room
from station.capture.plan import plan_grid
from station.capture.signals import orderly_stop
from station.errors import StationError
from station.rig.assembly import assemble
from station.rig.rig import Rig, RigNotReady
from station.workspace.store import Workspace


@dataclass(frozen=True)
class Findings:
    facts: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each with its remedy. None means that the rig is ready."""


def check(workspace: Workspace, *, rig: Rig | None = None, home: bool = False) -> Findings:
    """Nothing moves unless `home` is set. A board that must be homed keeps its lamps locked until it is."""
    rig, findings = rig or assemble(workspace), Findings()
    try:
        plan = plan_grid(rig.config)
        findings.facts.append(f"grid: {len(plan.shots):,} frames, within the arm's limits")
        require_room(workspace, plan.bytes_for(len(plan.shots)))
        findings.facts.append("disk: room for a whole capture")
    except StationError as error:
        findings.problems.append(str(error))
    try:
        with orderly_stop(), rig.connected():
            findings.facts.extend(f"controller {name}: {board.identity}" for name, board in rig.controllers.items())
            camera = rig.config.camera
            findings.facts.append(f"camera: {rig.camera.identity}, {camera.width} x {camera.height}")
            if home:
                rig.find_zero()
            if home or not rig.config.controllers[rig.config.lamps.controller].homing:
                _try_lights(rig, findings)
            else:
                rig.camera.lock({})
                findings.facts.append("lamps: not tried, as their board is locked until homed; add --home to try them")
    except StationError as error:
        findings.problems.extend(error.problems if isinstance(error, RigNotReady) else [str(error)])
    return findings


def _try_lights(rig: Rig, findings: Findings) -> None:
    lights = list(rig.config.lamps.lights)
    rig.switch(lights[0])
    rig.camera.lock({})
    first = rig.take(lights[0])
    locked = ", ".join(f"{name} {value:g}" for name, value in first.controls.items())
    findings.facts.append(f"camera locked: {locked or 'nothing'}")
    views = {light: sketch(rig.take(light).pixels) for light in lights}
    noise = difference(sketch(first.pixels), views[lights[0]])
    findings.facts.extend(f"light {light}: mean brightness {view.mean():.0f} of 255" for light, view in views.items())
    findings.problems.extend(
        f"lamps: {one} and {other} look the same to the camera; check their wiring, and that the exposure is fixed"
        for one, other in combinations(lights, 2)
        if difference(views[one], views[other]) <= 4 * noise
    )
