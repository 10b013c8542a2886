"""Finds the turns that leave an object looking the same, by comparing the views that they would exchange."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from station.calibration.pose import Floats, rotation
from station.calibration.symmetry import Symmetry, Turn
from station.views.looks import difference, look_of
from station.views.pairing import Circles, Pair, across
from station.views.spreading import spread
from station.views.view import View

_FOLDS = (0, *range(12, 1, -1))
"""The finest first. A still finer fold passes for round."""
_UP = np.array([0.0, 0.0, 1.0])
_ANCHORS, _OUTLINES = 200, 24
_MAX_SHAPE, _MAX_COLOUR = 0.015, 0.025
"""Shares of the object that may differ between two views that look the same."""


def symmetry_of(views: Sequence[View]) -> Symmetry:
    """At most two turns, the main one first. Only what the views show is claimed.

    The axes give directions: they pass through the object's middle, which need not be its origin.
    """
    if len(views) < 3:
        return ()
    seen = _Seen(_in_one_light(views))
    main = seen.turn_about(_UP, _FOLDS)
    if main is None or main.fold:
        # The object may stand crooked, or lie on its side.
        others = [seen.turn_about(axis, _finer(folds, main)) for axis, folds in seen.principal_axes()]
        main = min(filter(None, [main, *others]), key=lambda turn: _FOLDS.index(turn.fold), default=None)
    if main is None:
        return ()
    # Only a ball and a cube have more than a half turn across their main axis.
    folds = (main.fold, 2) if main.fold in (0, 4) else (2,)
    second = next(filter(None, (seen.turn_about(axis, folds) for axis in seen.axes_across(main))), None)
    return (main, second) if second else (main,)


def _finer(folds: Sequence[int], known: Turn | None) -> list[int]:
    return [fold for fold in folds if known is None or _FOLDS.index(fold) < _FOLDS.index(known.fold)]


def _in_one_light(views: Sequence[View]) -> list[View]:
    """The light with the most views; of equals the brightest, which has the least noise."""
    lights = defaultdict(list)
    for view in views:
        lights[view.frame.light].append(view)
    most = max(map(len, lights.values()))
    equals = [lit for lit in lights.values() if len(lit) == most][:4]
    return max(equals, key=lambda lit: lit[0].load()[0].mean()) if len(equals) > 1 else equals[0]


class _Seen:
    """An object's views. Only those that are asked for are read, and most objects show at once that they differ."""

    def __init__(self, views: Sequence[View]) -> None:
        self._rotations = np.array([rotation(view.pose.phi_x, view.pose.phi_y) for view in views])
        self._anchors = spread(self._rotations[:, 2], _ANCHORS)
        self._look = cache(lambda index: look_of(views[index]))
        self._unlike = cache(self._compare)
        self._directions, self._widths = self._measure()

    def turn_about(self, axis: Floats, folds: Sequence[int]) -> Turn | None:
        """With the finest of these folds that the views bear out."""
        pairs = cache(Circles(self._rotations, self._anchors, axis).pairs)
        x, y, z = ((axis * np.sign(axis[np.abs(axis).argmax()])).round(6) + 0.0).tolist()
        if 0 in folds and self._misfit(pairs(0), 1) <= 1:
            return Turn((x, y, z), 0)
        best, refuted = None, set[int]()
        for fold in sorted(filter(None, folds)):
            if any(fold % known == 0 for known in refuted) or not pairs(fold):
                continue
            misfit = self._misfit(pairs(fold), 1)
            # With a faint mark, a round object fits every fold about as badly, and one of them by luck.
            if misfit <= 1 and (0 not in folds or self._misfit(pairs(0), 1.5 * misfit) > 1.5 * misfit):
                best = Turn((x, y, z), fold)
            else:
                refuted.add(fold)
        return best

    def principal_axes(self) -> list[tuple[Floats, Sequence[int]]]:
        """Every axis of symmetry is one of these, unless the widths are equal. With the folds that each may have."""
        u = self._directions
        form = np.linalg.lstsq((u[:, :, None] * u[:, None]).reshape(-1, 9), self._widths, rcond=1e-3)[0]
        widths, axes = np.linalg.eigh(form.reshape(3, 3))
        is_round = [np.ptp(np.delete(widths, index)) < 0.1 * widths.max() for index in range(3)]
        return [(axis, _FOLDS if fine else (2,)) for axis, fine in zip(axes.T, is_round, strict=True)]

    def axes_across(self, main: Turn) -> list[Floats]:
        """Where the object is widest and narrowest about its main axis: a half turn can only be about those."""
        axis = np.array(main.axis)
        plane = across(axis)
        if not main.fold:
            # All are alike. The steepest needs no view from below.
            steepest = _UP - axis * axis[2]
            return [steepest / np.linalg.norm(steepest) if abs(axis[2]) < 0.7 else plane[0]]
        order = np.lcm(main.fold, 2)
        wave, height = (self._directions @ (plane[0] + 1j * plane[1])) ** order, (self._directions @ axis) ** 2
        terms = np.column_stack([wave.real, wave.imag, np.vander(height, 4)])
        cosine, sine = np.linalg.lstsq(terms, self._widths, rcond=None)[0][:2]
        angles = (np.arctan2(sine, cosine) + np.array([0, np.pi])) / order
        return sorted((np.array([np.cos(a), np.sin(a)]) @ plane for a in angles), key=lambda side: -abs(side[2]))

    def _measure(self) -> tuple[Floats, Floats]:
        """Directions in the object's axes, and its width along each. Widths do not depend on the origin."""
        angles = np.linspace(0, np.pi, 18, endpoint=False)
        flat = np.column_stack([np.cos(angles), np.sin(angles)])
        directions, widths = [np.empty((0, 3))], [np.empty(0)]
        for index in self._anchors[:_OUTLINES].tolist():
            if look := self._look(index):
                directions.append(flat @ self._rotations[index, :2])
                widths.append(np.ptp(look.outline @ flat.T, axis=0))
        return np.concatenate(directions), np.concatenate(widths)

    def _misfit(self, pairs: Sequence[Pair], limit: float) -> float:
        """Up to 1 if the pairs look alike. Infinite without any, or as soon as it is sure to pass `limit`."""
        # Among many, one pair may differ: a mask can fail, or a hand be in the picture.
        spare, misfits = len(pairs) // 12, []
        for pair in pairs:
            misfits.append(self._unlike(pair))
            if sum(misfit > limit for misfit in misfits) > spare:
                return np.inf
        return sorted(misfits)[-1 - spare] if misfits else np.inf

    def _compare(self, pair: Pair) -> float:
        first, second = self._look(pair.first), self._look(pair.second)
        if first is None or second is None:
            return np.inf
        shape, colour = difference(first, second, pair.roll_deg)
        return max(shape / _MAX_SHAPE, colour / _MAX_COLOUR)
