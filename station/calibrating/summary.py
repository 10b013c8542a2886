"""A calibration's figures, as JSON and in words."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from station.calibration.camera_fit import CameraCalibration
from station.calibration.pose import angle_between
from station.calibration.rig import CircleArm, RigGeometry
from station.calibration.rig_fit import RigCalibration
from station.calibration.rigid import position
from station.calibration.views import Z95, Estimate
from station.errors import StationError

Calibration = CameraCalibration | RigCalibration


def as_json(result: Calibration) -> dict[str, Any]:
    figures: dict[str, Any] = {"rms_px": None, **asdict(result.intrinsics)}
    if evidence := result.evidence:
        figures |= {
            "rms_px": evidence.rms_px,
            "rms_all_px": evidence.rms_all_px,
            "held_out_px": evidence.held_out_px,
            "board": evidence.board,
            "used": len(evidence.used),
            "outliers": sum(len(view.outliers) for view in evidence.used),
            "rejected": [{"file": view.name, "reason": view.rejected} for view in evidence.views if view.rejected],
            "estimates": {n: {"value": e.value, "error_95": Z95 * e.std} for n, e in evidence.estimates.items()},
            "warnings": evidence.warnings,
        }
    if isinstance(result, RigCalibration):
        figures |= {
            "axis": result.axis,
            "arm": _arm(result.geometry),
            "table_scale": result.geometry.table.scale,
            "commanded_rms_px": result.commanded_rms_px,
            "table_scatter_deg": result.table_scatter_deg,
            "arm_scatter_deg": result.arm_scatter_deg,
            "faults": result.faults,
        }
    return figures


def overview(result: Calibration) -> list[tuple[str, str]]:
    intrinsics = result.intrinsics
    rows = [("Picture", f"{intrinsics.width} x {intrinsics.height}, focal length {intrinsics.fx:.1f} px")]
    if not (evidence := result.evidence):
        return rows
    corners, outliers = (sum(len(getattr(view, part)) for view in evidence.used) for part in ("ids", "outliers"))
    left_aside = f"; {evidence.rms_all_px:.3f} px with {outliers} outlying" if outliers else ""
    rows += [
        ("Board", evidence.board),
        ("Photos used", f"{len(evidence.used)} of {len(evidence.views)}"),
        ("RMS error", f"{evidence.rms_px:.3f} px over {corners - outliers:,} corners{left_aside}"),
        ("On views left out", f"{evidence.held_out_px:.3f} px"),
    ]
    if isinstance(result, RigCalibration):
        rows += [
            ("At commanded angles", f"{result.commanded_rms_px:.3f} px"),
            ("Table's axis", "({:.4f}, {:.4f}, {:.4f}) in the camera's frame".format(*result.axis)),
            ("Table's stops", f"scatter by {result.table_scatter_deg:.3f} degrees"),
            ("Arm", {"circle": "follows a circle", "free": "a pose an elevation"}.get(_arm(result.geometry), "none")),
        ]
        if result.arm_scatter_deg is not None:
            rows.append(("Arm's stops", f"scatter by {result.arm_scatter_deg:.3f} degrees"))
    return rows


def intervals(result: Calibration) -> list[tuple[str, str]]:
    return [(name, _with_interval(e)) for name, e in result.evidence.estimates.items()] if result.evidence else []


def _with_interval(estimate: Estimate) -> str:
    """To the second digit of its 95 % interval."""
    digits = min(max(1 - math.floor(math.log10(max(Z95 * estimate.std, 1e-9))), 0), 7)
    return f"{estimate.value:.{digits}f} \N{PLUS-MINUS SIGN} {Z95 * estimate.std:.{digits}f}"


def camera_move(before: RigGeometry, after: RigCalibration) -> tuple[float, float] | None:
    """Degrees and millimetres between two calibrations' cameras, at worst; None if they share no elevation."""
    moves = []
    for phi_x in {view.phi_x or 0.0 for view in after.evidence.used}:
        try:
            a, b = (geometry.camera_from_table(phi_x, 0) for geometry in (before, after.geometry))
        except StationError:
            continue
        moves.append((angle_between(a[:3, :3], b[:3, :3]), float(np.linalg.norm(position(a) - position(b)))))
    return (max(turn for turn, _ in moves), max(shift for _, shift in moves)) if moves else None


def _arm(geometry: RigGeometry) -> str:
    if isinstance(geometry.arm, CircleArm):
        return "circle"
    return "free" if len(geometry.arm.stops) > 1 else "none"
