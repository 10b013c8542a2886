"""Export to another program's format, all or nothing."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from station.errors import StationError
from station.export.bop import write_bop
from station.export.choosing import ExportResult, known_names, nothing_to_export, object_views
from station.export.coco import write_coco
from station.export.colmap import write_colmap
from station.export.nerfstudio import write_nerfstudio
from station.export.shots import Subject, subject_of
from station.export.spin import page_of, spin_views
from station.export.writing import staged, write
from station.progress import Progress, silent
from station.views.view import View
from station.workspace.names import folder_of
from station.workspace.store import Workspace

Made = TypeVar("Made")

FORMATS = ("bop", "colmap", "nerfstudio", "coco", "spin")
MOST_SCENES = 1_000_000
# A radiance field takes a change of light for a change of view, and a page would flicker.
_ONE_LIGHT = ("nerfstudio", "spin")


def export_as(
    workspace: Workspace,
    folder: str | os.PathLike[str],
    layout: str,
    *,
    objects: Sequence[str] = (),
    light: str | None = None,
    scenes: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> ExportResult:
    """Write the named objects, or all, into a new or empty folder. One object at a time is in memory.

    With `scenes`, "coco" holds that many synthetic ones of each object in place of its frames.
    Damaged frames and objects are left out: look at the result's `problems`.
    """
    names, result = known_names(workspace, objects), ExportResult()
    if layout not in FORMATS:
        raise StationError(f"{layout}: is no export format; choose from {', '.join(FORMATS)}")
    if scenes is not None and not (layout == "coco" and scenes > 0 and scenes * len(names) <= MOST_SCENES):
        raise StationError(
            f"--scenes needs --format coco, and gives 1 to {MOST_SCENES:,} scenes for all objects together"
        )

    def each(make: Callable[[list[View]], Made]) -> Iterator[tuple[str, Made]]:
        for name in names:
            try:
                if views := object_views(
                    workspace, name, result, progress, light=light, one_light=layout in _ONE_LIGHT
                ):
                    yield name, make(views)
            except StationError as error:
                result.problems.append(str(error))

    def subjects() -> Iterator[Subject]:
        for _, subject in each(lambda views: subject_of(views, progress)):
            result.frames += len(subject.shots)
            result.notes += subject.warnings()
            yield subject

    def page(views: list[View]) -> bytes:
        content = page_of(shown := spin_views(views), progress)
        result.frames += len(shown)
        return content

    with staged(Path(folder)) as stage:
        if scenes:
            from station.export.cluttered import write_scenes
            from station.learned.album import album_of

            albums = each(lambda views: album_of(views, progress=progress))
            result.frames = write_scenes(stage, albums, scenes, seed, progress)
        elif layout == "spin":
            for name, content in each(page):
                write(stage / f"{folder_of(name)}.html", content)
        elif layout == "bop":
            write_bop(stage, subjects(), result.notes)
        else:
            {"colmap": write_colmap, "nerfstudio": write_nerfstudio, "coco": write_coco}[layout](stage, subjects())
        if not result.frames and not result.problems:
            raise nothing_to_export(workspace)
    return result
