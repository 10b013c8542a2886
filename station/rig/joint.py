"""From a motor's positions to an object's angles: zero, direction, limits and backlash, the same for every driver."""

import math

from station.drivers.devices import Axis
from station.errors import StationError
from station.rig.schema import ArmConfig, TableConfig


class Joint:
    """The table or the arm. It does not move before `declare` has told it where it stands.

    An axis that is not `geared` (fixed, set by hand, or following waypoints) has no direction and no backlash.
    """

    def __init__(
        self, name: str, axis: Axis, config: TableConfig | ArmConfig, *, can_home: bool, motorised: bool
    ) -> None:
        self.name = name
        self.axis = axis
        self.config = config
        self.can_home = can_home
        self.motorised = motorised
        self.geared = motorised and not (isinstance(config, ArmConfig) and config.waypoints)
        self.speed_deg_s = config.speed_deg_s
        self.straight = False
        """Whether to do nothing against backlash."""
        self.last_deg: float | None = None
        """Where it last came to rest. Unlike `angle_deg`, this outlives a reset."""
        self.heading_deg: float | None = None
        """The target of a move that was cut short; it then stands anywhere from `last_deg` to here."""
        self._sign = -1 if config.reversed and self.geared else 1
        self._backlash_deg = config.backlash_deg if self.geared else 0
        self._limits_deg = (config.min_deg, config.max_deg) if isinstance(config, ArmConfig) else (-math.inf, math.inf)
        self._zero: float | None = None
        self._home: float | None = None
        self._taut = False

    @property
    def known(self) -> bool:
        """Whether it has an angle. After the rig's `reconnect`: whether its position survived."""
        return self._zero is not None

    def declare(self, angle_deg: float) -> None:
        """Say at which angle it stands now."""
        self._zero = self.axis.position_deg() - self._sign * angle_deg if self.geared else 0.0
        self.last_deg, self.heading_deg = self.angle_deg, None

    def homed(self) -> None:
        """Say that homing has just ended."""
        self.declare(self.config.start_deg)
        if isinstance(self.config, TableConfig) and self.geared and not self.config.endless:
            self._home = self.axis.position_deg()

    def forget(self) -> None:
        self._zero, self._taut = None, False

    def reconsider(self) -> None:
        """Its controller was reopened with no sign of a restart. Keep the zero only if the count bears that out."""
        if not self.known or self.last_deg is None:
            return
        low, high = sorted((self.last_deg, self.last_deg if self.heading_deg is None else self.heading_deg))
        # A count of nought after a broken move is also what an unseen restart leaves.
        ambiguous = self.heading_deg is not None and self.axis.position_deg() == 0
        if ambiguous or not low - self.axis.step_deg <= self.angle_deg <= high + self.axis.step_deg:
            self.forget()
        else:
            self._taut &= self.heading_deg is None
            self.last_deg, self.heading_deg = self.angle_deg, None

    @property
    def angle_deg(self) -> float:
        return self._angle_at(self.axis.position_deg())

    @property
    def range_deg(self) -> tuple[float, float]:
        """What both station.yaml and the controller allow."""
        low, high = sorted(map(self._angle_at, self.axis.travel_deg))
        if low == -math.inf and self._home is not None:
            # The controller names no end, but the table's switch is just below there.
            low = self._angle_at(self._home)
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
        if (self._taut or self.straight) and self.heading_deg is None and abs(rise) <= self.axis.step_deg / 2:
            return self.angle_deg
        if self._backlash_deg and not self.straight and rise < (0 if self._taut else self._backlash_deg):
            self._go(max(angle_deg - self._backlash_deg, self.range_deg[0]))
        self._go(angle_deg)
        self._taut = not self.straight
        return self.angle_deg

    def _go(self, angle_deg: float) -> None:
        self.heading_deg = angle_deg
        self.axis.move_to(self._known_zero + self._sign * angle_deg, self.speed_deg_s)
        self.last_deg, self.heading_deg = self.angle_deg, None

    def _angle_at(self, position_deg: float) -> float:
        return round(self._sign * (position_deg - self._known_zero), 4) + 0.0

    @property
    def _known_zero(self) -> float:
        if self._zero is None:
            raise StationError(f"{self.name}: its position is unknown; call the rig's find_zero first")
        return self._zero
