"""From a motor's positions to an object's angles: zero, direction, limits and backlash, the same for every driver."""

import math

from station.drivers.devices import Axis
from station.errors import StationError
from station.rig.schema import AxisConfig


class Joint:
    """The table or the arm. It does not move before `declare` has told it where it stands."""

    def __init__(
        self, name: str, axis: Axis, config: AxisConfig, limits_deg: tuple[float, float] = (-math.inf, math.inf)
    ) -> None:
        self.name = name
        self.axis = axis
        self._sign = -1 if config.reversed else 1
        self._backlash_deg = config.backlash_deg
        self._limits_deg = limits_deg
        self._zero: float | None = None
        self._taut = False

    def declare(self, angle_deg: float) -> None:
        """Say at which angle it stands now."""
        self._zero = self.axis.position_deg() - self._sign * angle_deg

    def forget(self) -> None:
        self._zero, self._taut = None, False

    @property
    def angle_deg(self) -> float:
        return self._angle_at(self.axis.position_deg())

    @property
    def range_deg(self) -> tuple[float, float]:
        """What both station.yaml and the controller allow."""
        low, high = sorted(map(self._angle_at, self.axis.travel_deg))
        return max(low, self._limits_deg[0]), min(high, self._limits_deg[1])

    def require(self, angle_deg: float) -> None:
        """Refuse an angle out of reach; never clamp it."""
        low, high = self.range_deg
        if not low <= angle_deg <= high:
            raise StationError(
                f"{self.name}: {angle_deg:g} degrees is outside its travel of {low:.1f} to {high:.1f}; check its "
                "start_deg, reversed and limits in station.yaml, and the travel set in its controller"
            )

    def move_to(self, angle_deg: float) -> float:
        """Arrive from below, so that the gears' slack always lies on one side. Return the angle reported."""
        self.require(angle_deg)
        rise = angle_deg - self.angle_deg
        if self._taut and abs(rise) <= self.axis.step_deg / 2:
            return self.angle_deg
        if self._backlash_deg and rise < (0 if self._taut else self._backlash_deg):
            self._go(max(angle_deg - self._backlash_deg, self.range_deg[0]))
        self._go(angle_deg)
        self._taut = True
        return self.angle_deg

    def _go(self, angle_deg: float) -> None:
        self.axis.move_to(self._known_zero + self._sign * angle_deg)

    def _angle_at(self, position_deg: float) -> float:
        return round(self._sign * (position_deg - self._known_zero), 4) + 0.0

    @property
    def _known_zero(self) -> float:
        if self._zero is None:
            raise StationError(f"{self.name}: its position is unknown; call the rig's find_zero first")
        return self._zero
