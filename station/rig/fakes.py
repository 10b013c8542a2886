"""The fake boards and the fake operator of a simulated rig, built and wired as its settings describe."""

import re

from station.drivers.serial_lines.language import numbers
from station.errors import StationError
from station.rig.schema import ArmConfig, Config, TableConfig
from station.rig.wiring import GRBL_FAMILY
from station.simulators.cable import Firmware
from station.simulators.grbl_firmware import FakeGrbl
from station.simulators.grbl_language import RIG_SETTINGS
from station.simulators.grbl_machine import AXES
from station.simulators.grbl_variants import FakeFluidNC, FakeGrblHal
from station.simulators.marlin_firmware import FakeMarlin
from station.simulators.serial_firmware import FakeSerial
from station.simulators.steppers import Motor
from station.simulators.world import LAMP_RISE_S, Quantity, World
from station.simulators.zaber_firmware import FakeZaber

OPERATOR_S = 3.0


def fake_board(name: str, config: Config, world: World) -> Firmware:
    driver, homing = config.controllers[name].driver, config.controllers[name].homing
    motors: dict[str, Motor] = {}
    travel: dict[str, float] = {}
    joints: list[tuple[TableConfig | ArmConfig, Quantity, float, float]] = [
        (config.table, world.table, 400 / 9, 400 - config.table.start_deg),
        (config.arm, world.arm, 40, config.arm.max_deg - config.arm.min_deg + 10),
    ]
    for wiring, joint, steps_per_deg, travel_deg in joints:
        if wiring.controller == name and (axis := wiring.axis):
            axis += ".1" if driver == "zaber" and "." not in axis else ""
            # The switch is at the joint's low end. GRBL's homing ends one pull-off above it.
            pull_off_deg = round(RIG_SETTINGS[27] * steps_per_deg) / steps_per_deg if driver in GRBL_FAMILY else 0
            switch_deg = wiring.start_deg - pull_off_deg
            if config.homes(wiring) and not switch_deg <= joint.heading_for <= switch_deg + travel_deg:
                # The settings were edited since it last ran, and a rebuilt rig starts within its travel.
                joint.ramp(world.clock.now() - 1, wiring.start_deg, duration_s=1)
            sign = -1 if wiring.reversed else 1
            motors[axis] = Motor(joint, sign / steps_per_deg, switch_deg if config.homes(wiring) else None)
            travel[axis] = travel_deg
    lamps = (world.bright_lamp, world.dark_lamp) if config.lamps.controller == name else (Quantity(), Quantity())
    if driver == "marlin":
        return FakeMarlin(motors, lamps, travel)
    if driver == "zaber":
        return FakeZaber(motors, lamps, travel)
    if driver == "serial":
        taught = config.arm.waypoints if config.arm.controller == name else {}
        nearest = min(taught, key=lambda elevation: abs(elevation - world.arm.heading_for), default=None)
        return FakeSerial(motors, lamps, {} if nearest is None else {str(config.arm.axis): numbers(taught[nearest])})
    if driver not in GRBL_FAMILY:
        raise StationError(f"station.yaml: the simulator has no counterpart of the driver {driver!r}; choose another")
    settings = {**RIG_SETTINGS, 1: 255, 20: homing, 22: homing * (3 if driver == "grblhal" else 1)}
    for axis, motor in motors.items():
        index = AXES.index(axis)
        settings |= {100 + index: 1 / abs(motor.deg_per_step), 130 + index: travel[axis]}
        settings[23] += 2**index * (motor.deg_per_step > 0)
    # An axis that drives nothing still needs a switch, since GRBL homes all three.
    motors = {axis: motors.get(axis) or Motor(switch_deg=0) for axis in AXES}
    kind = {"grbl": FakeGrbl, "grblhal": FakeGrblHal, "fluidnc": FakeFluidNC}[driver]
    return kind(motors, settings=settings, pwm_lamp=lamps[0], relay_lamp=lamps[1])


class FakeOperator:
    """Reads each prompt and does as it says. The first light is the bright lamp, the second the dark one."""

    def __init__(self, config: Config, world: World) -> None:
        self.prompts: list[str] = []
        self._lights, self._world = list(config.lamps.lights), world

    def __call__(self, instruction: str) -> None:
        self.prompts.append(instruction)
        world, now = self._world, self._world.clock.now()
        if angle := re.search(r"(table|elevation) to (\S+) degrees", instruction):
            (world.table if angle[1] == "table" else world.arm).ramp(now, float(angle[2]), OPERATOR_S)
        else:
            for light, lamp in zip(self._lights, (world.bright_lamp, world.dark_lamp), strict=False):
                lamp.ramp(now, float(f"'{light}'" in instruction), LAMP_RISE_S)
        world.clock.sleep(OPERATOR_S)
