"""Export as photos and a poses.csv: the layout that `import` reads."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from station.calibration.pose import Pose
from station.errors import StationError
from station.export.choosing import ExportResult, chosen_passes, known_names, nothing_to_export, whole_frames
from station.photos import encode_png
from station.progress import Progress, silent
from station.tables import POSE_COLUMNS, encode_table
from station.views.masks import Masks
from station.views.posed import views_of
from station.workspace.camera_columns import CAMERA_COLUMNS, camera_values
from station.workspace.files import PARTIAL, replacing, storing, write_durably
from station.workspace.inventory import nominal_note
from station.workspace.names import folder_of
from station.workspace.passes import Pass
from station.workspace.records import Frame, Stored
from station.workspace.store import Workspace

COLUMNS = ("file", "object", *POSE_COLUMNS, "light", "mask", "pass")


@dataclass(frozen=True)
class _Item:
    held: Pass
    frame: Frame
    pose: Pose | None
    """None if the origin could not be found."""
    masks: Masks | None

    def computed_mask(self) -> bytes:
        assert self.masks is not None
        return encode_png(self.masks.computed(self.frame), simulated=False)


def export_folder(
    workspace: Workspace, folder: str | os.PathLike[str], *, objects: Sequence[str] = (), progress: Progress = silent
) -> ExportResult:
    """Write the frames of the named objects, or of all, byte for byte, with their masks.

    An earlier export in `folder` is completed or extended. If any file there would lose content, nothing is written.
    """
    folder, result = Path(folder), ExportResult()
    chosen = [
        own for name in known_names(workspace, objects) for own in chosen_passes(workspace, name, result, progress)
    ]
    if not any(frames for _, frames in chosen) and not result.problems:
        raise nothing_to_export(workspace)
    frames = [item for held, own in chosen for item in _items(held, own, result, progress)]
    _refuse_to_overwrite(folder, frames)
    with storing(folder):
        for done, item in enumerate(frames):
            progress("Exporting", done, len(frames))
            for file, stored in _files(item).items():
                if not (folder / file).exists():
                    _write(folder / file, item.held.read(stored) if stored else item.computed_mask())
        if frames:
            write_durably(folder / "poses.csv", _table(frames))
    progress("Exporting", len(frames), len(frames))
    result.frames = len(frames)
    return result


def _items(held: Pass, frames: list[Frame], result: ExportResult, progress: Progress) -> list[_Item]:
    result.notes += nominal_note(held)
    whole = whole_frames(held, frames, result)
    try:
        views = views_of(held, whole, progress=progress) if whole else []
    except StationError as error:
        if held.info.flipped:
            # Its recorded poses are in other axes than the object's.
            result.problems.append(str(error))
            return []
        result.notes.append(f"{error} (exported without computed masks or an origin)")
        return [_Item(held, frame, frame.pose if held.info.centred else None, None) for frame in whole]
    return [_Item(held, view.frame, view.pose, view.masks) for view in views]


def _files(item: _Item) -> dict[str, Stored | None]:
    """The frame's file, its mask's and its originals, by their paths in the export. A computed mask has no file."""
    frame = item.frame
    files = [("frames", frame), ("masks", frame.mask), *(("originals", file) for file in frame.originals or ())]
    place = f"{folder_of(item.held.object)}/{item.held.folder.name}"
    paths: dict[str, Stored | None] = {
        f"{kind}/{place}/{PurePosixPath(stored.file).name}": stored for kind, stored in files if stored
    }
    if item.masks and frame in item.masks:
        paths[f"masks/{place}/{PurePosixPath(frame.file).stem}.png"] = None
    return paths


def _table(frames: list[_Item]) -> bytes:
    rows, metric = [], CAMERA_COLUMNS if any(item.frame.intrinsics for item in frames) else ()
    for item in frames:
        file, *others = _files(item)
        mask = next((other for other in others if other.startswith("masks/")), "")
        # An import computes the same masks again. If they were listed, it would take them for corrections.
        mask = mask if item.frame.mask or not item.held.info.centred else ""
        pose = [
            getattr(item.pose or item.frame.pose, c) if item.pose or c not in ("t_x", "t_y") else None
            for c in POSE_COLUMNS
        ]
        lens = item.frame.intrinsics.terms.tolist() if item.frame.intrinsics else []
        camera = camera_values(item.frame) or [*lens, *[None] * (len(metric) - len(lens))]
        rows.append([file, item.held.object, *pose, item.frame.light, mask, item.held.folder.name, *camera])
    return encode_table((*COLUMNS, *metric), rows)


def _refuse_to_overwrite(folder: Path, frames: list[_Item]) -> None:
    remedy = "already exists with other content; export to a new folder"
    table = folder / "poses.csv"
    # The first line may gain a byte order mark, so an export's header is recognised by its end.
    if table.exists():
        old, new = table.read_bytes().splitlines(), _table(frames).splitlines()
        if not (old and new[0].endswith(old[0]) and set(old[1:]) <= set(new)):
            raise StationError(f"{table}: {remedy}")
    for item in frames:
        for file, stored in _files(item).items():
            if (path := folder / file).exists():
                wanted = stored.sha256 if stored else hashlib.sha256(item.computed_mask()).hexdigest()
                if hashlib.sha256(path.read_bytes()).hexdigest() != wanted:
                    raise StationError(f"{path}: {remedy}")


def _write(path: Path, data: bytes) -> None:
    # Renamed into place, so that an interrupted export can be repeated. It is a copy, so it is not worth a sync.
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(partial := path.with_name(f".{path.name}{PARTIAL}"), path):
        partial.write_bytes(data)
