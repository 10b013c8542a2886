import shutil

import pytest

from station import Station
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings

STUDIO = {"backdrop": "white", "table": "wood", "offset_mm": [15, -8]}


def crooked_rig(*, studio=STUDIO, homing=True, size=(320, 240), build=None, simulator=None, kind="grbl", **sections):
    """Keywords replace keys of a section; `arm` with `fixed_deg` replaces it all."""
    settings = simulated_settings(kind, width=size[0], height=size[1], homing=homing)
    settings["simulator"] |= {"build": {"crooked": 1, "focal": 1.9} | (build or {}), "studio": studio}
    settings["simulator"] |= simulator or {}
    settings["capture"] |= {"step_deg": 45}
    for section, changes in sections.items():
        settings[section] = changes if "fixed_deg" in changes else settings[section] | changes
    return SimulatedRig(Config.model_validate(settings))


@pytest.fixture(scope="session")
def make_rig():
    return crooked_rig


@pytest.fixture(scope="session")
def measured(built_once):
    """A crooked rig's workspace, calibrated, with a capture of the cup."""

    def build(station, _):
        station.calibrate(rig=(rig := crooked_rig()))
        assert rig.clock.now() < 300 and not rig.world.lit
        station.capture("cup", rig=crooked_rig())

    return built_once("measured", build)


@pytest.fixture
def station(measured, tmp_path):
    return Station(shutil.copytree(measured.workspace.root, tmp_path / "lab"))
