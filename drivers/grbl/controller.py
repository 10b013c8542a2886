"""The conversation with one GRBL board. It never writes a setting, and unlocks an alarm only for an operator."""

import math
from collections.abc import Collection, Mapping, Sequence

from station.drivers.board import REPLY_S, TRIES
from station.drivers.clock import Clock
from station.drivers.devices import AxisSpec, DeviceError, DeviceTimeout, LightSpec
from station.drivers.grbl.parts import GrblAxis, GrblLights
from station.drivers.grbl.replies import AXES, Dialect, Vector, dialect_of, explain, parse_settings
from station.drivers.grbl.talk import POLL_S, GrblTalk
from station.drivers.guardian import LastWords
from station.drivers.serial_link import OpenPort, open_serial

ROUNDING_DEG = 0.003
"""Of a report in inches, the coarser kind."""
HOMING_S = 300.0
"""For FluidNC, which does not list its homing speeds."""

_JUST_NOW_S = 0.02
"""Less than a board takes to restart, during which it drops what it is sent."""
_REPORTS_FOR_OFFSET = 64
_SINGLE_AXIS_HOMING = 2
"""A bit of grblHAL's $22."""


class GrblController(GrblTalk):
    """One unit of an axis is one degree. `homing` says whether the rig will call `home`."""

    def __init__(
        self,
        port: str,
        *,
        baud: int = 115200,
        homing: bool = False,
        clock: Clock | None = None,
        open_port: OpenPort = open_serial,
    ) -> None:
        super().__init__("GRBL", port, baud, clock, open_port)
        self.homing = homing
        self.needs_homing = False
        self.dialect: Dialect = "grbl"
        self._settings: dict[int, float] = {}
        self._resting: Vector = ()
        self._modes: set[str] = set()
        """Words that `$G` must show. A reset wipes them, even one that leaves the position looking right."""
        self._used: list[int] = []
        self._confirmed_s = -math.inf

    def axis(self, spec: AxisSpec) -> GrblAxis:
        self._used.append(AXES.index(spec.axis))
        return GrblAxis(self, spec)

    def lights(self, lights: Mapping[str, LightSpec], all_off: Sequence[str] = ()) -> GrblLights:
        return GrblLights(self, lights)

    @property
    def homes_singly(self) -> bool:
        # A locked board stays locked until every axis is homed.
        hal = self.dialect == "grblhal" and int(self.setting(22)) & _SINGLE_AXIS_HOMING
        return bool(hal or self.dialect == "fluidnc") and not self.needs_homing

    def setting(self, number: int, default: float | None = None) -> float:
        if (value := self._settings.get(number, default)) is None:
            raise DeviceError(f"{self.name}: does not list ${number}; check that its firmware is GRBL 1.1")
        return value

    def position(self, axis: str) -> float:
        """The machine position at which the axis came to rest."""
        return self._resting[AXES.index(axis)]

    def home(self, axes: Collection[str] = ()) -> None:
        timeout_s = HOMING_S
        if self.dialect != "fluidnc":
            # Each axis may search 1.5 times its travel, then finds the switch again slowly.
            seek_s = 60 * 1.5 * sum(self.setting(130 + index) for index in range(3)) / self.setting(25)
            timeout_s = seek_s + 60 * 20 * self.setting(27) / self.setting(24) + 30
        for line in [f"$H{axis}" for axis in axes] if axes and self.homes_singly else ["$H"]:
            self._seeking = True
            answered = self._send(line, timeout_s) is not None
            self._seeking = False
            # Without its `ok`, only a lock that has opened shows that homing ran.
            if not (answered or self.needs_homing):
                raise DeviceTimeout(f"{self.name}: no answer to {line} in {timeout_s:.0f} s; check its cable")
        self._resting, self.needs_homing = self._idle_position(), False

    def move(self, axis: str, target: float, speed_deg_s: float) -> float:
        """Go to a machine position, and return the one reported at rest."""
        # After an unnoticed reset the target would count from a false zero, and could drive the arm into its end.
        if self._clock.now() - self._confirmed_s > _JUST_NOW_S:
            self.confirm()
        index = AXES.index(axis)
        speed = min(speed_deg_s, self.setting(110 + index) / 60)
        expected_s = abs(target - self._resting[index]) / speed + speed / self.setting(120 + index)
        # G53 passes by stored work offsets; G1, unlike G0, keeps to our speed. A move is never sent twice.
        self._send(f"G21 G90 G94 G53 G1 {axis}{target:.3f} F{speed_deg_s * 60:.1f}")
        # The move's own `ok` only means "queued". A dwell is answered once the motion has ended.
        self._send("G4 P0", 1.5 * expected_s + REPLY_S)
        self._modes.add("G1")
        self._check_modes()
        # Only whole steps can be reached, and the nearest is the one that the board picks.
        expected = (*self._resting[:index], target, *self._resting[index + 1 :])
        slack = 0.5 / self.setting(100 + index) + ROUNDING_DEG
        reported = self._idle_position(expected, slack, patience_s=1.5 * expected_s)
        if math.dist(reported, expected) > slack:
            raise DeviceError(
                f"{self.name}: {axis} stopped at {reported[index]:.3f} instead of {target:.3f}; "
                "check the cable, and that no other program uses the port"
            )
        self._resting = reported
        return reported[index]

    def set_outputs(self, spindle: str, coolant: str) -> None:
        self.command(f"{spindle} {coolant}")
        self._modes = self._modes & {"G1"} | {spindle.split()[0], coolant}

    def confirm(self) -> None:
        if self.needs_homing:
            return
        asked_s = self._clock.now()
        self._check_modes()
        if math.dist(self._idle_position(self._resting), self._resting) > 2 * ROUNDING_DEG + self._half_step:
            raise DeviceError(
                f"{self.name}: its position changed by itself; check its power, and that no other program uses the port"
            )
        self._confirmed_s = asked_s

    @property
    def _half_step(self) -> float:
        """The last digits of a position that was taken as expected may have been garbled by this much."""
        return max(0.5 / (self.setting(100 + index) or math.inf) for index in self._used or range(3))

    def _check_modes(self) -> None:
        """Reading to the answer also reads past any old reports, and so finds a banner behind them."""
        for _ in range(TRIES):
            lines = [line[4:-1] for line in self.command("$G") if line.startswith("[GC:")]
            if lines and self._modes <= set(lines[-1].split()):
                return
            self._catch_up()
        raise self._after_reset()

    def _idle_position(
        self, expected: Vector | None = None, slack: float = ROUNDING_DEG, patience_s: float = 0
    ) -> Vector:
        """One report is believed if it says what was expected. Anything else must be said twice."""
        deadline, previous = self._clock.now() + patience_s, None
        while True:
            state, position, moving = self._status()
            if state == "Idle" and expected and math.dist(position, expected) <= slack:
                return position
            if moving and self._clock.now() < deadline:
                self._clock.sleep(POLL_S)
            elif (state, position) == previous or (moving and previous and previous[0] == state):
                break
            elif self._clock.now() > deadline + TRIES * REPLY_S:
                raise self._garbled()
            previous = state, position
        if not any(position) and (state.startswith("Alarm") or (expected and state == "Idle")):
            raise self._after_reset()
        if state.startswith(("Alarm", "Hold", "Door")):
            raise self._alarmed(f"is in state {state}; look for a collision or a pressed button")
        if state != "Idle":
            raise DeviceError(f"{self.name}: is in state {state}, not Idle; check that no other program uses the port")
        return position

    def _status(self) -> tuple[str, Vector, bool]:
        scale = 25.4 if self.setting(13, 0) else 1.0
        for _ in range(_REPORTS_FOR_OFFSET):
            report = self._report()
            if position := report.position(self._offset):
                return report.state, tuple(scale * value for value in position[:3]), report.moving
            self._clock.sleep(POLL_S)
        raise DeviceError(f"{self.name}: reports no machine position; send $10=1")

    def _greet(self, clear_alarm: bool) -> None:
        self._modes = set()
        said = self._wake(clear_alarm)
        about = self._agreed(lambda: [line for line in self.command("$I") if line.startswith(("[VER:", "[FIRMWARE:"))])
        self.identity = " ".join(line.strip("[]") for line in about)
        self.dialect = dialect_of(self.identity)
        self._settings = self._agreed(lambda: parse_settings(self.command("$$")))
        if self.homing and not self.setting(22):
            raise DeviceError(f"{self.name}: homing is not enabled; send $22=1, or set homing: false in station.yaml")
        state, position, _ = self._agreed(self._status)
        locked = state.startswith("Alarm")
        if locked and not clear_alarm:
            self._require_power_up_lock(said, position)
        # Homing would open the lock too, but that is left to the next command, which would take it for a new alarm.
        self.needs_homing = locked and self.homing and not any(position)
        if locked and not self.needs_homing:
            self._unlock()
        self._resting = position if self.needs_homing else self._idle_position(position)

    def _unlock(self) -> None:
        try:
            self.command("$X")
        except DeviceError as error:
            if type(error) is not DeviceError:
                raise
            # grblHAL refuses while its stop button is down, or if it insists on homing.
            raise DeviceError(f"{error}; release its stop button, or switch it off and on, and clear again") from None

    def _require_power_up_lock(self, said: list[str], position: Vector) -> None:
        """That lock, unlike an alarm, comes with homing enabled, at zero, and with no switch pressed."""
        unhomed = {"grblhal": "ALARM:11", "fluidnc": "ALARM:14"}.get(self.dialect)
        if causes := [line for line in said if line.startswith(("ALARM:", "[MSG:Check Limits")) and line != unhomed]:
            raise self._alarmed(explain(causes[0]))
        if any(position) or not self.setting(22, 0):
            raise self._alarmed("is locked by an earlier alarm; look for a collision or a pressed stop button")
        if not self.homing:
            raise DeviceError(
                f"{self.name}: locked until it is homed; set homing: true in station.yaml, "
                "or, if it has no switches, send $22=0 and switch it off and on"
            )

    def _last_words(self) -> LastWords:
        rates = [(self.setting(110 + index) / 60, self.setting(120 + index)) for index in self._used]
        braking_s = max((speed / acceleration for speed, acceleration in rates if acceleration), default=0)
        return [("!", braking_s + POLL_S), ("\x18", 0)]
