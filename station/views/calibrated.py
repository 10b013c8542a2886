"""A capture's calibrated cameras, and whether its own silhouettes bear them out."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from pydantic import JsonValue, TypeAdapter
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from station.calibration.pose import Floats, wrap_signed
from station.calibration.rig import UP, RigGeometry
from station.calibration.rigid import turn
from station.views.cameras import Camera, outline_of, pairs_of, touch
from station.views.masks import Masks
from station.views.stops import WORKING_PX
from station.workspace.passes import Pass
from station.workspace.records import Frame

_GEOMETRY = TypeAdapter(RigGeometry)
_VIEWS, _LEAST_PAIRS, _PAIRS = 64, 12, 400
_BLUR_PX = 0.3
"""At the masks' working size: gaps that are this much wider than the best can come from the masks alone."""
_PLAIN_DEG, _PLAIN_BLUR_PX = 0.7, 0.05
"""A roll hardly widens the gaps, but is well measured, so a large turn needs less of them."""
_EXPLAINED_PX = 0.8
"""If no move of the camera brings the gaps below this, the masks are at fault, and say nothing of the camera."""


def geometry_as_json(geometry: RigGeometry) -> JsonValue:
    details: JsonValue = _GEOMETRY.dump_python(geometry, mode="json")
    return details


def stored_geometry(held: Pass) -> RigGeometry | None:
    details = held.calibration()
    return _GEOMETRY.validate_python(details["geometry"]) if details else None


def cameras_of(held: Pass, frames: Sequence[Frame], geometry: RigGeometry) -> dict[str, Camera]:
    """By file. Their table has the object's axes, so a pass for which it was put back turned agrees with the first."""
    turned = turn(UP, held.info.turned_deg)
    poses: dict[tuple[float, float], Camera] = {}
    cameras = {}
    for frame in frames:
        taken = frame.exposure
        assert taken
        # A report of -0.01 is stored as 359.99, which on a table whose ratio is not exact is another place.
        angles = (
            taken.reported_phi_x,
            taken.requested_phi_y + wrap_signed(taken.reported_phi_y - taken.requested_phi_y),
        )
        if angles not in poses:
            poses[angles] = Camera(geometry.intrinsics, (geometry.camera_from_table(*angles) @ turned)[:3])
        cameras[frame.file] = poses[angles]
    return cameras


def find_bump(masks: Masks, frames: Sequence[Frame], cameras: Mapping[str, Camera]) -> float | None:
    """By how many pixels the views miss each other, if a camera that has moved in its mount explains that.

    None also if too few silhouettes are whole and sound to tell.
    """
    chosen = [frames[index] for index in np.random.default_rng(0).permutation(len(frames))[:_VIEWS]]
    seen = [(cameras[frame.file], outline) for frame in chosen if (outline := _outline(masks, frame)) is not None]
    if not seen:
        return None
    transforms = np.array([camera.camera_from_table for camera, _ in seen])
    if len(pairs := pairs_of(transforms[..., :3], _PAIRS)) < _LEAST_PAIRS:
        return None
    lens, slopes = seen[0][0].intrinsics, np.array([camera.slopes(outline) for camera, outline in seen])
    coarse = max(1, max(lens.width, lens.height) / WORKING_PX)

    eye_mm = float(np.linalg.norm(transforms[0, :, 3]))

    def gaps(move: Floats) -> Floats:
        """For a turn in degrees, and a shift across the picture by as much as those would make at the table."""
        moved = Rotation.from_rotvec(move[:3], degrees=True).as_matrix() @ transforms
        moved[:, :2, 3] += np.radians(move[3:]) * eye_mm
        return touch(moved, slopes, pairs)[0] * lens.fx / coarse

    # The weak pull keeps at rest what the views cannot show.
    still = np.zeros(5)
    fit = least_squares(lambda move: np.append(gaps(move), move), still, loss="soft_l1", f_scale=0.5, ftol=1e-4)
    before, after = (float(np.median(np.abs(gaps(move)))) for move in (still, fit.x))
    degrees = float(np.linalg.norm(fit.x[:3]))
    allowed = 1.5 * after + (_BLUR_PX if degrees < _PLAIN_DEG else _PLAIN_BLUR_PX)
    return before * coarse if before > allowed and after < _EXPLAINED_PX else None


def triangulated(cameras: Sequence[Camera], pixels: Sequence[Floats]) -> Floats:
    """The point of the table that lies nearest to the lines of sight through these pixels."""
    rows = np.concatenate(
        [
            camera.camera_from_table[:2] - camera.slopes(pixel[None]).T * camera.camera_from_table[2]
            for camera, pixel in zip(cameras, pixels, strict=True)
        ]
    )
    return np.asarray(np.linalg.lstsq(rows[:, :3], -rows[:, 3], rcond=1e-3)[0], np.float64)


def _outline(masks: Masks, frame: Frame) -> Floats | None:
    """None for a silhouette that is cut by the frame."""
    if frame not in masks:
        return None
    mask = masks.computed(frame)
    borders = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not borders or mask[[0, -1]].any() or mask[:, [0, -1]].any():
        return None
    return outline_of(np.concatenate(borders)[:, 0].astype(np.float64))
