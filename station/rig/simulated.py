"""The real drivers on fake firmware and a fake sensor: a rig for trying the station, and for your own tests."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import JsonValue

from station.drivers.clock import Clock
from station.errors import StationError
from station.rig.config import parse_config, preset
from station.rig.rig import Rig
from station.rig.schema import Config, SimulatorConfig
from station.simulators.grbl_firmware import FakeGrbl
from station.simulators.grbl_language import RIG_SETTINGS
from station.simulators.grbl_machine import AXES
from station.simulators.mesh import Mesh, load_mesh
from station.simulators.objects import NAMES, built_in
from station.simulators.ports import FakePort
from station.simulators.sensor import FakeSensor
from station.simulators.steppers import Motor
from station.simulators.world import World
from station.workspace.names import clean_name

MEMORY = ".simulator.json"

Meshes = Mapping[str, Mesh | str | os.PathLike[str]]


class SimulatedRig(Rig):
    """Built and wired as `config` describes. `world` holds the truth, and `firmware` each fake board.

    With a `folder`, mesh files are found from there, and table and arm keep their places between processes.
    """

    source = "simulated"

    def __init__(
        self, config: Config, *, meshes: Meshes | None = None, folder: Path | None = None, clock: Clock | None = None
    ) -> None:
        simulator = config.simulator or SimulatorConfig()
        files = {name: (folder or Path()) / file for name, file in simulator.meshes.items()}
        self._meshes = {clean_name(name): mesh for name, mesh in {**files, **(meshes or {})}.items()}
        memory = folder / MEMORY if folder else None
        self.world = World(seed=simulator.seed, arm_deg=config.arm.start_deg, clock=clock, memory=memory)
        self.firmware = {name: _board(name, config, self.world) for name in config.controllers}
        super().__init__(
            config,
            clock=self.world.clock,
            ports=lambda name: lambda port, baud: FakePort(self.firmware[name], self.world.clock),
            open_video=lambda device, api: FakeSensor(self.world),
        )

    def receive(self, name: str) -> dict[str, JsonValue]:
        if name not in self._meshes and name not in NAMES:
            raise StationError(
                f"{name}: the simulated rig has no such object; choose from {', '.join([*NAMES, *self._meshes])}, "
                "or give it a file under simulator.meshes in station.yaml"
            )
        given = self._meshes.get(name) or built_in(name)
        self.world.mesh = given if isinstance(given, Mesh) else load_mesh(Path(given))
        if name not in self._meshes:
            return {}
        return {"simulator.mesh": hashlib.sha256(self.world.mesh.points.tobytes()).hexdigest()[:12]}


def simulated_rig(
    *, seed: int = 0, width: int = 320, height: int = 240, meshes: Meshes | None = None, homing: bool = True
) -> SimulatedRig:
    """The rig of `station init --rig sim`, with no file. `meshes` adds objects by name to the built-in ones."""
    settings = parse_config(preset("sim"), "sim.yaml").model_dump()
    settings["simulator"]["seed"] = seed
    settings["camera"] |= {"width": width, "height": height}
    settings["controllers"]["main"]["homing"] = homing
    if not homing:
        settings["table"]["start_deg"] = 0
    return SimulatedRig(Config.model_validate(settings), meshes=meshes)


def _board(name: str, config: Config, world: World) -> FakeGrbl:
    homing = config.controllers[name].homing
    settings = {**RIG_SETTINGS, 1: 255, 20: homing, 22: homing}
    # An axis that drives nothing still needs a switch, since GRBL homes all three.
    motors = {axis: Motor(switch_deg=0) for axis in AXES}
    joints = (
        (config.table, world.table, 400 / 9, 400 - config.table.start_deg),
        (config.arm, world.arm, 40, config.arm.max_deg - config.arm.min_deg + 10),
    )
    for wiring, joint, steps_per_deg, travel_deg in joints:
        if wiring.controller == name:
            index = AXES.index(wiring.axis)
            # The switch is at the joint's low end, one pull-off below where homing leaves it.
            switch_deg = wiring.start_deg - round(settings[27] * steps_per_deg) / steps_per_deg
            if homing and not switch_deg <= joint.heading_for <= switch_deg + travel_deg:
                # The settings were edited since it last ran, and a rebuilt rig starts within its travel.
                joint.ramp(world.clock.now() - 1, wiring.start_deg, duration_s=1)
            motors[wiring.axis] = Motor(
                joint, (-1 if wiring.reversed else 1) / steps_per_deg, switch_deg if homing else None
            )
            settings |= {100 + index: steps_per_deg, 130 + index: travel_deg}
            settings[23] += 0 if wiring.reversed else 2**index
    lamps = (world.bright_lamp, world.dark_lamp) if config.lamps.controller == name else (None, None)
    return FakeGrbl(motors, settings=settings, pwm_lamp=lamps[0], relay_lamp=lamps[1])
