"""Whether a further pass shows the object standing as it did in the first, at which angle, and at which size."""

import math
from dataclasses import dataclass
from statistics import median
from uuid import uuid4

import cv2
import numpy as np

from station.calibration.pose import wrap_signed
from station.capture.anchors import Disturbed, Judge, requested, stored_view
from station.capture.likeness import Sketch, refine, sweep
from station.capture.outline import is_cut, outlined
from station.capture.pilot import Pilot
from station.capture.plan import Plan
from station.photos import Pixels
from station.progress import Progress
from station.views.stops import photo_of
from station.warping import warped
from station.workspace.passes import Pass
from station.workspace.records import Frame

_SIDE, _ROOT_AREA = 96, 36
"""A portrait's side, and the root of its silhouette's area."""
_ALIKE = 0.08
"""One minus the correlation. Another distance alone stays below it, another side of an object above."""
_SAME_DEG = 1.0


@dataclass(frozen=True)
class Relation:
    axes: str = ""
    turned_deg: float = 0.0
    t_z: float = 100.0


@dataclass(frozen=True)
class _Portrait:
    """The object alone, centred and at a set size, so that zoom and aim count for nothing."""

    values: Sketch
    root_area: float

    def error(self, other: "_Portrait | None") -> float:
        return 1.0 if other is None else 1 - float(np.sum(self.values * other.values))


def relate(pilot: Pilot, plan: Plan, earlier: Pass, progress: Progress) -> Relation:
    """By four sides of the earlier pass. If no table angle shows them all, the new pass has axes of its own."""
    relation = _by_outline(pilot, plan, earlier, progress)
    if relation.axes != earlier.info.axes and _is_untouched(pilot, plan, earlier):
        return Relation(earlier.info.axes, earlier.info.turned_deg, earlier.info.t_z)
    return relation


def _is_untouched(pilot: Pilot, plan: Plan, earlier: Pass) -> bool:
    """Whether whole pictures are as they were. That needs no outline, which a visible table spoils."""
    frames = [frame for frame in _four(earlier, plan) if frame.exposure and frame.light in plan.config.lamps.lights]
    judge = Judge(pilot)
    try:
        for frame in frames:
            phi_x, phi_y = requested(frame)
            pilot.lift(min(max(phi_x, plan.elevations[0]), plan.elevations[-1]))
            judge.require({frame.light: stored_view(earlier, frame)}, phi_y)
    except Disturbed:
        return False
    return bool(frames)


def _by_outline(pilot: Pilot, plan: Plan, earlier: Pass, progress: Progress) -> Relation:
    rig, apart = pilot.rig, Relation(axes=uuid4().hex[:8])
    sides = _sides(earlier, plan)
    if not sides:
        return apart
    light = sides[0][0].light if sides[0][0].light in rig.config.lamps.lights else plan.lights[0]
    low, high = plan.elevations[0], plan.elevations[-1]
    elevation = min(max(sides[0][0].pose.phi_x, low), high)
    pilot.lift(min(plan.config.only_elevations or [elevation], key=lambda angle: abs(angle - elevation)))

    def seen(frame: Frame, turned_deg: float) -> _Portrait | None:
        angle = (frame.pose.phi_y - turned_deg) % 360
        if pilot.reachable(angle) is None:
            return None
        pilot.turn(angle)
        return _portrait(pilot.glance(light))

    def error_at(angle_deg: float) -> float:
        return sides[0][1].error(seen(sides[0][0], -angle_deg))

    def overall(angle_deg: float) -> float:
        return sum(stored.error(seen(frame, -angle_deg)) for frame, stored in sides)

    def fits(angle_deg: float) -> tuple[float, Relation]:
        turned = 0.0 if abs(wrap_signed(angle_deg)) < _SAME_DEG else round(wrap_signed(-angle_deg), 3)
        pairs = [(frame, stored, seen(frame, turned)) for frame, stored in sides]
        sizes = [frame.pose.t_z * live.root_area / stored.root_area for frame, stored, live in pairs if live]
        size, same = median(sizes or [100]), median(frame.pose.t_z for frame, _ in sides)
        relation = Relation(earlier.info.axes, turned, same if abs(size / same - 1) < 0.01 else round(size, 2))
        return max(stored.error(live) for _, stored, live in pairs), relation

    error, relation = fits(0)
    # An untouched object shows all four sides almost exactly. Anything less may be a similar side.
    if error > _ALIKE / 40 and rig.table.motorised:
        starts = [refine(error_at, error_at(0), 0), *sweep(error_at, 0, progress)]
        error, best = min((fits(angle)[0], angle) for _, angle in starts)
        # Another distance makes one side seem turned. Over all four, that cancels.
        if error <= 2 * _ALIKE:
            error, relation = fits(refine(overall, overall(best), best, (2, 1, 0.5))[1])
    return relation if error <= _ALIKE else apart


def _four(earlier: Pass, plan: Plan) -> list[Frame]:
    """Of the elevation nearest 30 degrees that the rig can take, which shows both outline and top."""
    waiting, only = earlier.unconfirmed(), plan.config.only_elevations
    spans = [(angle, angle) for angle in only] if only else [(plan.elevations[0], plan.elevations[-1])]
    frames = [
        frame
        for frame in earlier.frames()
        if frame.file not in waiting
        and not frame.pose.phi_z
        and any(low - 0.5 <= frame.pose.phi_x <= high + 0.5 for low, high in spans)
    ]
    if not frames:
        return []
    first = min(frames, key=lambda frame: (round(abs(frame.pose.phi_x - 30)), frame.light != plan.lights[0]))
    ring = [frame for frame in frames if abs(frame.pose.phi_x - first.pose.phi_x) < 0.2 and frame.light == first.light]
    nearest = (min(ring, key=lambda frame: abs(wrap_signed(frame.pose.phi_y - side))) for side in range(0, 360, 90))
    return list({frame.file: frame for frame in nearest}.values())


def _sides(earlier: Pass, plan: Plan) -> list[tuple[Frame, _Portrait]]:
    sides = []
    for frame in _four(earlier, plan):
        if portrait := _portrait(photo_of(earlier, frame).pixels):
            sides.append((frame, portrait))
    return sides


def _portrait(pixels: Pixels) -> _Portrait | None:
    """None if the object cannot be told from its backdrop, or is cut by the frame."""
    small, mask = outlined(pixels, 640)
    moments = cv2.moments(mask, binaryImage=True)
    if moments["m00"] < 50 or is_cut(mask):
        return None
    root_area = math.sqrt(moments["m00"])
    step = root_area / _ROOT_AREA
    x, y = (moments[key] / moments["m00"] - step * _SIDE / 2 for key in ("m10", "m01"))
    alone = small * mask[..., None]
    values = cv2.GaussianBlur(
        warped(alone, np.array([[step, 0, x], [0, step, y]]), (_SIDE, _SIDE)).astype(np.float32), (0, 0), 1.2
    )
    inside = values.max(axis=2) > 4
    # Less the object's mean, or any two shapes of one size would correlate well.
    values = (values - values[inside].mean()) * inside[..., None]
    return _Portrait(
        np.asarray(values / (np.linalg.norm(values) + 1e-6), np.float32), root_area * pixels.shape[1] / small.shape[1]
    )
