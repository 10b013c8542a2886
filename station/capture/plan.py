"""A capture as plain data: which views, in which order, and at what cost. Nothing here touches a device."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby, product

from pydantic import JsonValue

from station.capture.quality import FINE_STEP_DEG
from station.capture.request import TEST_STEP_DEG
from station.drivers.opencv_camera import frames_per_picture
from station.errors import StationError
from station.rig.policy import MIDDLE
from station.rig.schema import Config
from station.rig.wiring import GRBL_FAMILY

MIN_STEP_DEG = 0.1
MAX_FRAMES = 100_000

_FREE_TO_CHANGE = {"device", "backend", "queued_frames", "lag_s", "timeout_s"}
_RAMPS_S = 0.25
"""What speeding up and braking add to a move, on a typical rig."""
_OVERHEAD_BYTES = 8192
"""A frame's PNG chunks, journal line and last disk block."""


@dataclass(frozen=True)
class Shot:
    phi_x: float
    phi_y: float
    light: str

    @property
    def name(self) -> str:
        """Its file's, without the suffix."""
        return f"x{self.phi_x:+07.3f}_y{self.phi_y:07.3f}_{self.light}"


@dataclass(frozen=True)
class Stop:
    phi_x: float
    phi_y: float
    shots: tuple[Shot, ...]


@dataclass(frozen=True)
class Plan:
    config: Config
    step_deg: float
    elevations: tuple[float, ...]
    table_angles: tuple[float, ...]
    lights: tuple[str, ...]

    @property
    def checked(self) -> bool:
        """Whether the camera checks poses and lights. By hand, that would double the operator's work."""
        config = self.config
        return config.capture.anchors and "manual" not in (
            config.driver_of(config.table),
            config.driver_of(config.lamps),
        )

    @property
    def shots(self) -> list[Shot]:
        """Ring by ring from the lowest, with both axes rising."""
        return [Shot(*values) for values in product(self.elevations, self.table_angles, self.lights)]

    def stops(self, held: Collection[str] = (), elevations: Sequence[float] | None = None) -> list[Stop]:
        """Where the rig must stand for the shots whose names are not among those `held`."""
        shots = [Shot(*values) for values in product(elevations or self.elevations, self.table_angles, self.lights)]
        missing = [shot for shot in shots if shot.name not in held]
        if (
            self.config.driver_of(self.config.lamps) == "manual"
            and self.config.driver_of(self.config.table) != "manual"
        ):
            # A turn under each light, so that the operator is not called at every stop.
            missing.sort(key=lambda shot: (shot.phi_x, self.lights.index(shot.light)))
        return [Stop(*view, tuple(shots)) for view, shots in groupby(missing, lambda shot: (shot.phi_x, shot.phi_y))]

    def settings(self) -> dict[str, JsonValue]:
        """All that decides what the frames show. Ports, speeds and waits may change within a pass."""
        config = self.config
        return {
            "capture.step_deg": self.step_deg,
            "capture.lowest_deg": self.elevations[0],
            "capture.highest_deg": self.elevations[-1],
            **{f"lamps.lights.{name}": config.lamps.lights[name].model_dump() for name in self.lights},
            **rig_settings(config),
        }

    def seconds(self, stops: Collection[Stop]) -> float:
        """A rough duration on the rig, without homing."""
        config, rings = self.config, {stop.phi_x for stop in stops}
        if not rings:
            return 0.0
        # An endless table turns once a ring; any other also turns back.
        table_deg = len(rings) * (360 if config.table.endless else 2 * self.table_angles[-1])
        arm_deg = 2 * (max(rings) - min(*rings, config.arm.start_deg))
        halts, shots = len(stops), sum(len(stop.shots) for stop in stops)
        if self.checked:
            # The anchors are one more sweep of the arm and three stops a ring. Coarse stops are seen twice.
            extra = 3 * len(rings) + halts * (self.step_deg > FINE_STEP_DEG)
            arm_deg, halts, shots = 2 * arm_deg, halts + extra, shots + extra * len(self.lights)
        return (
            table_deg / config.table.speed_deg_s
            + arm_deg / config.arm.speed_deg_s
            + halts * (_RAMPS_S + config.capture.settle_s)
            + shots * frames_per_picture(config.camera.queued_frames) / config.camera.fps
            + (shots - halts) * config.lamps.rise_s
        )

    def bytes_for(self, frames: int) -> int:
        """The most that so many frames can take: a picture of pure noise does not compress."""
        camera = self.config.camera
        # A JPEG stays under a byte a pixel, and a RAW file under two. Other cameras may deliver 16 bits.
        depth = {"opencv": 3, "gphoto2": 1 + 2 * camera.raw}.get(camera.driver, 6)
        return frames * (depth * camera.width * camera.height + _OVERHEAD_BYTES)


def rig_settings(config: Config) -> dict[str, JsonValue]:
    return {
        "arm.waypoints": {f"{angle:g}": line for angle, line in config.arm.waypoints.items()},
        "table.reversed": config.table.reversed,
        "table.start_deg": config.table.start_deg,
        "arm.reversed": config.arm.reversed,
        "arm.start_deg": config.arm.start_deg,
        "table.steps_per_deg": config.table.steps_per_deg,
        "arm.steps_per_deg": config.arm.steps_per_deg,
        **{f"camera.{key}": value for key, value in config.camera.model_dump(exclude=_FREE_TO_CHANGE).items()},
    }


def differences(then: dict[str, JsonValue], now: dict[str, JsonValue]) -> str:
    """Between two sets of settings, in words. Empty if there are none."""
    return ", ".join(
        f"{key} was {then.get(key)} and is {now.get(key)}" for key in then | now if then.get(key) != now.get(key)
    )


def plan_grid(config: Config, step_deg: float | None = None, *, test: bool = False) -> Plan:
    """The grid of station.yaml, at its step or this one. A grid that the arm cannot reach is refused, never cut."""
    grid, arm = config.capture, config.arm
    step = float((TEST_STEP_DEG if test else grid.step_deg) if step_deg is None else step_deg)
    lights = _lights(config, test)
    if not MIN_STEP_DEG <= step <= 360:
        raise StationError(f"a step of {step:g} degrees is not possible; choose one from {MIN_STEP_DEG} to 360")
    rings = math.floor((grid.highest_deg - grid.lowest_deg) / step + 1e-9) + 1
    elevations = tuple(config.only_elevations or (round(grid.lowest_deg + i * step, 3) + 0.0 for i in range(rings)))
    # The slack keeps a step such as 51.428 from adding a stop a hair short of 360.
    columns = math.ceil(360 / step - 1e-3)
    if (frames := len(elevations) * columns * len(lights)) > MAX_FRAMES:
        raise StationError(
            f"a step of {step:g} degrees makes {frames:,} frames, and the limit is {MAX_FRAMES:,}; "
            "use a larger step, or fewer elevations"
        )
    if elevations[0] < arm.min_deg or elevations[-1] > arm.max_deg:
        raise StationError(
            f"station.yaml: the grid runs from {elevations[0]:g} to {elevations[-1]:g} degrees, but the arm only from "
            f"{arm.min_deg:g} to {arm.max_deg:g}; set capture.lowest_deg and capture.highest_deg within that"
        )
    return Plan(config, step, elevations, tuple(round(column * step, 3) for column in range(columns)), lights)


def _lights(config: Config, test: bool) -> tuple[str, ...]:
    grid, wired = config.capture, tuple(config.lamps.lights)
    if len(wired) == 1:
        return wired
    if not test:
        return tuple(grid.lights or (light for light in wired if light != MIDDLE))
    if grid.test_light not in wired:
        driver = config.driver_of(config.lamps)
        wiring = "{pwm: 0.25, relay: true}" if driver in GRBL_FAMILY else "{send: [the lines that switch it on]}"
        raise StationError(
            f"station.yaml: test views are taken under a light of their own, between the others in brightness; under "
            f"lamps.lights add `{grid.test_light}: {'{}' if driver == 'manual' else wiring}`, or under capture add "
            f"`test_light: {wired[0]}` to use a light that you have"
        )
    return (grid.test_light,)
