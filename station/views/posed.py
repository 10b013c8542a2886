"""An object's frames with their final poses: about its origin, and at its reference scale."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from station.calibration.pose import wrap_turn
from station.calibration.sight import pose_of
from station.errors import StationError
from station.progress import Progress, silent
from station.views.calibrated import stored_geometry
from station.views.joining import join_passes
from station.views.surveying import own_views, survey
from station.views.view import View
from station.workspace.inventory import flipped_state, is_finished, joint_of, shares_axes
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace

_POLE_DEG = 4.5


def posed_views(passes: Sequence[tuple[Pass, list[Frame]]], *, progress: Progress = silent) -> list[View]:
    """The views of an object's passes, given oldest first with their frames, to train on."""
    reference = median(frame.pose.t_z for frame in min(passes, key=lambda one: one[0].info.flipped)[1])
    return [
        _level(replace(view, pose=replace(view.pose, t_z=100 * view.pose.t_z / reference)))
        for held, frames in passes
        for view in views_of(held, frames, progress=progress)
    ]


def views_of(held: Pass, frames: Sequence[Frame], *, progress: Progress = silent) -> list[View]:
    """One pass's views, with their masks, and `t_x` and `t_y` on the origin. `t_z` is at the recorded scale.

    A flipped pass's are in the first pass's axes, about its origin and at its scale. One that is not joined raises.
    """
    if not held.info.flipped:
        return own_views(held, frames, progress=progress)
    passes = _joined(held, progress)
    if not ((joint := joint_of(held, passes)) and joint.fit):
        raise StationError(f"{held.object}, {held.folder.name}: {flipped_state(held, passes)}")
    geometry = stored_geometry(held)
    masks, views = survey(held, frames, geometry, progress=progress).masks, []
    for frame in frames:
        place = joint.places[frame.file]
        lens = geometry.intrinsics if geometry and place.camera_from_object else None
        views.append(View(held, frame.model_copy(update={**dict(place), "intrinsics": lens}), place.pose, masks))
    return views


def posed_frames(held: Pass, *, progress: Progress = silent) -> list[Frame]:
    """As recorded, or for a finished capture with what its calibration gives them, or its joint if it is flipped.

    Ask `shares_axes` afterwards whether these poses are in the object's axes.
    """
    if held.info.flipped:
        is_posed = shares_axes(held, _joined(held, progress))
    else:
        is_posed = bool(held.calibration()) and is_finished(held)
    return [view.frame for view in views_of(held, held.frames(), progress=progress)] if is_posed else held.frames()


def _joined(held: Pass, progress: Progress) -> list[Pass]:
    """All passes of its object, with their joints up to date."""
    passes = Workspace(held.folder.parents[2]).passes(held.object)
    join_passes(passes, progress=progress)
    return passes


def _level(view: View) -> View:
    """Near the pole a model needs a view for every table angle, more than it needs their last degree of tilt."""
    if not (view.frame.intrinsics and view.frame.camera_from_object) or abs(view.pose.phi_x) < 90 - _POLE_DEG:
        return view
    if view.held.info.flipped:  # Its views cross the pole; they do not circle it.
        return view
    pose = view.pose
    table_deg = wrap_turn(pose.phi_y + np.sign(pose.phi_x) * pose.phi_z)
    turned = pose_of(np.array(view.frame.camera_from_object), view.frame.intrinsics, 100, table_deg, pole_deg=_POLE_DEG)
    return replace(view, pose=replace(pose, phi_x=turned.phi_x, phi_y=turned.phi_y, phi_z=turned.phi_z))
