"""Which calibration a capture may use, and putting one on a pass. It is a line in the journal; no frame changes."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import JsonValue

from station.calibrating.store import Calibrations, Saved
from station.calibration.rig import FreeArm
from station.calibration.rig_fit import RigCalibration
from station.capture.custody import Custody
from station.capture.plan import differences, rig_settings
from station.errors import StationError
from station.rig.rig import Rig
from station.views.calibrated import geometry_as_json
from station.workspace.passes import CALIBRATED
from station.workspace.records import Event, event
from station.workspace.store import Workspace

ARM_SET = "the time at which the arm was last put at its start by hand"

_GEOMETRIC = ("arm.", "table.reversed", "table.steps_per_deg", "camera.driver", "camera.focus")


def setup_of(rig: Rig, custody: Custody) -> dict[str, JsonValue]:
    """What gives commanded angles and pixels their meaning. The table's zero does not: nothing is tied to it."""
    settings = {key: value for key, value in rig_settings(rig.config).items() if key.startswith(_GEOMETRIC)}
    return settings | {ARM_SET: custody.state.arm_set}


def calibration_for(
    workspace: Workspace, rig: Rig, elevations: Sequence[float], *, wanted: bool = True
) -> Saved[RigCalibration] | None:
    """For new frames of this rig. One that found a fault raises, even if it is not `wanted`."""
    Calibrations(workspace).require_no_fault(simulated=rig.source == "simulated")
    try:
        return fitting_calibration(workspace, rig, elevations) if wanted else None
    except StationError as error:
        raise StationError(f"{error}; or capture with --uncalibrated, on nominal angles") from error


def fitting_calibration(workspace: Workspace, rig: Rig, elevations: Sequence[float]) -> Saved[RigCalibration] | None:
    """The current one, if there is any. Raises unless it holds for this rig as it is set up now."""
    if saved := Calibrations(workspace).current_rig(simulated=rig.source == "simulated"):
        size = rig.config.camera.width, rig.config.camera.height
        require_fit(saved, setup_of(rig, Custody(workspace, rig)), size, elevations)
    return saved


def require_fit(
    saved: Saved[RigCalibration], setup: Mapping[str, JsonValue], size: tuple[int, int], elevations: Iterable[float]
) -> None:
    """Raises unless the calibration holds for frames that are taken like this."""
    geometry, elevations = saved.result.geometry, set(elevations)
    geometry.intrinsics.require_size(*size, f"{saved.name} does not fit the picture")
    if changes := differences(saved.setup, {key: setup.get(key) for key in saved.setup}):
        raise StationError(f"{saved.name}: is of another set-up ({changes}); run `station calibrate rig` again")
    fixed = isinstance(geometry.arm, FreeArm) and geometry.arm.stops[0].phi_x is None
    if fixed and max(elevations) - min(elevations) > 0.1:
        raise StationError(f"{saved.name}: is of a camera that never moves; run `station calibrate rig` with the arm")
    for elevation in (min(elevations), max(elevations)):
        geometry.camera_from_table(elevation, 0)


def calibrated(saved: Saved[RigCalibration]) -> Event:
    """With the geometry itself, so that the pass keeps its poses wherever it is copied."""
    return event(CALIBRATED, name=saved.name, geometry=geometry_as_json(saved.result.geometry))
