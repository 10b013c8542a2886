"""Faults to order for a simulated rig, and the truth about what came of them.

rig = simulated_rig(kind="marlin", faults=[Fault("reset", at_s=40), Fault("lost_reply", at_command=12)])
"""

import math
import random
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, get_args

BoardKind = Literal["lost_reply", "garbled_reply", "late_reply", "reset", "unplug_port", "alarm", "collision"]
CameraKind = Literal["unplug_camera", "freeze_camera"]
Kind = BoardKind | CameraKind

CAMERA_KINDS: tuple[Kind, ...] = get_args(CameraKind)
KINDS: tuple[Kind, ...] = (*get_args(BoardKind), *CAMERA_KINDS)
ALARMS: tuple[Kind, ...] = ("alarm", "collision")


@dataclass(frozen=True)
class Fault:
    """It is due once both `at_s` and `at_command` are reached.

    A reply fault strikes the next line that the board says. An `alarm` is an emergency stop, which stays down;
    a `collision` waits until something moves. A `reset` is a power blip.
    """

    kind: Kind
    at_s: float = 0.0
    """On the rig's clock."""
    at_command: int = 0
    """Writes to the board so far; for a camera's fault, pictures read from it."""
    duration_s: float = 3.0
    """How late a reply is, or how long a device stays unplugged or frozen. Infinite if it never comes back."""
    controller: str | None = None
    """None is whichever board gets there first."""

    @property
    def recoverable(self) -> bool:
        return self.kind not in ALARMS and math.isfinite(self.duration_s)


def random_faults(seed: int, count: int, within_s: float) -> list[Fault]:
    """At random moments, each lasting from half a second to ten."""
    rng = random.Random(seed)
    return [Fault(rng.choice(KINDS), rng.uniform(0, within_s), duration_s=rng.uniform(0.5, 10)) for _ in range(count)]


class Faults:
    """The orders that a rig's fake devices share."""

    def __init__(self, orders: Iterable[Fault] = (), seed: int = 0) -> None:
        self.waiting = list(orders)
        self.fired: list[tuple[float, Fault]] = []
        """Those that have struck, and when."""
        self.rng = random.Random(seed)

    def order(self, fault: Fault) -> None:
        self.waiting.append(fault)

    @property
    def first_alarm_s(self) -> float:
        return min((time_s for time_s, fault in self.fired if fault.kind in ALARMS), default=math.inf)

    def next(self, kinds: Collection[Kind], commands: int, controller: str | None = None) -> Fault | None:
        """The earliest of those kinds that waits only for its time."""
        ready = (
            fault
            for fault in self.waiting
            if fault.kind in kinds and fault.at_command <= commands and fault.controller in (None, controller)
        )
        return min(ready, key=lambda fault: fault.at_s, default=None)

    def fire(self, fault: Fault, time_s: float) -> None:
        self.waiting.remove(fault)
        self.fired.append((time_s, fault))


class CameraHealth:
    """Whether the fake camera is there and alive. It outlasts each opening."""

    def __init__(self, faults: Faults) -> None:
        self.pictures = 0
        self.unpluggings = 0
        self.back_at_s = self.thaws_at_s = -math.inf
        self._faults = faults

    def update(self, time_s: float) -> None:
        while (fault := self._faults.next(CAMERA_KINDS, self.pictures)) and fault.at_s <= time_s:
            began_s = time_s if fault.at_command else fault.at_s
            self._faults.fire(fault, began_s)
            if fault.kind == "unplug_camera":
                self.unpluggings += 1
                self.back_at_s = max(self.back_at_s, began_s + fault.duration_s)
            else:
                self.thaws_at_s = max(self.thaws_at_s, began_s + fault.duration_s)
