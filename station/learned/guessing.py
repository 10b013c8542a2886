"""First guesses at a pose: the views and rolls whose regions lie where the tokens see them."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32 as single

from station.calibration.pose import Floats
from station.calibration.symmetry import about
from station.learned.compiled import compiled
from station.learned.model import MARGIN, REGION_SIDE, REGIONS, Templates
from station.learned.network import Singles
from station.learned.placements import PERSPECTIVE, RADIUS, SIZE, X, Y, distinct
from station.learned.proposals import Proposal
from station.photos import Pixels

_ROLLS = 24
_GROWTHS = (-0.2, 0.0, 0.22)
"""Log sizes that are tried, against the proposal's."""
_DISTINCT_DEG = 19.0
_TILTS = np.array([about((math.cos(way), math.sin(way), 0), 20) for way in np.arange(6) * math.pi / 3])
_OTHER_SIDES = np.array(
    [about((0, 0, 1), angle) for angle in range(30, 360, 30)]
    + [about((math.cos(way), math.sin(way), 0), 180) for way in np.arange(6) * math.pi / 6]
)


class Sweep(NamedTuple):
    proposal: Proposal
    evidence: Singles
    """(N, REGIONS + 1): the log odds that each token gives for lying on each region, and 0 for lying outside."""
    scores: Singles
    """(rolls, views): their sums, at the proposal's place and size."""


def sweep(proposal: Proposal, templates: Templates) -> Sweep:
    chance = proposal.chances[:, None]
    evidence = np.zeros((len(chance), REGIONS + 1), np.float32)
    # A token may be covered, may mistake its region, or may belong to a neighbour of the same kind.
    inside = chance * (0.12 + 0.5 * REGIONS * proposal.regions) + (1 - chance) * 0.3
    evidence[:, :-1] = np.log(inside / (1 - 0.9 * chance))
    return Sweep(proposal, evidence, _scores(proposal, evidence, templates, 0))


def _scores(proposal: Proposal, evidence: Singles, templates: Templates, growth: float) -> Singles:
    # Any first few views are spread evenly, and refinement reaches the others.
    views = min(len(templates.turns), max(100, len(templates.turns) // 2))
    at = np.array([*proposal.middle, math.log(proposal.radius) + growth, 0])
    return np.asarray(_sweep(templates.regions, views, proposal.places, evidence, at))


def guesses(swept: Sweep, templates: Templates, count: int) -> Floats:
    """Placements, the best first."""
    proposal = swept.proposal
    sized = np.array([_scores(proposal, swept.evidence, templates, by) if by else swept.scores for by in _GROWTHS])
    scores = sized.max(axis=0).ravel()
    best = np.argpartition(-scores, min(4 * count, len(scores) - 1))[: 4 * count]
    rolls, views = np.divmod(best, swept.scores.shape[1])
    starts = np.column_stack(
        [2 * math.pi * rolls / _ROLLS, views, np.take(_GROWTHS, sized[:, rolls, views].argmax(axis=0))]
    )
    at = np.array([*proposal.middle, math.log(proposal.radius), templates.perspective])
    placements, climbed = _climb(templates.regions, templates.turns, starts, proposal.places, swept.evidence, at)
    return np.asarray(distinct(placements, climbed, count, _DISTINCT_DEG))


def variations(placement: Floats) -> Floats:
    """Second guesses. A good fit is often a little off, or has the right outline and the wrong side."""
    turn, varied = placement[:9].reshape(3, 3), np.tile(placement, (len(_TILTS) + len(_OTHER_SIDES) + 6, 1))
    varied[6:, :9] = np.concatenate([_TILTS @ turn, turn @ _OTHER_SIDES]).reshape(-1, 9)
    # A placement that fits a part of the object grows from that part.
    varied[:6, RADIUS] *= (0.85, 1.15, 1.2, 1.2, 1.2, 1.2)
    varied[2:6, [X, Y]] += 0.17 * placement[RADIUS] * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
    return varied


@compiled
def cells_under(places: Singles, at: Floats, out: np.ndarray) -> None:
    """Each token's cell in a view's regions; the corner, which is outside, if it has none.

    `at` holds x, y, the log of the radius, and the roll in radians.
    """
    zoom, half = REGION_SIDE / (2 * MARGIN) / math.exp(at[2]), single(REGION_SIDE / 2)
    cos, sin, x0, y0 = single(zoom * math.cos(at[3])), single(zoom * math.sin(at[3])), single(at[0]), single(at[1])
    for token in range(places.shape[1]):
        dx, dy = places[0, token] - x0, places[1, token] - y0
        x, y = cos * dx - sin * dy, sin * dx + cos * dy
        inside = max(abs(x), abs(y)) < single(REGION_SIDE / 2 - 0.01)
        out[token] = (np.int32(y + half) * REGION_SIDE + np.int32(x + half)) * inside


@compiled
def _sweep(regions: Pixels, views: int, places: Singles, evidence: Singles, at: Floats) -> Singles:
    scores, cells = np.zeros((_ROLLS, views), single), np.empty(len(evidence), np.uint32)
    for roll in range(_ROLLS):
        at[3] = 2 * math.pi * roll / _ROLLS
        cells_under(places, at, cells)
        for token in range(len(cells)):
            if cells[token]:
                seen, odds, sums = regions[cells[token]], evidence[token], scores[roll]
                for view in range(views):
                    sums[view] += odds[seen[view]]
    return scores


@compiled
def _fit(regions: Pixels, places: Singles, evidence: Singles, at: Floats, cells: np.ndarray) -> float:
    cells_under(places, at, cells)
    total = single(0)
    for token in range(len(cells)):
        total += evidence[token, regions[cells[token]]]
    return float(total)


@compiled
def _climb(
    regions: Pixels, turns: Floats, starts: Floats, places: Singles, evidence: Singles, start: Floats
) -> tuple[Floats, Floats]:
    placements, scores = np.empty((len(starts), SIZE)), np.empty(len(starts))
    cells, radius = np.empty(len(evidence), np.uint32), math.exp(start[2])
    for rank in range(len(starts)):
        at, view = start.copy(), int(starts[rank, 1])
        at[2], at[3], own = at[2] + starts[rank, 2], starts[rank, 0], regions[:, view]
        score = _fit(own, places, evidence, at, cells)
        for size in (0.14, 0.1, 0.07, 0.04):
            for axis in range(4):
                step = size * (radius if axis < 2 else 1)
                for sign in (1, -1):
                    at[axis] += sign * step
                    tried = _fit(own, places, evidence, at, cells)
                    if tried > score:
                        score = tried
                        break
                    at[axis] -= sign * step
        turn, cos, sin, placement = turns[view], math.cos(at[3]), math.sin(at[3]), placements[rank]
        for column in range(3):
            placement[column] = cos * turn[0, column] + sin * turn[1, column]
            placement[3 + column] = cos * turn[1, column] - sin * turn[0, column]
            placement[6 + column] = turn[2, column]
        placement[X], placement[Y], placement[RADIUS] = at[0], at[1], math.exp(at[2])
        placement[PERSPECTIVE], scores[rank] = start[3], score
    return placements, scores
