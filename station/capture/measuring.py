"""Calibrating on the rig itself, which carries the board through the views, and trying a calibration again."""

from station.calibrating.store import Calibrations, Saved
from station.calibration.boards import DEFAULT_BOARD, Board, parse_board
from station.calibration.camera_fit import CameraCalibration, fit_camera, require_grid
from station.calibration.plan import Stop
from station.calibration.rig_fit import RigCalibration, fit_rig, misfit_px
from station.calibration.views import RISING, Refusal, View
from station.capture.board_views import board_views, lay_board, plan_sweep
from station.capture.calibrated import calibration_for, setup_of
from station.capture.custody import Custody
from station.capture.errands import on_errand
from station.capture.plan import plan_grid
from station.capture.preflight import Findings
from station.errors import StationError
from station.progress import Progress, silent
from station.rig.rig import Rig
from station.workspace.store import Workspace

_PROP_IT = "with no arm, prop up one edge of the board by 20 to 30 degrees, so that its tilt varies as the table turns"
_CHECKED_DEG = (10.0, 100.0, 190.0, 280.0)


def calibrate_camera(
    workspace: Workspace, rig: Rig, board: Board | None = None, *, home_arm: bool = False, progress: Progress = silent
) -> Saved[CameraCalibration]:
    """With no `board`, the one that `calibrate board` prints. `home_arm` is the word of an operator who watches."""
    require_grid(board := board or parse_board(DEFAULT_BOARD))
    views = _swept(workspace, rig, board, home_arm, progress)
    try:
        return Calibrations(workspace).save(fit_camera(views, board), simulated=rig.source == "simulated")
    except Refusal as refusal:
        raise _advised(refusal, rig) from None


def calibrate_rig(
    workspace: Workspace, rig: Rig, board: Board | None = None, *, home_arm: bool = False, progress: Progress = silent
) -> Saved[RigCalibration]:
    """A board gives the lens too, unless the camera has a calibration at this size. Look at the result's `faults`."""
    store, simulated, board = Calibrations(workspace), rig.source == "simulated", board or parse_board(DEFAULT_BOARD)
    saved, camera = store.current_camera(simulated=simulated), rig.config.camera
    lens = saved.result if saved else None
    if lens and {lens.intrinsics.width, lens.intrinsics.height} != {camera.width, camera.height}:
        lens = None
    if lens is None and board.kind == "aruco":
        raise StationError(f"{board}: loose markers need a camera calibration; run `station calibrate camera` first")
    views = _swept(workspace, rig, board, home_arm, progress)
    try:
        result = fit_rig(views, board, lens)
    except Refusal as refusal:
        raise _advised(refusal, rig) from None
    return store.save(result, simulated=simulated, setup=setup_of(rig, Custody(workspace, rig)))


def check_calibration(
    workspace: Workspace, rig: Rig, *, home_arm: bool = False, progress: Progress = silent
) -> Findings:
    """With the calibration's board anywhere on the table: whether a few new views still agree with it."""
    if not (saved := calibration_for(workspace, rig, plan_grid(rig.config).elevations)):
        raise StationError(f"{workspace.root.absolute()}: has no calibration to check; run `station calibrate rig`")
    evidence = saved.result.evidence
    lay_board(rig, board := parse_board(evidence.board))
    known = sorted({view.phi_x for view in evidence.used}, key=lambda phi_x: phi_x or 0)
    # Not the ends: a reported angle may lie part of a step outside the limits.
    elevations = dict.fromkeys(known[len(known) * third // 3] for third in (1, 2))
    with on_errand(workspace, rig, home_arm=home_arm) as pilot:
        angles = sorted(angle if (near := pilot.reachable(angle)) is None else near for angle in _CHECKED_DEG)
        rings = ([Stop(phi_x, phi_y, RISING) for phi_y in angles] for phi_x in elevations)
        views = [view for ring in rings for view in board_views(pilot, board, ring, progress)]
    misfit, findings = misfit_px(saved.result.geometry, views, board), Findings()
    figures = f"{misfit:.2f} px off, against {evidence.held_out_px:.2f} px when it was made"
    if misfit > 2 * evidence.held_out_px + 0.1:
        findings.problems.append(
            f"{saved.name}: the board is {figures}; the camera was bumped, or the arm's zero has moved; "
            "run `station calibrate rig` again"
        )
    else:
        findings.facts.append(f"{saved.name}: still holds; the board is {figures}")
    return findings


def _swept(workspace: Workspace, rig: Rig, board: Board, home_arm: bool, progress: Progress) -> list[View]:
    lay_board(rig, board)
    with on_errand(workspace, rig, home_arm=home_arm) as pilot:
        return board_views(pilot, board, plan_sweep(rig), progress)


def _advised(refusal: Refusal, rig: Rig) -> Refusal:
    if rig.config.arm.fixed_deg is not None and "focal length" in str(refusal):
        refusal.args = (f"{str(refusal).partition('; ')[0]}; {_PROP_IT}",)
    return refusal
