"""A calibration's evidence as one HTML page."""

from datetime import datetime

import numpy as np

from station import charts, pages
from station.calibrating.summary import Calibration, intervals, overview
from station.calibration.camera import Intrinsics
from station.calibration.rig import CircleArm
from station.calibration.rig_fit import RigCalibration
from station.calibration.views import Evidence, ViewRecord

_MOST_DOTS = 4000
_MEANINGS = {
    "fx": "Focal length across, in pixels",
    "fy": "Focal length down, in pixels",
    "cx": "Where the lens's axis meets the picture, from the left",
    "cy": "The same, from the top",
    "k1": "Radial distortion; negative is barrel",
    "p1": "Tangential distortion",
    "table_scale": "True degrees for each one commanded",
    "table_backlash_deg": "Lag after turning back",
    "arm_scale": "True degrees for each one commanded",
    "arm_backlash_deg": "Lag after moving down",
    "arm_zero_deg": "The lens's elevation, seen from the pivot, when 0 is commanded",
    "arm_tilt_deg": "How far the arm's axis is out of square with the table's",
    "arm_miss_mm": "How far behind the table's axis the arm's passes",
    "arm_height_mm": "Of the arm's axis above the board",
    "arm_radius_mm": "From the arm's axis to the lens",
    "arm_side_mm": "The lens's offset to the right",
    "camera_pitch_deg": "The camera's turn on its mount: up",
    "camera_yaw_deg": "To the right",
    "camera_roll_deg": "Clockwise, seen from behind",
    "camera_elevation_deg": "Of the lens, seen from the table's middle",
    "camera_distance_mm": "From the table's middle to the lens",
    "axis_x": "The table's axis in the camera's frame",
}


def report(name: str, result: Calibration, made: datetime, *, simulated: bool) -> bytes:
    parts: list[str] = [f"Made on {made:%Y-%m-%d at %H:%M} UTC."]
    if simulated:
        parts.append(pages.paragraph("Made from simulated pictures: it describes no real camera.", "warning"))
    if isinstance(result, RigCalibration):
        parts += [pages.paragraph(f"Not usable: {fault}.", "bad") for fault in result.faults]
    if not (evidence := result.evidence):
        parts += ["Read from a file, so there is no evidence to show.", pages.table((), overview(result))]
        return pages.page(f"Calibration {name}", *parts)
    parts += [pages.paragraph(f"{warning[0].upper()}{warning[1:]}.", "warning") for warning in evidence.warnings]
    rows = [(key, text, _MEANINGS.get(key, "")) for key, text in intervals(result)]
    measured: list[str] = [pages.table(("Quantity", "With its 95 % interval", "Meaning"), rows)]
    plots = _corner_plots(evidence, result.intrinsics)
    if isinstance(result, RigCalibration):
        measured += _unmeasured(result)
        plots = _drive_plots(evidence) + plots
    parts += [
        pages.table((), overview(result)),
        pages.section("Measured", *measured),
        pages.section("Evidence", *plots),
        pages.section("Photos", _photos(evidence)),
    ]
    return pages.page(f"Calibration {name}", *parts)


def _unmeasured(result: RigCalibration) -> list[str]:
    notes = [
        "No picture can show where the table's zero is, or how the whole rig leans: angles count from the table's own "
        "axis, and heights from the board. Lengths are only as true as the printed size, which no interval includes."
    ]
    for axis in ("table", "arm") if isinstance(result.geometry.arm, CircleArm) else ("table",):
        if f"{axis}_backlash_deg" not in result.evidence.estimates:
            notes.append(f"The {axis}'s backlash was not measured: that takes stops reached from both sides.")
    return notes


def _drive_plots(evidence: Evidence) -> list[str]:
    def by_direction(axis: int, angle: str, error: str) -> dict[str, tuple[list[float], list[float]]]:
        ways = {"rising": 1, "falling": -1}
        views = {way: [view for view in evidence.used if view.approach[axis] == sign] for way, sign in ways.items()}
        return {way: ([getattr(v, angle) for v in own], [getattr(v, error) for v in own]) for way, own in views.items()}

    caption = "Each stop of the {}, less what its scale and backlash predict. A step is a slip; a wave, a bent pulley."
    drives = [("table", by_direction(1, "phi_y", "table_error_deg"))]
    if evidence.used[0].arm_error_deg is not None:
        drives.append(("arm", by_direction(0, "phi_x", "arm_error_deg")))
    return [
        charts.plot(caption.format(name), series, x_label=f"commanded {name} angle, degrees", y_label="error, degrees")
        for name, series in drives
    ]


def _corner_plots(evidence: Evidence, intrinsics: Intrinsics) -> list[str]:
    used = evidence.used
    pixels, residuals = (np.concatenate([getattr(view, part) for view in used]) for part in ("pixels", "residuals"))
    outlying = np.concatenate([np.isin(view.ids, view.outliers) for view in used])
    shown = np.arange(len(pixels)) % -(-len(pixels) // _MOST_DOTS) == 0
    kinds = {"used": shown & ~outlying, "outlying": outlying}
    reach = 1.05 * np.abs(residuals).max() + 1e-3
    numbers = [number for number, view in enumerate(evidence.views, 1) if not view.rejected]
    return [
        charts.plot(
            "Each photo's error. Left out far above fitted means that the model predicts less well than it fits.",
            {"fitted": (numbers, _column(used, "rms_px")), "left out": (numbers, _column(used, "held_out_px"))},
            x_label="photo",
            y_label="RMS, px",
        ),
        charts.plot(
            "Where corners were seen. The lens is known only there.",
            {kind: (pixels[own, 0], pixels[own, 1]) for kind, own in kinds.items()},
            x_label="x, px",
            y_label="y, px",
            x_range=(0, intrinsics.width),
            y_range=(intrinsics.height, 0),
        ),
        charts.plot(
            "Each corner's error. It should be a shapeless cloud round 0.",
            {kind: (residuals[own, 0], residuals[own, 1]) for kind, own in kinds.items()},
            x_label="x, px",
            y_label="y, px",
            x_range=(-1.65 * reach, 1.65 * reach),
            y_range=(reach, -reach),
        ),
    ]


def _column(views: list[ViewRecord], field: str) -> list[float]:
    return [getattr(view, field) for view in views]


def _photos(evidence: Evidence) -> str:
    rows = []
    for number, view in enumerate(evidence.views, 1):
        errors = ("", "") if view.rejected else (f"{view.rms_px:.3f}", f"{view.held_out_px:.3f}")
        remark = (
            f"Rejected: {view.rejected}" if view.rejected else f"{len(view.outliers)} outlying" * bool(view.outliers)
        )
        rows.append((str(number), view.name, str(len(view.ids)), *errors, remark))
    return pages.table(("", "Photo", "Corners", "RMS, px", "Left out, px", ""), rows)
