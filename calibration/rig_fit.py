"""A rig's geometry from views of a board, or of loose markers, that lay untouched on the table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from station.calibration import diagnosis
from station.calibration.boards import Board
from station.calibration.camera import LENS_TERMS, Intrinsics
from station.calibration.camera_fit import (
    CameraCalibration,
    adjust_camera,
    coverage_warnings,
    lens_prior,
    require_grid,
    require_sound,
    require_spread,
)
from station.calibration.detection import Miss, Sighting
from station.calibration.pose import Floats
from station.calibration.rig import CircleArm, Drive, RigGeometry
from station.calibration.rig_models import CircleModel, FreeModel, Lens, RigModel
from station.calibration.rig_start import Layout, first_guess, untangled
from station.calibration.rigid import from_six, locate, moved, position, to_six
from station.calibration.solver import Adjustment, Unknown, Values, rms
from station.calibration.views import Evidence, Points, Refusal, View, estimates_of, require_at_most, usable

MAX_PHOTOS = 1000
MAX_ELEVATIONS = 50
MIN_VIEWS = 5

_SUSPECTS = "did the board or the camera move, and is the camera's calibration for this lens, zoom and focus?"


@dataclass(frozen=True, kw_only=True)
class RigCalibration:
    geometry: RigGeometry
    evidence: Evidence
    """Its `rms_px` allows each stop its own angle; its `held_out_px` does not."""
    axis: tuple[float, float, float]
    """The table's axis, upwards, in the camera's frame at the lowest elevation of the views."""
    commanded_rms_px: float
    """At the angles that the model gives for the commands, as in a capture."""
    table_scatter_deg: float
    arm_scatter_deg: float | None
    faults: list[str]
    """What must be mended before the rig is used. With any, the geometry is evidence and no more."""

    @property
    def intrinsics(self) -> Intrinsics:
        return self.geometry.intrinsics


def fit_rig(views: Sequence[View], board: Board, camera: CameraCalibration | None) -> RigCalibration:
    """`views` in the order taken. A board refines the lens within `camera`'s uncertainty; loose markers do not.

    With None for `camera`, the lens comes from these views alone.
    """
    require_at_most(len(views), MAX_PHOTOS)
    points = usable(_without_stray_markers(views, board), board, MIN_VIEWS)
    if len({view.phi_x for view in points.views}) > MAX_ELEVATIONS:
        raise Refusal(f"the photos have over {MAX_ELEVATIONS} elevations; give the commanded ones", points.every)
    if camera and _made_from(camera, points):
        camera = None  # Or the same evidence would count twice.
    lens = _lens(points, camera)
    guess = Intrinsics.from_terms(points.size, lens.terms(lens.start))
    if board.symmetry > 1:
        points = untangled(points, guess)
    model = _best_model(points, lens, guess)
    if wrong := diagnosis.lone_errors(errors := model.fit.values["table_errors"]):
        reasons = {id(points.views[n]): f"shows the table {errors[n]:+.1f} degrees from its phi_y" for n in wrong}
        kept = [replace(view, seen=Miss(reasons[id(view)])) if id(view) in reasons else view for view in points.every]
        model = _best_model(usable(kept, board, MIN_VIEWS), lens, guess)
    return _judged(model, lens_from_views=camera is None)


def misfit_px(geometry: RigGeometry, views: Sequence[View], board: Board) -> float:
    """The RMS error of a stored geometry on new views, with only the board's place fitted.

    A bumped camera shows as a figure well above the calibration's `held_out_px`, if the table angles differ widely.
    """
    points = usable(views, board, 3)
    geometry.intrinsics.require_size(*points.size, points.views[0].name)
    cameras = np.array([geometry.camera_from_table(v.phi_x or 0.0, v.phi_y, v.approach) for v in points.views])
    starts = []
    for piece in range(len(points.piece_numbers)):
        view = np.bincount(points.view_of[points.piece_of == piece]).argmax()
        own = (points.piece_of == piece) & (points.view_of == view)
        starts.append(
            np.linalg.inv(cameras[view]) @ locate(points.on_piece[own], points.pixels[own], geometry.intrinsics)
        )

    def predict(values: Values) -> Floats:
        on_table = moved((np.array(starts) @ from_six(values["pieces"]))[points.piece_of], points.on_piece)
        return geometry.intrinsics.project(moved(cameras[points.view_of], on_table))

    unknowns = {"pieces": Unknown(np.zeros((len(starts), 6)), owner=points.piece_of)}
    return rms(Adjustment(predict, points.pixels, points.view_of, unknowns).residuals)


def _without_stray_markers(views: Sequence[View], board: Board) -> Sequence[View]:
    """Texture now and then reads as a marker, but seldom as the same one three times."""
    if board.kind != "aruco":
        return views
    counts = Counter(int(n) for view in views if isinstance(view.seen, Sighting) for n in view.seen.ids)
    kept = []
    for view in views:
        if isinstance(seen := view.seen, Sighting):
            real = np.array([counts[int(n)] >= 3 for n in seen.ids])
            stray = Miss("its markers are seen in too few other photos")
            view = replace(view, seen=Sighting(seen.size, seen.ids[real], seen.pixels[real]) if real.any() else stray)
        kept.append(view)
    return kept


def _made_from(camera: CameraCalibration, points: Points) -> bool:
    here = {tuple(seen.pixels[0].round(4)) for seen in points.sightings}
    return camera.evidence is not None and all(view.pixels[0] in here for view in camera.evidence.used)


def _lens(points: Points, camera: CameraCalibration | None) -> Lens:
    if camera is None:
        require_grid(points.board)
        mean, std = lens_prior(points.size)
        some = Points(points.views[:: -(-len(points.views) // 20)], points.board)
        return Lens(mean, np.diag(std), (adjust_camera(some)[0].values["lens"] - mean) / std)
    camera.intrinsics.require_size(*points.size, points.views[0].name)
    basis = np.linalg.cholesky(camera.covariance) if camera.covariance else np.zeros((len(LENS_TERMS),) * 2)
    return Lens(camera.intrinsics.terms, np.asarray(basis, np.float64), np.zeros(len(LENS_TERMS)))


def _best_model(points: Points, lens: Lens, guess: Intrinsics) -> RigModel:
    """The circle, unless free poses fit clearly better than their number explains."""
    layout = Layout(points)
    free = FreeModel(points, layout, lens, first_guess(points, layout, guess))
    cameras = free.cameras(free.fit.values)
    swing = np.linalg.norm(to_six(np.linalg.inv(cameras[0]) @ cameras)[:, :3], axis=1).max()
    if not np.ptp(layout.phi_x) or swing < 3:
        return free
    circle = CircleModel(free)
    kept = free.fit.inliers
    excess = rms(circle.fit.residuals[kept]) ** 2 - free.fit.rms_px**2
    by_chance = free.fit.rms_px**2 * 5 * len(cameras) / (2 * kept.sum())
    if excess > max(4 * by_chance, (0.5 * free.fit.rms_px) ** 2, 0.05**2):
        return free
    # A lever or a lead screw moves along a circle, unevenly but the same each time.
    errors, rising = circle.fit.values["arm_errors"], layout.arm_directions > 0
    if rising.sum() >= 5 and errors.std() > 0.05:
        curve = np.polynomial.Polynomial.fit(layout.phi_x[rising], errors[rising], 3)
        if np.std(errors[rising] - curve(layout.phi_x[rising])) < 0.1 * errors[rising].std():
            return free
    return circle


def _judged(model: RigModel, *, lens_from_views: bool) -> RigCalibration:
    points, layout, fit = model.points, model.layout, model.fit
    used = np.unique(points.view_of[fit.inliers])
    # Taken before their prior shrinks them.
    table_errors, arm_errors = fit.values["table_errors"].copy(), fit.values.get("arm_errors", np.empty(0)).copy()
    fit.learn()
    geometry = model.geometry(fit.values)
    names, values, covariance = model.figures()
    faults = diagnosis.drive_faults("table", geometry.table, layout.phi_y[used], table_errors[used])
    warnings = diagnosis.drive_warnings("table", geometry.table, layout.phi_y[used], table_errors[used])
    if isinstance(arm := geometry.arm, CircleArm):
        drive = Drive(scale=arm.scale, backlash_deg=arm.backlash_deg)
        taken = list(dict.fromkeys(layout.stop_of[used]))
        faults += diagnosis.drive_faults("arm", drive, layout.phi_x[taken], arm_errors[taken])
        warnings += diagnosis.drive_warnings("arm", drive, layout.phi_x[taken], arm_errors[taken])
        warnings += diagnosis.zero_warnings(arm.zero_deg)
    elif np.ptp(layout.phi_x):
        faults += _free_arm_faults(layout.phi_x, position(model.cameras(fit.values)))
        warnings.append(
            f"the arm follows no even circle, so each elevation has its own pose, and there is none outside "
            f"{layout.phi_x[0]:g} to {layout.phi_x[-1]:g} degrees. If it should, look for a loose mount or board"
        )
    if not faults:
        if lens_from_views:
            require_spread(points, model.camera_from_piece(fit.values)[used, 0])
        require_sound(points, fit.rms_px, geometry.intrinsics, covariance, _SUSPECTS)
        if len(used) < 0.8 * len(points.views):
            lost = len(points.views) - len(used)
            raise Refusal(f"{lost} of {len(points.views)} views disagree with the rest; {_SUSPECTS}", points.every)
    if lens_from_views:
        warnings += coverage_warnings(points)
    elif abs(change := geometry.intrinsics.fx / model.lens.mean[0] - 1) > 0.01 and abs(fit.values["lens"][0]) > 4:
        warnings.append(f"the focal length is {change:+.1%} off the camera's calibration; did zoom or focus change?")
    held_out = np.zeros_like(points.pixels)
    for left_out, others in fit.left_out():
        held_out[left_out] = (points.pixels - model.as_commanded(others))[left_out]
    # Intrinsics that came from a file have no known uncertainty.
    estimates = {n: e for n, e in estimates_of([*LENS_TERMS, *names], values, covariance).items() if e.std > 0}
    errors = [
        (float(arm_errors[stop]) if arm_errors.any() else None, float(error))
        for stop, error in zip(layout.stop_of, table_errors, strict=True)
    ]
    x, y, z = model.cameras(fit.values)[0, :3, 2].tolist()
    return RigCalibration(
        geometry=geometry,
        evidence=points.evidence(fit.residuals, held_out, fit.inliers, estimates, warnings, errors),
        axis=(x, y, z),
        commanded_rms_px=rms((points.pixels - model.as_commanded(fit.values))[fit.inliers]),
        table_scatter_deg=float(table_errors[used].std(ddof=1)),
        arm_scatter_deg=float(arm_errors.std(ddof=1)) if arm_errors.any() else None,
        faults=faults,
    )


def _free_arm_faults(phi_x: Floats, places: Floats) -> list[str]:
    elevations = np.degrees(np.arctan2(places[:, 2], np.hypot(places[:, 0], places[:, 1])))
    scale = np.polyfit(phi_x, elevations, 1)[0]
    if abs(scale) < 0.05:
        return ["the camera hardly moves when the arm is told to; check its motor, its belt and arm.axis"]
    # Such an arm's angles are nominal at best, so only its direction can be wrong.
    return diagnosis.drive_faults("arm", Drive(scale=float(np.sign(scale))), phi_x, np.zeros_like(phi_x))
