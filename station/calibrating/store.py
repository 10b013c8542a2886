"""A workspace's calibrations: calibrations/camera-1, rig-1, ... None is ever changed or overwritten."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, Literal, TypeVar

import numpy as np
from filelock import FileLock
from pydantic import AwareDatetime, Field, JsonValue, ValidationError

from station.calibrating.opencv_yaml import encode_opencv_yaml
from station.calibrating.report import report
from station.calibration.camera import Intrinsics
from station.calibration.camera_fit import CameraCalibration
from station.calibration.rig_fit import RigCalibration
from station.errors import StationError
from station.workspace.disks import delete
from station.workspace.files import PARTIAL, make_folder, rename_folder, write_durably
from station.workspace.records import Record
from station.workspace.store import Workspace

Kind = Literal["camera", "rig"]
Result = TypeVar("Result", CameraCalibration, RigCalibration)

_NAME = re.compile(r"(camera|rig)-([1-9][0-9]*)")
_MOST_FOCAL_CHANGE = 0.03


class _File(Record, frozen=True):
    format: Literal[1] = 1
    made: AwareDatetime
    simulated: bool
    camera: CameraCalibration | None = None
    rig: RigCalibration | None = None
    setup: dict[str, JsonValue] = Field(default_factory=dict)

    def serves(self, simulated: bool) -> bool:
        """Intrinsics from a file are taken at their word."""
        return self.simulated == simulated or bool(self.camera and not self.camera.evidence)


@dataclass(frozen=True)
class Saved(Generic[Result]):
    folder: Path
    made: datetime
    simulated: bool
    result: Result
    setup: dict[str, JsonValue] = field(default_factory=dict)
    """The settings that it holds for, if the station drove the rig itself."""

    @property
    def name(self) -> str:
        """What a capture records, such as rig-2."""
        return self.folder.name

    @property
    def report(self) -> Path:
        return self.folder / "report.html"


class Calibrations:
    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.root / "calibrations"

    def names(self, kind: Kind) -> list[str]:
        """Oldest first."""
        return [f"{kind}-{number}" for number in self._numbers(kind)]

    def current_name(self, kind: Kind, *, simulated: bool | None = None) -> str | None:
        """The newest, unless `use` chose another since. With `simulated`, only one that serves such frames."""
        if not (pointer := self.folder / f"current-{kind}.txt").exists():
            return None
        names = [pointer.read_text("ascii", "replace").strip(), *reversed(self.names(kind))]
        return next((name for name in names if simulated is None or self._read(name).serves(simulated)), None)

    def current_camera(self, *, simulated: bool | None = None) -> Saved[CameraCalibration] | None:
        return None if (name := self.current_name("camera", simulated=simulated)) is None else self.camera(name)

    def require_no_fault(self, *, simulated: bool) -> None:
        if name := self.current_name("rig", simulated=simulated):
            self.sound_rig(name)

    def current_rig(self, *, simulated: bool | None = None) -> Saved[RigCalibration] | None:
        """What a new capture should use. Raises if the rig was found faulty, or its camera has changed since."""
        if (name := self.current_name("rig", simulated=simulated)) is None:
            return None
        rig = self.sound_rig(name)
        camera = self.current_camera(simulated=rig.simulated)
        if camera and camera.made > rig.made and _differ(camera.result.intrinsics, rig.result.intrinsics):
            raise StationError(
                f"{name}: was made with another resolution or focal length than {camera.name}; "
                "run `station calibrate rig` again"
            )
        return rig

    def camera(self, name: str) -> Saved[CameraCalibration]:
        if (file := self._read(name)).camera is None:
            raise StationError(f"{name}: is not a calibration of the camera; see `station calibrate list`")
        return Saved(self.folder / name, file.made, file.simulated, file.camera)

    def rig(self, name: str) -> Saved[RigCalibration]:
        """Any stored one, faulty or not."""
        if (file := self._read(name)).rig is None:
            raise StationError(f"{name}: is not a calibration of the rig; see `station calibrate list`")
        return Saved(self.folder / name, file.made, file.simulated, file.rig, file.setup)

    def sound_rig(self, name: str) -> Saved[RigCalibration]:
        if (rig := self.rig(name)).result.faults:
            raise StationError(f"{name}: {rig.result.faults[0]}; then run `station calibrate rig` again")
        return rig

    def save(self, result: Result, *, simulated: bool, setup: dict[str, JsonValue] | None = None) -> Saved[Result]:
        """Store it with its report, and make it current. A faulty rig becomes current too, and blocks older poses."""
        made, setup = datetime.now(UTC), setup or {}
        if isinstance(result, RigCalibration):
            file = _File(made=made, simulated=simulated, rig=result, setup=setup)
        else:
            file = _File(made=made, simulated=simulated, camera=result)
        kind: Kind = "rig" if file.rig else "camera"
        with self._writing():
            name = f"{kind}-{max(self._numbers(kind), default=0) + 1}"
            delete(draft := self.folder / PARTIAL)
            make_folder(draft)
            write_durably(draft / "calibration.json", file.model_dump_json().encode())
            write_durably(draft / "report.html", report(name, result, made, simulated=simulated))
            if not (file.rig and file.rig.faults):
                rms_px = result.evidence.rms_px if result.evidence else None
                write_durably(draft / "camera.yaml", encode_opencv_yaml(result.intrinsics, rms_px))
            rename_folder(draft, name)
            self._point(name)
        return Saved(self.folder / name, made, simulated, result, setup)

    def use(self, name: str) -> None:
        """Make a stored calibration the current one of its kind."""
        if self._read(name).rig:
            self.sound_rig(name)
        with self._writing():
            self._point(name)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        make_folder(self.folder)
        with FileLock(self.folder / ".lock"):
            yield

    def _point(self, name: str) -> None:
        write_durably(self.folder / f"current-{name.partition('-')[0]}.txt", f"{name}\n".encode())

    def _numbers(self, kind: Kind) -> list[int]:
        matches = (_NAME.fullmatch(folder.name) for folder in self.folder.glob(f"{kind}-*"))
        return sorted(int(match[2]) for match in matches if match)

    def _read(self, name: str) -> _File:
        path = self.folder / name / "calibration.json"
        if not _NAME.fullmatch(name) or not path.is_file():
            raise StationError(f"{self.folder}: holds no calibration {name!r}; see `station calibrate list`")
        try:
            return _File.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise StationError(f"{path}: is damaged, or from a newer version; restore it or calibrate again") from error


def _differ(a: Intrinsics, b: Intrinsics) -> bool:
    return (a.width, a.height) != (b.width, b.height) or not np.isclose(a.fx, b.fx, rtol=_MOST_FOCAL_CHANGE)
