"""Which other program's format a folder has, and the frames that it offers."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from station.errors import StationError
from station.importing.bop import read_bop
from station.importing.colmap import read_colmap
from station.importing.listing import Listing, OptionsError
from station.importing.middlebury import read_middlebury
from station.importing.nerfstudio import read_nerfstudio
from station.importing.placing import Placing
from station.importing.sightings import Remarks, Scene
from station.progress import Progress
from station.workspace.names import clean_name
from station.workspace.store import Workspace

_UPS = {f"{sign}{axis}": way * np.eye(3)[i] for i, axis in enumerate("xyz") for sign, way in (("", 1), ("-", -1))}


def list_foreign(
    workspace: Workspace,
    folder: Path,
    scratch: Path,
    *,
    name: str | None,
    unit_mm: float | None,
    up: str | None,
    progress: Progress,
) -> Listing | None:
    """None if it has none of them. Masks that are computed lie in `scratch`."""
    if unit_mm is not None and not (math.isfinite(unit_mm) and 1e-6 <= unit_mm <= 1e9):
        raise OptionsError("--unit-mm is the length of the source's unit, such as 1000 for metres")
    if up is not None and up not in _UPS:
        raise OptionsError(f"--up is an axis of the source's world: one of {', '.join(_UPS)}")
    listing = Listing()
    remarks = Remarks(listing.problems, listing.notes)
    scenes = read_scenes(folder, remarks)
    if not scenes and not listing.problems:
        return None
    if name is not None and len(scenes) > 1:
        raise OptionsError(f"{folder}: holds {len(scenes)} objects; leave out --object")
    placing = Placing(remarks=remarks, scratch=scratch, unit_mm=unit_mm, up=_UPS.get(up or ""), progress=progress)
    for scene in scenes:
        try:
            own = clean_name(name if name is not None else scene.manifest.object if scene.manifest else scene.name)
            held = [frame for earlier in workspace.passes(own) for frame in earlier.frames()]
            listing.photos += placing.frames_of(replace(scene, name=own), held)
        except StationError as error:
            listing.problems.append(str(error))
    return listing


def read_scenes(folder: Path, remarks: Remarks) -> list[Scene]:
    return _read(folder, remarks) or read_bop(folder, remarks) or _read_subfolders(folder, remarks)


def _read(folder: Path, remarks: Remarks) -> list[Scene]:
    return read_nerfstudio(folder) or read_colmap(folder, remarks) or read_middlebury(folder)


def _read_subfolders(folder: Path, remarks: Remarks) -> list[Scene]:
    """An object each, as we export them."""
    scenes = []
    for subfolder in sorted(folder.glob("[!.]*/")):
        try:
            scenes += _read(subfolder, remarks)
        except StationError as error:
            remarks.problems.append(str(error))
    return scenes
