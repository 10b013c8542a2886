"""Holding a calibration against a capture's own frames: when it ends, and when a new one is put on it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from station.calibrating.store import Calibrations, Saved
from station.calibration.rig_fit import RigCalibration
from station.capture.calibrated import ARM_SET, calibrated, require_fit
from station.capture.report import write_report
from station.capture.truth import write_truths
from station.errors import StationError
from station.progress import Progress, silent
from station.views.calibrated import stored_geometry
from station.views.joining import join_passes
from station.views.masks import Masks
from station.views.surveying import Survey, survey
from station.workspace.inventory import flipped_state, is_finished
from station.workspace.names import clean_name
from station.workspace.passes import CALIBRATED, Pass
from station.workspace.records import event
from station.workspace.store import Workspace

log = logging.getLogger(__name__)


@dataclass
class Applied:
    name: str
    """The calibration's."""
    passes: list[Pass] = field(default_factory=list)
    """Those that have it now."""
    problems: list[str] = field(default_factory=list)
    """A line for each capture that it does not fit. These keep the poses that they had."""


def vetted_masks(held: Pass, progress: Progress) -> Masks:
    """Those of a finished capture. A calibration that they contradict is taken off it."""
    found = survey(held, held.frames(), stored_geometry(held), progress=progress)
    if not found.doubt:
        return found.masks
    cause = (
        f"{held.object} does not agree with {held.calibration()['name']}: {found.doubt}. The camera was bumped, or the "
        "arm's zero has moved, so the poses are nominal. Touch nothing, and run `station calibrate rig`, then "
        "`station calibrate apply`"
    )
    log.warning("warning: %s", cause)
    held.record([event(CALIBRATED), event("warning", cause=cause, of=CALIBRATED)])
    return survey(held, held.frames(), None, progress=progress).masks


def rejoin(passes: Sequence[Pass], progress: Progress, *, asked: Pass | None = None) -> None:
    """Bring an object's flipped passes and their reports up to date, and say what became of all but the one `asked`."""
    for held in join_passes(passes, progress=progress):
        try:
            masks = survey(held, held.frames(), stored_geometry(held), progress=progress).masks
        except StationError:
            masks = None  # Its joint holds the cause.
        write_report(held, passes, masks)
        if held != asked:
            log.warning("%s, %s: %s", held.object, held.folder.name, flipped_state(held, passes))


def apply_calibration(
    workspace: Workspace, name: str | None = None, *, objects: Sequence[str] = (), progress: Progress = silent
) -> Applied:
    """Put the named calibration of the rig, or the current one, on every capture of these objects, or of all."""
    store, known = Calibrations(workspace), workspace.objects()
    if not (saved := store.sound_rig(name) if name else store.current_rig()):
        raise StationError(f"{store.folder}: holds no calibration of the rig; run `station calibrate rig` first")
    if unknown := [one for one in map(clean_name, objects) if one not in known]:
        raise workspace.no_such_object(unknown[0])
    result = Applied(saved.name)
    for one in dict.fromkeys(map(clean_name, objects or known)):
        try:
            _apply_to_object(workspace, one, saved, result, progress)
        except StationError as error:
            result.problems.append(str(error))
    if not result.passes and not result.problems:
        raise StationError(f"{workspace.root.absolute()}: holds no such captures; imported frames keep their poses")
    return result


def _apply_to_object(
    workspace: Workspace, name: str, saved: Saved[RigCalibration], result: Applied, progress: Progress
) -> None:
    passes = workspace.passes(name)
    if not (captures := [held for held in passes if not held.info.centred]):
        return
    with workspace.writing(name, captures[0].info.source):
        changed = False
        for held in captures:
            try:
                if held.calibration() != (entry := calibrated(saved)).details:
                    found = _tried(held, saved, progress)
                    held.record([entry])
                    write_report(held, passes, found.masks)
                    changed = True
                result.passes.append(held)
            except StationError as error:
                result.problems.append(f"{name}, {held.folder.name}: {error}")
        write_truths(passes, afresh=changed)
        rejoin(passes, progress)


def _tried(held: Pass, saved: Saved[RigCalibration], progress: Progress) -> Survey:
    info, frames = held.info, held.frames()
    if saved.simulated != (info.source == "simulated"):
        raise StationError(f"is {info.source}, and {saved.name} is not; calibrate the rig that took it")
    if not is_finished(held):
        raise StationError("is not finished; run its capture again first")
    if info.settings.keys() & {"zoom_mm", "distance_mm"}:
        raise StationError("was taken at a zoom or distance of its own, and keeps its nominal angles")
    elevations = (frame.exposure.requested_phi_x for frame in frames if frame.exposure)
    require_fit(saved, info.settings | {ARM_SET: info.arm_set}, (frames[0].width, frames[0].height), elevations)
    found = survey(held, frames, saved.result.geometry, progress=progress)
    if found.doubt:
        raise StationError(f"does not agree with {saved.name}, as {found.doubt}; name a calibration from that time")
    return found
