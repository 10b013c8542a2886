"""Knowing where table and arm stand before a frame is taken. Opening a port can reboot a board and erase its zero.

An axis with a switch is homed. An arm without one moves only if it is known to be at its start, or the camera has
confirmed where it was left. A table without one, or one that has slipped, is found again from an anchor view.
"""

import math

from station.calibration.pose import wrap_signed
from station.capture.anchors import DARK, Disturbed, Judge, LightChanged
from station.capture.custody import Custody
from station.capture.likeness import Yardstick, brightness, difference, locate, sketch
from station.capture.pilot import Pilot, Views
from station.capture.request import Request
from station.errors import StationError
from station.progress import Progress
from station.rig.rig import Rig


class ZeroLost(Disturbed):
    """No single table angle shows an anchor view."""


def needs_watching(rig: Rig, custody: Custody) -> bool:
    """Whether the arm would have to home from somewhere along its path, which station.yaml does not allow."""
    away = custody.state.arm_deg is not None
    return away and rig.arm.can_home and rig.arm.motorised and not rig.config.safety.home_arm_unattended


class Bearings:
    """Refuses on being made, before any device is opened, if there is no way."""

    def __init__(self, pilot: Pilot, judge: Judge, anchors: dict[float, Views], request: Request, fresh: bool) -> None:
        self._pilot, self._rig, self._custody = pilot, pilot.rig, pilot.custody
        self._judge, self._anchors = judge, anchors
        self._watched, self._table_at_start = request.home_arm, request.table_at_start
        self.unproved: set[float] = set()
        """The elevations whose anchors have to be taken again."""
        self.fresh = fresh
        """Whether nothing is stored yet, so that any angle of the table can be its zero."""
        left_at = self._custody.state.arm_deg
        if needs_watching(self._rig, self._custody) and not self._watched:
            raise StationError(
                f"arm: it was left near {left_at:g} degrees and has to home; watch it and add --home-arm, "
                "or set safety.home_arm_unattended: true in station.yaml"
            )
        if not self._rig.arm.can_home and left_at is not None and left_at not in anchors:
            if self._custody.state.arrived:
                raise StationError(f"arm: it was left at {left_at:g} degrees; bring it back with `station home`")
            raise self._arm_lost("it was stopped on its way")

    def establish(self, progress: Progress, *, doubt: bool) -> None:
        """Give table and arm their angles, and lock the camera. With `doubt`, the camera must bear the table out."""
        rig, pilot = self._rig, self._pilot
        self._home(table=not rig.table.known, arm=not rig.arm.known)
        if not rig.arm.known and self._custody.state.arm_deg is None:
            rig.arm.declare(rig.config.arm.start_deg)
        if not rig.table.known and (self.fresh or self._table_at_start):
            rig.table.declare(rig.config.table.start_deg)
        self._watched = self._table_at_start = False
        if not rig.arm.known:
            self._prove_arm(progress)
        elif self._anchors and (doubt or not rig.table.known):
            elevation = self.reference
            pilot.lift(elevation)
            pilot.lock()
            self._prove_table(elevation, progress)
        elif not rig.table.known:
            raise ZeroLost("there is no anchor view to find it by")

    @property
    def reference(self) -> float:
        """The elevation at which to settle a doubt: that of the run's first view, if the arm can safely go there.

        One with no switch may have lost steps, and would then run past its end.
        """
        arm, first = self._rig.arm, next(iter(self._anchors))
        if arm.can_home and arm.motorised:
            return first
        return min(self._anchors.keys() - self.unproved, key=lambda elevation: abs(elevation - (arm.last_deg or 0)))

    def verdict(self, fault: Disturbed) -> StationError:
        """What to tell the operator when trying again has not helped."""
        restart = "or add --restart to set the frames aside and begin again"
        if not self._rig.arm.known:
            return self._arm_lost(f"the camera does not confirm where it was left ({fault})")
        if isinstance(fault, LightChanged):
            return StationError(f"lamps: {fault}; mend the lamp or shade the rig and repeat the command, {restart}")
        if self._custody.state.arm_deg is not None:
            # The arm may be the cause, so its count is no longer good for bringing it back.
            self._custody.change(arrived=False)
        if not self._rig.table.known:
            return StationError(
                f"table: it has no home switch, and {fault} (the object is symmetric, or has moved); "
                f"turn it to where the capture began and add --table-at-start, {restart}"
            )
        return StationError(
            f"{fault}, so the object, the camera or a belt has moved, or the table does not turn by the angle that it "
            f"is told; put that right and repeat the command, {restart}"
        )

    def _home(self, *, table: bool, arm: bool) -> None:
        rig = self._rig
        table, arm = table and rig.table.can_home, arm and rig.arm.can_home
        if (table or arm) and not rig.homes_separately:
            table = arm = True
        if arm and needs_watching(rig, self._custody) and not self._watched:
            raise self._custody.latch("the arm has lost its position, and safety.home_arm_unattended is off")
        if table or arm:
            self._pilot.home(table=table, arm=arm)

    def _prove_table(self, elevation: float, progress: Progress) -> None:
        rig, stored = self._rig, self._anchors[elevation]
        if rig.table.known:
            try:
                return self._judge.require(stored, 0)
            except LightChanged:
                raise
            except Disturbed:
                # It may be the arm that has lost steps.
                if rig.arm.known and rig.arm.can_home and rig.config.safety.home_arm_unattended:
                    self._home(table=True, arm=True)
                    self._pilot.lift(elevation)
            return self._find_table(stored, progress)
        # Only roughly, and only for the search.
        rig.table.declare(rig.table.last_deg or 0)
        try:
            return self._find_table(stored, progress)
        except BaseException:
            rig.table.forget()
            raise

    def _find_table(self, stored: Views, progress: Progress) -> None:
        pilot, light = self._pilot, next(iter(stored))
        lit = False

        def error_at(angle_deg: float) -> float:
            nonlocal lit
            if pilot.reachable(angle_deg) is None:
                return math.inf
            live = pilot.look(angle_deg, [light])[light]
            lit |= brightness(live) > DARK * brightness(stored[light])
            return difference(stored[light], live)

        found = locate(error_at, 0, self._judge.tolerance_deg, progress)
        if not lit:
            raise LightChanged(f"the light {light} stays dark")
        if found is None or not self._judge.require_tellingly(stored, slip := wrap_signed(found)):
            raise ZeroLost("no single table angle shows the capture's first view")
        # In whole motor steps, so that the grid's angles are still among those that the table can take.
        table, step = self._rig.table, self._rig.table.axis.step_deg or 1e-6
        table.declare(round((table.angle_deg - slip) / step) * step)

    def _prove_arm(self, progress: Progress) -> None:
        rig, pilot, elevation = self._rig, self._pilot, self._custody.state.arm_deg
        if elevation is None or elevation not in self._anchors:
            raise self._arm_lost("it was stopped where no view was stored")
        pilot.lock()
        stored, table_known = self._anchors[elevation], rig.table.known
        try:
            self._prove_table(elevation, progress)
            rig.arm.declare(elevation)
            if rig.arm.geared:
                self._probe_arm(stored, elevation)
        except BaseException:
            rig.arm.forget()
            if not table_known:
                rig.table.forget()
            raise

    def _probe_arm(self, stored: Views, elevation: float) -> None:
        """The view has shown the arm to be close, so a small move inwards is safe. It shows how close."""
        pilot, light = self._pilot, next(iter(stored))
        offset = math.copysign(self._judge.tolerance_deg, sum(self._rig.arm.range_deg) / 2 - elevation)
        views = []
        for angle in (elevation + offset, elevation):
            self._rig.arm.move_to(angle)
            self._rig.settle()
            views.append(sketch(pilot.glance(light)))
        yardstick = Yardstick(self._judge.noise(light, views[1]), difference(views[1], views[0]))
        if not yardstick.telling or difference(stored[light], views[1]) > yardstick.limit:
            raise Disturbed("the elevation is not that of the stored view")

    def _arm_lost(self, cause: str) -> StationError:
        return self._custody.latch(f"the arm has no home switch, and {cause}")
