"""A stand-in for `cv2.VideoCapture` on V4L2: frames come at a fixed rate and wait in a queue, growing stale."""

import math
from collections import deque
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from station.drivers.devices import SIMULATOR_MARK
from station.simulators.faults import CameraHealth, Faults
from station.simulators.render import expose
from station.simulators.world import World

NORMAL_EXPOSURE = 156
"""In V4L2's units of 100 microseconds. It shows the lamps as the renderer defines them."""

_MANUAL_EXPOSURE = 1
_RANGES = {
    cv2.CAP_PROP_FRAME_WIDTH: (16, 16384),
    cv2.CAP_PROP_FRAME_HEIGHT: (16, 16384),
    cv2.CAP_PROP_FPS: (1, 120),
    cv2.CAP_PROP_AUTO_EXPOSURE: (0, 3),
    cv2.CAP_PROP_EXPOSURE: (1, 5000),
    cv2.CAP_PROP_AUTO_WB: (0, 1),
    cv2.CAP_PROP_WB_TEMPERATURE: (2800, 6500),
    cv2.CAP_PROP_AUTOFOCUS: (0, 1),
    cv2.CAP_PROP_FOCUS: (0, 255),
}


class FakeSensor:
    """Exposure changes the picture. White balance and focus are only remembered.

    A frame's timestamp is the start of its exposure, but it shows the world as it was `lag_s` before that.
    `advance` brings the world up to date before it is looked at.
    """

    def __init__(
        self,
        world: World,
        *,
        buffers: int = 4,
        lag_s: float = 0,
        health: CameraHealth | None = None,
        advance: Callable[[], None] = lambda: None,
    ) -> None:
        self.properties: dict[int, float] = {
            cv2.CAP_PROP_FRAME_WIDTH: 640,
            cv2.CAP_PROP_FRAME_HEIGHT: 480,
            cv2.CAP_PROP_FPS: 30,
            cv2.CAP_PROP_AUTO_EXPOSURE: 3,
            cv2.CAP_PROP_EXPOSURE: NORMAL_EXPOSURE,
            cv2.CAP_PROP_AUTO_WB: 1,
            cv2.CAP_PROP_WB_TEMPERATURE: 4600,
            cv2.CAP_PROP_AUTOFOCUS: 1,
            cv2.CAP_PROP_FOCUS: 40,
        }
        """Delete one to make a camera that lacks it."""
        self._world = world
        self._buffers = buffers
        self._lag_s, self._advance = lag_s, advance
        self._health = health or CameraHealth(Faults())
        self._health.update(world.clock.now())
        self._unpluggings = self._health.unpluggings
        self._grabbed_s: float | None = None
        self._open = True
        self._queue: deque[float] = deque()
        """When the exposure of each waiting frame began."""
        self._exposing_since = world.clock.now()

    def isOpened(self) -> bool:
        return self._present()

    def getBackendName(self) -> str:
        return f"V4L2 {SIMULATOR_MARK}"

    def release(self) -> None:
        self._open = False

    def get(self, property_id: int, /) -> float:
        if property_id == cv2.CAP_PROP_POS_MSEC:
            return 1000 * (self._grabbed_s or 0)
        return self.properties.get(property_id, -1)

    def set(self, property_id: int, value: float, /) -> bool:
        """As real cameras do, it reports success for a value that it rounds or clamps."""
        if property_id not in self.properties:
            return False
        lowest, highest = _RANGES[property_id]
        self.properties[property_id] = min(max(round(value), lowest), highest)
        return True

    def grab(self) -> bool:
        if not self._present():
            return False
        if self._world.clock.now() >= self._health.thaws_at_s or self._grabbed_s is None:
            self._grabbed_s = self._next_frame()
        return True

    def read(self) -> tuple[bool, NDArray[np.uint8] | None]:
        return self.retrieve() if self.grab() else (False, None)

    def retrieve(self) -> tuple[bool, NDArray[np.uint8] | None]:
        if self._grabbed_s is None or not self._present():
            return False, None
        self._health.pictures += 1
        self._advance()
        return True, self.picture(self._grabbed_s - self._lag_s)

    def _present(self) -> bool:
        """Once unplugged it stays dead, even when the camera is back: that has to be opened anew."""
        self._health.update(now := self._world.clock.now())
        self._open &= self._health.unpluggings == self._unpluggings and now >= self._health.back_at_s
        return self._open

    def picture(self, began_s: float) -> NDArray[np.uint8]:
        """BGR."""
        width, height = int(self.get(cv2.CAP_PROP_FRAME_WIDTH)), int(self.get(cv2.CAP_PROP_FRAME_HEIGHT))
        # The start of the exposure, as the worst moment for whoever has just moved the rig.
        light = self._world.light_on_sensor(began_s, width, height)
        if self.get(cv2.CAP_PROP_AUTO_EXPOSURE) == _MANUAL_EXPOSURE:
            light *= self.get(cv2.CAP_PROP_EXPOSURE) / NORMAL_EXPOSURE
        else:
            light *= 0.8 / max(float(light.max()), 0.01)
        rng = np.random.default_rng([self._world.seed, abs(round(began_s * 1e6))])
        return np.asarray(cv2.cvtColor(expose(light, rng), cv2.COLOR_RGB2BGR), np.uint8)

    def _next_frame(self) -> float:
        """Free buffers take the first frames that come after a read. The later ones are lost."""
        clock, period_s = self._world.clock, 1 / self.get(cv2.CAP_PROP_FPS)
        finished = max(0, math.floor((clock.now() - self._exposing_since) / period_s))
        if not finished and not self._queue:
            clock.sleep(max(0, self._exposing_since + period_s - clock.now()))
            finished = 1
        kept = min(finished, self._buffers - len(self._queue))
        self._queue.extend(self._exposing_since + index * period_s for index in range(kept))
        self._exposing_since += finished * period_s
        return self._queue.popleft()
