"""An object's frames with their final poses: about its origin, and at its reference scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from station.calibration.pose import Floats, Pose, centre_of
from station.errors import StationError
from station.photos import Pixels
from station.progress import Progress, silent
from station.threads import in_threads
from station.views.masks import Masks, masks_of
from station.views.middle import fit_middle, middle_at
from station.workspace.passes import Pass
from station.workspace.records import Frame

_SAMPLE = 96


@dataclass(frozen=True)
class View:
    held: Pass
    frame: Frame
    pose: Pose
    masks: Masks

    def load(self) -> tuple[Pixels, Pixels]:
        """The RGB pixels and the mask, 255 on the object. A supplied mask or alpha channel wins."""
        return self.masks.load(self.frame)

    def frame_from_upright(self) -> Floats:
        """The 2 x 3 map to this frame from the unrolled view at reference scale, with the origin at (0, 0)."""
        turn = np.asarray(cv2.getRotationMatrix2D((0, 0), self.pose.phi_z, self.pose.t_z / 100), np.float64)
        turn[:, 2] = np.add(centre_of(self.frame.width, self.frame.height), (self.pose.t_x, self.pose.t_y))
        return turn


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
    """The views of an object's passes, given oldest first with their frames."""
    reference = median(frame.pose.t_z for frame in passes[0][1])
    return [
        replace(view, pose=replace(view.pose, t_z=100 * view.pose.t_z / reference))
        for held, frames in passes
        for view in views_of(held, frames, progress=progress)
    ]


def views_of(held: Pass, frames: Sequence[Frame], *, progress: Progress = silent) -> list[View]:
    """One pass's views, with their masks, and `t_x` and `t_y` on the origin. `t_z` is as recorded."""
    masks = masks_of(held, frames, progress=progress)
    views = [View(held, frame, frame.pose, masks) for frame in frames]
    if held.info.centred:
        return views
    origins = [origin for frame in frames if (origin := masks.origin_px(frame)) is not None]
    if len(origins) < len(frames):
        # Too few views for a solid, or none that fits them: the middle of their boxes must do.
        middle = extent_of(views).middle
        origins = [v.frame_from_upright() @ (*middle_at(middle, v.pose.phi_x, v.pose.phi_y), 1) for v in views]
    return [_about(view, origin) for view, origin in zip(views, origins, strict=True)]


def extent_of(views: Sequence[View]) -> Extent:
    """Measured on a seeded sample of the views."""
    sample = [views[index] for index in np.random.default_rng(0).permutation(len(views))[:_SAMPLE]]
    seen = [(view, box) for view, box in zip(sample, in_threads(_box, sample), strict=True) if box is not None]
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


def _box(view: View) -> Floats | None:
    """The silhouette's top left and bottom right corners in the upright view."""
    borders = cv2.findContours(np.uint8(255) * (view.load()[1] > 127), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not borders:
        return None
    back = cv2.invertAffineTransform(view.frame_from_upright())
    points = np.concatenate(borders)[:, 0] @ back[:, :2].T + back[:, 2]
    return np.array([points.min(axis=0), points.max(axis=0)])


def _about(view: View, origin_px: Floats) -> View:
    t_x, t_y = (origin_px - centre_of(view.frame.width, view.frame.height)).round(2).tolist()
    return replace(view, pose=replace(view.pose, t_x=t_x, t_y=t_y))
