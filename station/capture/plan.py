"""A capture as plain data: which views, in which order, and at what cost. Nothing here touches a device."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby, product

from pydantic import JsonValue

from station.drivers.opencv_camera import frames_per_picture
from station.errors import StationError
from station.rig.schema import Config

MIN_STEP_DEG = 0.1
MAX_FRAMES = 100_000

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
    def file(self) -> str:
        return f"frames/x{self.phi_x:+07.3f}_y{self.phi_y:07.3f}_{self.light}.png"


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

    @property
    def lights(self) -> tuple[str, ...]:
        return tuple(self.config.lamps.lights)

    @property
    def shots(self) -> list[Shot]:
        """Ring by ring from the lowest, with both axes rising."""
        return [Shot(*values) for values in product(self.elevations, self.table_angles, self.lights)]

    def stops(self, held: Collection[str] = ()) -> list[Stop]:
        """Where the rig must stand for the shots whose files are not among those `held`."""
        missing = (shot for shot in self.shots if shot.file not in held)
        return [Stop(*view, tuple(shots)) for view, shots in groupby(missing, lambda shot: (shot.phi_x, shot.phi_y))]

    def settings(self) -> dict[str, JsonValue]:
        """All that decides what the frames show. Ports, speeds and waits may change within a pass."""
        config = self.config
        return {
            "capture.step_deg": self.step_deg,
            "capture.lowest_deg": self.elevations[0],
            "capture.highest_deg": self.elevations[-1],
            "table.reversed": config.table.reversed,
            "table.start_deg": config.table.start_deg,
            "arm.reversed": config.arm.reversed,
            "arm.start_deg": config.arm.start_deg,
            **{f"lamps.lights.{name}": light.model_dump() for name, light in config.lamps.lights.items()},
            **{
                f"camera.{key}": value
                for key, value in config.camera.model_dump(exclude={"device", "queued_frames", "backend"}).items()
            },
        }

    def seconds(self, stops: Collection[Stop]) -> float:
        """A rough duration on the rig, without homing."""
        config, rings = self.config, {stop.phi_x for stop in stops}
        if not rings:
            return 0.0
        # An endless table turns once a ring; any other also turns back.
        table_deg = len(rings) * (360 if config.table.endless else 2 * self.table_angles[-1])
        arm_deg = 2 * (max(rings) - min(*rings, config.arm.start_deg))
        shots = sum(len(stop.shots) for stop in stops)
        return (
            table_deg / config.table.speed_deg_s
            + arm_deg / config.arm.speed_deg_s
            + len(stops) * (_RAMPS_S + config.capture.settle_s)
            + shots * frames_per_picture(config.camera.queued_frames) / config.camera.fps
            + (shots - len(stops)) * config.lamps.rise_s
        )

    def bytes_for(self, frames: int) -> int:
        """The most that so many frames can take: a picture of pure noise does not compress."""
        return frames * (3 * self.config.camera.width * self.config.camera.height + _OVERHEAD_BYTES)


def plan_grid(config: Config, step_deg: float | None = None) -> Plan:
    """The grid of station.yaml, at its step or this one. A grid that the arm cannot reach is refused, never cut."""
    grid, arm = config.capture, config.arm
    step = grid.step_deg if step_deg is None else float(step_deg)
    if not MIN_STEP_DEG <= step <= 360:
        raise StationError(f"a step of {step:g} degrees is not possible; choose one from {MIN_STEP_DEG} to 360")
    rings = math.floor((grid.highest_deg - grid.lowest_deg) / step + 1e-9) + 1
    # The slack keeps a step such as 51.428 from adding a stop a hair short of 360.
    columns = math.ceil(360 / step - 1e-3)
    if (frames := rings * columns * len(config.lamps.lights)) > MAX_FRAMES:
        raise StationError(
            f"a step of {step:g} degrees makes {frames:,} frames, and the limit is {MAX_FRAMES:,}; "
            "use a larger step, or fewer elevations"
        )
    elevations = tuple(round(grid.lowest_deg + ring * step, 3) + 0.0 for ring in range(rings))
    if elevations[0] < arm.min_deg or elevations[-1] > arm.max_deg:
        raise StationError(
            f"station.yaml: the grid runs from {elevations[0]:g} to {elevations[-1]:g} degrees, but the arm only from "
            f"{arm.min_deg:g} to {arm.max_deg:g}; set capture.lowest_deg and capture.highest_deg within that"
        )
    return Plan(config, step, elevations, tuple(round(column * step, 3) for column in range(columns)))
