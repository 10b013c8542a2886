"""Small captures under random faults, judged against the simulator's truth.

    python benchmarks/faults.py --rig grbl [--runs 500] [--first-seed 0] [--fine] [--verbose]

A run has 48 frames of 160 x 120 and up to three faults; one in ten has none. One in five has no home switches. A run
that stops is judged as it stands. Then an operator puts things right, and the finished capture is judged again.
"""

import argparse
import errno
import logging
import math
import random
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from unittest import mock

from station.calibration.pose import wrap_signed
from station.capture import bench
from station.capture.request import Request
from station.capture.run import capture
from station.drivers.devices import Picture
from station.errors import StationError
from station.photos import decode_photo
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings
from station.simulators.faults import KINDS, Fault
from station.simulators.objects import NAMES, built_in
from station.simulators.world import Sight
from station.workspace.store import Workspace
from station.workspace.verify import verify

POSE_DEG, LIGHT_SHARE = 1.0, 0.1
HANG_S = 3 * 3600
"""Of the rig's time. A clean run takes about two minutes."""
FAULTS_WITHIN_S = 150
MISHAPS = ("slip", "slip", "lamp", "drift", "bump", "swap")
STOPS = ("full_disk", "interrupt")
GRIDS = ({"step_deg": 45}, {"step_deg": 30, "highest_deg": 30}, {"step_deg": 15, "lowest_deg": 30, "highest_deg": 30})
FINE = {"step_deg": 4.5, "lowest_deg": 18, "highest_deg": 22.5}
LAMPS = {"bright": (1, 0), "dark": (0, 1)}


class Hang(BaseException):
    pass


@dataclass
class Outcome:
    homing: bool
    faults: list[str] = field(default_factory=list)
    recoverable: bool = True
    stop: str | None = None
    """Why it needed an operator, if it did."""
    alarms: int = 0
    """Faults that the capture recorded."""
    wrongs: list[str] = field(default_factory=list)


class Trial:
    def __init__(self, kind: str, seed: int, folder: str, fine: bool) -> None:
        rng = self.rng = random.Random(f"{kind} {seed}")
        self.name, self.workspace = rng.choice(NAMES), Workspace(folder)
        self.outcome = Outcome(homing=kind == "zaber" or rng.random() > 0.2)
        settings = simulated_settings(kind, seed=seed, width=160, height=120, homing=self.outcome.homing)
        settings["capture"] |= FINE if fine else rng.choice(GRIDS)
        self.rig = SimulatedRig(Config.model_validate(settings))
        self.world = self.rig.world
        self.truth: dict[int, Sight] = {}
        self.zero = 0.0
        self.full_at_s = self.interrupt_at_s = math.inf
        self.mishaps: list[Callable[[float], None]] = []
        for _ in range(0 if rng.random() < 0.1 else rng.randint(1, 3)):
            self._order(rng.choice((*KINDS, *MISHAPS, *STOPS)))
        self._take, self._sleep = self.rig.camera.take, self.rig.clock.sleep
        self.rig.camera.take, self.rig.clock.sleep = self._witnessed, self._watched

    def run(self) -> Outcome:
        outcome = self.outcome
        try:
            outcome.stop = self._capture(Request())
            self._judge(whole=outcome.stop is None)
            self._judge_safety()
            if outcome.stop:
                self._operate()
                self._judge(whole=True)
        except Hang:
            outcome.wrongs.append("hang")
        events = [event for held in self.workspace.passes(self.name) for event in held.events()]
        outcome.alarms = sum(event.event in ("fault", "stopped") for event in events)
        return outcome

    def _order(self, kind: str) -> None:
        rng, world = self.rng, self.world
        at_s, for_s = rng.uniform(0, FAULTS_WITHIN_S), math.inf if rng.random() < 0.3 else rng.uniform(0.5, 30)
        sign, lamp = rng.choice((-1, 1)), rng.randrange(2)
        size = math.exp(rng.uniform(math.log(0.5), math.log(40)))
        share, other = rng.choice((0, rng.uniform(0.3, 0.9))), rng.choice([n for n in NAMES if n != self.name])
        mishap = {
            "slip": lambda t: world.slip_table(sign * size, at_s=t + at_s, for_s=for_s),
            "lamp": lambda t: world.fail_lamp(lamp, share=share, at_s=t + at_s, for_s=for_s),
            "drift": lambda t: world.drift_light(1 + sign * 0.3, 2 * size, at_s=t + at_s, for_s=3 * for_s),
            "bump": lambda t: world.bump_object(2 + size / 4, at_s=t + at_s, for_s=for_s),
            "swap": lambda t: world.swap_object(built_in(other), at_s=t + at_s, for_s=for_s),
        }.get(kind)
        if mishap:
            self.mishaps.append(mishap)
            self.outcome.recoverable &= kind == "slip" or math.isfinite(for_s)
        elif kind in STOPS:
            setattr(self, {"full_disk": "full_at_s", "interrupt": "interrupt_at_s"}[kind], at_s)
            self.outcome.recoverable = False
        else:
            for_s = math.inf if rng.random() < 0.1 and "plug" in kind else rng.uniform(0.5, 20)
            self.rig.faults.order(fault := Fault(kind, at_s, duration_s=for_s))
            self.outcome.recoverable &= fault.recoverable
        self.outcome.faults.append(f"{kind} at {at_s:.0f} s for {for_s:.0f} s, size {sign * size:.1f}")

    def _capture(self, request: Request) -> str | None:
        def progress(task: str, done: int, total: int) -> None:
            # Until the first view is stored, whatever stands on the table is the object.
            while task.startswith("Capturing") and self.mishaps:
                self.mishaps.pop()(self.rig.clock.now())

        def fsync(descriptor: int) -> None:
            # A write in place, as of the rig's state, needs no room.
            if self.rig.clock.now() >= self.full_at_s and sys._getframe(1).f_code.co_name != "store":
                raise OSError(errno.ENOSPC, "No space left on device")

        try:
            with mock.patch("os.fsync", fsync):
                capture(self.workspace, self.name, rig=self.rig, request=request, progress=progress)
        except (StationError, KeyboardInterrupt) as error:
            return str(error) or "interrupted"
        return None

    def _witnessed(self) -> Picture:
        picture = self._take()
        self.truth.setdefault(hash(picture.pixels.tobytes()), self.world.last_seen)
        return picture

    def _watched(self, seconds: float) -> None:
        self._sleep(seconds)
        # Signals reach the main thread only.
        if threading.current_thread() is not threading.main_thread():
            return
        if self.rig.clock.now() > self.interrupt_at_s:
            self.interrupt_at_s = math.inf
            raise KeyboardInterrupt
        if self.rig.clock.now() > HANG_S:
            raise Hang

    def _judge(self, *, whole: bool) -> None:
        wrongs, passes = self.outcome.wrongs, self.workspace.passes(self.name)
        if not passes:
            return wrongs.extend(["no pass"] * whole)
        [held] = passes
        waiting = held.unconfirmed()
        frames = [frame for frame in held.frames() if frame.file not in waiting]
        sights = [self.truth[hash(decode_photo(held.read(f), f.file).pixels.tobytes())] for f in frames]
        # With no switch, the table's zero is wherever the capture began.
        self.zero = sights[0].phi_y - frames[0].pose.phi_y if frames and not self.outcome.homing else 0
        for frame, seen in zip(frames, sights, strict=True):
            off = max(abs(seen.phi_x - frame.pose.phi_x), abs(wrap_signed(seen.phi_y - self.zero - frame.pose.phi_y)))
            if off > POSE_DEG or seen.shift_mm or seen.mesh is not self.world.mesh:
                wrongs.append(f"wrong pose or object: {frame.file} by {off:.2f}, shift {seen.shift_mm:.1f}")
            if math.dist(seen.lamps, LAMPS[frame.light]) > LIGHT_SHARE:
                wrongs.append(f"wrong light: {frame.file} under {seen.lamps}")
        views = {(round(frame.pose.phi_x + 0.2), round(frame.pose.phi_y + 0.2) % 360, frame.light) for frame in frames}
        if len(views) < len(frames) or (whole and len(frames) != held.info.expected):
            wrongs.append(f"lost or doubled: {len(frames)} frames, {len(views)} views")
        wrongs.extend(f"damaged: {line}" for line in verify(self.workspace).damage)
        return None

    def _judge_safety(self) -> None:
        rig, world = self.rig, self.world
        if rig.lamps_reachable and world.lit:
            self.outcome.wrongs.append("lamps left on")
        if rig.faults.first_alarm_s < rig.clock.now():
            # Repeating the command must not move it either.
            self._capture(Request())
            if rig.moved_after_collision:
                self.outcome.wrongs.append("motion after an alarm")

    def _operate(self) -> None:
        """Mend everything, put axes with no switch back by hand, clear the latch and repeat the command."""
        old, world = self.rig, self.world
        self._sleep(60)
        self.full_at_s = self.interrupt_at_s = math.inf
        self.mishaps.clear()
        world.put_right()
        # A rig made afresh has no fault ordered or lasting, and stands at its start.
        self.rig = SimulatedRig(old.config)
        self.world, self._take, self._sleep = self.rig.world, self.rig.camera.take, self.rig.clock.sleep
        self.rig.camera.take, self.rig.clock.sleep = self._witnessed, self._watched
        self._sleep(old.clock.now())
        if not self.outcome.homing:
            self.world.table.follow(self.rig.clock.now(), lambda _: self.zero)
        bench.clear(self.workspace, self.rig, arm_at_start=not self.outcome.homing)
        if stop := self._capture(Request(table_at_start=True)):
            self.outcome.wrongs.append(f"no way on: {stop}")


def trial(kind: str, seed: int, *, fine: bool = False) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        return Trial(kind, seed, folder, fine).run()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rig", default="grbl", choices=("grbl", "marlin", "serial", "zaber"))
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="also name recoverable runs that stopped")
    parser.add_argument("--fine", action="store_true", help="two rings of 4.5 degrees, which are checked differently")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    tally: Counter[str] = Counter(wrong=0, clean=0, false_alarms=0)
    for done, seed in enumerate(range(options.first_seed, options.first_seed + options.runs), 1):
        outcome = trial(options.rig, seed, fine=options.fine)
        false_alarm = not outcome.faults and bool(outcome.alarms or outcome.stop)
        tally.update(wrong=bool(outcome.wrongs), clean=not outcome.faults, false_alarms=false_alarm)
        if outcome.faults and outcome.recoverable:
            switches = "with" if outcome.homing else "without"
            tally.update({switches: 1, f"{switches} alone": not outcome.stop})
        if outcome.wrongs or false_alarm or (options.verbose and outcome.recoverable and outcome.stop):
            print(f"seed {seed}: {outcome.wrongs[:2]}, switches {outcome.homing}, {outcome.faults}, {outcome.stop}")
        if done % 50 == 0 or done == options.runs:
            print(
                f"{options.rig}, {done} runs: {tally['wrong']} with anything wrong; {tally['false_alarms']} false "
                f"alarms in {tally['clean']} clean runs; recoverable runs that needed no operator: "
                f"{tally['with alone']} of {tally['with']} with switches, "
                f"{tally['without alone']} of {tally['without']} without",
                flush=True,
            )
    alone = (tally["with alone"] + tally["without alone"]) / max(1, tally["with"] + tally["without"])
    return int(bool(tally["wrong"] or tally["false_alarms"] or alone < 0.95))


if __name__ == "__main__":
    sys.exit(main())
