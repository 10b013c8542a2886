"""Whether the axes reach the grid, and what the first pictures say about lamps and camera. Nothing is stored yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from station.capture.likeness import brightness, difference, sketch
from station.capture.outline import is_cut, outlined
from station.capture.pilot import Pilot
from station.capture.plan import Plan
from station.capture.quality import BLURRED, CLIPPED, measure
from station.errors import StationError
from station.photos import Pixels

CUT_OFF = "camera: the object reaches the edge of the frame, or the backdrop is not plain; zoom out, or centre it"

_BLACK = 12
"""Grey values. A picture whose brightest place is below it shows nothing."""


@dataclass(frozen=True)
class Findings:
    facts: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each with its remedy. They would make frames wrong."""
    flaws: list[str] = field(default_factory=list)
    """Likewise, but they only make frames worse, and may be meant."""


def require_reach(pilot: Pilot, plan: Plan) -> None:
    table, arm = pilot.rig.table, pilot.rig.arm
    for angle in plan.table_angles:
        if pilot.reachable(angle) is None:
            table.require(angle)
    if plan.config.table.endless:
        table.require(360 * (2 * len(plan.elevations) + 1))
    for elevation in plan.elevations:
        arm.require(elevation)
    for joint in (table, arm):
        if joint.axis.step_deg > plan.step_deg:
            raise StationError(
                f"{joint.name}: its motor's step of {joint.axis.step_deg:.3g} degrees is coarser than the grid's; "
                "use a larger --step, or check the steps a degree set in its controller"
            )


def try_lights(pilot: Pilot, lights: Sequence[str], findings: Findings) -> None:
    """At the pose in which the rig stands."""
    views, noise = {}, 0.0
    for light in lights:
        at_once = sketch(pilot.glance(light))
        view = views[light] = sketch(pixels := pilot.glance(light))
        quality, unsteady = measure(pixels, view, None), brightness(at_once) / brightness(view) - 1
        noise = max(noise, difference(view, at_once))
        findings.facts.append(
            f"light {light}: brightness {quality.brightness:.0f} of 255, {quality.clipped:.1%} white, "
            f"sharpness {quality.sharpness:.2f}"
        )
        if view.max() < _BLACK:
            findings.problems.append(f"light {light}: the picture is black; check the lamp, lens cap and exposure")
            continue
        if abs(unsteady) > pilot.rig.config.capture.light_tolerance:
            findings.problems.append(
                f"light {light}: two pictures in a row differ by {abs(unsteady):.0%} in brightness; the lamp is slow "
                "or flickers, or the camera lags; raise lamps.rise_s or camera.queued_frames, and fix the exposure"
            )
        if quality.clipped > CLIPPED:
            findings.flaws.append(f"light {light}: {quality.clipped:.0%} of the picture is white; lower the exposure")
        if light == lights[0]:
            if quality.sharpness < BLURRED:
                findings.flaws.append("camera: the picture is blurred; focus it, or raise capture.settle_s")
            if leaves_frame(pixels):
                findings.flaws.append(CUT_OFF)
    findings.problems.extend(
        f"lamps: {one} and {other} look the same to the camera; check their wiring, and that the exposure is fixed"
        for one, other in combinations(lights, 2)
        if difference(views[one], views[other], forgiven=1) <= 4 * noise
    )


def leaves_frame(pixels: Pixels) -> bool:
    return is_cut(outlined(pixels, 320)[1])
