import json

import numpy as np
import pytest
from typer.testing import CliRunner

from station import Station, StationError
from station.calibrating.store import Calibrations
from station.calibration.boards import parse_board
from station.capture import bench
from station.capture.applying import apply_calibration
from station.capture.check import check
from station.capture.custody import Latched, claimed
from station.capture.measuring import calibrate_camera, calibrate_rig, check_calibration
from station.capture.outlook import look_ahead
from station.capture.request import Request
from station.cli.app import app
from station.simulators.faults import Fault


def test_the_default_simulator_needs_no_editing(tmp_path):
    def run(*words):
        done = CliRunner().invoke(app, ["--workspace", str(tmp_path), *words])
        assert done.exit_code == 0, done.output
        return done.stdout

    run("init", "--rig", "sim")
    assert "nominal angles" in run("capture", "--object", "box", "--dry-run")
    assert json.loads(run("calibrate", "camera", "--json"))["fx"] == pytest.approx(2.18 * 240, rel=0.002)
    assert json.loads(run("calibrate", "rig", "--json"))["table_scale"] == pytest.approx(1, abs=1e-4)
    assert "calibrated by rig-1" in run("capture", "--object", "box", "--step", "60")
    assert "rig-1 gives the poses of 1 capture" in run("calibrate", "apply")
    middle = np.array(Station(tmp_path).frames("box")[0].record.camera_from_object)[:, 3]
    assert middle == pytest.approx([0, -5, 420], abs=1)


def test_backlash_is_measured(measured, make_rig):
    estimates, build = Calibrations(measured.workspace).current_rig().result.evidence.estimates, make_rig().world.build
    for name in ("table_backlash_deg", "arm_backlash_deg", "table_scale", "arm_scale"):
        assert estimates[name].value == pytest.approx(getattr(build, name), abs=0.02 if "deg" in name else 5e-4)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"build": {"table_scale": 0.5}}, r"the table turns 0\.500"),
        ({"simulator": {"slips": [{"at_s": 70, "by_deg": -6}]}}, "the table slips"),
    ],
)
def test_no_capture_begins_after_a_fault(station, make_rig, fault, words):
    assert station.calibrate(rig=make_rig(studio=None, **fault)).result.faults
    for request in (Request(), Request(uncalibrated=True)):
        with pytest.raises(StationError, match=f"rig-2: {words}"):
            look_ahead(station.workspace, "duck", make_rig(), request=request)
    assert station.capture("cup", rig=make_rig()).taken == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [({"size": (160, 120)}, "calibrated at 320 x 240"), ({"arm": {"start_deg": -1}}, "arm.start_deg was -2")],
)
def test_another_set_up_is_refused(station, make_rig, change, words):
    with pytest.raises(StationError, match=f"{words}.*--uncalibrated"):
        station.capture("duck", rig=(rig := make_rig(**change)))
    assert station.objects() == ["cup"] and words in " ".join(check(station.workspace, rig=rig).problems)
    assert look_ahead(station.workspace, "duck", rig, request=Request(uncalibrated=True)).calibration is None


def test_an_arm_that_is_set_by_hand_has_another_zero(station, make_rig):
    rig = make_rig(homing=False)
    assert look_ahead(station.workspace, "duck", rig).calibration
    assert look_ahead(station.workspace, "duck", rig, request=Request(zoom_mm=70)).calibration is None
    bench.clear(station.workspace, rig, arm_at_start=True)
    with pytest.raises(StationError, match="by hand"):
        look_ahead(station.workspace, "duck", rig)


def test_a_calibration_keeps_the_settings_that_its_ratios_depend_on(measured):
    assert {"table.steps_per_deg", "arm.steps_per_deg"} <= Calibrations(measured.workspace).current_rig().setup.keys()


def test_simulated_and_real_calibrations_stay_apart(station, make_rig):
    store = Calibrations(station.workspace)
    assert store.current_rig(simulated=False) is None
    store.save(store.current_rig().result, simulated=False)
    assert look_ahead(station.workspace, "duck", make_rig()).calibration.name == "rig-1"
    assert "is simulated, and rig-2 is not" in apply_calibration(station.workspace).problems[0]


def test_a_check_with_the_board_finds_a_bump(station, make_rig):
    assert "still holds" in check_calibration(station.workspace, make_rig(simulator={"seed": 5})).facts[0]
    tilt = np.add(make_rig().world.build.camera_tilt_deg, (0.2, 0, 0)).tolist()
    assert "bumped" in check_calibration(station.workspace, make_rig(build={"camera_tilt_deg": tilt})).problems[0]


def test_a_rig_with_no_arm(tmp_path, make_rig):
    station, rig = Station(tmp_path), make_rig(studio=None, homing=False, arm={"fixed_deg": 45})
    with pytest.raises(StationError, match="calibrate camera"):
        calibrate_rig(station.workspace, rig, markers := parse_board("aruco:30:DICT_4X4_50"))
    assert calibrate_camera(station.workspace, rig).result.intrinsics.fx == pytest.approx(1.9 * 240, rel=0.005)
    axis = calibrate_rig(station.workspace, rig, markers).result.axis
    assert axis == pytest.approx(rig.world.build.camera_from_table(45, 0)[:3, 2], abs=0.005)
    assert station.capture("duck", rig=rig, step=30).stored.calibration()["name"] == "rig-1"
    with pytest.raises(StationError, match="another set-up"):
        station.capture("cup", rig=make_rig())


def test_it_is_as_safe_as_a_capture(tmp_path, make_rig):
    station, rig = Station(tmp_path), make_rig(studio=None, safety={"home_arm_unattended": False})
    with claimed(station.workspace, rig), pytest.raises(StationError, match="another station command"):
        station.calibrate(rig=rig)
    with pytest.raises(StationError, match="move the camera further out"):
        station.calibrate(rig=make_rig(safety={"clear_radius_mm": 120}))
    rig.faults.order(Fault("collision", at_s=12))
    for _ in range(2):
        with pytest.raises(Latched):
            station.calibrate(rig=rig)
    assert not rig.moved_after_collision and not rig.world.lit
    bench.clear(station.workspace, rig)
    with pytest.raises(StationError, match="--home-arm"):
        station.calibrate(rig=rig)
    assert not Calibrations(station.workspace).names("rig")
