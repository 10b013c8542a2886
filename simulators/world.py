"""The truth of a simulated rig: where table and arm stand, which lamps burn, and what the camera sees.

It remembers the past, because a camera's queue holds old frames and these are rendered only if someone reads them.
"""

import json
import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats
from station.drivers.clock import Clock
from station.errors import StationError
from station.simulators.build import Build, placement
from station.simulators.clock import SimulatedClock
from station.simulators.mesh import Mesh
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, DARK, framing, orbit
from station.simulators.stage import LaidBoard, picture
from station.simulators.studio import Studio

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

    def through_slack(self, time_s: float, slack: float) -> float:
        """Of a part that it drives through that much play: level with it on the way up, and behind on the way down."""
        values = [self.at(time_s)]
        for start_s, course in reversed(self._courses[1:]):
            # Before a stretch as long as the play, the past no longer matters.
            if max(values) - min(values) >= slack:
                break
            if start_s <= time_s:
                values.append(course(start_s))
        driven = values[-1]
        for value in reversed(values):
            driven = min(max(driven, value), value + slack)
        return driven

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


@dataclass(frozen=True)
class Sight:
    """What stands before the camera at one moment."""

    mesh: Mesh
    phi_x: float
    phi_y: float
    lamps: tuple[float, float]
    """What the bright and the dark lamp give, as shares of their full light."""
    shift_mm: float = 0.0
    """How far the object has been pushed across the table."""


class World:
    """With a `memory` file, table and arm stay where the last process left them, as those of a real rig do."""

    def __init__(
        self,
        *,
        seed: int = 0,
        arm_deg: float = 0.0,
        clock: Clock | None = None,
        memory: Path | None = None,
        build: Build | None = None,
        studio: Studio | None = None,
    ) -> None:
        self.seed = seed
        self.clock = clock or SimulatedClock()
        self.mesh: Mesh = built_in("cup")
        """The object on the table."""
        self.board: LaidBoard | None = None
        self.bare = False
        """Whether the object is off the table."""
        self.studio = studio
        self._memory = memory
        table_deg, arm_deg, self._mounted = self._recall() or (0.0, arm_deg, False)
        self.build = build or (Build() if self._mounted else None)
        """With None the rig is straight, and its camera is set up anew to frame each object."""
        self.table = Quantity(table_deg, self._remember)
        self.arm = Quantity(arm_deg, self._remember)
        self.bright_lamp = Quantity()
        self.dark_lamp = Quantity()
        self.zoom = 1.0
        self.distance = 1.0
        """Both are multiples of those at which the object fits the frame."""
        self.last_seen: Sight | None = None
        """The truth of the latest picture."""
        self._mishaps: list[tuple[float, float, Callable[[Sight, float], Sight]]] = []

    @property
    def phi_x(self) -> float:
        return self.arm.at(self.clock.now())

    @property
    def phi_y(self) -> float:
        """Not wrapped at 360."""
        return self.sight(self.clock.now()).phi_y

    @property
    def lit(self) -> bool:
        """Whether any lamp is switched on."""
        return bool(self.bright_lamp.heading_for or self.dark_lamp.heading_for)

    def lay(self, board: LaidBoard) -> None:
        """It replaces the object. The camera is left where it is from now on, as a calibrated one must be."""
        self.board, self.bare, self._mounted, self.build = board, True, True, self.build or Build()
        self._remember()

    def camera(self, seen: Sight, width: int, height: int) -> tuple[Intrinsics, Floats]:
        """The true lens, and the 4 x 4 camera_from_table."""
        if self.build:
            lens, pose = self.build.lens(width, height), self.build.camera_from_table(seen.phi_x, seen.phi_y)
            pose[2, 3] += self.build.distance_mm * (self.distance - 1)
        else:
            lens, distance_mm = framing(seen.mesh, width, height)
            pose = np.vstack([orbit(seen.mesh, seen.phi_x, seen.phi_y, distance_mm * self.distance), (0, 0, 0, 1)])
        return replace(lens, fx=lens.fx * self.zoom, fy=lens.fy * self.zoom), pose

    def camera_from_object(self, phi_x: float, phi_y: float) -> Floats:
        """The true 4 x 4 pose of the object's middle, at these angles reached from below."""
        middle = self.studio.origin_mm(self.mesh) if self.studio else self.mesh.centre
        return self.camera(Sight(self.mesh, phi_x, phi_y, (0, 0)), 1, 1)[1] @ placement((0, 0, 0), middle)

    def slip_table(self, by_deg: float, *, at_s: float | None = None, for_s: float = math.inf) -> None:
        """The object turns against the motor, which neither controller nor home switch can notice.

        This and the other mishaps begin at the clock's time `at_s`, or now, and are undone after `for_s`.
        """
        self._befall(lambda seen, _: replace(seen, phi_y=seen.phi_y + by_deg), at_s, for_s)

    def bump_object(self, by_mm: float, *, at_s: float | None = None, for_s: float = math.inf) -> None:
        self._befall(lambda seen, _: replace(seen, shift_mm=seen.shift_mm + by_mm), at_s, for_s)

    def swap_object(self, mesh: Mesh, *, at_s: float | None = None, for_s: float = math.inf) -> None:
        self._befall(lambda seen, _: replace(seen, mesh=mesh), at_s, for_s)

    def fail_lamp(self, lamp: int, *, share: float = 0.0, at_s: float | None = None, for_s: float = math.inf) -> None:
        """Lamp 0 (the bright one) or 1 gives only this share of its light."""
        shares = (share, 1.0) if lamp == 0 else (1.0, share)
        self._befall(lambda seen, _: _dimmed(seen, *shares), at_s, for_s)

    def drift_light(self, share: float, over_s: float, *, at_s: float | None = None, for_s: float = math.inf) -> None:
        """Both lamps creep to this share of their light."""

        def drift(seen: Sight, age_s: float) -> Sight:
            reached = 1 + (share - 1) * min(1, age_s / over_s)
            return _dimmed(seen, reached, reached)

        self._befall(drift, at_s, for_s)

    def put_right(self) -> None:
        """End every mishap, as an operator would."""
        now = self.clock.now()
        self._mishaps = [(start_s, min(end_s, now), change) for start_s, end_s, change in self._mishaps]

    def sight(self, time_s: float) -> Sight:
        lamps = self.bright_lamp.at(time_s), self.dark_lamp.at(time_s)
        arm, table = (self.build.arm_backlash_deg, self.build.table_backlash_deg) if self.build else (0, 0)
        seen = Sight(self.mesh, self.arm.through_slack(time_s, arm), self.table.through_slack(time_s, table), lamps)
        for start_s, end_s, change in self._mishaps:
            if start_s <= time_s < end_s:
                seen = change(seen, time_s - start_s)
        return seen

    def light_on_sensor(self, time_s: float, width: int, height: int) -> NDArray[np.float32]:
        """The linear picture at that moment."""
        seen = self.last_seen = self.sight(time_s)
        lens, pose = self.camera(seen, width, height)
        pose[:, 3] += seen.shift_mm * pose[:, 0]
        load = self.board if self.bare else seen.mesh
        return picture(load, self.studio, pose, lens, dict(zip((BRIGHT, DARK), seen.lamps, strict=True)))

    def _befall(self, change: Callable[[Sight, float], Sight], at_s: float | None, for_s: float) -> None:
        start_s = self.clock.now() if at_s is None else at_s
        self._mishaps.append((start_s, start_s + for_s, change))

    def _recall(self) -> tuple[float, float, bool] | None:
        if self._memory is None or not self._memory.exists():
            return None
        try:
            state = json.loads(self._memory.read_bytes())
            return float(state["table_deg"]), float(state["arm_deg"]), bool(state.get("mounted"))
        except (ValueError, KeyError, TypeError) as error:
            raise StationError(f"{self._memory}: damaged; delete it to put the simulated rig at its start") from error

    def _remember(self) -> None:
        # Where they are heading, since a controller finishes its move when its host is killed.
        if self._memory is not None:
            places = {"table_deg": self.table.heading_for, "arm_deg": self.arm.heading_for}
            state = json.dumps(places | {"mounted": self._mounted})
            # One small write in place, always as long: a kill cannot tear it, and the disk need not be waited for.
            with self._memory.open("r+" if self._memory.exists() else "x") as file:
                file.write(state.ljust(128))


def _dimmed(seen: Sight, bright: float, dark: float) -> Sight:
    return replace(seen, lamps=(seen.lamps[0] * bright, seen.lamps[1] * dark))
