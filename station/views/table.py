"""Telling the table from the object, when it lies wholly in the frame and so passed for a part of it at first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from station.views.regions import Region, grown, main_pieces, opened, pieces_of
from station.views.sweep import Changes

_TIP = 0.88
"""No object is taken to stand beyond this share of the table's radius."""
_RESTLESS = 1.5
_UNSTATED_ELEVATION_DEG = 35.0


@dataclass(frozen=True, eq=False)
class Table:
    """The widest thing in a ring's masks, which stays where it is and has something else on it."""

    load: Region
    """The sweep of what stands on it."""
    top: Region
    """Where it is, also behind the object."""
    radius: float
    is_disc: bool


def find_table(masks: Sequence[Region], sweep: Region, changes: Changes, phi_x: float | None) -> Table | None:
    """All pictures are upright. `phi_x` is None if the elevation is not known."""
    always = main_pieces(np.mean(masks, axis=0) > 0.7)
    # Marks on the backdrop that touch the table would spoil its outline; a thin table must survive their removal.
    smooth = opened(always, 7)
    if smooth.any(axis=0).sum() > 0.8 * always.any(axis=0).sum():
        always = smooth
    columns = np.flatnonzero(always.any(axis=0))
    if len(columns) < 24:
        return None
    radius = (np.ptp(columns) + 1) / 2
    across = np.abs(np.arange(always.shape[1]) - (columns[0] + columns[-1]) / 2) / radius
    tips = always & (across > _TIP)
    if np.median(changes.motion[tips]) > _RESTLESS:
        return None
    rows = np.arange(len(always))[:, None]
    level = float(np.nonzero(tips)[0].mean())
    depth = max(float(np.flatnonzero(always.any(axis=1))[-1] - level), 1)
    moving = changes.moving(tips)
    rim = (across > _TIP) | ((rows > level) & (across**2 + ((rows - level) / depth) ** 2 > 1) & ~moving)
    labels = pieces_of(always & changes.calm(tips))[0]
    seeds = always & grown(rim, 3)
    top = np.isin(labels, labels[seeds]) & (labels > 0)
    load = changes.solid(sweep & ~rim & ~(grown(top, 2) & ~moving), moving)
    if not (load & always).any():
        return None

    # Late, as it takes longer to load than a small pass takes to mask, and most frames show no table.
    from scipy.stats import siegelslopes

    slant = math.sin(math.radians(_UNSTATED_ELEVATION_DEG if phi_x is None else abs(phi_x)))
    is_cut = columns[0] == 0 and columns[-1] == always.shape[1] - 1
    outer = np.flatnonzero(always.any(axis=0) & (across > 0.75) & (across < 0.95))
    first, last = always[:, outer].argmax(axis=0), len(always) - 1 - always[::-1, outer].argmax(axis=0)
    # An ellipse, and one with a side, curves up as it curves down. A dome or a bowl does not.
    middles, place = (first + last) / 2, across[outer]
    lopsided = abs(siegelslopes(middles, place)[0]) / radius if len(outer) > 5 else np.inf
    thickness = tips.sum() / tips.any(axis=0).sum()
    # Seen from the side, a little roll leaves no row that runs along it.
    is_slab = 2 * radius > 0.9 * always.shape[1] and phi_x is not None and slant < 0.1 and thickness < 0.3 * radius
    is_disc = (
        (is_cut or is_slab or (thickness < (0.7 * slant + 0.3) * radius and lopsided < 0.25))
        and depth < (slant + 0.35) * radius
        and (is_slab or always[round(level + 0.7 * depth)].sum() > 1.1 * radius)
        and np.nonzero(load & always)[0].mean() < level + 0.3 * slant * radius
    )
    height = depth if phi_x is None else max(depth, (slant + 0.05) * radius)
    return Table(load, always & (across**2 + ((rows - level) / height) ** 2 < 1.1), float(radius), bool(is_disc))
