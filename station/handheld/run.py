"""A clip or a folder of photos, with no poses, into ordinary frames."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np

from station.calibration.pose import Floats
from station.errors import StationError, install_advice
from station.handheld.judging import GO_ROUND, GOOD_SHARE, LEAST_FRAMES, advice, fault_of, share_of, stretch_of, too_few
from station.handheld.shots import Shot, choose_shots
from station.handheld.tripod import Tripod, tripod_of
from station.importing.folder import ImportResult, import_listing
from station.importing.listing import Listing
from station.importing.placing import Placing, shares_photos
from station.importing.sightings import Remarks, Scene, Sighting
from station.progress import Progress, silent
from station.views.calibrated import triangulated
from station.views.cameras import Camera
from station.workspace.names import clean_name
from station.workspace.store import Workspace

_WIDE_GAP_DEG = 45


@dataclass(frozen=True, kw_only=True)
class HandheldResult:
    imported: ImportResult
    """With the `notes`, and the `problems` of photos that could not be read."""
    tried: int
    """The frames that were chosen."""
    posed: int
    """Those that got a pose and a mask, and are stored."""
    is_turning: bool
    """Whether the object turned before a still room."""
    around_deg: float
    """360, less the widest gap between the frames' table angles."""
    elevations_deg: tuple[int, int]

    @property
    def summary(self) -> str:
        low, high = self.elevations_deg
        return (
            f"Posed {share_of(self.posed, self.tried)}, over {self.around_deg:.0f} degrees around the object "
            f"and elevations from {low} to {high}"
        )


def import_handheld(
    workspace: Workspace, source: str | os.PathLike[str], name: str, *, progress: Progress = silent
) -> HandheldResult:
    """`source` is a clip, or a folder of photos and clips. A bad reconstruction raises, and stores nothing."""
    source, name = Path(source), clean_name(name)
    if not find_spec("pycolmap"):
        raise StationError(f"--handheld needs pycolmap; {install_advice('handheld')}")
    listing, held = Listing(), [frame for earlier in workspace.passes(name) for frame in earlier.frames()]
    if not held:
        workspace.check_addition(name, "imported")
    remarks = Remarks(listing.problems, listing.notes)
    try:
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            shots = choose_shots(source, scratch := Path(folder), remarks, progress, stored=workspace.root / "objects")
            if not shots and remarks.problems:
                raise StationError(remarks.problems[0])
            if not shares_photos(held, [shot.path for shot in shots]):
                raise StationError(
                    f"{name}: has other frames already, and {source} would not share their axes; give another name, "
                    "or remove that object and import all its clips and photos from one folder"
                )
            cameras, tripod, aim = _reconstructed(source, shots, progress)
            placing = Placing(remarks=remarks, scratch=scratch, unit_mm=None, up=None, progress=progress)
            listing.photos = placing.frames_of(_scene(source, name, shots, cameras, tripod, aim), held)
            paths = {photo.path for photo in listing.photos}
            kept = {index: camera for index, camera in cameras.items() if shots[index].path in paths}
            if fault_of(shots, kept, aim=aim):
                raise StationError(f"{source}: only {share_of(len(kept), len(shots))} show the object; {GO_ROUND}")
            unread = len(listing.problems)
            result = import_listing(workspace, listing, progress)
    except OSError as error:
        raise StationError(
            f"{error.filename or gettempdir()}: {error.strerror or error}; check the disk's room, and try again"
        ) from error
    if not (result.added.total() or result.unchanged or result.restored):
        raise StationError(result.problems[unread])
    angles, heights = np.sort([(photo.pose.phi_y, photo.pose.phi_x) for photo in listing.photos], axis=0).T
    gap = float(np.diff(angles, append=angles[0] + 360).max())
    # Those that name a frame in the scratch folder would mean nothing; the share that is posed counts them.
    result.notes = [note for note in result.notes if not note.startswith(folder)]
    if len(cameras) < GOOD_SHARE * len(shots):
        result.notes.append(f"{source}: not all frames are posed; {advice(shots, cameras, bool(tripod))}")
    if hidden := len(cameras) - len(kept):
        result.notes.append(
            f"{source}: the object is hidden or out of view in {hidden} of the frames, which are left out"
        )
    if gap > _WIDE_GAP_DEG:
        result.notes.append(f"{name}: {gap:.0f} degrees around it are not seen, and will not be known")
    result.notes.append(f"{name}: its scale is not metric, as pictures alone do not tell a size")
    return HandheldResult(
        imported=result,
        tried=len(shots),
        posed=len(kept),
        is_turning=bool(tripod),
        around_deg=360 - gap,
        elevations_deg=(round(heights[0]), round(heights[-1])),
    )


def _reconstructed(
    source: Path, shots: Sequence[Shot], progress: Progress
) -> tuple[dict[int, Camera], Tripod | None, Floats | None]:
    """The best cameras that can be trusted, by their shots' indices. With a tripod, also the middle of what moves."""
    from station.handheld.posing import attempts  # Late, since it needs the extra.

    if len(shots) < LEAST_FRAMES:
        raise StationError(
            f"{source}: has only {len(shots)} different frames, and {LEAST_FRAMES} are needed; {GO_ROUND}"
        )
    sharp = [index for index, shot in enumerate(shots) if not shot.is_blurred]
    if fault := too_few(shots, sharp):
        raise StationError(f"{source}: {fault}")
    tripod = tripod_of(shots, progress)
    if not tripod:
        _refuse_fixed_part(source, shots, progress)
    if tripod and not tripod.backdrop.sweep.any():
        raise StationError(f"{source}: neither the camera nor the object moves; turn the object, or {GO_ROUND}")
    outcomes = []
    for cameras in attempts(shots, tripod, progress):
        aim = None
        if tripod and len(cameras) > 1:
            aim = triangulated(list(cameras.values()), [tripod.centre(index) for index in cameras])
        fault = fault_of(shots, cameras, is_turning=bool(tripod), aim=aim)
        outcomes.append((fault, cameras, aim))
        if not fault and len(cameras) >= GOOD_SHARE * len(sharp):
            break
    fault, cameras, aim = max(outcomes, key=lambda outcome: (not outcome[0], len(outcome[1])))
    if fault:
        raise StationError(f"{source}: {fault}")
    return cameras, tripod, aim


def _refuse_fixed_part(source: Path, shots: Sequence[Shot], progress: Progress) -> None:
    """The room would give all of that part's frames one pose, however the object turns in them."""
    parts: defaultdict[object, list[Shot]] = defaultdict(list)
    for shot in shots:
        if not shot.is_blurred:
            parts[shot.source, shot.size].append(shot)
    for part in parts.values():
        if LEAST_FRAMES <= len(part) < sum(map(len, parts.values())) and tripod_of(part, progress):
            raise StationError(
                f"{source}: the camera stands still {stretch_of(part)}, but other pictures are "
                "from another place or of another size; import what one fixed camera took by itself"
            )


def _scene(
    source: Path,
    name: str,
    shots: Sequence[Shot],
    cameras: dict[int, Camera],
    tripod: Tripod | None,
    aim: Floats | None,
) -> Scene:
    sightings = [
        Sighting(shots[i].path, camera.intrinsics.terms, shots[i].size, camera.camera_from_table, is_displayed=True)
        for i, camera in sorted(cameras.items())
    ]
    scene, indices = Scene(source, name, sightings, is_ours=True), {shot.path: i for i, shot in enumerate(shots)}
    if not tripod:
        return scene
    return replace(scene, aim=aim, odds=lambda path, pixels: tripod.odds(indices[path], pixels))
