"""From a hypothesis on a canvas to a continuous pose and an outline in the photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.answers import Polygon
from station.calibration.pose import Floats, Pose, centre_of, wrap_signed, wrap_turn
from station.paper.features import CELLS
from station.paper.likelihood import ROLL_STEP_DEG, SIZE_STEP, Words, moved
from station.paper.model import NODE_DEG, RING
from station.paper.search import Hypothesis, fit_at
from station.photos import Pixels
from station.views.middle import middle_at
from station.warping import chained

_SMALLEST_BORDER = 12  # square pixels of the model


@dataclass(frozen=True, eq=False)
class Footprint:
    """A hypothesis's silhouette, and where it lies."""

    cells: Pixels
    photo_from_cells: Floats

    def share_under(self, other: "Footprint") -> float:
        """The share of the smaller of the two that both cover."""
        other_from_own = chained(np.asarray(cv2.invertAffineTransform(other.photo_from_cells)), self.photo_from_cells)
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        both = np.count_nonzero(self.cells * cv2.warpAffine(other.cells, other_from_own, self.cells.shape, flags=flags))
        others = np.count_nonzero(other.cells) / (other_from_own[0, :2] ** 2).sum()
        return float(both / max(min(np.count_nonzero(self.cells), others), 1))


def footprint(hypothesis: Hypothesis) -> Footprint:
    model, (node, x, y, roll, size) = hypothesis.model, hypothesis.place
    side, cell = model.silhouettes.shape[1], CELLS[-1]
    model_from_cells = np.column_stack([cell * np.eye(2), [cell * (1 - side) / 2] * 2])
    photo_from_cells = chained(_photo_from_model(hypothesis, x, y, roll, size), model_from_cells)
    return Footprint(np.unpackbits(model.silhouettes[node], axis=1, count=side), photo_from_cells)


def refined(hypothesis: Hypothesis, seen: Words) -> Pose:
    return pose_at(hypothesis, _between_steps(hypothesis, seen))


def pose_at(hypothesis: Hypothesis, offsets: Sequence[float] = (0.0,) * 6) -> Pose:
    """`offsets` are parts of a step along each axis of the search."""
    model, canvas, (node, x, y, roll, size) = hypothesis.model, hypothesis.canvas, hypothesis.place
    up, around, right, down, turned, grown = offsets
    phi_x = float(np.interp(node // RING + up, np.arange(len(model.elevations)), model.elevations))
    phi_y = wrap_turn(NODE_DEG * (node % RING + around))
    photo_from_model = _photo_from_model(hypothesis, x + right, y + down, roll + turned, size + grown)
    origin = photo_from_model @ (*(-model.zoom * middle_at(model.middle, phi_x, phi_y)), 1)
    t_x, t_y = (origin - centre_of(canvas.photo.shape[1], canvas.photo.shape[0])).tolist()
    return Pose(
        t_x=t_x,
        t_y=t_y,
        t_z=canvas.t_z * SIZE_STEP ** (size + grown),
        phi_x=phi_x,
        phi_y=phi_y,
        phi_z=wrap_signed(canvas.phi_z + ROLL_STEP_DEG * (roll + turned)),
    )


def _photo_from_model(hypothesis: Hypothesis, x: float, y: float, roll: float, size: float) -> Floats:
    turn = np.asarray(cv2.getRotationMatrix2D((0, 0), ROLL_STEP_DEG * roll, SIZE_STEP**size), np.float64)
    turn[:, 2] = x - 0.5, y - 0.5
    return chained(hypothesis.canvas.photo_from_canvas, turn)


def _between_steps(hypothesis: Hypothesis, seen: Words) -> list[float]:
    """Along each of the six axes, where a parabola through the neighbouring qualities has its top."""
    place, (rolls, smallest, largest) = hypothesis.place, hypothesis.canvas.freedom
    free = (True, True, True, True, rolls > 0, smallest < place[4] < largest)
    offsets = [0.0] * 6
    for axis in np.flatnonzero(free).tolist():
        along = np.eye(6, dtype=np.int64)[axis]
        places = [moved(place, steps * along, 1, len(hypothesis.model.areas)) for steps in (-1, 0, 1)]
        # Only the finest scale tells single pixels apart.
        levels = [len(CELLS) - 1] if axis in (2, 3) else range(len(CELLS))
        before, here, after = (sum(fit_at(hypothesis, at, level, seen) for level in levels) for at in places)
        if len(set(places)) == 3 and (bend := before - 2 * here + after) < 0:
            offsets[axis] = min(max((before - after) / (2 * bend), -0.75), 0.75)
    return offsets


def outline(hypothesis: Hypothesis) -> tuple[Polygon, ...]:
    shape, cell = footprint(hypothesis), CELLS[-1]
    # Enlarged first, because a border runs through the centres of its outermost pixels.
    fine = cv2.blur(cv2.resize(255 * shape.cells, None, fx=cell, fy=cell), (3, 3))
    fine = np.asarray(fine > fine.max() / 2, np.uint8)
    borders = sorted(cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    kept = [borders[-1], *(border for border in borders[:-1] if cv2.contourArea(border) >= _SMALLEST_BORDER)]
    matrix, shift = shape.photo_from_cells[:, :2].T, shape.photo_from_cells[:, 2]
    corners = (((cv2.approxPolyDP(border, 0.9, True)[:, 0] + 0.5) / cell - 0.5) @ matrix + shift for border in kept)
    return tuple(tuple(map(tuple, points.tolist())) for points in corners)
