"""Check that every recorded file still holds what it held when it was stored."""

from dataclasses import dataclass, field
from pathlib import Path

from station.errors import StationError
from station.progress import Progress, silent
from station.workspace.arrays import opened
from station.workspace.empties import empty_passes
from station.workspace.inventory import expected_frames
from station.workspace.models import shelves
from station.workspace.passes import JOURNAL, Pass
from station.workspace.records import Stored
from station.workspace.store import Workspace
from station.workspace.textures import texture_command, texture_models


@dataclass
class Verdict:
    files: int = 0
    """Frames, masks, originals and models checked."""
    damage: list[str] = field(default_factory=list)
    """A line for each fault."""
    incomplete: list[str] = field(default_factory=list)
    """A line for each pass that is unfinished, which is not damage."""


def verify(workspace: Workspace, *, progress: Progress = silent) -> Verdict:
    """Read everything and change nothing."""
    verdict = Verdict()
    files: list[tuple[Pass, Stored]] = []
    for name in workspace.objects():
        try:
            for held in workspace.passes(name):
                files += [(held, stored) for stored in _recorded(held, verdict)]
        except StationError as error:
            verdict.damage.append(f"{error} (the rest of {name} was not checked)")
    try:
        files += [(held, stored) for held in empty_passes(workspace) for stored in _recorded(held, verdict)]
    except StationError as error:
        verdict.damage.append(str(error))
    models = models_in_use(workspace)
    verdict.files = len(files) + len(models)
    progress("Verifying", 0, verdict.files)
    for done, (held, stored) in enumerate(files, 1):
        try:
            held.read(stored)
        except StationError as error:
            verdict.damage.append(str(error))
        progress("Verifying", done, verdict.files)
    for done, (path, command) in enumerate(models.items(), len(files) + 1):
        try:
            with opened(path, None, command) as (_, arrays):
                if arrays.file.testzip():
                    raise ValueError
        except StationError as error:
            verdict.damage.append(str(error))
        progress("Verifying", done, verdict.files)
    return verdict


def models_in_use(workspace: Workspace) -> dict[Path, str]:
    """Each file, with the command that builds it."""
    models = {path: texture_command(method) for method, path in texture_models(workspace).items()}
    for shelf in shelves(workspace):
        paths = [*map(shelf.path, shelf.names()), *shelf.folder.glob("shared/[!.]*.npz")]
        models |= dict.fromkeys(paths, shelf.command)
    return models


def _recorded(held: Pass, verdict: Verdict) -> list[Stored]:
    verdict.damage += [
        f"{held.folder / JOURNAL}, line {line}: damaged; restore the file from a backup, "
        "or delete that line and repeat the command that made the pass"
        for line in held.journal().damaged_lines
    ]
    held.require_files()
    frames = held.frames()
    if len(frames) < (expected := expected_frames(held)):
        verdict.incomplete.append(
            f"{held.object}, {held.folder.name}: has {len(frames):,} of {expected:,} frames; "
            "repeat the command that made it to add the rest"
        )
    elif waiting := held.unconfirmed():
        verdict.incomplete.append(
            f"{held.object}, {held.folder.name}: {len(waiting):,} frames are not confirmed; repeat the capture command"
        )
    return [stored for frame in frames for stored in frame.files]
