"""The usual mistakes in a rig, each with the setting to change."""

import numpy as np
from scipy.ndimage import median_filter

from station.calibration.pose import Floats
from station.calibration.rig import Drive

MAX_SCALE_ERROR = 0.02
"""Smaller errors are corrected in the poses. Larger ones also leave gaps in the grid, or overrun the arm's limits."""
MAX_SCATTER_DEG = 1.0
MAX_ZERO_DEG = 2.0
MIN_JUMP_DEG = 1.0


def drive_faults(name: str, drive: Drive, commanded: Floats, errors: Floats) -> list[str]:
    """`name` is table or arm; `errors` are its stops' deviations from `drive`, in the order taken."""
    faults, ratio = [], abs(drive.scale)
    if drive.scale < 0:
        way = "turns clockwise, seen from above," if name == "table" else "lowers the camera"
        faults.append(f"the {name} {way} as its angle rises; flip {name}.reversed in station.yaml")
    slip = _slip(commanded, errors)
    # A slip bends the fitted ratio a little, too.
    if abs(ratio - 1) > (0.15 if slip else MAX_SCALE_ERROR):
        faults.append(
            f"the {name} turns {ratio:.3f} degrees for each one commanded; multiply its steps a degree by "
            f"{1 / ratio:.4g} ($100 for X or $101 for Y on GRBL, M92 on Marlin), after checking its microsteps and belt"
        )
    if slip:
        faults.append(f"the {name} slips: {slip}; tighten its belt and pulley, or lower {name}.speed_deg_s")
    return faults


def _slip(commanded: Floats, errors: Floats) -> str | None:
    if len(errors) >= 6:
        # A slip lasts, so it survives a running median, as one bad stop does not.
        steps = np.abs(np.diff(median_filter(errors, 3, mode="mirror")))
        if steps.max() > max(MIN_JUMP_DEG, 9 * np.median(np.abs(np.diff(errors)))):
            return f"its angle jumps by {steps.max():.1f} degrees on the way to {commanded[steps.argmax() + 1]:g}"
    if errors.std() > MAX_SCATTER_DEG:
        return f"its stops scatter by {errors.std():.1f} degrees"
    return None


def lone_errors(errors: Floats) -> list[int]:
    """Stops far from where both neighbours agree: a photo with the wrong angle, or one taken while moving."""
    apart = np.abs(errors - median_filter(errors, 3, mode="mirror"))
    lone = np.flatnonzero(apart > max(2 * MIN_JUMP_DEG, 9 * np.median(np.abs(np.diff(errors)))))
    lone = lone[np.abs(errors - np.median(errors))[lone] > MIN_JUMP_DEG]
    return [int(index) for index in lone] if len(lone) <= len(errors) / 10 else []


def drive_warnings(name: str, drive: Drive) -> list[str]:
    if drive.backlash_deg < 0.75:  # The presets take up 1 degree.
        return []
    needed = np.ceil(1.5 * drive.backlash_deg)
    return [
        f"the {name} has {drive.backlash_deg:.1f} degrees of backlash; set {name}.backlash_deg to {needed:g} or more"
    ]


def zero_warnings(zero_deg: float) -> list[str]:
    if abs(zero_deg) <= MAX_ZERO_DEG:
        return []
    return [
        f"the arm stands at {zero_deg:.1f} degrees when told 0. Calibrated poses allow for it; to make the grid true "
        f"as well, add {zero_deg:.1f} to arm.start_deg, arm.min_deg and arm.max_deg, and calibrate again"
    ]
