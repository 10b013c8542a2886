"""The photos of an object's self-check. They are kept, so that a later model can be tried on the same."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from station.calibration.pose import Floats, rotation
from station.errors import StationError
from station.photos import Pixels
from station.progress import Progress
from station.threads import in_threads
from station.training.checks import FORMAT, Coverage, Kind
from station.training.sources import Sources
from station.views.middle import middle_at
from station.views.posed import posed_views
from station.views.spreading import spread
from station.views.view import View
from station.workspace.arrays import opened, packed

_FEWEST, _MOST = 8, 24
"""Frames in a trial. With the scenes they cost about a tenth of training, which grows as the root of the views too."""
_APART_DEG, _NEAR_DEG = 2.0, 8.0
"""A frame is left out if no trained view is nearer than the first. It stands in for one within the second."""


class Target(NamedTuple):
    """Where a photo shows the object."""

    kind: Kind
    phi_x: float
    phi_y: float
    phi_z: float
    x: float
    y: float
    radius: float


class Photo(NamedTuple):
    pixels: Pixels
    targets: list[Target]


@dataclass(frozen=True, eq=False)
class Window:
    """A square about the object's middle. `reach` and `zoom` count in pixels at the reference scale."""

    middle: Floats
    reach: float
    zoom: float
    side: int

    def cut(self, view: View) -> tuple[Pixels, Pixels]:
        corner = middle_at(self.middle, view.pose.phi_x, view.pose.phi_y) - (self.side - 1) / 2 / self.zoom
        return view.window(corner, 1 / self.zoom, self.side)

    def target(self, kind: Kind, view: View) -> Target:
        middle = (self.side - 1) / 2
        return Target(kind, view.pose.phi_x, view.pose.phi_y, 0, middle, middle, self.reach * self.zoom)


@dataclass(frozen=True)
class Trial:
    photos: list[Photo]
    coverage: Coverage
    tests: str
    """The digest of the test passes that it drew on."""
    notes: list[str]

    def to_bytes(self) -> bytes:
        head = {"targets": [photo.targets for photo in self.photos], "coverage": self.coverage.model_dump()}
        files = {str(number): cv2.imencode(".png", photo.pixels)[1] for number, photo in enumerate(self.photos)}
        return packed(FORMAT, head | {"tests": self.tests, "notes": self.notes}, files)

    @classmethod
    def load(cls, path: Path) -> "Trial":
        with opened(path, FORMAT) as (head, files):
            photos = [
                Photo(np.asarray(cv2.imdecode(files[str(at)], cv2.IMREAD_COLOR), np.uint8), [Target(*t) for t in own])
                for at, own in enumerate(head["targets"])
            ]
            return cls(photos, Coverage(**head["coverage"]), head["tests"], head["notes"])


def trial_of(
    sources: Sources,
    views: Sequence[View],
    trained: Floats,
    window: Window,
    scenes: Iterator[Photo],
    progress: Progress,
) -> Trial:
    """Frames from all around, left out of training where there are any, and scenes that show the object as often.

    `trained` has `phi_x` and `phi_y` of the views that the model was made from.
    """
    trained = np.unique(trained.round(1), axis=0)
    taught = np.array([rotation(*angles)[2] for angles in trained])
    count, notes = int(np.clip(round(1.2 * math.sqrt(len(trained))), _FEWEST, _MOST)), []

    def photo(chosen: tuple[Kind, View]) -> Photo:
        pixels, mask = window.cut(chosen[1])
        return Photo(pixels, [window.target(*chosen)] * bool(mask.any()))

    photos: list[Photo] = []
    if sources.tests:
        try:
            every = posed_views([*sources.passes, *sources.tests], progress=progress)
            tests = [view for view in every if view.held.info.test]
            photos += in_threads(photo, [("left_out", tests[at]) for at in spread(_sights(tests), count)])
        except StationError as error:
            photos, notes = [], [f"its test views were not used: {error}"]
    photos += in_threads(photo, _chosen(views, taught, max(count - len(photos), count // 2)))
    shown = 0
    for scene in islice(scenes, 10 * count):
        photos.append(scene)
        if (shown := shown + len(scene.targets)) >= count:
            break
    return Trial([each for each in photos if each.targets], _coverage(views, trained), sources.tests_digest, notes)


def _sights(views: Sequence[View]) -> Floats:
    return np.array([view.pose.rotation[2] for view in views])


def _chosen(views: Sequence[View], taught: Floats, count: int) -> list[tuple[Kind, View]]:
    sights, chosen = _sights(views), dict[int, Kind]()
    apart = np.array([(taught @ sight).max() for sight in sights]) < math.cos(math.radians(_APART_DEG))
    for turn, anchor in enumerate(spread(sights, count)):
        nearness = sights @ sights[anchor]
        if (near := apart & (nearness > math.cos(math.radians(_NEAR_DEG)))).any():
            nearness = np.where(near, nearness, -1)
        lights = np.flatnonzero(nearness > nearness.max() - 1e-6)
        index = int(lights[turn % len(lights)])
        chosen[index] = "left_out" if apart[index] else "trained"
    return [(kind, views[index]) for index, kind in chosen.items()]


def _coverage(views: Sequence[View], trained: Floats) -> Coverage:
    elevations = [view.pose.phi_x for view in views]
    turns = np.unique([round(view.pose.phi_y) % 360 for view in views])
    gaps = np.diff(turns, append=turns[0] + 360)
    return Coverage(
        frames=len(views),
        views=len(trained),
        lowest_deg=round(min(elevations)),
        highest_deg=round(max(elevations)),
        gap_from_deg=int(turns[gaps.argmax()]),
        gap_deg=int(gaps.max()),
    )
