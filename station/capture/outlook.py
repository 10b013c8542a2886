"""What a capture has left to do, from the workspace alone."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from station.calibrating.store import Saved
from station.calibration.rig_fit import RigCalibration
from station.capture.calibrated import calibration_for
from station.capture.plan import Plan, Stop, differences, plan_grid
from station.capture.request import Request
from station.capture.saving import shot_name
from station.errors import StationError
from station.progress import Progress, silent
from station.rig.rig import Rig
from station.workspace.inventory import first_to_join
from station.workspace.names import clean_name
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace

RESERVE_BYTES = 50_000_000
"""Left free for everything else on the disk."""


@dataclass(frozen=True)
class Outlook:
    name: str
    plan: Plan
    settings: dict[str, JsonValue]
    resumed: Pass | None
    """The pass to go on with."""
    replaced: Pass | None
    """The pass to set aside for a new one."""
    whole: list[Frame]
    damaged: list[Frame]
    stops: list[Stop]
    disk: Path
    """A folder on the disk that takes the frames."""
    calibration: Saved[RigCalibration] | None = None
    """For a new pass."""

    @property
    def missing(self) -> int:
        return sum(len(stop.shots) for stop in self.stops)

    @property
    def seconds(self) -> float:
        return self.plan.seconds(self.stops)

    @property
    def bytes(self) -> int:
        return self.plan.bytes_for(self.missing)


def look_ahead(
    workspace: Workspace,
    name: str,
    rig: Rig,
    *,
    step: float | None = None,
    request: Request | None = None,
    progress: Progress = silent,
) -> Outlook:
    """Opens no device and writes nothing. Raises if the object's capture was begun under other settings."""
    name, request = clean_name(name), request or Request()
    plan = plan_grid(rig.config, step, test=request.test)
    settings = plan.settings() | request.settings() | rig.receive(name, request.pass_label if request.flipped else None)
    workspace.check_addition(name, rig.source)
    passes, wanted = workspace.passes(name), (rig.source, request.pass_label, request.test)
    captures = (held for held in reversed(passes) if not held.info.centred)
    last = next((held for held in captures if (held.info.source, held.info.label, held.info.test) == wanted), None)
    if last and last.info.flipped != request.flipped:
        raise StationError(
            f"{name}: its pass {last.info.label!r} was taken {'with' if last.info.flipped else 'without'} --flipped; "
            "do the same to go on with it, or give --pass another label"
        )
    if request.flipped and not first_to_join(passes):
        raise StationError(
            f"{name}: has no finished first pass to join a flipped one to; "
            "stand it upright, and capture it without --flipped first"
        )
    frames = last.frames() if last and not request.restart else []
    if last is None or request.restart or not any(isinstance(entry, Frame) for entry in last.journal().entries):
        # No calibration knows of another zoom or distance.
        saved = calibration_for(
            workspace, rig, plan.elevations, wanted=not (request.uncalibrated or request.settings())
        )
        return Outlook(name, plan, settings, None, last, [], [], plan.stops(), frames_folder(workspace, rig), saved)
    if changes := differences(last.info.settings, settings):
        raise StationError(
            f"{name}: its {len(frames):,} frames were taken with other settings ({changes}); put those back, "
            "add --pass LABEL for a further pass, or add --restart to set the frames aside and begin again"
        )
    last.require_files()
    whole: list[Frame] = []
    damaged: list[Frame] = []
    for done, frame in enumerate(frames, 1):
        (whole if _is_whole(last, frame) else damaged).append(frame)
        progress(f"Checking {name}", done, len(frames))
    if stops := plan.stops(set(map(shot_name, whole))):
        calibration_for(workspace, rig, plan.elevations, wanted=False)
    return Outlook(name, plan, settings, last, None, whole, damaged, stops, last.files_folder)


def frames_folder(workspace: Workspace, rig: Rig) -> Path:
    """Where a new pass's frames go."""
    if (named := rig.config.capture.frames_folder) is None:
        return workspace.root
    with suppress(RuntimeError):  # An unknown ~user stays as it is, as in a shell.
        named = str(Path(named).expanduser())
    # Never made here: under an empty mount point, it would fill the wrong disk.
    if not (folder := workspace.root / named).is_dir():
        raise StationError(f"{folder}: capture.frames_folder is not there; connect its disk, or make the folder")
    return folder


def free_bytes(folder: Path) -> int:
    folder = folder.absolute()
    return shutil.disk_usage(next((each for each in (folder, *folder.parents) if each.exists()), folder)).free


def require_room(folder: Path, needed_bytes: int) -> None:
    if needed_bytes + RESERVE_BYTES > (free := free_bytes(folder)):
        raise StationError(
            f"{folder.absolute()}: the capture needs up to {size(needed_bytes + RESERVE_BYTES)} and the disk "
            f"has {size(free)} free; make room, or name another disk under capture.frames_folder in station.yaml"
        )


def size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _is_whole(held: Pass, frame: Frame) -> bool:
    try:
        for stored in frame.files:
            held.read(stored)
    except StationError:
        return False
    return True
