"""A camera's intrinsics from views of a flat board."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from station.calibration.boards import Board
from station.calibration.camera import LENS_TERMS, Intrinsics, project
from station.calibration.pose import Floats, centre_of
from station.calibration.rigid import from_six, locate, moved
from station.calibration.solver import Adjustment, Unknown, Values, rms
from station.calibration.views import Z95, Evidence, Points, Refusal, View, estimates_of, require_at_most, usable
from station.errors import StationError

MAX_PHOTOS = 200
MIN_VIEWS = 3
MIN_SPREAD_DEG = 15.0
"""Between the two boards that face most differently. Parallel boards say nothing of the focal length."""
MAX_FOCAL_ERROR = 0.03
"""Half the 95 % interval, as a share of the focal length."""
MAX_RMS_SHARE = 1 / 400
"""Of the picture's longer side."""

_ADVICE = (
    "add views with the board tilted by 30 to 45 degrees to the left, right, top and bottom, and filling the frame"
)


@dataclass(frozen=True, kw_only=True)
class CameraCalibration:
    intrinsics: Intrinsics
    covariance: list[list[float]] | None = None
    """Of `LENS_TERMS`. This and the evidence are None for intrinsics read from a file."""
    evidence: Evidence | None = None


def fit_camera(views: Sequence[View], board: Board) -> CameraCalibration:
    """Raises `Refusal` if the views do not fix the focal length."""
    require_grid(board)
    require_at_most(len(views), MAX_PHOTOS)
    points = usable([replace(view, phi_x=None, phi_y=0.0, approach=(1, 1)) for view in views], board, MIN_VIEWS)
    fit, poses = adjust_camera(points)
    require_spread(points, poses[np.unique(points.view_of[fit.inliers])])
    intrinsics = Intrinsics.from_terms(points.size, fit.values["lens"])
    covariance = fit.covariance_of(lambda values: values["lens"], ["lens"])
    require_sound(points, fit.rms_px, intrinsics, covariance, "is the board flat, and were zoom and focus fixed?")
    held_out = np.zeros_like(points.pixels)
    for left_out, values in fit.left_out():
        other = Intrinsics.from_terms(points.size, values["lens"])
        for view in np.unique(points.view_of[left_out & fit.inliers]):
            own = (points.view_of == view) & fit.inliers
            on_board, seen = points.on_piece[own], points.pixels[own]
            held_out[own] = seen - other.project(moved(locate(on_board, seen, other), on_board))
    estimates = estimates_of(LENS_TERMS, intrinsics.terms, covariance)
    warnings = coverage_warnings(points)
    if (error := Z95 * estimates["fx"].std / intrinsics.fx) > 0.01:
        warnings.append(f"the focal length is known only to {error:.1%}; {_ADVICE}")
    evidence = points.evidence(fit.residuals, held_out, fit.inliers, estimates, warnings)
    return CameraCalibration(intrinsics=intrinsics, covariance=covariance.tolist(), evidence=evidence)


def require_grid(board: Board) -> None:
    if board.kind == "aruco":
        raise StationError(f"{board}: loose markers cannot calibrate a camera; use a chessboard or a ChArUco board")


def lens_prior(size: tuple[int, int]) -> tuple[Floats, Floats]:
    """Mean and standard deviation of what any lens might be. It only tames terms that the views leave open."""
    side = max(size)
    mean = np.array([side, side, *centre_of(*size), 0, 0, 0, 0, 0])
    return mean, np.array([100 * side, 100 * side, side / 4, side / 4, 1, 1, 0.02, 0.02, 1])


def adjust_camera(points: Points) -> tuple[Adjustment, Floats]:
    """The fit, unjudged, and each view's camera_from_board."""
    mean, std = lens_prior(points.size)
    sightings = [(points.board.points(seen.ids), seen.pixels) for seen in points.sightings]

    def misfit(lens: Intrinsics) -> float:
        some = sightings[:: -(-len(sightings) // 12)]
        return float(np.median([rms(seen - lens.project(moved(locate(on, seen, lens), on))) for on, seen in some]))

    # Zhang's closed form fails on distorted or nearly frontal views; a coarse search never does.
    guesses = (Intrinsics.from_terms(points.size, mean * [f, f, *[1] * 7]) for f in np.geomspace(0.35, 8, 8))
    guess = min(guesses, key=misfit)
    starts = np.array([locate(on_board, seen, guess) for on_board, seen in sightings])

    def predict(values: Values) -> Floats:
        return project(values["lens"], moved((starts @ from_six(values["poses"]))[points.view_of], points.on_piece))

    unknowns = {
        "lens": Unknown(guess.terms, std, mean),
        "poses": Unknown(np.zeros((len(starts), 6)), 1e4, owner=points.view_of),
    }
    fit = Adjustment(predict, points.pixels, points.view_of, unknowns)
    return fit, starts @ from_six(fit.values["poses"])


def require_spread(points: Points, camera_from_board: Floats) -> None:
    normals = camera_from_board[:, :3, 2]
    spread = np.degrees(np.arccos(np.clip((normals @ normals.T).min(initial=1), -1, 1)))
    if len(normals) < MIN_VIEWS or spread < MIN_SPREAD_DEG:
        raise Refusal(
            f"the board was found in {len(points.views)} photos, but they are too alike to fix the focal length: "
            f"its tilt varies by only {spread:.0f} degrees; {_ADVICE}",
            points.every,
        )


def require_sound(points: Points, rms_px: float, intrinsics: Intrinsics, covariance: Floats, suspects: str) -> None:
    if not rms_px <= MAX_RMS_SHARE * max(points.size):
        raise Refusal(f"the best fit misses the corners by {rms_px:.1f} px; {suspects}", points.every)
    error = Z95 * np.max(np.sqrt(np.diag(covariance)[:2]) / np.abs(intrinsics.terms[:2]))
    if not error <= MAX_FOCAL_ERROR:
        raise Refusal(f"the views fix the focal length only to {error:.0%}; {_ADVICE}", points.every)


def coverage_warnings(points: Points) -> list[str]:
    share = cv2.contourArea(cv2.convexHull(points.pixels.astype(np.float32))) / np.prod(points.size)
    if share >= 0.4:
        return []
    return [f"the corners cover {share:.0%} of the picture, so the distortion outside that part is a guess"]
