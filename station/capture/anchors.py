"""Anchor views: what each elevation showed at table angle 0 when the capture began, and whether it still does.

They are all taken in the first minute, between two looks at the first. So each stands for the run's first view, and
the arm need not go down after every ring.
"""

import io
import math
from collections.abc import Iterable
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np

from station.capture.likeness import Sketch, Yardstick, brightness, difference, sketch
from station.capture.pilot import Pilot, Views
from station.errors import StationError
from station.views.stops import photo_of
from station.workspace.files import write_durably
from station.workspace.passes import Pass
from station.workspace.records import Frame

ANCHORS = "anchors.npz"

DARK = 0.3
"""A view with less than this share of its brightness has lost its lamp."""


class Disturbed(StationError):
    """The camera does not see what it should. Its text is the cause alone."""


class LightChanged(Disturbed):
    """The pose is right or cannot be told, and the light is wrong."""


def stored_view(held: Pass, frame: Frame) -> Sketch:
    return sketch(photo_of(held, frame).pixels)


def requested(frame: Frame) -> tuple[float, float]:
    """The angles to ask for again. Those reported may lie half a motor step outside the limits."""
    assert frame.exposure
    return frame.exposure.requested_phi_x, frame.exposure.requested_phi_y


def load_anchors(held: Pass, confirmed: Iterable[Frame]) -> dict[float, Views]:
    """By elevation, in the order taken. If their file is lost, confirmed frames of the same poses serve."""
    anchors: dict[float, dict[str, Sketch]] = {}
    with suppress(OSError, ValueError, EOFError, BadZipFile, NotImplementedError):
        with np.load(io.BytesIO((held.folder / ANCHORS).read_bytes())) as arrays:
            views = {tuple(key.split()): arrays[key].astype(np.float32) / 256 for key in arrays}
        for (elevation, light), view in views.items():
            anchors.setdefault(float(elevation), {})[light] = view
    if not anchors:
        for frame in sorted((frame for frame in confirmed if requested(frame)[1] == 0), key=requested):
            anchors.setdefault(requested(frame)[0], {})[frame.light] = stored_view(held, frame)
    return dict(anchors)


def store_anchors(held: Pass, anchors: dict[float, Views]) -> None:
    arrays = {
        f"{elevation} {light}": np.rint(view * 256).astype(np.uint16)
        for elevation, views in anchors.items()
        for light, view in views.items()
    }
    data = io.BytesIO()
    np.savez(data, allow_pickle=False, **arrays)
    write_durably(held.folder / ANCHORS, data.getvalue())


class Judge:
    """Compares live views with stored ones, at the elevation where the arm stands."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot = pilot
        self.tolerance_deg = pilot.rig.config.capture.tolerance_deg
        self._drift = 1 + pilot.rig.config.capture.light_tolerance
        self._noise: dict[str, float] = {}

    def noise(self, light: str, live: Sketch) -> float:
        """Of the camera, measured once by taking the `live` view again."""
        if light not in self._noise:
            # The least of three, so that a disturbance between two pictures does not pass for noise.
            second, third = (sketch(self._pilot.glance(light)) for _ in range(2))
            self._noise[light] = min(difference(live, second), difference(second, third))
        return self._noise[light]

    def beside(self, angle_deg: float) -> float:
        """An angle one tolerance away, or one motor step if that is more."""
        offset = max(self.tolerance_deg, self._pilot.rig.table.axis.step_deg)
        return angle_deg + (offset if self._pilot.reachable(angle_deg - offset) is None else -offset)

    def require(self, stored: Views, angle_deg: float, live: Views | None = None) -> None:
        """Raises `Disturbed`. The table ends at that angle, and must stand there if `live` is given."""
        live = live or self._pilot.look(angle_deg, stored)
        gains = {light: brightness(live[light]) / brightness(view) for light, view in stored.items()}
        if min(gains.values()) > DARK:
            for light, view in stored.items():
                error = difference(view, live[light], forgiven=1 / DARK) * min(1, gains[light]) ** 2
                if error > Yardstick(self.noise(light, live[light])).limit and (
                    error > self._measured(light, live[light], angle_deg).limit
                ):
                    raise Disturbed(f"the view at table angle {angle_deg % 360:.4g} is not what it was")
        light = max(gains, key=lambda light: abs(math.log(gains[light])))
        if not 1 / self._drift <= gains[light] <= self._drift:
            raise LightChanged(f"the light {light} shows {gains[light]:.0%} of the brightness that it had")

    def require_tellingly(self, stored: Views, angle_deg: float) -> bool:
        """As `require`, and whether a slip would have shown at all."""
        light = self._pilot.in_order(stored)[0]
        beside = self._pilot.look(self.beside(angle_deg), [light])[light]
        live = self._pilot.look(angle_deg, stored)
        self.require(stored, angle_deg, live)
        return Yardstick(self.noise(light, live[light]), difference(live[light], beside)).telling

    def _measured(self, light: str, live: Sketch, angle_deg: float) -> Yardstick:
        beside, again = (self._pilot.look(angle, [light])[light] for angle in (self.beside(angle_deg), angle_deg))
        # Bounded both ways, so that a disturbance just now cannot widen the limit.
        noise = min(difference(live, again), 3 * self._noise[light])
        return Yardstick(noise, min(difference(live, beside), difference(again, beside)))
