"""Taking one ring of views, and proving it right before it counts.

A ring lies between two looks at its anchor, which show any fault that lasts. One that comes and goes shows as a jump
between neighbouring frames, and the stops beside a jump get a second look. Coarse steps hide such jumps, so there
every stop gets one.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from station.capture.anchors import DARK, Judge, requested, stored_view
from station.capture.likeness import brightness, sketch
from station.capture.pilot import Pilot, Views, pixels_of
from station.capture.plan import Plan, Shot, Stop
from station.capture.quality import FINE_STEP_DEG, misfits
from station.capture.saving import Saver, Taken, set_aside, shot_name
from station.views.calibrated import stored_geometry
from station.workspace.passes import Pass
from station.workspace.records import Confirmation, Frame, Quality, event


class Rings:
    """`anchors` is empty for a capture that is not checked."""

    def __init__(
        self,
        pilot: Pilot,
        judge: Judge,
        plan: Plan,
        held: Pass,
        whole: Iterable[Frame],
        anchors: dict[float, Views],
        show: Callable[[int], None],
    ) -> None:
        self._pilot, self._judge, self._plan, self._held = pilot, judge, plan, held
        self._anchors, self._show = anchors, show
        self._saver = Saver(held)
        self.frames = {shot_name(frame): frame for frame in whole}
        unconfirmed = held.unconfirmed()
        self._waiting = {name for name, frame in self.frames.items() if frame.file in unconfirmed}
        self._first_tells = True
        self._geometry = stored_geometry(held)
        self.pictures = 0
        """Taken so far, retakes included."""

    def left(self) -> list[float]:
        """The elevations that lack frames, or have some that are not confirmed."""
        waiting = {requested(self.frames[name])[0] for name in self._waiting}
        return sorted(waiting | {stop.phi_x for stop in self._plan.stops(self.frames)})

    def take(self, elevation: float, first_anchor: float) -> None:
        """Raises `Disturbed` if the ring's frames cannot be trusted."""
        self._pilot.lift(elevation)
        anchor = self._anchors.get(elevation)
        self._shoot(self._plan.stops(self.frames, [elevation]), anchor)
        telling = bool(anchor and self._judge.require_tellingly(anchor, self._full_turn_deg()))
        self.flush()
        ring = [self.frames[name] for name in sorted(self._waiting) if requested(self.frames[name])[0] == elevation]
        looks = self._look_again(ring) if anchor else 0
        if anchor and not telling and first_anchor != elevation and self._first_tells:
            # From above, many things look the same at any angle.
            self._pilot.lift(first_anchor)
            telling = self._first_tells = self._judge.require_tellingly(self._anchors[first_anchor], 0)
        check = "none" if not anchor else "pose and light" if telling else "light"
        self._held.record(
            [
                Confirmation(confirmed=[frame.file for frame in ring]),
                event("ring", phi_x=elevation, checked=check, second_looks=looks, **self._pilot.lap()),
            ]
        )
        self._waiting -= set(map(shot_name, ring))

    def flush(self) -> None:
        self._add(self._saver.flush())
        faults = self._pilot.camera_faults
        if faults:
            self._held.record([event("fault", cause=cause) for cause in faults])
            faults.clear()

    def set_aside(self, reason: str) -> None:
        """All that was taken since the last good anchor."""
        set_aside(self._held, [self.frames.pop(name) for name in sorted(self._waiting)], reason)
        self._waiting.clear()

    def close(self) -> None:
        self._saver.close()

    def _full_turn_deg(self) -> float:
        """A calibrated table is back at its anchor a little before or after 360."""
        if self._geometry is None or self._plan.config.table.endless:
            return 360
        angle_deg = 360 / self._geometry.table.scale
        return angle_deg if angle_deg <= self._pilot.rig.table.range_deg[1] else 0

    def _shoot(self, stops: list[Stop], anchor: Views | None) -> None:
        pilot, rig = self._pilot, self._pilot.rig
        # A ring's first stop is its anchor's pose, and so costs no extra look.
        opening = bool(anchor and stops and stops[0].phi_y == 0 and len(stops[0].shots) == len(anchor))
        if anchor and stops and not opening:
            self._judge.require(anchor, 0)
        done, last_deg, watchful = len(self.frames), None, True
        for stop in stops:
            pilot.turn(stop.phi_y)
            follows = last_deg is not None and abs(stop.phi_y - last_deg - self._plan.step_deg) < 0.01
            shots, last_deg = {shot.light: shot for shot in stop.shots}, stop.phi_y
            pictures = []
            for light in pilot.in_order(shots):
                picture = pilot.take(light)
                angles = rig.arm.angle_deg, rig.table.angle_deg
                pictures.append(Taken(shots[light], *angles, datetime.now(UTC), picture, follows))
            if anchor and opening and stop is stops[0]:
                self._open(anchor, pictures)
            stored = self._add(self._saver.save(pictures))
            self.pictures += len(pictures)
            done += len(pictures)
            self._show(done)
            if anchor and watchful and any(_is_dark(frame, anchor) for frame in stored):
                # If the anchor is as it was, the object has a dark side.
                self._judge.require(anchor, 0)
                watchful = False

    def _open(self, anchor: Views, pictures: list[Taken]) -> None:
        try:
            self._judge.require(anchor, 0, {taken.shot.light: sketch(pixels_of(taken.picture)) for taken in pictures})
        except BaseException:
            for taken in pictures:
                taken.picture.release()
            raise

    def _look_again(self, ring: list[Frame]) -> int:
        angles, doubted = self._plan.table_angles, set(self._plan.table_angles)
        if self._plan.step_deg <= FINE_STEP_DEG and ring:
            tolerance = 1.5 * self._plan.config.capture.light_tolerance
            elevation = requested(ring[0])[0]
            below = max((angle for angle in self._plan.elevations if angle < elevation), default=math.inf)
            doubted = {
                angles[stop]
                for light in self._plan.lights
                for stop in misfits(self._qualities(elevation, light), self._qualities(below, light), tolerance)
            }
        stops: dict[float, list[Frame]] = {}
        for frame in ring:
            if requested(frame)[1] in doubted:
                stops.setdefault(requested(frame)[1], []).append(frame)
        # On the way back, unless the table only goes forward.
        order = sorted(stops, reverse=not self._plan.config.table.endless)
        with ThreadPoolExecutor(1) as reader:
            for angle in order:
                stored = reader.submit(self._stored, stops[angle])
                self._pilot.turn(angle)
                self._judge.require(stored.result(), angle)
        return len(stops)

    def _qualities(self, elevation: float, light: str) -> list[Quality | None]:
        frames = (self.frames.get(Shot(elevation, angle, light).name) for angle in self._plan.table_angles)
        return [_quality(frame) if frame else None for frame in frames]

    def _stored(self, stop: list[Frame]) -> Views:
        return {frame.light: stored_view(self._held, frame) for frame in stop}

    def _add(self, stored: Iterable[Frame]) -> list[Frame]:
        frames = []
        for frame in stored:
            self.frames[shot_name(frame)] = frame
            self._waiting.add(shot_name(frame))
            frames.append(frame)
        return frames


def _quality(frame: Frame) -> Quality | None:
    return frame.exposure.quality if frame.exposure else None


def _is_dark(frame: Frame, anchor: Views) -> bool:
    quality = _quality(frame)
    return bool(quality and frame.light in anchor and quality.brightness < DARK * brightness(anchor[frame.light]))
