"""What goes into a fit, and the evidence that comes out of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from station.calibration.boards import Board
from station.calibration.corners import Flags
from station.calibration.detection import Miss, Sighting
from station.calibration.pose import Floats
from station.calibration.solver import rms
from station.errors import StationError

Direction = Literal[1, -1]
Approach = tuple[Direction, Direction]
"""How the arm and the table last moved: 1 towards higher commanded angles, -1 towards lower."""
RISING: Approach = (1, 1)

Z95 = 1.96


@dataclass(frozen=True)
class View:
    """One picture. A camera fit ignores the angles."""

    name: str
    seen: Sighting | Miss
    phi_x: float | None = None
    """As commanded; None on a rig without an arm."""
    phi_y: float = 0.0
    """As commanded, and not wrapped: the second turn runs from 360 to 720."""
    approach: Approach = RISING


@dataclass(frozen=True, kw_only=True)
class Estimate:
    value: float
    std: float

    def holds(self, truth: float) -> bool:
        """Whether its 95 % interval does."""
        return abs(truth - self.value) <= Z95 * self.std


@dataclass(frozen=True, kw_only=True)
class ViewRecord:
    name: str
    phi_x: float | None
    phi_y: float
    approach: Approach
    rejected: str | None = None
    ids: list[int] = field(default_factory=list)
    pixels: list[tuple[float, float]] = field(default_factory=list)
    residuals: list[tuple[float, float]] = field(default_factory=list)
    outliers: list[int] = field(default_factory=list)
    """The ids that the fit left aside."""
    rms_px: float | None = None
    held_out_px: float | None = None
    table_error_deg: float | None = None
    """The measured table angle less the fitted model's."""
    arm_error_deg: float | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    board: str
    rms_px: float
    rms_all_px: float
    """With the outliers of the views in use."""
    held_out_px: float
    """Each view against a fit made without it."""
    estimates: dict[str, Estimate]
    views: list[ViewRecord]
    warnings: list[str]

    @property
    def used(self) -> list[ViewRecord]:
        return [view for view in self.views if not view.rejected]


class Refusal(StationError):
    """The views do not suffice. `rejected` says why each of those that were left out was."""

    def __init__(self, message: str, views: Sequence[View]) -> None:
        super().__init__(message)
        self.rejected = [(view.name, view.seen.reason) for view in views if isinstance(view.seen, Miss)]


class Points:
    """The corners of all usable views, end to end."""

    def __init__(self, views: Sequence[View], board: Board) -> None:
        self.board, self.every = board, list(views)
        self.views = [view for view in views if isinstance(view.seen, Sighting)]
        self.sightings = [view.seen for view in views if isinstance(view.seen, Sighting)]
        self.size = self.sightings[0].size
        self.ids = np.concatenate([seen.ids for seen in self.sightings])
        self.pixels = np.concatenate([seen.pixels for seen in self.sightings])
        self.on_piece = board.points(self.ids)
        self.view_of = np.repeat(np.arange(len(self.views)), [len(seen.ids) for seen in self.sightings])
        self.piece_numbers, self.piece_of = np.unique(board.pieces(self.ids), return_inverse=True)

    def evidence(
        self,
        residuals: Floats,
        held_out: Floats,
        inliers: Flags,
        estimates: dict[str, Estimate],
        warnings: list[str],
        errors_deg: Sequence[tuple[float | None, float]] = (),
    ) -> Evidence:
        """`errors_deg`: of the arm and the table, in each usable view."""
        records, index = [], -1
        for view in self.every:
            record = ViewRecord(name=view.name, phi_x=view.phi_x, phi_y=view.phi_y, approach=view.approach)
            if isinstance(view.seen, Miss):
                records.append(replace(record, rejected=view.seen.reason))
                continue
            own = self.view_of == (index := index + 1)
            record = replace(
                record,
                ids=self.ids[own].tolist(),
                pixels=_pairs(self.pixels[own]),
                residuals=_pairs(residuals[own]),
                outliers=self.ids[own & ~inliers].tolist(),
            )
            if (kept := own & inliers).any():
                arm, table = errors_deg[index] if errors_deg else (None, None)
                record = replace(record, rms_px=rms(residuals[kept]), held_out_px=rms(held_out[kept]))
                records.append(replace(record, arm_error_deg=arm, table_error_deg=table))
            else:
                reason = (
                    f"lies {rms(residuals[own]):.1f} px from the fit; is it blurred, or did the board bend or move?"
                )
                records.append(replace(record, rejected=reason))
        return Evidence(
            board=str(self.board),
            rms_px=rms(residuals[inliers]),
            rms_all_px=rms(residuals[np.isin(self.view_of, self.view_of[inliers])]),
            held_out_px=rms(held_out[inliers]),
            estimates=estimates,
            views=records,
            warnings=warnings,
        )


def _pairs(values: Floats) -> list[tuple[float, float]]:
    return [(x, y) for x, y in values.round(4).tolist()]


def estimates_of(names: Sequence[str], values: Floats, covariance: Floats) -> dict[str, Estimate]:
    spreads = np.sqrt(np.maximum(np.diag(covariance), 0))
    return {n: Estimate(value=float(v), std=float(s)) for n, v, s in zip(names, values, spreads, strict=True)}


def require_at_most(count: int, limit: int) -> None:
    if count > limit:
        raise StationError(f"{count:,} photos are more than the {limit:,} that one fit takes; keep a varied few")


def usable(views: Sequence[View], board: Board, least: int) -> Points:
    """Without pictures of an odd size, and without copies, which would count the same evidence twice."""
    sizes = Counter(view.seen.size for view in views if isinstance(view.seen, Sighting))
    usual = max(sizes, key=sizes.__getitem__, default=(0, 0))
    checked: list[View] = []
    firsts: dict[object, View] = {}
    for view in views:
        if isinstance(seen := view.seen, Sighting):
            first = firsts.setdefault((seen.pixels.tobytes(), view.phi_x, view.phi_y, view.approach), view)
            if seen.size != usual:
                reason = f"is {seen.size[0]} x {seen.size[1]}, but most are {usual[0]} x {usual[1]}"
                view = replace(view, seen=Miss(reason))
            elif first is not view:
                view = replace(view, seen=Miss(f"is the same picture as {first.name}"))
        checked.append(view)
    count = sum(isinstance(view.seen, Sighting) for view in checked)
    others = Counter(view.seen.instead for view in views if isinstance(view.seen, Miss) and view.seen.instead)
    for other, votes in others.most_common(1):
        # A few matches among many photos of a larger board are parts of it.
        if count < least or (votes > count and other.corner_count > board.corner_count):
            counted = "; a chessboard is counted by inner corners, not squares" * (board.kind == "chessboard")
            raise Refusal(f"the photos do not show {board}{counted}; try --board {other}", checked)
    if count < least:
        raise Refusal(f"{board} is usable in {count} of {len(views)} photos; at least {least} are needed", checked)
    return Points(checked, board)
