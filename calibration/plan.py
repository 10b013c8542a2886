"""The views that a rig takes of a board lying on its table, to calibrate camera and rig in one sweep."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from station.calibration.views import Approach, Direction

BUDGET_S = 280.0
LOWEST_DEG = 20.0
"""Below it, a lying board is too foreshortened to read."""
LEAD_DEG = 5.0
"""Every move is at least this long, so that it takes up any slack."""

_REVERSAL_DEG = 17.0


@dataclass(frozen=True)
class Stop:
    """Go straight there, with no move of the rig's own against backlash: `approach` then holds."""

    phi_x: float | None
    phi_y: float
    approach: Approach
    shoot: bool = True


def plan_views(
    arm_range: tuple[float, float] | None,
    *,
    table_deg_s: float = 20.0,
    arm_deg_s: float = 5.0,
    stop_s: float = 1.2,
    only: Sequence[float] = (),
) -> list[Stop]:
    """The fullest plan that fits `BUDGET_S`, or the least that serves. The table stays within 0 to 360.

    `arm_range` is None without an arm. `stop_s` covers speeding up, settling and one picture. `only` has the
    elevations of an arm that can take no others; each is visited, since no circle may join them.
    """
    sizes = [(7, 8), (6, 8), (5, 8), (4, 8), (4, 6), (3, 6)] if arm_range else [(2, 36), (2, 18), (1, 18)]
    for rings, views in sizes:
        floor, elevations = (min(only), sorted(only)) if only else _elevations(arm_range, rings)
        plan = _sweep(floor, elevations, views)
        if duration_s(plan, table_deg_s=table_deg_s, arm_deg_s=arm_deg_s, stop_s=stop_s) <= BUDGET_S:
            break
    return plan


def duration_s(plan: list[Stop], *, table_deg_s: float = 20.0, arm_deg_s: float = 5.0, stop_s: float = 1.2) -> float:
    """From angles of 0 and back to them, moving one axis at a time."""
    path = [(0.0, 0.0), *((stop.phi_x or 0.0, stop.phi_y) for stop in plan), (0.0, 0.0)]
    moves = sum(abs(b[0] - a[0]) / arm_deg_s + abs(b[1] - a[1]) / table_deg_s for a, b in pairwise(path))
    return moves + stop_s * len(plan)


def _sweep(floor: float | None, elevations: Sequence[float | None], views: int) -> list[Stop]:
    targets: list[tuple[float | None, float]] = []
    for ring, phi_x in enumerate(elevations):
        # Uneven steps, so that no wrong ratio can pass for the right one. Rings alternate, so the table never rewinds.
        steps = np.arange(views) + 0.4 * ((np.arange(views) + 3 * ring) * 0.618 % 1)
        angles = (2 * LEAD_DEG + steps * 340 / views).round(1).tolist()[:: -1 if ring % 2 else 1]
        angles.append(round(angles[-1] + (_REVERSAL_DEG if ring % 2 else -_REVERSAL_DEG), 1))
        if targets:  # The ring's first view keeps the table where it stands, and shows the arm's move alone.
            angles[0] = targets[-1][1]
            angles = [angles[0], *(angle for angle in angles[1:] if abs(angle - angles[0]) >= LEAD_DEG)]
        targets += [(phi_x, angle) for angle in angles]
    targets += [(phi_x, targets[-1][1]) for phi_x in sorted(set(elevations) - {None}, key=lambda x: -(x or 0))[1:]]
    plan = [Stop(floor, 0.0, (1, 1), shoot=False)]
    for phi_x, phi_y in targets:
        last = plan[-1]
        arm = _direction((phi_x or 0) - (last.phi_x or 0), last.approach[0])
        if (phi_x, phi_y) != (last.phi_x, last.phi_y):
            plan.append(Stop(phi_x, phi_y, (arm, _direction(phi_y - last.phi_y, last.approach[1]))))
    return plan


def _elevations(arm_range: tuple[float, float] | None, rings: int) -> tuple[float | None, list[float | None]]:
    """Where the arm starts, and one elevation a ring."""
    if arm_range is None:
        return None, [None] * rings
    low, high = arm_range[0], min(arm_range[1], 90.0)
    first = min(max(low + LEAD_DEG, min(LOWEST_DEG, high - 2 * LEAD_DEG)), high)
    count = min(rings, 1 + int((high - first) // LEAD_DEG))
    return max(low, first - LEAD_DEG), [float(x) for x in np.linspace(first, high, count).round(1).clip(low, high)]


def _direction(move: float, before: Direction) -> Direction:
    return before if move == 0 else 1 if move > 0 else -1
