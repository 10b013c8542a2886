"""One go at a pass: from the first homing to the parked arm, through whatever faults come."""

import logging
from collections import Counter
from contextlib import ExitStack, suppress

from station.capture.anchors import Disturbed, Judge, LightChanged, load_anchors, store_anchors
from station.capture.bearings import Bearings
from station.capture.beginning import begin_pass, earlier_controls, resume_pass
from station.capture.custody import Custody
from station.capture.outlook import Outlook
from station.capture.pilot import Pilot, Views
from station.capture.preflight import require_reach
from station.capture.request import Request
from station.capture.rings import Rings
from station.drivers.devices import RECOVERABLE
from station.errors import StationError
from station.progress import Progress
from station.rig.rig import Rig, RigNotReady
from station.workspace.passes import Pass
from station.workspace.records import event
from station.workspace.store import Workspace

log = logging.getLogger(__name__)

_OPENINGS = 4
"""At the start an operator is there, and wants to hear at once that a cable is loose."""
_SEARCHES = 4
"""Tries at one ring whose views do not match. Each turns the object round once or twice."""


class _Patience:
    """Waits that double up to a minute, until they add up to `total_s`."""

    def __init__(self, total_s: float) -> None:
        self._total_s = total_s
        self._mark, self._waited_s, self.tries = -1, 0.0, 0

    def next_wait(self, mark: int) -> float | None:
        """`mark` measures the headway, and it begins afresh when that has changed. None if it has run out."""
        if mark != self._mark:
            self._mark, self._waited_s, self.tries = mark, 0.0, 0
        wait_s = min(2.0 ** min(self.tries, 6), 60, self._total_s - self._waited_s)
        self._waited_s, self.tries = self._waited_s + wait_s, self.tries + 1
        return wait_s if wait_s > 0 else None


class Session:
    """Making one refuses what it can before any device is opened."""

    def __init__(
        self, workspace: Workspace, rig: Rig, custody: Custody, outlook: Outlook, request: Request, progress: Progress
    ) -> None:
        self._workspace, self._rig, self._outlook = workspace, rig, outlook
        self._request, self._progress, self._plan = request, progress, outlook.plan
        self.held: Pass | None = outlook.resumed
        self._pilot = Pilot(rig, custody, earlier_controls(workspace, outlook, request))
        self._judge = Judge(self._pilot)
        self._anchors: dict[float, Views] = {}
        if self.held and self._plan.checked:
            waiting = self.held.unconfirmed()
            self._anchors = load_anchors(self.held, (frame for frame in outlook.whole if frame.file not in waiting))
            if outlook.whole and not self._anchors:
                raise StationError(f"{self.held.folder}: its anchor views are lost; add --restart to begin again")
        self._surveyed = self._plan.checked and rig.arm.motorised
        """If not, each ring's anchor is taken when the operator has set the arm for it."""
        self._bearings = Bearings(self._pilot, self._judge, self._anchors, request, fresh=self.held is None)
        self._rings: Rings | None = None
        self._elevation: float | None = None
        self._rings_done = 0
        self._finished = False

    def run(self) -> Pass:
        try:
            # In this order, a latch is set and the rig made safe before the disk is waited for.
            with self._connected(), self._pilot.custody.latching():
                try:
                    return self._persist()
                finally:
                    self._pilot.regain()
        except BaseException as error:
            if self._rings:
                self._rings.close()
            if self.held and not self._finished:
                reason = str(error) if isinstance(error, Exception) else "interrupted"
                # The disk may be the very reason.
                with suppress(OSError):
                    self.held.record([event("stopped", reason=reason, **self._pilot.lap())])
            raise

    def _connected(self) -> ExitStack:
        opened = ExitStack()
        for attempt in range(1, _OPENINGS + 1):
            try:
                opened.enter_context(self._rig.connected())
                break
            except RigNotReady as error:
                if not error.recoverable or self._rig.alarm or attempt == _OPENINGS:
                    raise
                self._rig.clock.sleep(attempt)
        return opened

    def _persist(self) -> Pass:
        """Work, and after each fault that allows it, wait and try again."""
        devices, views = (_Patience(self._plan.config.capture.patience_s) for _ in range(2))
        doubt = False
        searches: Counter[int] = Counter()
        while True:
            try:
                self._pilot.mend()
                self._bearings.establish(self._progress, doubt=doubt)
                doubt = False
                return self._work()
            except RECOVERABLE as fault:
                wait_s = devices.next_wait(self._rings.pictures + self._rings_done if self._rings else 0)
                if wait_s is None:
                    raise StationError(f"{fault}; it did not come back, so repeat the command to go on") from fault
                self._pilot.make_safe(fault)
                self._note(fault, wait_s)
            except Disturbed as fault:
                doubt, wait_s = True, views.next_wait(self._rings_done)
                searches[self._rings_done] += not isinstance(fault, LightChanged)
                self._distrust(fault)
                if wait_s is None or searches[self._rings_done] >= _SEARCHES:
                    raise self._bearings.verdict(fault) from fault
                self._pilot.make_safe(fault)
                self._note(fault, wait_s)
            self._rig.clock.sleep(wait_s)

    def _note(self, fault: Exception, wait_s: float) -> None:
        log.warning("%s; trying again in %g s", fault, wait_s)
        if self._rings:
            self._rings.flush()
        if self.held:
            self.held.record([event("fault", cause=str(fault))])

    def _distrust(self, fault: Disturbed) -> None:
        if self._rings:
            self._rings.flush()
            self._rings.set_aside(str(fault))
        # The fault may have been in the ring's anchor. Taking it again is safe, as that ends at the first.
        if self._elevation is not None and self._surveyed and self._elevation != self._bearings.reference:
            self._bearings.unproved.add(self._elevation)

    def _work(self) -> Pass:
        pilot, rings = self._pilot, self._rings or self._begin()
        assert self.held
        pilot.lock()
        self._survey(rings.left())
        for elevation in rings.left():
            before, self._elevation = self._arm_at_anchor(), elevation
            if self._plan.checked and elevation not in self._anchors:
                if before is not None:
                    # The table may have slipped on its way back, and the new anchor would hide that.
                    self._judge.require(self._anchors[before], 0)
                self._anchor(elevation)
                store_anchors(self.held, self._anchors)
            rings.take(elevation, next(iter(self._anchors)) if self._surveyed else elevation)
            self._rings_done += 1
        pilot.dark()
        rings.close()
        if not self._finished:
            self.held.record([event("finished", **pilot.lap())])
            self._finished = True
        pilot.park()
        return self.held

    def _arm_at_anchor(self) -> float | None:
        return next((angle for angle in self._anchors if angle == self._rig.arm.last_deg), None)

    def _begin(self) -> Rings:
        pilot, outlook = self._pilot, self._outlook
        require_reach(pilot, self._plan)
        if self.held:
            resume_pass(self.held, self._rig, outlook)
        else:
            self.held, first = begin_pass(self._workspace, pilot, outlook, self._request, self._progress)
            self._bearings.fresh = False
            if first:
                self._anchors[self._plan.elevations[0]] = first
                store_anchors(self.held, self._anchors)
        task, total = f"Capturing {outlook.name}", self.held.info.expected
        self._rings = Rings(
            pilot,
            self._judge,
            self._plan,
            self.held,
            outlook.whole,
            self._anchors,
            lambda done: self._progress(task, done, total),
        )
        self._progress(task, len(outlook.whole), total)
        return self._rings

    def _survey(self, elevations: list[float]) -> None:
        """Take the anchors that are lacking, then prove by the first that nothing has changed meanwhile."""
        lacking = [angle for angle in elevations if angle not in self._anchors or angle in self._bearings.unproved]
        if not (lacking and self.held and self._surveyed):
            return
        self._bearings.unproved.update(lacking)
        for done, elevation in enumerate(lacking, 1):
            self._anchor(elevation)
            self._progress("Taking anchor views", done, len(lacking))
        first = next(iter(self._anchors))
        # An arm with no switch cannot go back for a spoilt anchor later, and so looks at each again. The first comes
        # between, so that no one disturbance can spoil both looks unseen.
        for elevation in [first] if self._rig.arm.can_home else [first, *lacking]:
            self._pilot.lift(elevation)
            self._judge.require(self._anchors[elevation], 0)
        self._bearings.unproved.clear()
        store_anchors(self.held, self._anchors)

    def _anchor(self, elevation: float) -> None:
        self._pilot.lift(elevation)
        views = self._pilot.look(0, self._plan.lights)
        self._anchors[elevation] = {light: views[light] for light in self._plan.lights}
        if len({view.shape for views in self._anchors.values() for view in views.values()}) > 1:
            raise StationError("camera: it turns its pictures as the arm rises; switch its automatic rotation off")
