"""What GRBL does with a block of G-code or a homing command. `grbl_firmware` puts it on a serial line."""

import math
from collections.abc import Mapping, Sequence

from station.simulators.grbl_language import START_MODES, Block, Refusal
from station.simulators.steppers import Motor, Move, Steppers, Steps
from station.simulators.waiting import Waiting, until
from station.simulators.world import LAMP_RISE_S, Quantity

AXES = "XYZ"
PLANNER_BLOCKS = 15


class Alarm(Exception):
    def __init__(self, number: int) -> None:
        super().__init__(f"ALARM:{number}")
        self.critical = number in (1, 2, 10)


class Machine:
    def __init__(
        self, settings: Mapping[int, float], motors: Mapping[str, Motor], pwm_lamp: Quantity, relay_lamp: Quantity
    ) -> None:
        self.settings = dict(settings)
        self.steppers = Steppers([motors.get(axis) or Motor() for axis in AXES])
        self.g54 = [0.0] * 3
        self.now = 0.0
        self._pwm_lamp, self._relay_lamp = pwm_lamp, relay_lamp
        self.modes = dict(START_MODES)
        self.feed = 0.0
        self.speed = 0.0
        self.g92 = [0.0] * 3
        self._asked: list[float] = []
        """The last target, not rounded to steps, so that relative moves do not gather error."""

    def reset(self) -> None:
        """Stop dead, switch the outputs off and forget all that is not in the EEPROM."""
        self.steppers.stop_dead(self.now)
        self._asked = []
        self.steppers.hard_limits = bool(self.settings[21])
        self.modes, self.feed, self.speed, self.g92 = dict(START_MODES), 0.0, 0.0, [0.0] * 3
        self._drive_outputs()

    @property
    def position(self) -> list[float]:
        return self._units(self.steppers.position(self.now))

    @property
    def offset(self) -> list[float]:
        return [stored + passing for stored, passing in zip(self.g54, self.g92, strict=True)]

    @property
    def closed_switches(self) -> str:
        motors = zip(AXES, self.steppers.motors, strict=True)
        return "".join(axis for axis, motor in motors if motor.steps_to_switch(self.now) == 0)

    @property
    def spindle_speed(self) -> float:
        spindle = self.modes["spindle"]
        dark_laser = self.settings[32] and (self.modes["motion"] == "G0" or spindle == "M4")
        return 0 if spindle == "M5" or dark_laser else min(self.speed, self.settings[30])

    def pause(self, seconds: float) -> Waiting:
        end = self.now + seconds
        while self.now < end:
            yield end

    def run(self, block: Block) -> Waiting:
        modes = {group: block.codes.get(group, code) for group, code in self.modes.items()}
        scale = 25.4 if modes["units"] == "G20" else 1.0
        feed = scale * block.words["F"] if "F" in block.words else self.feed
        speed, once = block.words.get("S", self.speed), block.codes.get("once")
        given = {AXES.index(letter): scale * value for letter, value in block.words.items() if letter in AXES}
        moves = bool(given) and once not in ("G10", "G92")
        if moves and modes["motion"] == "G1" and not feed:
            raise Refusal(22)
        if "end" in block.codes:
            modes |= {"motion": "G1", "distance": "G90", "spindle": "M5", "coolant": "M9"}
        if speed != self.speed or any(modes[group] != self.modes[group] for group in ("spindle", "coolant")):
            yield from self._finish_moves()
        self.modes, self.feed, self.speed = modes, feed, speed
        self._drive_outputs()
        here = list(self._asked) or self._units(self.steppers.planned())
        if once == "G4":
            yield from self._finish_moves()
            yield from self.pause(block.words["P"])
        for axis, value in given.items():
            if once == "G92":
                self.g92[axis] = here[axis] - self.g54[axis] - value
            elif once == "G10":
                self.g54[axis] = value if block.words["L"] == 2 else here[axis] - self.g92[axis] - value
            elif once == "G53":
                here[axis] = value
            else:
                here[axis] = value + (here[axis] if modes["distance"] == "G91" else self.offset[axis])
        if moves:
            if self.settings[20] and any(not -self.settings[130 + axis] <= here[axis] <= 0 for axis in range(3)):
                raise Alarm(2)
            yield from until(lambda: len(self.steppers.queue) < PLANNER_BLOCKS)
            self._asked = here
            self._queue(self._steps(here), feed if modes["motion"] == "G1" else math.inf)

    def home(self, axes: str = AXES) -> Waiting:
        """Z, then X and Y together: to the switches and back by the pull-off, quickly and then slowly."""
        self.steppers.hard_limits, self._asked = False, []
        signs = [-1 if int(self.settings[23]) >> axis & 1 else 1 for axis in range(3)]
        travels = self._steps([self.settings[130 + axis] for axis in range(3)])
        for group in filter(None, ([AXES.index(axis) for axis in both if axis in axes] for both in ("Z", "XY"))):
            seek, found = [0, 0, 0], True
            for axis in group:
                gap, reach = self.steppers.motors[axis].steps_to_switch(self.now), round(1.5 * travels[axis])
                if gap is None or not 0 <= gap * signs[axis] <= reach:
                    gap, found = signs[axis] * reach, False
                seek[axis] = gap
            fast, slow = (self.settings[number] * math.sqrt(len(group)) for number in (25, 24))
            yield from self._shift(seek, fast)
            if not found:
                raise Alarm(9)
            pull_off = self._steps([-signs[axis] * self.settings[27] * (axis in group) for axis in range(3)])
            count = self.steppers.planned()
            self.steppers.recount(
                tuple(-travels[axis] * (signs[axis] < 0) if axis in group else count[axis] for axis in range(3))
            )
            for steps, feed in ((pull_off, fast), ([-step for step in pull_off], slow), (pull_off, fast)):
                yield from self.pause(self.settings[26] / 1000)
                yield from self._shift(steps, feed)
            yield from self.pause(self.settings[26] / 1000)
        self.steppers.hard_limits = bool(self.settings[21])

    def _shift(self, steps: Sequence[int], feed: float) -> Waiting:
        target = tuple(count + more for count, more in zip(self.steppers.planned(), steps, strict=True))
        self._queue(target, feed)
        yield from self._finish_moves()

    def _queue(self, target: Steps, feed: float) -> None:
        steps = tuple(abs(end - start) for start, end in zip(self.steppers.planned(), target, strict=True))
        spans = self._units(steps)
        if length := math.hypot(*spans):
            # Each axis's limit, as a rate along the whole path.
            speed, acceleration = (
                min(self.settings[base + axis] * length / span for axis, span in enumerate(spans) if span)
                for base in (110, 120)
            )
            per_unit = max(steps) / length
            self.steppers.add(Move(target, min(feed, speed) / 60 * per_unit, acceleration * per_unit), self.now)

    def _finish_moves(self) -> Waiting:
        yield from until(lambda: not self.steppers.queue)

    def _drive_outputs(self) -> None:
        self._pwm_lamp.ramp(self.now, self.spindle_speed / self.settings[30], LAMP_RISE_S)
        self._relay_lamp.ramp(self.now, float(self.modes["coolant"] == "M8"), LAMP_RISE_S)

    def _units(self, steps: Steps) -> list[float]:
        return [count / self.settings[100 + axis] for axis, count in enumerate(steps)]

    def _steps(self, units: Sequence[float]) -> Steps:
        return tuple(round(value * self.settings[100 + axis]) for axis, value in enumerate(units))
