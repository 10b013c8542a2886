"""A pass's frames, sorted by what stayed still: stops share a pose, and rings share a camera."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.calibration.pose import Pose
from station.photos import Photo, Pixels, decode_photo
from station.workspace.passes import Pass
from station.workspace.records import Frame

WORKING_PX = 448
"""Larger frames are shrunk to find the object, and only its edge is placed at full size."""
_SAME_ELEVATION_DEG = 0.25


@dataclass(frozen=True, eq=False)
class Stop:
    """The frames of one pose, a light each. They share a mask."""

    held: Pass
    frames: tuple[Frame, ...]

    @property
    def pose(self) -> Pose:
        return self.frames[0].pose

    @property
    def size(self) -> tuple[int, int]:
        return self.frames[0].width, self.frames[0].height

    @property
    def working_size(self) -> tuple[int, int]:
        shrink = math.ceil(max(self.size) / WORKING_PX)
        return max(1, round(self.size[0] / shrink)), max(1, round(self.size[1] / shrink))

    @property
    def lights(self) -> tuple[str, ...]:
        """Those that are used."""
        return tuple(frame.light for frame in self.frames[:2])

    def pictures(self) -> list[Pixels]:
        return [photo_of(self.held, frame).pixels for frame in self.frames[:2]]

    def shrunk(self) -> Pixels:
        return stacked(self.pictures(), self.working_size)


def stacked(pictures: Sequence[Pixels], size: tuple[int, int]) -> Pixels:
    """(lights, H, W, 3), at that width and height."""
    return np.stack([cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures])


def photo_of(held: Pass, frame: Frame) -> Photo:
    return decode_photo(held.read(frame), str(held.path(frame)))


def supplied_mask(held: Pass, frame: Frame) -> Pixels | None:
    """The mask file that came with the frame, as 0 and 255."""
    if not frame.mask:
        return None
    photo = decode_photo(held.read(frame.mask), str(held.path(frame.mask)))
    values = np.maximum.reduce(cv2.split(photo.pixels))
    # Masks come as 0 and 255, or as 0 and 1.
    return np.asarray(np.uint8(255) * (values > values.max() // 2), np.uint8)


def rings_of(held: Pass, frames: Sequence[Frame]) -> list[list[Stop]]:
    """Lowest first, each by table angle. Scattered views and frames of odd sizes make rings of one stop."""
    poses: defaultdict[object, list[Frame]] = defaultdict(list)
    repeats: Counter[object] = Counter()
    for frame in frames:
        place = (frame.pose, frame.width, frame.height)
        poses[place, repeats[place, frame.light]].append(frame)
        repeats[place, frame.light] += 1
    stops = [Stop(held, tuple(sorted(lit, key=lambda frame: frame.light))) for lit in poses.values()]
    rings: list[list[Stop]] = []
    latest: dict[object, list[Stop]] = {}
    for stop in sorted(stops, key=lambda stop: stop.pose.phi_x):
        kind = (stop.size, stop.lights, round(stop.pose.phi_z))
        if kind not in latest or stop.pose.phi_x - latest[kind][0].pose.phi_x > _SAME_ELEVATION_DEG:
            latest[kind] = []
            rings.append(latest[kind])
        latest[kind].append(stop)
    return [sorted(ring, key=lambda stop: stop.pose.phi_y) for ring in rings]


def spread(count: int, most: int, phase: float = 0.0) -> list[int]:
    """Up to `most` evenly spaced indices below `count`. `phase`, from 0 to 1, shifts them."""
    taken = min(count, most)
    return [int((index + phase % 1) * count / taken) for index in range(taken)]
