"""Which answer stands for which true object, and how far off its pose is."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from station.answers import Found
from station.calibration.pose import angle_between, wrap_signed
from station.calibration.symmetry import angle_under
from station.evaluation.truth import Box, TrueObject
from station.photos import sides_of

MIN_OVERLAP = 0.5
MAX_SHIFT_PX = 10.0
MAX_SCALE_PERCENT = 10.0
MAX_ROTATION_DEG = 15.0
SMALL_PHOTO_PX = 640
SMALL_OBJECT_PX = 128


def match(truth: Sequence[TrueObject], answers: Sequence[Found], *, any_name: bool = False) -> list[Found | None]:
    """For each true object, the answer of its name that covers its box, or is nearest if it has none.

    No answer is used twice.
    """
    free = list(answers)
    matches: list[Found | None] = [None] * len(truth)
    # Objects with a box choose first: those without would take any answer of their name.
    for place, true in sorted(enumerate(truth), key=lambda entry: entry[1].box is None):
        fits = [(_fit(true, found), -index) for index, found in enumerate(free) if any_name or found.name == true.name]
        if fits and (true.box is None or max(fits)[0] >= MIN_OVERLAP):
            matches[place] = free.pop(-max(fits)[1])
    return matches


def pose_errors(true: TrueObject, found: Found) -> dict[str, float]:
    """The errors that the truth allows to be measured. An angle that it leaves out counts as right."""
    pose = found.pose
    known, errors = replace(pose, **true.pose), {}
    if true.pose.keys() & {"phi_x", "phi_y", "phi_z"}:
        errors["rotation_deg"] = angle_between(pose.rotation, known.rotation)
        errors["rotation_symmetric_deg"] = angle_under(pose.rotation, known.rotation, found.symmetry)
    for angle in ("phi_x", "phi_y"):
        if angle in true.pose:
            errors[f"{angle}_deg"] = abs(wrap_signed(getattr(pose, angle) - true.pose[angle]))
    if true.pose.keys() & {"t_x", "t_y"}:
        errors["shift_px"] = math.hypot(pose.t_x - known.t_x, pose.t_y - known.t_y)
    if "t_z" in true.pose:
        errors["scale_percent"] = 100 * abs(pose.t_z / known.t_z - 1)
    return errors


def pose_is_right(true: TrueObject, found: Found, photo: Path, *, symmetric: bool = False) -> bool:
    """With `symmetric`, any rotation will do that looks the same by the answer's own symmetry."""
    errors, known = pose_errors(true, found), replace(found.pose, **true.pose)
    # Rounded, so that an error of exactly the tolerance is within it.
    if round(errors.get("rotation_symmetric_deg" if symmetric else "rotation_deg", 0), 6) > MAX_ROTATION_DEG:
        return False
    if round(errors.get("scale_percent", 0), 6) > MAX_SCALE_PERCENT:
        return False
    shift = max(abs(found.pose.t_x - known.t_x), abs(found.pose.t_y - known.t_y))
    return shift <= MAX_SHIFT_PX or shift <= MAX_SHIFT_PX * _enlargement(true.box or found.box, photo)


def _enlargement(box: Box, photo: Path) -> float:
    """How much the photo could be shrunk before either it or the object is of the size that the 10 px are for."""
    return min(max(sides_of(photo)) / SMALL_PHOTO_PX, max(box[2:]) / SMALL_OBJECT_PX)


def _fit(true: TrueObject, found: Found) -> float:
    if true.box is None:
        errors = pose_errors(true, found)
        return -errors.get("shift_px", errors.get("rotation_deg", 0))
    (ax, ay, aw, ah), (bx, by, bw, bh) = found.box, true.box
    both = max(0, min(ax + aw, bx + bw) - max(ax, bx)) * max(0, min(ay + ah, by + bh) - max(ay, by))
    return both / (aw * ah + bw * bh - both)
