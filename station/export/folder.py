"""Export as photos and a poses.csv: the layout that `import` reads."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from station.errors import StationError
from station.progress import Progress, silent
from station.tables import POSE_COLUMNS, encode_table
from station.workspace.files import PARTIAL, write_durably
from station.workspace.inventory import shares_axes
from station.workspace.names import clean_name, folder_of
from station.workspace.passes import Pass
from station.workspace.records import Frame, Stored
from station.workspace.store import Workspace

COLUMNS = ("file", "object", *POSE_COLUMNS, "light", "mask", "pass")


@dataclass
class ExportResult:
    frames: int = 0
    problems: list[str] = field(default_factory=list)
    """A line for each damaged frame or object that was left out."""
    notes: list[str] = field(default_factory=list)


def export_folder(
    workspace: Workspace, folder: str | os.PathLike[str], *, objects: Sequence[str] = (), progress: Progress = silent
) -> ExportResult:
    """Write the frames of the named objects, or of all, byte for byte.

    An earlier export in `folder` is completed or extended. If any file there would lose content, nothing is written.
    """
    folder, result = Path(folder), ExportResult()
    frames = _chosen(workspace, objects, result)
    _refuse_to_overwrite(folder, frames)
    whole = []
    for done, (held, frame) in enumerate(frames):
        progress("Exporting", done, len(frames))
        try:
            for file, stored in _files(held, frame).items():
                if not (folder / file).exists():
                    _write(folder / file, held.read(stored))
            whole.append((held, frame))
        except StationError as error:
            result.problems.append(str(error))
    if whole:
        write_durably(folder / "poses.csv", _table(whole))
    progress("Exporting", len(frames), len(frames))
    result.frames = len(whole)
    return result


def _chosen(workspace: Workspace, objects: Sequence[str], result: ExportResult) -> list[tuple[Pass, Frame]]:
    known = workspace.objects()
    frames: list[tuple[Pass, Frame]] = []
    for name in dict.fromkeys(map(clean_name, objects or known)):
        if name not in known:
            raise StationError(f"{name}: no such object in {workspace.root.absolute()}; see `station list`")
        try:
            for held in (passes := workspace.passes(name)):
                # Once imported elsewhere, these would be trained on.
                if held.info.test or not shares_axes(held, passes):
                    kind = "holds test views" if held.info.test else "has axes of its own"
                    result.notes.append(f"{name}, {held.folder.name}: {kind}, and stays in {held.files_folder}")
                    continue
                if waiting := held.unconfirmed():
                    result.problems.append(
                        f"{held.folder}: {len(waiting):,} frames are not confirmed; finish its capture first"
                    )
                frames += [(held, frame) for frame in held.frames() if frame.file not in waiting]
                if held.journal().damaged_lines:
                    result.problems.append(f"{held.folder}: its journal is damaged; run `station verify`")
        except StationError as error:
            result.problems.append(str(error))
    if not frames and not result.problems:
        raise StationError(f"{workspace.root.absolute()}: holds no frames to export; capture or import some first")
    return frames


def _files(held: Pass, frame: Frame) -> dict[str, Stored]:
    """The frame's file, its mask's and its originals, by their paths in the export."""
    files = [("frames", frame), ("masks", frame.mask), *(("originals", file) for file in frame.originals or ())]
    return {
        f"{kind}/{folder_of(held.object)}/{held.folder.name}/{PurePosixPath(stored.file).name}": stored
        for kind, stored in files
        if stored
    }


def _table(frames: list[tuple[Pass, Frame]]) -> bytes:
    rows = []
    for held, frame in frames:
        file, *others = _files(held, frame)
        # A capture's origin is found from its silhouettes; its frames' t_x and t_y do not place it.
        pose = [getattr(frame.pose, c) if held.info.centred or c not in ("t_x", "t_y") else None for c in POSE_COLUMNS]
        rows.append([file, held.object, *pose, frame.light, others[0] if frame.mask else "", held.folder.name])
    return encode_table(COLUMNS, rows)


def _refuse_to_overwrite(folder: Path, frames: list[tuple[Pass, Frame]]) -> None:
    remedy = "already exists with other content; export to a new folder"
    table = folder / "poses.csv"
    # The first line may gain a byte order mark, so an export's header is recognised by its end.
    if table.exists():
        old, new = table.read_bytes().splitlines(), _table(frames).splitlines()
        if not (old and new[0].endswith(old[0]) and set(old[1:]) <= set(new)):
            raise StationError(f"{table}: {remedy}")
    for held, frame in frames:
        for file, stored in _files(held, frame).items():
            path = folder / file
            if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() != stored.sha256:
                raise StationError(f"{path}: {remedy}")


def _write(path: Path, data: bytes) -> None:
    # Renamed into place, so that an interrupted export can be repeated. It is a copy, so it is not worth a sync.
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{PARTIAL}")
    partial.write_bytes(data)
    partial.replace(path)
