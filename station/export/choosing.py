"""Which frames go out, whatever the format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from station.errors import StationError
from station.progress import Progress
from station.views.joining import join_passes
from station.views.posed import posed_views
from station.views.view import View
from station.workspace.inventory import shares_axes
from station.workspace.names import clean_name
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace

Chosen = list[tuple[Pass, list[Frame]]]


@dataclass
class ExportResult:
    frames: int = 0
    problems: list[str] = field(default_factory=list)
    """A line for each damaged frame or object that was left out."""
    notes: list[str] = field(default_factory=list)


def known_names(workspace: Workspace, objects: Sequence[str]) -> list[str]:
    """Of the named objects, or of all."""
    known = workspace.objects()
    names = list(dict.fromkeys(map(clean_name, objects or known)))
    if unknown := next((name for name in names if name not in known), None):
        raise workspace.no_such_object(unknown)
    return names


def nothing_to_export(workspace: Workspace) -> StationError:
    return StationError(f"{workspace.root.absolute()}: holds no frames to export; capture or import some first")


def chosen_passes(workspace: Workspace, name: str, result: ExportResult, progress: Progress) -> Chosen:
    chosen = []
    try:
        join_passes(passes := workspace.passes(name), progress=progress)
        for held in passes:
            # Once imported elsewhere, these would be trained on.
            if held.info.test or not shares_axes(held, passes):
                kind = "holds test views" if held.info.test else "has axes of its own"
                result.notes.append(f"{name}, {held.folder.name}: {kind}, and stays in {held.files_folder}")
                continue
            if waiting := held.unconfirmed():
                result.problems.append(
                    f"{held.folder}: {len(waiting):,} frames are not confirmed; finish its capture first"
                )
            chosen.append((held, [frame for frame in held.frames() if frame.file not in waiting]))
            if held.journal().damaged_lines:
                result.problems.append(f"{held.folder}: its journal is damaged; run `station verify`")
    except StationError as error:
        result.problems.append(str(error))
    return chosen


def whole_frames(held: Pass, frames: list[Frame], result: ExportResult) -> list[Frame]:
    whole = []
    for frame in frames:
        try:
            for stored in frame.files:
                held.read(stored)
            whole.append(frame)
        except StationError as error:
            result.problems.append(str(error))
    return whole


def object_views(
    workspace: Workspace, name: str, result: ExportResult, progress: Progress, *, light: str | None, one_light: bool
) -> list[View]:
    """Under `light`; with none named, under every one, or if `one_light` under the one with the most frames."""
    chosen = [
        (held, whole_frames(held, frames, result)) for held, frames in chosen_passes(workspace, name, result, progress)
    ]
    chosen = [(held, frames) for held, frames in chosen if frames]
    lights = Counter(sorted(frame.light for _, frames in chosen for frame in frames))
    if not lights:
        return []
    if light is not None and light not in lights:
        raise StationError(f"{name}: has no frames under the light {light!r}; choose from {', '.join(lights)}")
    if light is None and one_light and len(lights) > 1:
        light = lights.most_common(1)[0][0]
        result.notes.append(f"{name}: only the light {light!r} is exported; --light chooses from {', '.join(lights)}")
    # The masks are those of the whole pass, which learns from all its lights.
    return [view for view in posed_views(chosen, progress=progress) if light in (None, view.frame.light)]
