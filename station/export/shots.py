"""An object's frames, each with a whole camera. What nobody measured is guessed, and marked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, centre_of
from station.progress import Progress
from station.views.cameras import Camera
from station.views.scale import px_per_mm
from station.views.solid import solid_of
from station.views.unscaled import camera_from_pose
from station.views.view import View, extent_of
from station.workspace.manifest import ImageNote, Manifest, Trust

GUESSED_SIZE_MM = 100.0
_USUAL_FOCAL = 1.5
"""In longer sides of the frame: a normal lens."""


@dataclass(frozen=True, eq=False)
class Shot:
    view: View
    lens: Intrinsics
    camera_from_object: Floats
    """3 x 4, in millimetres."""
    trust: Trust

    @property
    def camera(self) -> Camera:
        return Camera(self.lens, self.camera_from_object)


@dataclass(frozen=True)
class Subject:
    name: str
    shots: list[Shot]
    pixels_per_mm: float
    progress: Progress

    def warnings(self) -> list[str]:
        """A line for each way in which cameras fall short."""
        lines = []
        for trust, count in Counter(shot.trust for shot in self.shots).items():
            frames = f"{self.name}: {count:,} of {len(self.shots):,} frames have"
            if trust.pose == "nominal":
                scale = "" if trust.scale == "metric" else ", a guessed scale"
                lines.append(f"{frames} nominal poses{scale} and guessed intrinsics; a calibrated rig measures them")
            elif trust.scale == "guessed":
                lines.append(f"{frames} a guessed scale; import them with --unit-mm to set it")
        return lines

    def manifest(self, files: Sequence[str]) -> Manifest:
        """`files` are the shots' names in the export."""
        images = {
            file: ImageNote(
                **shot.trust.model_dump(),
                light=shot.view.frame.light,
                pass_label=shot.view.held.folder.name,
                phi_y=shot.view.pose.phi_y,
            )
            for file, shot in zip(files, self.shots, strict=True)
        }
        return Manifest(object=self.name, pixels_per_mm=self.pixels_per_mm, warnings=self.warnings(), images=images)


def subject_of(views: Sequence[View], progress: Progress) -> Subject:
    """`views` are one object's, from `posed_views`."""
    pixels_per_mm, lenses = _pixels_per_mm(views), _guessed_lenses(views)
    shots = []
    for view in views:
        frame = view.frame
        lens = frame.intrinsics or lenses[_kind(view)]
        metric = frame.intrinsics and frame.camera_from_object
        trust = Trust(
            pose="measured" if frame.intrinsics else "nominal",
            intrinsics="measured" if frame.intrinsics else "guessed",
            scale="metric" if metric else "guessed",
        )
        shots.append(
            Shot(view, lens, np.array(metric) if metric else camera_from_pose(view.pose, lens, pixels_per_mm), trust)
        )
    return Subject(views[0].held.object, shots, pixels_per_mm, progress)


def _pixels_per_mm(views: Sequence[View]) -> float:
    if known := px_per_mm(views):
        return known
    return max(extent_of(views).size, 1) / max(views[0].held.info.size_mm or [GUESSED_SIZE_MM])


def _kind(view: View) -> tuple[str, int, int]:
    return view.held.folder.name, view.frame.width, view.frame.height


def _guessed_lenses(views: Sequence[View]) -> dict[tuple[str, int, int], Intrinsics]:
    groups: defaultdict[tuple[str, int, int], list[View]] = defaultdict(list)
    for view in views:
        if not view.frame.intrinsics:
            groups[_kind(view)].append(view)
    lenses, focals = {}, dict[tuple[int, int], float]()
    for (label, width, height), own in sorted(groups.items(), key=lambda group: group[1][0].held.info.flipped):
        # The focal length at which the silhouettes agree on one body. Failing that, the last pass's may still hold.
        if not own[0].held.info.flipped and (solid := solid_of(own)):
            focals[width, height] = round(float(median(camera.intrinsics.fx for camera in solid.cameras.values())), 1)
        focal = focals.get((width, height), _USUAL_FOCAL * max(width, height))
        cx, cy = centre_of(width, height).tolist()
        lenses[label, width, height] = Intrinsics(width=width, height=height, fx=focal, fy=focal, cx=cx, cy=cy)
    return lenses
