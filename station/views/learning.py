"""What a pass teaches about its object: how it looks beside its surroundings, and what shape it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from station.calibration.pose import Floats
from station.threads import in_threads
from station.views.cameras import Camera, Mount, Tangents, fit_mount
from station.views.hull import Hull, carve
from station.views.odds import Odds, Tally
from station.views.regions import Region
from station.views.rings import Depth, Ring
from station.views.stops import Stop, spread

_ROUNDS = ((0.6, 0.25), (0.9, 0.12), *[(0.9, 0.08)] * 5)
"""For each round: how far its counts replace what is known of shadows in general, and the hull's dissent."""
_ROUNDS_WITHOUT_HULL = 4
_MISFIT, _DOUBTFUL_MISFIT = 0.02, 0.004
"""Frames that the object fills may have been cropped one by one, and a lone ring is fitted too easily."""
_LEAST_FILLED = 0.6
"""A hull that is much smaller than every mask comes from a wrong fit, and would cut the object away."""
_LIKE = 0.8
_SETTLED = 0.006
_LEAST_VIEWS = 6
_CARVING_VIEWS = 100


@dataclass(frozen=True, eq=False)
class Shape:
    """Exists only if the silhouettes agree on one solid."""

    mount: Mount | None
    cameras: Mapping[str, Camera]
    hull: Hull
    origin: Floats

    def camera(self, stop: Stop) -> Camera:
        return self.mount.camera(stop) if self.mount else self.cameras[stop.frames[0].file]


@dataclass(frozen=True, eq=False)
class Lesson:
    table_radius: float | None
    """In pixels, if the table had to be taken out of the first masks."""
    first_odds: Odds
    odds: Odds
    shape: Shape | None

    def depth(self, ring: Ring, stop: Stop) -> Depth | None:
        return _depth(self.shape, ring, stop)

    def teach(self, ring: Ring) -> None:
        """Make ready a ring that took no part in learning."""
        depths = [self.depth(ring, stop) for stop in ring.sample]
        if self.table_radius:
            ring.label(self.first_odds, [None] * len(depths))
            if (table := ring.table(level_known=False)) and table.radius > _LIKE * self.table_radius:
                ring.begin(table.load, table.top)
        ring.label(self.odds, depths)
        ring.clear(depths)


def learn(rings: Sequence[Ring], cameras: Mapping[str, Camera], *, level_known: bool) -> Lesson:
    """Masks, empty scene, odds and hull improve each other in turn. `rings` are lowest first, under the same lights."""
    depths: list[list[Depth | None]] = [[None] * len(ring.sample) for ring in rings]
    odds = first_odds = _round(rings, depths, trust=0)
    if not level_known and all(ring.is_cropped for ring in rings):
        # There is no table to find and no hull to hold the masks, so further rounds would only eat into a still object.
        return Lesson(None, first_odds, _round(rings, depths, trust=_ROUNDS[0][0]), None)
    tables = [ring.table(level_known=level_known) for ring in rings]
    # From above, a plate cannot be told from a table; the low views decide.
    lowest = np.argsort([abs(ring.stops[0].pose.phi_x) for ring in rings], kind="stable")[: len(rings) // 2 + 1]
    discs = {index: table.radius for index in lowest if (table := tables[index]) and table.is_disc}
    radius = max(discs.values()) if lowest[0] in discs or 2 * len(discs) >= len(lowest) else None
    if radius:
        for ring, table in zip(rings, tables, strict=True):
            if table and table.radius > _LIKE * radius:
                ring.begin(table.load, table.top)
        odds = _round(rings, depths, trust=0)
    # At an unstated elevation the hull can lose legs and spouts, and a black scene has no shadow that is worth that.
    shape_helps = level_known or bool(cameras) or not all(ring.is_black for ring in rings)
    shape = None
    for number, (trust, dissent) in enumerate(_ROUNDS):
        earlier, shape = shape, _shape(rings, cameras, shape, dissent) if shape_helps else None
        if not (shape or earlier) and number >= _ROUNDS_WITHOUT_HULL:
            break
        depths = list(in_threads(_cleared, [(ring, shape) for ring in rings]))
        before = [mask for ring in rings for mask in ring.masks]
        odds = _round(rings, depths, trust=trust)
        after = [mask for ring in rings for mask in ring.masks]
        changed = sum(np.count_nonzero(old ^ new) for old, new in zip(before, after, strict=True))
        if changed <= _SETTLED * sum(map(np.count_nonzero, after)):
            break
    return Lesson(radius, first_odds, odds, shape)


def _round(rings: Sequence[Ring], depths: list[list[Depth | None]], *, trust: float) -> Odds:
    tally = Tally()
    for ring, own in zip(rings, depths, strict=True):
        ring.count(tally, own)
    odds = tally.odds(len(rings[0].stops[0].lights), trust=trust)
    list(in_threads(lambda index: rings[index].label(odds, depths[index]), range(len(rings))))
    return odds


def _depth(shape: Shape | None, ring: Ring, stop: Stop) -> Depth | None:
    return shape.hull.depth(ring.windowed(shape.camera(stop))) if shape else None


def _cleared(job: tuple[Ring, Shape | None]) -> list[Depth | None]:
    ring, shape = job
    depths = [_depth(shape, ring, stop) for stop in ring.sample]
    ring.clear(depths)
    return depths


def _shape(rings: Sequence[Ring], given: Mapping[str, Camera], earlier: Shape | None, dissent: float) -> Shape | None:
    views = [(ring, index) for ring in rings for index in range(len(ring.sample))]
    views = [views[index] for index in spread(len(views), _CARVING_VIEWS)]
    seen = [(ring, index, outline) for ring, index in views if (outline := ring.outline(index)) is not None]
    if len(seen) < _LEAST_VIEWS:
        return None
    stops, outlines = [ring.sample[index] for ring, index, _ in seen], np.array([outline for *_, outline in seen])
    spans = np.ptp(outlines, axis=1) / [stop.size for stop in stops]
    is_filled, is_lone = np.median(spans.max(axis=1)) > 0.9, len(rings) < 3
    # One of these raises the bar. With both, no fit could be trusted, and trying is most of a small pass's time.
    if is_filled and is_lone and not given:
        return None
    mount, cameras = None, [given[stop.frames[0].file] for stop in stops if given]
    # A calibration that the silhouettes contradict is of no use here.
    if not cameras or (tangents := Tangents(cameras, outlines)).misfit > _MISFIT:
        mount = fit_mount(stops, outlines, earlier.mount if earlier and not earlier.hull.doubt else None)
        cameras = [mount.camera(stop) for stop in stops]
        tangents = Tangents(cameras, outlines)
    if tangents.misfit > (_DOUBTFUL_MISFIT if is_filled or is_lone else _MISFIT):
        return None
    windowed = [ring.windowed(camera) for (ring, *_), camera in zip(seen, cameras, strict=True)]
    masks = [ring.masks[index] for ring, index, _ in seen]
    hull = carve(windowed, masks, tangents.bounds(), dissent)
    if not hull or _best_filled(hull, windowed, masks) < _LEAST_FILLED:
        return None
    doubt = 5 * max(tangents.misfit - _DOUBTFUL_MISFIT, 0)
    return Shape(mount, given, replace(hull, doubt=doubt), tangents.box().mean(axis=0))


def _best_filled(hull: Hull, cameras: Sequence[Camera], masks: Sequence[Region]) -> float:
    """The share of the cleaner masks that the hull accounts for."""
    shares = [(hull.depth(cameras[index]) > -2)[masks[index]].mean() for index in spread(len(masks), 12)]
    return float(np.quantile(shares, 0.75))
