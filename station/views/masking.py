"""The masks of a whole pass, and its origin, computed from its frames."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

import station.compiling  # noqa: F401
from station.calibration.pose import Floats
from station.threads import in_threads
from station.views.cameras import Camera
from station.views.cutting import enlarged
from station.views.learning import Lesson, learn
from station.views.regions import Region
from station.views.rings import Ring
from station.views.stops import Stop, rings_of, stacked
from station.workspace.passes import Pass
from station.workspace.records import Frame

_LEARNED_STOPS = 96
_SAMPLE = (12, 36)
"""Stops of a ring that are studied: the more, the fewer rings there are."""
_SAME_ELEVATION_DEG = 0.25


@dataclass(frozen=True, eq=False)
class Found:
    stop: Stop
    mask: Region
    origin_px: Floats | None
    """Where the middle of the object's bounding box is seen."""
    origin_mm: Floats | None
    """That point in the table's axes, if cameras were given and used."""


def find_masks(
    held: Pass, frames: Sequence[Frame], empty: tuple[Pass, Sequence[Frame]] | None, cameras: Mapping[str, Camera]
) -> Iterator[Found]:
    """One result a stop, in no useful order."""
    by_lights: defaultdict[int, list[list[Stop]]] = defaultdict(list)
    for stops in rings_of(held, frames):
        by_lights[len(stops[0].lights)].append(stops)
    empty_rings = rings_of(*empty) if empty else []
    # A missing elevation is stored as 0.
    level_known = any(frame.pose.phi_x for frame in frames)
    for rings in by_lights.values():
        yield from _masks(rings, empty_rings, cameras, level_known)


def _masks(
    rings: list[list[Stop]], empty: list[list[Stop]], cameras: Mapping[str, Camera], level_known: bool
) -> Iterator[Found]:
    def surveyed(number: int) -> Ring:
        return Ring(rings[number], number, _like(rings[number][0], empty), sample)

    sample = min(max(_LEARNED_STOPS // 2 // len(rings), _SAMPLE[0]), _SAMPLE[1])
    usual = np.mean([min(len(stops), sample) for stops in rings])
    chosen = np.unique(np.linspace(0, len(rings) - 1, min(len(rings), int(_LEARNED_STOPS / usual))).round().astype(int))
    learned = dict(zip(chosen.tolist(), in_threads(surveyed, chosen.tolist()), strict=True))
    lesson = learn(list(learned.values()), cameras, level_known=level_known)

    def ready(number: int) -> Ring:
        if number in learned:
            return learned.pop(number)
        ring = surveyed(number)
        lesson.teach(ring)
        return ring

    jobs = ((ring, stop) for ring in in_threads(ready, range(len(rings))) for stop in ring.stops)
    yield from in_threads(partial(_found, lesson), jobs)


def _like(stop: Stop, rings: list[list[Stop]]) -> list[Stop]:
    """The stops that were taken from the same place, under the same lights."""
    return [
        other
        for ring in rings
        if (ring[0].size, ring[0].lights) == (stop.size, stop.lights)
        and abs(ring[0].pose.phi_x - stop.pose.phi_x) <= _SAME_ELEVATION_DEG
        for other in ring
    ]


def _found(lesson: Lesson, job: tuple[Ring, Stop]) -> Found:
    ring, stop = job
    pictures = stop.pictures()
    mask = enlarged(pictures, ring.mask(stacked(pictures, stop.working_size), lesson.odds, lesson.depth(ring, stop)))
    if not (shape := lesson.shape):
        return Found(stop, mask, None, None)
    return Found(stop, mask, shape.camera(stop).project(shape.origin[None])[0], None if shape.mount else shape.origin)
