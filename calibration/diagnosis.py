"""The usual mistakes in a rig, each with the setting to change."""

import numpy as np
from scipy.ndimage import median_filter

from station.calibration.pose import Floats
from station.calibration.rig import Drive

MAX_SCALE_ERROR = 0.02
"""Smaller errors are corrected in the poses. Larger ones also leave gaps in the grid, or overrun the arm's limits."""
MAX_SCATTER_DEG = 1.0
MAX_ZERO_DEG = 2.0
MAX_JUMP_DEG = 2.0
"""A skipped tooth is about this or more. The play of a small geared motor can be half of it, and gets a warning."""

_UNRELATED_DEG = 20.0
_NOTED_SHARE = 0.25
"""Of these limits, from which on there is a warning."""


def drive_faults(name: str, drive: Drive, commanded: Floats, errors: Floats) -> list[str]:
    """`name` is table or arm; `errors` are its stops' deviations from `drive`, in the order taken."""
    if errors.std() > _UNRELATED_DEG:
        return [f"the {name}'s angles bear no relation to those commanded; check poses.csv, or its belt and pulley"]
    faults, ratio = [], abs(drive.scale)
    if drive.scale < 0:
        way = "turns clockwise, seen from above," if name == "table" else "lowers the camera"
        faults.append(f"the {name} {way} as its angle rises; flip {name}.reversed, or the signs in poses.csv")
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


def _slip(commanded: Floats, errors: Floats, share: float = 1.0) -> str | None:
    scatter = f"its stops scatter by {errors.std():.1f} degrees" if errors.std() > share * MAX_SCATTER_DEG else None
    return _jump(commanded, errors, share * MAX_JUMP_DEG) or scatter


def _jump(commanded: Floats, errors: Floats, least_deg: float) -> str | None:
    if len(errors) < 6:
        return None
    # A slip lasts, so it survives a running median, as one bad stop does not.
    steps = np.abs(np.diff(median_filter(errors, 3, mode="mirror")))
    if steps.max() <= max(least_deg, 9 * np.median(np.abs(np.diff(errors)))):
        return None
    return f"its angle jumps by {steps.max():.1f} degrees on the way to {commanded[steps.argmax() + 1]:g}"


def lone_errors(errors: Floats) -> list[int]:
    """Stops far from where both neighbours agree: a photo with the wrong angle, or one taken while moving."""
    apart = np.abs(errors - median_filter(errors, 3, mode="mirror"))
    lone = np.flatnonzero(apart > max(MAX_JUMP_DEG, 9 * np.median(np.abs(np.diff(errors)))))
    lone = lone[np.abs(errors - np.median(errors))[lone] > MAX_JUMP_DEG / 2]
    return [int(index) for index in lone] if len(lone) <= len(errors) / 10 else []


def drive_warnings(name: str, drive: Drive, commanded: Floats, errors: Floats) -> list[str]:
    warnings = []
    if drive.backlash_deg > 0.75:  # The presets take up 1 degree.
        needed = f"set {name}.backlash_deg to {np.ceil(1.5 * drive.backlash_deg):g} or more"
        warnings.append(f"the {name} has {drive.backlash_deg:.1f} degrees of backlash; {needed}")
    if not _slip(commanded, errors) and (play := _slip(commanded, errors, _NOTED_SHARE)):
        warnings.append(f"the {name} has play or slips: {play}, and poses may be off by as much; check belt and gears")
    return warnings


def zero_warnings(zero_deg: float) -> list[str]:
    if abs(zero_deg) <= MAX_ZERO_DEG:
        return []
    return [
        f"the arm stands at {zero_deg:.1f} degrees when told 0. Calibrated poses allow for it; to make the grid true "
        f"as well, add {zero_deg:.1f} to arm.start_deg, arm.min_deg and arm.max_deg, and calibrate again"
    ]
