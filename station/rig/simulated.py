"""The real drivers on fake firmware and a fake sensor: a rig for trying the station, and for your own tests."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import JsonValue
from scipy.spatial.transform import Rotation

from station.calibration.boards import Board
from station.calibration.pose import Floats
from station.drivers.clock import Clock
from station.drivers.serial_link import OpenPort
from station.errors import StationError
from station.rig.catalogue import Host
from station.rig.config import preset
from station.rig.fakes import FakeOperator, fake_board
from station.rig.rig import Rig
from station.rig.schema import Config
from station.rig.simulator_section import BuildConfig, SimulatorConfig, StudioConfig
from station.rig.wiring import SIMULATED
from station.simulators.build import Build
from station.simulators.cable import FaultyBoard
from station.simulators.dslr import FakeGPhoto
from station.simulators.faults import CameraHealth, Fault, Faults
from station.simulators.mesh import Mesh
from station.simulators.mesh_files import load_mesh
from station.simulators.objects import NAMES, built_in
from station.simulators.ports import FakePort
from station.simulators.sensor import FakeSensor
from station.simulators.stage import LaidBoard
from station.simulators.studio import BACKDROPS, TABLES, Studio
from station.simulators.world import LAMP_RISE_S, World
from station.simulators.zaber_firmware import connect_library
from station.workspace.names import clean_name
from station.workspace.records import FLIPPED

MEMORY = ".simulator.json"
_SIDES = ((90.0, 0.0), (-90.0, 0.0), (0.0, 90.0), (0.0, -90.0))

Meshes = Mapping[str, Mesh | str | os.PathLike[str]]


class SimulatedRig(Rig):
    """Built and wired as `config` describes. `world` holds the truth, and `firmware` each fake board.

    With a `folder`, mesh files are found from there, and table and arm keep their places between processes.
    """

    source = "simulated"

    def __init__(
        self,
        config: Config,
        *,
        meshes: Meshes | None = None,
        folder: Path | None = None,
        clock: Clock | None = None,
        faults: Iterable[Fault] = (),
    ) -> None:
        simulator = config.simulator or SimulatorConfig()
        files = {name: (folder or Path()) / file for name, file in simulator.meshes.items()}
        self._meshes = {clean_name(name): mesh for name, mesh in {**files, **(meshes or {})}.items()}
        self._rests = simulator.rests
        memory = folder / MEMORY if folder else None
        self.world = World(
            seed=simulator.seed,
            arm_deg=config.arm.start_deg,
            clock=clock,
            memory=memory,
            build=_build(simulator.build) if simulator.build else None,
            studio=_studio(simulator.studio, simulator.seed) if simulator.studio else None,
        )
        for slip in simulator.slips:
            self.world.slip_table(slip.by_deg, at_s=slip.at_s)
        ordered = [Fault(**fault.model_dump()) for fault in simulator.faults]
        self.faults = Faults([*ordered, *faults], simulator.seed)
        self.firmware = {
            name: fake_board(name, config, self.world)
            for name, board in config.controllers.items()
            if board.driver != "manual"
        }
        self.boards = {name: FaultyBoard(firmware, self.faults, name) for name, firmware in self.firmware.items()}
        self.operator = FakeOperator(config, self.world)
        health, camera, clock = CameraHealth(self.faults), config.camera, self.world.clock
        self.dslr = FakeGPhoto(self.world, camera.width, camera.height, raw=camera.raw, health=health)
        for board in self.boards.values():
            board.firmware.advance(clock.now())
            board.power_up()
        if config.lamps.controller is None:
            self.world.bright_lamp.ramp(clock.now() - 1, 1, LAMP_RISE_S)

        def ports(name: str) -> OpenPort:
            reboots = simulator.reboots and config.controllers[name].driver != "zaber"
            return lambda port, baud: FakePort(self.boards[name], clock, reboots=reboots)

        host = Host(
            clock=clock,
            prompt=self.operator,
            ports=ports,
            zaber=lambda name: partial(connect_library, ports(name), clock),
            open_video=lambda device, api: FakeSensor(self.world, health=health, advance=self._catch_up),
            gphoto2=self.dslr,
        )
        super().__init__(config, host)

    @property
    def moved_after_collision(self) -> bool:
        """Whether any motor has set off since the first ordered collision or emergency stop."""
        self._catch_up()
        return any(board.steppers.last_start_s > self.faults.first_alarm_s for board in self.firmware.values())

    @property
    def lamps_reachable(self) -> bool:
        """Whether a program could switch them off now."""
        self._catch_up()
        board = self.boards.get(self.config.lamps.controller or "")
        return board is not None and board.plugged and not board.firmware.halted

    @contextmanager
    def connected(self, *, clear_alarms: bool = False, camera: bool = True) -> Iterator[None]:
        """An operator who clears the alarms has released the emergency stop."""
        self._catch_up()
        for board in self.boards.values():
            board.stop_pressed &= not clear_alarms
        with super().connected(clear_alarms=clear_alarms, camera=camera):
            yield

    def _catch_up(self) -> None:
        """Boards act only when they are told the time, so tell them before looking at the world."""
        for board in self.boards.values():
            board.advance(self.clock.now())

    def receive(self, name: str, rest: str | None = None) -> dict[str, JsonValue]:
        if name not in self._meshes and name not in NAMES:
            raise StationError(
                f"{name}: the simulated rig has no such object; choose from {', '.join([*NAMES, *self._meshes])}, "
                "or give it a file under simulator.meshes in station.yaml"
            )
        self.world.board, self.world.bare = None, False
        given = self._meshes.get(name) or built_in(name)
        mesh = given if isinstance(given, Mesh) else load_mesh(Path(given))
        self.world.mesh = mesh if rest is None else mesh.laid(self.resting(rest))
        settings: dict[str, JsonValue] = {} if rest is None else {"simulator.rest": [*self._rest_deg(rest)]}
        if name in self._meshes:
            settings["simulator.mesh"] = hashlib.sha256(mesh.points.tobytes()).hexdigest()[:12]
        return settings

    def resting(self, label: str) -> Floats:
        """The true rotation from the upright object to the one in the flipped pass of that label."""
        return np.asarray(Rotation.from_euler("xyz", self._rest_deg(label), degrees=True).as_matrix(), np.float64)

    def _rest_deg(self, label: str) -> list[float]:
        """Unless station.yaml says: upside down, or on a side if the pass has a label of its own."""
        rng = np.random.default_rng([self.world.seed, *label.encode()])
        tilt = (180.0, 0.0) if label == FLIPPED else _SIDES[rng.integers(len(_SIDES))]
        return self._rests.get(label, [*tilt, float(rng.integers(360))])

    def receive_board(self, board: Board | None) -> None:
        self.world.board, self.world.bare = None, True
        if board:
            lean_deg = 25 * (self.config.arm.fixed_deg is not None and board.kind != "aruco")
            self.world.lay(LaidBoard.put_down(board, self.world.seed, lean_deg=lean_deg))


def _build(config: BuildConfig) -> Build:
    base = Build() if config.crooked is None else Build.crooked(config.crooked)
    return replace(base, **config.model_dump(exclude={"crooked"}, exclude_none=True))


def _studio(config: StudioConfig, seed: int) -> Studio:
    return Studio(
        backdrop=BACKDROPS[config.backdrop],
        worn=config.worn,
        table=TABLES[config.table] if config.table else None,
        table_radius_mm=config.table_radius_mm,
        offset_mm=(config.offset_mm[0], config.offset_mm[1]),
        seed=seed,
    )


def simulated_settings(
    kind: str = "grbl",
    camera: str = "opencv",
    *,
    seed: int = 0,
    width: int = 320,
    height: int = 240,
    homing: bool = True,
) -> dict[str, Any]:
    """What station.yaml would hold for the simulated counterpart of that kind of rig."""
    settings: dict[str, Any] = yaml.safe_load(preset("sim"))
    real = yaml.safe_load(preset(kind))
    settings["simulator"]["seed"] = seed
    settings["camera"] |= {"driver": camera, "width": width, "height": height}
    settings["lamps"] = real["lamps"] | {"rise_s": settings["lamps"]["rise_s"]}
    settings["controllers"] = real["controllers"]
    if kind != "manual":
        settings["controllers"]["main"] |= {"port": SIMULATED, "homing": homing}
    for part in ("table", "arm"):
        settings[part] |= {"axis": real[part].get("axis")}
    if not homing or kind == "manual":
        settings["table"]["start_deg"] = 0
    return settings


def simulated_rig(
    kind: str = "grbl",
    camera: str = "opencv",
    *,
    seed: int = 0,
    width: int = 320,
    height: int = 240,
    meshes: Meshes | None = None,
    homing: bool = True,
    faults: Iterable[Fault] = (),
    build: dict[str, Any] | None = None,
    studio: dict[str, Any] | None = None,
) -> SimulatedRig:
    """The rig of `station init --rig sim`, with no file, on the controller of any preset and with either camera.

    `meshes` adds objects by name to the built-in ones. `build` and `studio` hold the keys of those sections.
    """
    settings = simulated_settings(kind, camera, seed=seed, width=width, height=height, homing=homing)
    settings["simulator"] |= {"build": build, "studio": studio}
    return SimulatedRig(Config.model_validate(settings), meshes=meshes, faults=faults)
