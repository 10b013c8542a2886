"""One program at a time on a rig, and what the next must know: whether it is latched, and where its arm was left.

That belongs to the rig and not to a workspace, so it is also kept under the names of the rig's ports.
"""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from station.drivers.devices import MotionAlarm
from station.drivers.discovery import lock_key
from station.errors import StationError
from station.rig.rig import Rig
from station.workspace.files import exclusively, store_file, sync_file
from station.workspace.store import Workspace

STATE = ".rig.json"

_BYTES = 4096


class Latched(StationError):
    """Nothing moves until an operator has run `station clear`."""


class State(BaseModel, frozen=True):
    serial: int = 0
    """Of the copies that differ, the highest is the latest."""
    latch: str | None = None
    arm_deg: float | None = None
    """Where the arm was last sent. None if it rests at its start."""
    arrived: bool = True
    arm_set: str | None = None
    """When an arm with no switch was last put at its start by hand, which gave it another zero."""


class Custody:
    """Making one only reads."""

    def __init__(self, workspace: Workspace, rig: Rig) -> None:
        self._rig = rig
        ports = [board.port for board in rig.config.controllers.values() if board.port and rig.lock_keys]
        # Both names, as replugging can change the one that a link points to.
        names = sorted({name for port in ports for name in (port, lock_key(port))})
        self._files = [workspace.root / STATE, *(_of_device(name, ".json") for name in names)]
        self.state = max(map(_read, self._files), key=lambda state: (state.serial, state.latch is not None))

    def note_arm(self, arm_deg: float | None, *, arrived: bool = True) -> None:
        self.change(arm_deg=arm_deg, arrived=arrived)

    def latch(self, cause: str) -> Latched:
        self.change(latch=cause[:600], arrived=self.state.arrived and self.state.arm_deg is None)
        return self._latched()

    def require_clear(self) -> None:
        if self.state.latch is not None:
            raise self._latched()

    def change(self, **values: object) -> None:
        if self.state.model_copy(update=values) != self.state:
            self.state = self.state.model_copy(update=values | {"serial": self.state.serial + 1})
            self.store()

    def store(self) -> None:
        data = self.state.model_dump_json().encode().ljust(_BYTES)
        for path in self._files:
            if not path.exists():
                store_file(path, data)
                continue
            # In place and always as long, so that a full disk cannot keep a latch from being set.
            with path.open("r+b", buffering=0) as file:
                file.write(data)
                file.truncate()
                sync_file(file.fileno())

    @contextmanager
    def latching(self) -> Iterator[None]:
        """An alarm inside, or one that shows while the rig is closed, latches."""
        try:
            yield
        except MotionAlarm as alarm:
            raise self.latch(str(alarm)) from alarm
        finally:
            if self._rig.alarm and self.state.latch is None:
                raise self.latch(str(self._rig.alarm))

    def _latched(self) -> Latched:
        arm = self._rig.arm
        remedy = "look at the rig and the object, then run `station clear`"
        if not arm.can_home and self.state.arm_deg is not None:
            remedy = f"put the arm back at {arm.config.start_deg:g} degrees, then run `station clear --arm-at-start`"
        return Latched(f"the rig is latched ({self.state.latch}); nothing moves until you {remedy}")


@contextmanager
def claimed(workspace: Workspace, rig: Rig) -> Iterator[Custody]:
    """Be the only user of the rig's devices."""
    locks = {key: _of_device(key, ".lock") for key in rig.lock_keys} or {"simulated rig": workspace.root / ".rig.lock"}
    with ExitStack() as held:
        for device, path in locks.items():
            held.enter_context(
                exclusively(path, f"{device}: another station command is using it; wait for that to end")
            )
        custody = Custody(workspace, rig)
        custody.store()
        rig.alarm = None
        with custody.latching():
            yield custody


def _of_device(name: str, suffix: str) -> Path:
    return user_state_path("turntable-station", appauthor=False) / (
        hashlib.sha256(name.encode()).hexdigest()[:16] + suffix
    )


def _read(path: Path) -> State:
    try:
        return State.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return State(serial=-1)
    except ValidationError:
        # It outranks the other copies, since it may have been the latest.
        return State(serial=2**31, latch=f"{path} is damaged", arm_deg=0, arrived=False)
