"""An object's frames with their final poses: about its origin, and at its reference scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from station.calibration.pose import Floats, Pose, centre_of
from station.errors import StationError
from station.photos import Pixels, decode_photo
from station.threads import in_threads
from station.views.masks import silhouette
from station.views.middle import fit_middle, middle_at
from station.workspace.passes import Pass
from station.workspace.records import Frame

_SAMPLE = 96


@dataclass(frozen=True)
class View:
    held: Pass
    frame: Frame
    pose: Pose

    def load(self) -> tuple[Pixels, Pixels]:
        """The RGB pixels and the mask, 255 on the object. A supplied mask or alpha channel wins."""
        photo = decode_photo(self.held.read(self.frame), str(self.held.path(self.frame)))
        if stored := self.frame.mask:
            supplied = decode_photo(self.held.read(stored), str(self.held.path(stored))).pixels.max(axis=2)
            # Masks come as 0 and 255, or as 0 and 1.
            return photo.pixels, np.uint8(255) * (supplied > supplied.max() // 2)
        return photo.pixels, silhouette(photo.pixels) if photo.alpha is None else photo.alpha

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


def posed_views(passes: Sequence[tuple[Pass, list[Frame]]]) -> list[View]:
    """The views of an object's passes, given oldest first with their frames."""
    reference = median(frame.pose.t_z for frame in passes[0][1])
    views = []
    for held, frames in passes:
        own = [View(held, frame, replace(frame.pose, t_z=100 * frame.pose.t_z / reference)) for frame in frames]
        views += own if held.info.centred else _about_middle(own)
    return views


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


def _about_middle(views: list[View]) -> list[View]:
    middle = extent_of(views).middle
    moved = []
    for view in views:
        seen = view.frame_from_upright() @ (*middle_at(middle, view.pose.phi_x, view.pose.phi_y), 1)
        t_x, t_y = seen - centre_of(view.frame.width, view.frame.height)
        moved.append(replace(view, pose=replace(view.pose, t_x=float(t_x), t_y=float(t_y))))
    return moved
