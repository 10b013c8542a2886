"""Moving an open rig and looking through its camera, with the arm's place kept on record."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress

from station.capture.custody import Custody
from station.capture.likeness import Sketch, sketch
from station.drivers.devices import RECOVERABLE, CameraFault, Picture
from station.photos import Pixels, as_pixels, decode_photo
from station.rig.rig import Rig

_BACK_DEG = 12
"""An endless table goes back this far rather than round once more."""

Views = Mapping[str, Sketch]
"""What one pose shows under each light."""


def pixels_of(picture: Picture) -> Pixels:
    """As the stored frame will read."""
    if picture.pixels is not None and not picture.files:
        return as_pixels(picture.pixels)
    return decode_photo(next(iter(picture.files.values())), "the camera's picture").pixels


class Pilot:
    def __init__(self, rig: Rig, custody: Custody, controls: Mapping[str, float] | None = None) -> None:
        self.rig, self.custody = rig, custody
        self.controls = dict(controls or {})
        """The camera's locked values, once they are known."""
        self.camera_faults: list[str] = []
        self._moved, self._locked = True, False
        self._link_broken = self._camera_broken = False
        self._lit_since: float | None = None
        self._lit_s, self._lap_since = 0.0, rig.clock.now()

    def home(self, *, table: bool = True, arm: bool = True) -> None:
        rig = self.rig
        self.dark()
        if arm := arm and rig.arm.can_home:
            self.custody.change(arrived=self.custody.state.arm_deg is None)
        rig.home(table=table, arm=arm)
        if arm:
            self.custody.note_arm(None)

    def lift(self, angle_deg: float) -> None:
        arm = self.rig.arm
        arm.require(angle_deg)
        noted = arm.motorised
        if abs(arm.angle_deg - angle_deg) > arm.axis.step_deg / 2:
            self._moved = True
            if noted:
                self.custody.note_arm(angle_deg, arrived=False)
        arm.move_to(angle_deg)
        if noted:
            self.custody.note_arm(None if angle_deg == arm.config.start_deg else angle_deg)

    def reachable(self, angle_deg: float) -> float | None:
        """The table's angle itself, or the same side of the object a turn away."""
        table = self.rig.table
        if self.rig.config.table.endless:
            angle_deg += 360 * math.ceil((table.angle_deg - _BACK_DEG - angle_deg) / 360)
        low, high = table.range_deg
        return next((angle for angle in (angle_deg, angle_deg + 360, angle_deg - 360) if low <= angle <= high), None)

    def turn(self, angle_deg: float, *, exactly: bool = False) -> None:
        """Unless `exactly`, it may go to the same side a turn away."""
        table, reachable = self.rig.table, None if exactly else self.reachable(angle_deg)
        before = table.angle_deg
        self._moved |= table.move_to(angle_deg if reachable is None else reachable) != before

    def park(self) -> None:
        """Back at their start, axes with no switch are ready for the next capture."""
        self.dark()
        if self.rig.arm.motorised:
            self.lift(self.rig.config.arm.start_deg)
        if self.rig.table.motorised:
            self.turn(self.rig.config.table.start_deg)

    def lock(self) -> None:
        """Once after each opening."""
        if not self._locked:
            self._shining()
            self.rig.lock(self.controls)
            self._locked = self._moved = True

    def make_safe(self, fault: Exception) -> None:
        """Still and dark, as far as the devices can be reached. `mend` does what is left."""
        # The controllers are left alone if they can be, since reopening a port may cost the position.
        self._camera_broken |= isinstance(fault, CameraFault)
        self._link_broken |= isinstance(fault, RECOVERABLE) and not isinstance(fault, CameraFault)
        if not self._link_broken:
            try:
                self.dark()
            except RECOVERABLE:
                self._link_broken = True
        self.regain()

    def regain(self) -> None:
        """One try at a broken link. A board that was cut off still has its lamps on, and opening it puts them out."""
        with suppress(*RECOVERABLE):
            self._reconnect()

    def mend(self) -> None:
        self._reconnect()
        if self._camera_broken:
            self._locked = False
            self.rig.camera.close()
            self.rig.camera.open()
            self._camera_broken = False

    def _reconnect(self) -> None:
        if self._link_broken:
            self._count_light()
            self._locked, self._lit_since = False, None
            self.rig.reconnect()
            self._link_broken = self._camera_broken = False

    def take(self, light: str) -> Picture:
        """Waits for the rig to settle. A camera that fails is reopened, once."""
        self._shining()
        if self._moved:
            self.rig.switch(light)
            self.rig.settle()
            self._moved = False
        try:
            picture = self.rig.take(light)
        except CameraFault as fault:
            self.rig.reopen_camera(self.controls)
            picture = self.rig.take(light)
            self.camera_faults.append(str(fault))
        self.controls = dict(picture.controls)
        return picture

    def in_order(self, lights: Iterable[str]) -> list[str]:
        """Beginning with the light that is on saves one change a stop."""
        return sorted(lights, key=lambda light: light != self.rig.light)

    def glance(self, light: str) -> Pixels:
        """A picture that is not kept."""
        picture = self.take(light)
        picture.release()
        return pixels_of(picture)

    def look(self, angle_deg: float, lights: Iterable[str]) -> Views:
        self.turn(angle_deg)
        return {light: sketch(self.glance(light)) for light in self.in_order(lights)}

    def dark(self) -> None:
        self._count_light()
        self._lit_since = None
        if self.rig.light is not None:
            self.rig.switch(None)

    def lap(self) -> dict[str, float]:
        """Seconds on the rig, and under its lamps, since the last call."""
        self._count_light()
        now = self.rig.clock.now()
        lap = {"seconds": round(now - self._lap_since, 2), "lit_s": round(self._lit_s, 2)}
        self._lit_s, self._lap_since = 0.0, now
        return lap

    def _shining(self) -> None:
        if self._lit_since is None:
            self._lit_since = self.rig.clock.now()

    def _count_light(self) -> None:
        if self._lit_since is not None:
            now = self.rig.clock.now()
            self._lit_s, self._lit_since = self._lit_s + now - self._lit_since, now
