"""From guesses to a few refined placements, each with the measures by which it is judged."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from station.calibration.pose import Floats
from station.learned.comparing import pixel_fits, token_fits
from station.learned.gradients import RADII_PX, contrasts
from station.learned.guessing import Sweep
from station.learned.model import Templates
from station.learned.network import Singles
from station.learned.placements import RADIUS, X, Y, distinct
from station.learned.refining import refine
from station.photos import Pixels

_FOCI = (np.array([2.0, 2.0, 1.5, 1.2]), np.array([2.2, 1.8, 1.4, 1.0]), np.array([2.0, 1.4, 1.0]))
_KEPT = (1, 0.35, 0.12)
_APART_DEG = 8.0
_TOKEN_WEIGHT = 0.25
_BORDER = 5
"""Pixels around a window, so that an edge at the photo's border can still look both ways."""


class Verified(NamedTuple):
    placements: Floats
    measures: Singles


class _Window(NamedTuple):
    colours: Singles
    field: Singles
    place: Floats
    """Its corner and its pixel's size in the photo."""


def verify(pixels: Pixels, swept: Sweep, templates: Templates, placements: Floats) -> Verified:
    """Ever fewer of the placements go on to the finer sizes."""
    proposal, turns, usual = swept.proposal, templates.turns, templates.perspective
    kept, votes = [math.ceil(share * len(placements)) for share in _KEPT], proposal.chances.sum() + 2
    windows: list[_Window] = []
    for level, points in enumerate((templates.coarse_edges, templates.middle_edges, templates.fine_edges)):
        windows.append(window := _window(pixels, placements, RADII_PX[level]))
        edges = refine(placements, turns, points, usual, window.field, window.place, _FOCI[level])
        tokens = token_fits(
            placements, turns, templates.regions, proposal.places, proposal.chances, swept.evidence, proposal.regions
        )
        if level + 1 < len(kept):
            scores = _standing(edges) + _TOKEN_WEIGHT * tokens[:, 0] / math.sqrt(votes)
            placements = distinct(placements, scores, kept[level + 1], _APART_DEG)
    window = windows[1]
    coarser = refine(placements, turns, templates.middle_edges, usual, window.field, window.place, np.empty(0))
    seen = pixel_fits(placements, turns, templates.pictures, templates.depths, usual, window.colours, window.place)
    tokens[:, 0] /= votes
    radii = placements[:, RADIUS]
    drift = np.abs(np.log(radii / proposal.radius)), np.hypot(*(placements[:, [X, Y]] - proposal.middle).T) / radii
    measures = [
        tokens,
        *_edge_measures(edges),
        *_edge_measures(coarser),
        seen,
        *drift,
        np.log(radii.clip(max=60)),
        *_gaps(edges),
    ]
    return Verified(placements, np.column_stack(measures).astype(np.float32))


def _standing(edges: Floats) -> Floats:
    """How far the edges' match stands out from what clutter gives."""
    rim, rims, inner, inners = edges.T[:4]
    return np.asarray((rim - 0.15 * rims + 1.5 * (inner - 0.08 * inners)) / np.sqrt(rims + inners + 5))


def _edge_measures(edges: Floats) -> list[Floats]:
    rim, rims, inner, inners = edges.T[:4]
    return [rim / (rims + 3), inner / (inners + 3), np.log(inners + 3), _standing(edges)]


def _gaps(edges: Floats) -> list[Floats]:
    """How far parts of the rim match less than the whole, as they do on another object of a like shape."""
    usual = edges[:, :1] / (edges[:, 1:2] + 3)
    lacks = usual - (edges[:, 4::2] + 2 * usual) / (edges[:, 5::2] + 2)
    eighths = np.sort(lacks[:, 1:], axis=1)
    return [lacks[:, 0], edges[:, 5] / (edges[:, 1] + 3), eighths[:, -1], eighths[:, -3], eighths[:, 0]]


def _window(pixels: Pixels, placements: Floats, radius_px: float) -> _Window:
    """The part of the photo around some placements, at a size where their radius is `radius_px`."""
    middles, radii = placements[:, [X, Y]], placements[:, [RADIUS]]
    pitch, size = float(np.sort(radii, axis=None)[len(radii) // 2]) / radius_px, np.array(pixels.shape[1::-1])
    low = ((middles - 1.2 * radii).min(axis=0) - 2 * pitch).clip(0, size - 1).astype(int)
    high = ((middles + 1.2 * radii).max(axis=0) + 2 * pitch).clip(low + 1, size).astype(int)
    part = pixels[low[1] : high[1], low[0] : high[0]]
    zoom = max(1 / pitch, 1 / min(part.shape[:2]))
    small = cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    colours = cv2.copyMakeBorder(small, _BORDER, _BORDER, _BORDER, _BORDER, cv2.BORDER_REPLICATE).astype(np.float32)
    return _Window(colours, contrasts(colours), np.array([*(low + (0.5 - _BORDER) / zoom - 0.5), 1 / zoom]))
