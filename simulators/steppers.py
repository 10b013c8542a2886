"""Stepper motors under a motion controller: whole steps, speed ramps, braking and limit switches.

Each move starts and ends at rest. Real firmware blends queued moves, which the drivers never queue.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from station.simulators.world import Quantity

Steps = tuple[int, ...]


@dataclass(frozen=True)
class Motor:
    joint: Quantity = field(default_factory=Quantity)
    deg_per_step: float = 1.0
    """Negative if positive steps lower the joint's angle."""
    switch_deg: float | None = None
    """The joint's angle at its home switch, if it has one."""

    def steps_to_switch(self, time_s: float) -> int | None:
        if self.switch_deg is None:
            return None
        return round((self.switch_deg - self.joint.at(time_s)) / self.deg_per_step)


@dataclass(frozen=True)
class Move:
    """Speed and acceleration are in steps of the axis that goes furthest."""

    target: Steps
    speed: float
    acceleration: float


@dataclass(frozen=True)
class _Run:
    """A move under way."""

    move: Move
    start_s: float
    origin: Steps
    first_speed: float = 0.0
    cut: float = math.inf
    """The distance at which a switch stops it dead."""

    @cached_property
    def length(self) -> int:
        return max(abs(end - start) for start, end in zip(self.origin, self.move.target, strict=True))

    @cached_property
    def phases(self) -> tuple[float, float, float]:
        """Peak speed; seconds spent gaining speed; seconds at the peak."""
        if self.first_speed:
            return self.first_speed, 0.0, 0.0
        peak = min(self.move.speed, math.sqrt(self.length * self.move.acceleration))
        gaining_s = peak / self.move.acceleration
        return peak, gaining_s, max(0.0, self.length / peak - gaining_s)

    @cached_property
    def end_s(self) -> float:
        peak, gaining_s, level_s = self.phases
        whole_s = gaining_s + level_s + peak / self.move.acceleration
        gained = peak * gaining_s / 2
        if self.cut <= gained:
            return self.start_s + math.sqrt(2 * self.cut / self.move.acceleration)
        if self.cut <= gained + peak * level_s:
            return self.start_s + gaining_s + (self.cut - gained) / peak
        return self.start_s + whole_s - math.sqrt(2 * max(0, self.length - self.cut) / self.move.acceleration)

    def progress(self, time_s: float) -> tuple[float, float]:
        """Distance covered, and speed."""
        peak, gaining_s, level_s = self.phases
        rate, elapsed = self.move.acceleration, time_s - self.start_s
        if time_s >= self.end_s:
            return min(self.length, self.cut), 0.0
        if elapsed < gaining_s:
            return rate * elapsed**2 / 2, rate * elapsed
        braking_s = max(0.0, elapsed - gaining_s - level_s)
        return peak * (elapsed - gaining_s / 2) - rate * braking_s**2 / 2, peak - rate * braking_s

    def position(self, time_s: float) -> Steps:
        return _towards(self.origin, self.move.target, min(1, self.progress(time_s)[0] / max(1, self.length)))


def _towards(origin: Steps, target: Steps, share: float) -> Steps:
    return tuple(start + round((end - start) * share) for start, end in zip(origin, target, strict=True))


class Steppers:
    """Counts steps as firmware does, and turns the world's joints by them."""

    def __init__(self, motors: Sequence[Motor]) -> None:
        self.motors = motors
        self.hard_limits = False
        self.tripped = False
        self.held = False
        self.last_start_s = -math.inf
        """When a motor last set off."""
        self.queue: deque[Move] = deque()
        """The moves not yet finished, the one under way first."""
        self._count: Steps = (0,) * len(motors)
        self._run: _Run | None = None

    @property
    def moving(self) -> bool:
        return self._run is not None

    @property
    def next_event_s(self) -> float:
        return self._run.end_s if self._run else math.inf

    def position(self, time_s: float) -> Steps:
        return self._run.position(time_s) if self._run else self._count

    def speed(self, time_s: float) -> float:
        return self._run.progress(time_s)[1] if self._run else 0.0

    def planned(self) -> Steps:
        return self.queue[-1].target if self.queue else self._count

    def add(self, move: Move, time_s: float) -> None:
        if move.target != self.planned():
            self.queue.append(move)
            self.advance(time_s)

    def advance(self, time_s: float) -> None:
        """Finish a run that has ended and begin the next. Call it at every `next_event_s`."""
        if self._run and self._run.end_s <= time_s:
            self._count, self.tripped = self._run.position(time_s), self._run.cut <= self._run.length
            self._run = None
            if self._count == self.queue[0].target:
                self.queue.popleft()
        if self.queue and not (self._run or self.held or self.tripped):
            self.last_start_s = time_s
            self._begin(_Run(self.queue[0], time_s, self._count, cut=self._distance_to_switch(time_s)))

    def hold(self, time_s: float) -> None:
        """Brake to rest along the path. The queue waits for `held` to be cleared."""
        if self._run and not self.held:
            run, here = self._run, self._run.position(time_s)
            covered, speed = run.progress(time_s)
            share = min(1, (covered + speed**2 / (2 * run.move.acceleration)) / run.length)
            rest = Move(_towards(run.origin, run.move.target, share), run.move.speed, run.move.acceleration)
            self._begin(_Run(rest, time_s, here, first_speed=max(speed, 1e-9), cut=run.cut - covered))
        self.held = True

    def stop_dead(self, time_s: float) -> None:
        """Cut the step pulses and forget the queue."""
        self._count, self._run = self.position(time_s), None
        self.queue.clear()
        self.held = self.tripped = False
        for motor in self.motors:
            motor.joint.freeze(time_s)

    def recount(self, steps: Steps) -> None:
        """Give the present place new numbers, as a reboot or homing does."""
        self._count = steps

    def _distance_to_switch(self, time_s: float) -> float:
        deltas = [end - start for start, end in zip(self._count, self.queue[0].target, strict=True)]
        shares = [
            gap / delta
            for motor, delta in zip(self.motors, deltas, strict=True)
            if self.hard_limits and (gap := motor.steps_to_switch(time_s)) and gap * delta > 0
        ]
        return min(shares, default=math.inf) * max(map(abs, deltas))

    def _begin(self, run: _Run) -> None:
        self._run = run
        for index, motor in enumerate(self.motors):
            if run.move.target[index] != run.origin[index] or run.first_speed:
                self._turn(motor, run, index)

    @staticmethod
    def _turn(motor: Motor, run: _Run, index: int) -> None:
        first = motor.joint.at(run.start_s)
        motor.joint.follow(
            run.start_s, lambda now: first + (run.position(now)[index] - run.origin[index]) * motor.deg_per_step
        )
