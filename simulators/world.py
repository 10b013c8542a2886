"""The truth of a simulated rig: where table and arm stand, which lamps burn, and what the camera sees.

It remembers the past, because a camera's queue holds old frames and these are rendered only if someone reads them.
"""

import json
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from station.drivers.clock import Clock
from station.errors import StationError
from station.simulators.clock import SimulatedClock
from station.simulators.mesh import Mesh
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, DARK, framing, orbit, render

LAMP_RISE_S = 0.02


class Quantity:
    """A value through time. Firmware sets its course; the sensor and tests look it up."""

    def __init__(self, value: float = 0.0, on_change: Callable[[], None] = lambda: None) -> None:
        self.heading_for = value
        """Where it ends up if nothing intervenes."""
        self._on_change = on_change
        self._courses: list[tuple[float, Callable[[float], float]]] = [(-np.inf, lambda _: value)]

    def at(self, time_s: float) -> float:
        _, course = self._courses[bisect_right(self._courses, time_s, key=lambda entry: entry[0]) - 1]
        return course(time_s)

    def follow(self, start_s: float, course: Callable[[float], float]) -> None:
        """From `start_s` on, the value is `course(time)`, which must come to rest."""
        self._courses.append((start_s, course))
        if (end := course(np.inf)) != self.heading_for:
            self.heading_for = end
            self._on_change()

    def freeze(self, start_s: float) -> None:
        value = self.at(start_s)
        self.follow(start_s, lambda _: value)

    def ramp(self, start_s: float, value: float, duration_s: float) -> None:
        if value != self.heading_for:
            first = self.at(start_s)
            self.follow(start_s, lambda now: value + (first - value) * max(0, 1 - (now - start_s) / duration_s))


class World:
    """With a `memory` file, table and arm stay where the last process left them, as those of a real rig do."""

    def __init__(
        self, *, seed: int = 0, arm_deg: float = 0.0, clock: Clock | None = None, memory: Path | None = None
    ) -> None:
        self.seed = seed
        self.clock = clock or SimulatedClock()
        self.mesh: Mesh = built_in("cup")
        """The object on the table."""
        self._memory = memory
        table_deg, arm_deg = self._recall() or (0.0, arm_deg)
        self.table = Quantity(table_deg, self._remember)
        self.arm = Quantity(arm_deg, self._remember)
        self.bright_lamp = Quantity()
        self.dark_lamp = Quantity()

    @property
    def phi_x(self) -> float:
        return self.arm.at(self.clock.now())

    @property
    def phi_y(self) -> float:
        """Not wrapped at 360."""
        return self.table.at(self.clock.now())

    @property
    def lit(self) -> bool:
        """Whether any lamp is switched on."""
        return bool(self.bright_lamp.heading_for or self.dark_lamp.heading_for)

    def light_on_sensor(self, time_s: float, width: int, height: int) -> NDArray[np.float32]:
        """The linear picture at that moment, before a black backdrop."""
        intrinsics, distance_mm = framing(self.mesh, width, height)
        camera_from_object = orbit(self.mesh, self.arm.at(time_s), self.table.at(time_s), distance_mm)
        shares = [
            np.float32(level) * render(self.mesh, camera_from_object, intrinsics, lighting).colour
            for lamp, lighting in ((self.bright_lamp, BRIGHT), (self.dark_lamp, DARK))
            if (level := lamp.at(time_s))
        ]
        return sum(shares[1:], shares[0]) if shares else np.zeros((height, width, 3), np.float32)

    def _recall(self) -> tuple[float, float] | None:
        if self._memory is None or not self._memory.exists():
            return None
        try:
            state = json.loads(self._memory.read_bytes())
            return float(state["table_deg"]), float(state["arm_deg"])
        except (ValueError, KeyError, TypeError) as error:
            raise StationError(f"{self._memory}: damaged; delete it to put the simulated rig at its start") from error

    def _remember(self) -> None:
        # Where they are heading, since a controller finishes its move when its host is killed.
        if self._memory is not None:
            state = json.dumps({"table_deg": self.table.heading_for, "arm_deg": self.arm.heading_for})
            # One small write in place, always as long: a kill cannot tear it, and the disk need not be waited for.
            with self._memory.open("r+" if self._memory.exists() else "x") as file:
                file.write(state.ljust(100))
