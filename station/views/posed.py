"""An object's frames with their final poses: about its origin, and at its reference scale."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from station.calibration.pose import Floats, Pose, centre_of, wrap_turn
from station.calibration.rig import RigGeometry
from station.calibration.rigid import rigid
from station.calibration.sight import magnification, pose_of, straightening
from station.errors import StationError
from station.photos import Pixels
from station.progress import Progress, silent
from station.threads import in_threads
from station.views.calibrated import cameras_of, find_bump, stored_geometry, triangulated
from station.views.cameras import Camera
from station.views.masks import Masks, masks_of
from station.views.middle import fit_middle, middle_at
from station.views.unscaled import camera_from_pose
from station.warping import chained, warped
from station.workspace.empties import empty_for
from station.workspace.inventory import flipped_state, is_finished, joint_of, shares_axes
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace

log = logging.getLogger(__name__)

_SAMPLE = 96
_POLE_DEG = 4.5


@dataclass(frozen=True)
class View:
    held: Pass
    frame: Frame
    """In a calibrated capture, with the pose, intrinsics and metric pose that the calibration gives it.
    In a flipped pass, with those that its joint gives it."""
    pose: Pose
    masks: Masks

    def load(self) -> tuple[Pixels, Pixels]:
        """The RGB pixels and the mask, 255 on the object. A supplied mask or alpha channel wins."""
        return self.masks.load(self.frame)

    def straightened(self) -> tuple[Pixels, Pixels]:
        """The same, if the camera is known, as an ideal lens would show them that faced the origin."""
        pixels, mask = self.load()
        if not (lens := self.frame.intrinsics):
            return pixels, mask
        # Only the direction to the origin counts, so frames of unknown scale can do with any.
        maps = straightening(np.array(self.frame.camera_from_object or camera_from_pose(self.pose, lens, 1)), lens)
        # Cubic, since the picture is resampled once more, and should stay as sharp as a photo.
        sharp, soft = cv2.remap(pixels, *maps, cv2.INTER_CUBIC), cv2.remap(mask, *maps, cv2.INTER_LINEAR)
        return np.asarray(sharp, np.uint8), np.asarray(soft, np.uint8)

    def window(self, corner: Floats, step: float, side: int) -> tuple[Pixels, Pixels]:
        """A square of both, unrolled. Its first pixel's place and its pixels' size count at the reference scale."""
        frame_from_window = chained(self.frame_from_upright(), np.column_stack([step * np.eye(2), corner]))
        pixels, mask = (warped(image, frame_from_window, (side, side)) for image in self.straightened())
        return pixels, mask

    def frame_from_upright(self) -> Floats:
        """The 2 x 3 map to this frame from the unrolled view at reference scale, with the origin at (0, 0)."""
        turn = np.asarray(cv2.getRotationMatrix2D((0, 0), self.pose.phi_z, self.pose.t_z / 100), np.float64)
        turn[:, 2] = np.add(centre_of(self.frame.width, self.frame.height), (self.pose.t_x, self.pose.t_y))
        return turn


@dataclass(frozen=True)
class Survey:
    masks: Masks
    cameras: dict[str, Camera]
    """By file. Empty without a calibration, or with one that the frames contradict."""
    doubt: str | None
    """How they do."""


@dataclass(frozen=True)
class Extent:
    """Where an object lies in its upright views, in pixels at reference scale."""

    middle: Floats
    """For `middle_at`, from the origin."""
    reach: float
    """How far the silhouettes go from the middle, across or down."""
    size: float
    """The longest side of any silhouette's box."""


def posed_views(passes: Sequence[tuple[Pass, list[Frame]]], *, progress: Progress = silent) -> list[View]:
    """The views of an object's passes, given oldest first with their frames, to train on."""
    reference = median(frame.pose.t_z for frame in min(passes, key=lambda one: one[0].info.flipped)[1])
    return [
        _level(replace(view, pose=replace(view.pose, t_z=100 * view.pose.t_z / reference)))
        for held, frames in passes
        for view in views_of(held, frames, progress=progress)
    ]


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
    # Late, as joining reads the passes through this module.
    from station.views.joining import join_passes

    passes = Workspace(held.folder.parents[2]).passes(held.object)
    join_passes(passes, progress=progress)
    return passes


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


def extent_of(views: Sequence[View], *, roughly: bool = False) -> Extent:
    """Measured on a seeded sample of the views; if `roughly`, on their masks as they are, which is far quicker."""
    sample = [views[index] for index in np.random.default_rng(0).permutation(len(views))[:_SAMPLE]]
    if roughly:
        found = [_box(view, view.masks.alone(view.frame)) for view in sample]
    else:
        found = list(in_threads(lambda view: _box(view, view.straightened()[1]), sample))
    seen = [(view, box) for view, box in zip(sample, found, strict=True) if box is not None]
    if 2 * len(seen) < len(sample):
        raise StationError(
            f"{views[0].held.object}: most frames show nothing that stands out from the backdrop; "
            "use a plain backdrop of another colour, or import the frames with masks"
        )
    angles = [(view.pose.phi_x, view.pose.phi_y) for view, _ in seen]
    boxes = np.array([box for _, box in seen])
    middle = fit_middle(angles, boxes.mean(axis=1))
    reaches = np.abs(boxes - np.array([middle_at(middle, *view) for view in angles])[:, None]).max(axis=(1, 2))
    sizes = np.ptp(boxes, axis=1).max(axis=1)
    # Not the maximum: a hand in one frame must not set the scale.
    return Extent(middle, float(np.quantile(reaches, 0.97)), float(np.quantile(sizes, 0.97)))


def _box(view: View, mask: Pixels) -> Floats | None:
    """The silhouette's top left and bottom right corners in the upright view."""
    borders = cv2.findContours(np.uint8(255) * (mask > 127), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not borders:
        return None
    back = cv2.invertAffineTransform(view.frame_from_upright())
    points = np.concatenate(borders)[:, 0] @ back[:, :2].T + back[:, 2]
    return np.array([points.min(axis=0), points.max(axis=0)])


def _about(view: View, origin_px: Floats) -> View:
    t_x, t_y = (origin_px - centre_of(view.frame.width, view.frame.height)).round(2).tolist()
    return replace(view, pose=replace(view.pose, t_x=t_x, t_y=t_y))
