"""Look, weigh, and turn the table for another look while unsure."""

import logging
from dataclasses import dataclass
from typing import Any, Literal

from station.calibration.camera import Intrinsics
from station.capture.calibrated import fitting_calibration
from station.capture.clearance import require_clearance
from station.capture.errands import on_errand
from station.capture.exposure import controls_of, latest_capture
from station.capture.pilot import Pilot
from station.capture.plan import plan_grid
from station.capture.request import Request
from station.errors import StationError
from station.identifying.choosing import Chooser
from station.photos import Pixels
from station.progress import Progress, silent
from station.recognition.fusion import View, Viewpoint
from station.recognition.recognizer import Recognizer
from station.recognition.verdict import Verdict
from station.rig.rig import Rig
from station.workspace.models import DEFAULT_METHOD, Method
from station.workspace.store import Workspace

log = logging.getLogger(__name__)

SURE, VIEWS = 0.99, 8

_ANGLES = range(0, 360, 30)
_ELEVATION_DEG = 30.0
"""It shows an object's top as well as its sides."""
_VIEWS_OF_NOTHING = 4
"""One side may be plain, or edge on."""
_SCALE = (85.0, 118.0)
"""An object off the table's axis comes nearer and goes farther."""

Outcome = Literal["sure", "unsure", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Identified:
    outcome: Outcome
    """`unknown`: the table is empty, or holds none of the trained objects."""
    verdict: Verdict
    """It has a `found` only if the outcome is `sure`."""
    viewpoints: tuple[Viewpoint, ...]
    photos: tuple[Pixels, ...]

    def to_json(self) -> dict[str, Any]:
        stops = [{"table_deg": each.table_deg, "arm_deg": each.arm_deg} for each in self.viewpoints]
        return {"outcome": self.outcome, **self.verdict.to_json(), "stops": stops}


def rig_recognizer(
    workspace: Workspace,
    rig: Rig,
    *,
    method: Method = DEFAULT_METHOD,
    grey: bool = False,
    context: str | None = None,
    progress: Progress = silent,
) -> Recognizer:
    """One for the rig's own camera, with its calibration if that still holds."""
    camera: Intrinsics | None = None
    try:
        if saved := fitting_calibration(workspace, rig, [_elevation(rig)]):
            camera = saved.result.geometry.intrinsics
    except StationError as error:
        log.warning("warning: there is no metric pose: %s", error)
    return Recognizer(
        workspace, method=method, grey=grey, scale=_SCALE, camera=camera, context=context, progress=progress
    )


def identify(
    workspace: Workspace,
    rig: Rig,
    recognizer: Recognizer,
    *,
    sure: float = SURE,
    views: int = VIEWS,
    request: Request | None = None,
    progress: Progress = silent,
) -> Identified:
    """Takes up to `views`, until one object has the probability `sure`. Of `request`, size and homing count."""
    if not (0.5 <= sure < 1 and 1 <= views <= len(_ANGLES)):
        raise StationError(f"identify needs a certainty from 0.5 to below 1, and 1 to {len(_ANGLES)} views")
    request = request or Request()
    if warning := require_clearance(rig.config, request.size_mm, request):
        log.warning("warning: %s", warning)
    elevation, light = _elevation(rig), plan_grid(rig.config).lights[0]
    posterior, chooser = recognizer.posterior(), Chooser(workspace, recognizer)
    taken: list[Viewpoint] = []
    photos: list[Pixels] = []
    latest = latest_capture(workspace, rig.source)
    controls = controls_of(latest.frames() if latest else [])
    with on_errand(workspace, rig, home_arm=request.home_arm, controls=controls) as pilot:
        pilot.lift(elevation)
        options = [Viewpoint(angle, elevation) for angle in _ANGLES if pilot.reachable(angle) is not None]
        viewpoint = options.pop(0) if options else Viewpoint(rig.table.angle_deg, elevation)
        while True:
            progress("Looking", len(taken), views)
            taken.append(viewpoint)
            photos.append(_look(pilot, viewpoint, light))
            posterior.add(View.of(recognizer.sightings(photos[-1]), viewpoint))
            candidates = posterior.candidates()
            verdict, last = Verdict.of(candidates, len(taken), least=sure), len(taken) == views or not options
            unknown = verdict.unknown > sure and (last or len(taken) >= _VIEWS_OF_NOTHING)
            if verdict.found or unknown or last:
                break
            options.remove(viewpoint := chooser.best(options, taken, candidates))
    outcome: Outcome = "sure" if verdict.found else "unknown" if unknown else "unsure"
    return Identified(outcome=outcome, verdict=verdict, viewpoints=tuple(taken), photos=tuple(photos))


def _look(pilot: Pilot, viewpoint: Viewpoint, light: str) -> Pixels:
    pilot.turn(viewpoint.table_deg)
    pilot.lock()
    photo = pilot.glance(light)
    # Thinking takes longer than looking, and museums count the light that falls on an object.
    if pilot.rig.switches_lamps:
        pilot.dark()
    return photo


def _elevation(rig: Rig) -> float:
    """One of those that a capture takes, and so within the arm's limits."""
    return min(plan_grid(rig.config).elevations, key=lambda elevation: abs(elevation - _ELEVATION_DEG))
