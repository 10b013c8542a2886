"""The ways in which one pass's body can lie in another's: a search of all rotations, and the fit of the best.

A motion is a 4 x 4 similarity, fixed_from_moving. Colours and hulls find it; the outlines' common tangents, which owe
nothing to a hull, hold it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from station.calibration.pose import Floats
from station.calibration.rigid import moved, rigid
from station.views.cameras import touch
from station.views.skin import Skin
from station.views.solid import Solid

_TURNS, _STARTS, _APART_DEG = 6000, 120, 18
"""No rotation is more than about 11 degrees from one of the turns."""
_POINTS = (160, 320, 2000)
"""For the search, for settling its starts, and for the last fit."""
_PAIRS, _PROBE_CELLS = 240, 0.05
_COLOUR_NOISE = 0.04
_HULL_NOISE_CELLS, _TANGENT_NOISE_CELLS = 1.0, 0.2


@dataclass(frozen=True, eq=False)
class Contact:
    """Points of the moving skin, under each of several motions, against the fixed skin. Arrays are (motions, N)."""

    places: Floats
    nearest: NDArray[np.int32]
    heights: Floats
    """Above the fixed surface, in its cells."""
    own: Floats
    theirs: Floats
    """The two colours."""
    shared: Floats
    """From 0 to 1: how well both passes have seen the point."""

    @classmethod
    def of(cls, fixed: Skin, moving: Skin, motions: Floats, chosen: NDArray[np.intp], *, fine: bool) -> "Contact":
        turns = motions[:, :3, :3].mT
        places = moving.points[chosen] @ turns + motions[:, None, :3, 3]
        nearest = fixed.nearest(places)
        offsets, normals = places - fixed.points.take(nearest, axis=0), fixed.normals.take(nearest, axis=0)
        alike = np.einsum("kni,kni->kn", moving.normals[chosen] @ turns, normals) > 0.5 * scale_of(motions)[:, None]
        own, paint = (moving.fine, fixed.fine) if fine else (moving.coarse, fixed.coarse)
        nudge = np.einsum("knci,kni->knc", paint.slopes.take(nearest, axis=0), offsets.clip(-fixed.cell, fixed.cell))
        heights = np.einsum("kni,kni->kn", offsets, normals) / fixed.cell
        shared = moving.trust[chosen] * fixed.trust[nearest] * alike
        theirs = paint.values.take(nearest, axis=0) + nudge
        return cls(places, nearest, heights, np.broadcast_to(own.values[chosen], theirs.shape), theirs, shared)

    def shape_costs(self, slack_cells: float) -> Floats:
        """For each motion, from 0 to 1."""
        return np.asarray(np.mean(self.heights**2 / (self.heights**2 + slack_cells**2), axis=1))

    def colour_costs(self) -> Floats:
        """For each motion. Below 0 if the colours differ clearly less than those of unrelated points would."""
        weights = self.shared[..., None] / (self.shared.sum(axis=1)[:, None, None] + 1e-9)
        squares = (weights * (self.own - self.theirs) ** 2).sum(axis=(1, 2))
        means = sum(((weights * values).sum(axis=1) ** 2).sum(axis=1) for values in (self.own, self.theirs))
        spread = (weights * (self.own**2 + self.theirs**2)).sum(axis=(1, 2)) - means
        overlap = self.shared.mean(axis=1)
        return np.asarray((np.minimum(squares / (spread + _COLOUR_NOISE**2), 1) - 0.7) * overlap / (overlap + 0.1))


def scale_of(motions: Floats) -> Floats:
    return np.asarray(np.linalg.norm(motions[..., :3, 0], axis=-1))


def turn_of(motions: Floats) -> Floats:
    return np.asarray(motions[..., :3, :3] / scale_of(motions)[..., None, None])


def known_scale(fixed: Solid, moving: Solid) -> float | None:
    return moving.unit_mm / fixed.unit_mm if fixed.unit_mm and moving.unit_mm else None


def search(fixed: Solid, moving: Solid) -> Floats:
    """Motions that fit better than those near them, the best first."""
    here, there = fixed.skin, moving.skin
    turns = _turns().as_matrix() * (known_scale(fixed, moving) or here.radius / there.radius)
    motions, few = rigid(turns, here.middle - turns @ there.middle), there.sample(_POINTS[0])
    contacts = (Contact.of(here, there, part, few, fine=False) for part in np.split(motions, 20))
    shape, colour = np.hstack([(contact.shape_costs(4), contact.colour_costs()) for contact in contacts])
    # By shape alone too: on a plain object the colours are only its shading.
    starts = {
        *_apart(_turns(), shape + colour, _APART_DEG, _STARTS),
        *_apart(_turns(), shape, _APART_DEG, _STARTS // 2),
    }
    motions, more = motions[sorted(starts)], there.sample(_POINTS[1])
    for fine in [False] * 7 + [True] * 2:
        rows, misses = _surface_terms(here, Contact.of(here, there, motions, more, fine=fine), fine=fine)
        motions = _stepped(here, motions, rows[..., :6], misses)
    contact = Contact.of(here, there, motions, more, fine=True)
    costs = contact.shape_costs(1.5) + contact.colour_costs()
    kept = _apart(Rotation.from_matrix(turn_of(motions)), costs, _APART_DEG / 2, _STARTS)
    gaps = np.array([tangent_gap(fixed, moving, motion) for motion in motions[kept]])
    return np.asarray(motions[kept][(costs[kept] + gaps / (gaps + 2)).argsort()])


def refine(fixed: Solid, moving: Solid, motion: Floats, *, steps: int = 16) -> Floats:
    here, chosen = fixed.skin, moving.skin.sample(_POINTS[2])
    free, pairs = 6 if known_scale(fixed, moving) else 7, _pairs(fixed, moving, motion)
    probes = _moves(here, np.vstack([np.zeros(7), _PROBE_CELLS * np.eye(7)[:free]]))
    for _ in range(steps):
        rows, misses = _surface_terms(here, Contact.of(here, moving.skin, motion[None], chosen, fine=True), fine=True)
        gaps, *probed = (_gaps(fixed, moving, tried, pairs) / _TANGENT_NOISE_CELLS for tried in probes @ motion)
        weights = _robust(gaps**2)
        slopes = (np.array(probed) - gaps).T / _PROBE_CELLS * weights[:, None]
        # Neighbouring points repeat each other's errors, so each counts for less than a tangent.
        rows, misses = np.vstack([0.5 * rows[0, :, :free], slopes]), np.append(0.5 * misses[0], gaps * weights)
        before, motion = motion, _stepped(here, motion[None], rows[None], misses[None])[0]
        if np.abs(moved(motion - before, moving.skin.points[chosen])).max() < 0.01 * here.cell:
            break
    return motion


def tangent_gap(fixed: Solid, moving: Solid, motion: Floats) -> float:
    """Two views share two planes that touch the object. Most miss each other by less than this, in the fixed cells."""
    gaps = _gaps(fixed, moving, motion, _pairs(fixed, moving, motion))
    return float(np.quantile(np.abs(gaps), 0.75))


def _apart(turns: Rotation, costs: Floats, degrees: float, most: int) -> list[int]:
    """The cheapest, without those near a cheaper one."""
    quaternions, costs = turns.as_quat(), costs.copy()
    chosen: list[int] = []
    while len(chosen) < most and np.isfinite(costs).any():
        chosen.append(int(costs.argmin()))
        costs[np.abs(quaternions @ quaternions[chosen[-1]]) > np.cos(np.radians(degrees / 2))] = np.inf
    return chosen


@cache
def _turns() -> Rotation:
    """Evenly over all rotations: a spiral on the sphere of quaternions, with two unrelated periods."""
    steps = np.arange(_TURNS) + 0.5
    inner, outer = np.sqrt(steps / _TURNS), np.sqrt(1 - steps / _TURNS)
    one, other = inner * np.exp(2j * np.pi * steps / np.sqrt(2)), outer * np.exp(2j * np.pi * steps / 1.533751168755)
    return Rotation.from_quat(np.column_stack([one.real, one.imag, other.real, other.imag]))


def _surface_terms(fixed: Skin, contact: Contact, *, fine: bool) -> tuple[Floats, Floats]:
    """The weighted rows and misses of a Gauss-Newton step, with four for each point: its height and its colours."""
    slopes = (fixed.fine if fine else fixed.coarse).slopes.take(contact.nearest, axis=0) * fixed.cell
    slopes = np.concatenate([fixed.normals.take(contact.nearest, axis=0)[:, :, None], slopes], axis=2)
    heights, colours = contact.heights[..., None], contact.theirs - contact.own
    seen = 0.3 + 0.7 * fixed.trust[contact.nearest][..., None]
    shape = seen * _robust((heights / _HULL_NOISE_CELLS / 2) ** 2) / _HULL_NOISE_CELLS
    squares = (colours**2).sum(axis=2, keepdims=True) / (3 * _COLOUR_NOISE) ** 2
    paint = np.sqrt(contact.shared[..., None]) * _robust(squares) / _COLOUR_NOISE
    weights = np.concatenate([shape, paint.repeat(3, axis=2)], axis=2)
    slopes *= weights[..., None]
    arms = ((contact.places - fixed.middle) / fixed.radius)[:, :, None]
    rows = np.concatenate([slopes, np.cross(arms, slopes), (arms * slopes).sum(axis=3, keepdims=True)], axis=3)
    misses = np.concatenate([heights, colours], axis=2) * weights
    return rows.reshape(len(rows), -1, 7), misses.reshape(len(rows), -1)


def _robust(squares: Floats) -> Floats:
    return np.asarray(1 / np.sqrt(1 + squares))


def _stepped(fixed: Skin, motions: Floats, rows: Floats, misses: Floats) -> Floats:
    free = rows.shape[2]
    # The damping keeps at rest what neither shape nor colour can show.
    steps = -np.linalg.solve(rows.mT @ rows + np.eye(free), rows.mT @ misses[..., None])[..., 0]
    return np.asarray(_moves(fixed, np.pad(steps, ((0, 0), (0, 7 - free)))) @ motions)


def _moves(fixed: Skin, steps: Floats) -> Floats:
    """A step is a shift, a turn and a growth about the middle, each by how many cells it moves the surface."""
    shares = steps[:, 3:] * fixed.cell / fixed.radius
    turns = Rotation.from_rotvec(shares[:, :3]).as_matrix() * np.exp(shares[:, 3, None, None])
    return rigid(turns, fixed.middle - turns @ fixed.middle + steps[:, :3] * fixed.cell)


def _pairs(fixed: Solid, moving: Solid, motion: Floats) -> NDArray[np.intp]:
    """A view of each pass, looking neither along nor against each other."""
    counts = len(fixed.transforms), len(moving.transforms)
    pairs = np.random.default_rng(0).integers(counts, size=(2 * _PAIRS, 2))
    cosines = (fixed.transforms[pairs[:, 0], 2, :3] @ turn_of(motion) * moving.transforms[pairs[:, 1], 2, :3]).sum(1)
    return np.asarray(pairs[np.abs(cosines) < 0.88][:_PAIRS] + np.array([0, counts[0]]))


def _gaps(fixed: Solid, moving: Solid, motion: Floats, pairs: NDArray[np.intp]) -> Floats:
    transforms = np.concatenate([fixed.transforms, moving.transforms @ np.linalg.inv(motion) * scale_of(motion)])
    angles = touch(transforms, np.concatenate([fixed.slopes, moving.slopes]), pairs)[0]
    return np.asarray(angles * np.median(transforms[:, 2, 3]) / fixed.skin.cell)
