"""A frame with its pose and mask, and where an object lies in such views."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.calibration.pose import Floats, Pose, centre_of
from station.calibration.sight import straightening
from station.errors import StationError
from station.photos import Pixels
from station.threads import in_threads
from station.views.masks import Masks
from station.views.middle import fit_middle, middle_at
from station.views.unscaled import camera_from_pose
from station.warping import chained, warped
from station.workspace.passes import Pass
from station.workspace.records import Frame

_SAMPLE = 96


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
class Extent:
    """Where an object lies in its upright views, in pixels at reference scale."""

    middle: Floats
    """For `middle_at`, from the origin."""
    reach: float
    """How far the silhouettes go from the middle, across or down."""
    size: float
    """The longest side of any silhouette's box."""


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
