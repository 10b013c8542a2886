"""What a capture has left to do, from the workspace alone."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from station.capture.plan import Plan, Stop, plan_grid
from station.errors import StationError
from station.progress import Progress, silent
from station.rig.rig import Rig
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
    restart: bool = False,
    progress: Progress = silent,
) -> Outlook:
    """Opens no device and writes nothing. Raises if the object's capture was begun under other settings."""
    name = clean_name(name)
    plan = plan_grid(rig.config, step)
    settings = plan.settings() | rig.receive(name)
    workspace.check_addition(name, rig.source)
    last = next((held for held in reversed(workspace.passes(name)) if held.info.source == rig.source), None)
    frames = last.frames() if last and not restart else []
    if last is None or not frames:
        return Outlook(name, plan, settings, None, last, [], [], plan.stops())
    if changes := _changes(last.info.settings, settings):
        raise StationError(
            f"{name}: its {len(frames):,} frames were taken with other settings ({changes}); "
            "put those back, use another name, or add --restart to set the frames aside and begin again"
        )
    whole: list[Frame] = []
    damaged: list[Frame] = []
    for done, frame in enumerate(frames, 1):
        (whole if _is_whole(last, frame) else damaged).append(frame)
        progress(f"Checking {name}", done, len(frames))
    return Outlook(name, plan, settings, last, None, whole, damaged, plan.stops({frame.file for frame in whole}))


def free_bytes(workspace: Workspace) -> int:
    root = workspace.root.absolute()
    nearest: Path = next(folder for folder in (root, *root.parents) if folder.exists())
    return shutil.disk_usage(nearest).free


def require_room(workspace: Workspace, needed_bytes: int) -> None:
    if needed_bytes + RESERVE_BYTES > (free := free_bytes(workspace)):
        raise StationError(
            f"{workspace.root.absolute()}: the capture needs up to {size(needed_bytes + RESERVE_BYTES)} and the disk "
            f"has {size(free)} free; make room, or put the workspace on another disk"
        )


def size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _is_whole(held: Pass, frame: Frame) -> bool:
    try:
        held.read(frame)
    except StationError:
        return False
    return True


def _changes(then: dict[str, JsonValue], now: dict[str, JsonValue]) -> str:
    return ", ".join(
        f"{key} was {then.get(key)} and is {now.get(key)}" for key in then | now if then.get(key) != now.get(key)
    )
