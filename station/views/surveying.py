"""One pass on its own: its masks, its cameras, and its views about the origin that they give."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from station.calibration.pose import Floats, centre_of
from station.calibration.rig import RigGeometry
from station.calibration.rigid import rigid
from station.calibration.sight import magnification, pose_of
from station.progress import Progress, silent
from station.views.calibrated import cameras_of, find_bump, stored_geometry, triangulated
from station.views.cameras import Camera
from station.views.masks import Masks, masks_of
from station.views.middle import middle_at
from station.views.view import View, extent_of
from station.workspace.empties import empty_for
from station.workspace.passes import Pass
from station.workspace.records import Frame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Survey:
    masks: Masks
    cameras: dict[str, Camera]
    """By file. Empty without a calibration, or with one that the frames contradict."""
    doubt: str | None
    """How they do."""


def survey(held: Pass, frames: Sequence[Frame], geometry: RigGeometry | None, *, progress: Progress = silent) -> Survey:
    """The masks, with the help of a pass over the empty table and of a calibration, if there are any."""
    cameras, doubt = {}, None
    if geometry:
        lens = geometry.intrinsics
        if {(frame.width, frame.height) for frame in frames} == {(lens.width, lens.height)}:
            cameras = cameras_of(held, frames, geometry)
        else:
            doubt = f"its frames are not all {lens.width} x {lens.height}"
    masks = masks_of(held, frames, empty=empty_for(held), cameras=cameras, progress=progress)
    if cameras and (gap_px := find_bump(masks, frames, cameras)):
        cameras, doubt = {}, f"its views miss each other by {gap_px:.1f} px"
    return Survey(masks, cameras, doubt)


def own_views(held: Pass, frames: Sequence[Frame], *, progress: Progress = silent) -> list[View]:
    """The same in the axes of the object as it lay on the table, and about the middle of its box in those."""
    found = survey(held, frames, stored_geometry(held), progress=progress)
    if found.doubt:
        log.warning("warning: %s, %s: has nominal angles, as %s", held.object, held.folder.name, found.doubt)
    masks = found.masks
    views = [View(held, frame, frame.pose, masks) for frame in frames]
    if held.info.centred:
        return views
    origins = [origin for frame in frames if (origin := masks.origin_px(frame)) is not None]
    if len(origins) < len(frames):
        # Too few views for a solid, or none that fits them: the middle of their boxes must do.
        middle = extent_of(views).middle
        origins = [v.frame_from_upright() @ (*middle_at(middle, v.pose.phi_x, v.pose.phi_y), 1) for v in views]
    if not found.cameras:
        return [_about(view, origin) for view, origin in zip(views, origins, strict=True)]
    cameras = [found.cameras[frame.file] for frame in frames]
    return _measured(views, cameras, triangulated(cameras, origins) if masks.origin_mm is None else masks.origin_mm)


def _measured(views: list[View], cameras: list[Camera], origin_mm: Floats) -> list[View]:
    lens, table_from_object = cameras[0].intrinsics, rigid(np.eye(3), origin_mm)
    poses = [camera.camera_from_table @ table_from_object for camera in cameras]
    usual = median(magnification(pose, lens) for pose in poses)
    measured = []
    for view, metric in zip(views, poses, strict=True):
        pose = pose_of(metric, lens, view.pose.t_z * magnification(metric, lens) / usual, view.pose.phi_y)
        layer = {"pose": pose, "intrinsics": lens, "camera_from_object": tuple(map(tuple, metric.round(8).tolist()))}
        measured.append(replace(view, frame=view.frame.model_copy(update=layer), pose=pose))
    return measured


def _about(view: View, origin_px: Floats) -> View:
    t_x, t_y = (origin_px - centre_of(view.frame.width, view.frame.height)).round(2).tolist()
    return replace(view, pose=replace(view.pose, t_x=t_x, t_y=t_y))
