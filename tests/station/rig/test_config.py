import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.errors import StationError
from station.rig.assembly import assemble
from station.rig.config import init, load_config, parse_config, preset
from station.workspace.store import Workspace

SIM = preset("sim").decode()


def test_the_simulated_preset_needs_no_editing(tmp_path):
    workspace = Workspace(tmp_path / "new")
    assert init(workspace) == init(workspace) == workspace.config_file
    assert assemble(workspace).source == "simulated"


@pytest.mark.parametrize("line", ["", "backend: dshow", "backend: avfoundation"])
def test_the_simulated_camera_locks_whatever_the_systems_backend(tmp_path, line):
    (tmp_path / "station.yaml").write_text(SIM.replace("backend: v4l2", line))
    with (rig := assemble(Workspace(tmp_path))).connected():
        rig.find_zero()
        rig.lock({})
        assert rig.take("bright").controls.keys() == {"exposure", "white_balance", "focus"}


def test_the_hardware_preset_needs_the_arms_limits_and_nothing_else(tmp_path):
    workspace = Workspace(tmp_path)
    path = init(workspace, "grbl")
    with pytest.raises(StationError, match=r"arm.start_deg is empty; fill it in \(then see arm.min_deg, arm.max_deg"):
        load_config(workspace)
    path.write_text(re.sub(r": +# FILL IN", ": 0 #", path.read_text()))
    assert assemble(workspace).source == "real"


def test_init_never_replaces_other_settings(tmp_path):
    path = init(Workspace(tmp_path), "grbl")
    with pytest.raises(StationError, match="already holds other settings"):
        init(Workspace(tmp_path), "sim")
    assert path.read_bytes() == preset("grbl")


def test_no_settings_never_means_the_simulator(tmp_path):
    with pytest.raises(StationError, match="station init"):
        assemble(Workspace(tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_deg: 90", "max_dge: 90", "arm.max_dge is unknown; did you mean max_deg?"),
        ("homing: true", "homeing: true", "controllers.main.homeing is unknown; did you mean homing?"),
        ("{pwm: 1}", "{pmw: 1}", "lamps.lights.bright.pmw is unknown; did you mean pwm?"),
        ("seed: 0", "colour: 0", "simulator.colour is unknown; choose from seed, meshes"),
        ("speed_deg_s: 10", "speed_deg_s: 500", "arm.speed_deg_s is 500; it should be less than or equal to 45"),
        ("step_deg: 4.5", "step_deg: 4,5", "capture.step_deg is '4,5'; it should be a valid number"),
        ("settle_s: 0.15", "settle_s: .nan", "capture.settle_s is nan"),
        ("step_deg: 4.5", "notify: mail me", "capture.notify is 'mail me'; it should be a list in brackets"),
        ("width: 320", "width: yes", "camera.width is True"),
        ("axis: Y", "axis: X", "arm.axis is the table's axis too"),
        ("max_deg: 90", "max_deg: -50", "arm.max_deg is below min_deg"),
        ("port: sim", "port: COM3", "controllers.main.port is real, but the rig is simulated"),
        ("dark: {relay: true}", "dark: {pwm: 1}", "lamps.lights.dark is the same as bright"),
        ("dark: {relay: true}", "Dark/1: {relay: true}", "lamps.lights.Dark/1 is no valid name"),
        ("driver: grbl", "driver: GRLB", "controllers.main.driver is 'GRLB', which is not simulated; did you mean"),
        ("driver: opencv", "driver: opnecv", "camera.driver is 'opnecv', which is not installed; did you mean opencv?"),
        ("width: 320", "WIDTH: 320", "camera.WIDTH is unknown; did you mean width?"),
        ("meshes: {}", "meshes: {vase: 007}", "simulator.meshes.vase is read as 7, and not as text; put it in quotes"),
        ("height: 240", "width: 240", "camera.width is also on line"),
        ("  height: 240", "\theight: 240", "found character"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, message):
    line = SIM[: SIM.index(old)].count("\n") + 1
    with pytest.raises(StationError, match="^" + re.escape(f"lab.yaml, line {line}: {message}")):
        parse_config(SIM.replace(old, new), "lab.yaml")


def test_a_mistake_in_a_list_has_its_own_line():
    line = SIM[: SIM.index("faults: []")].count("\n") + 3
    with pytest.raises(StationError, match=f"line {line}: simulator.faults.1.at is unknown; did you mean at_s"):
        parse_config(SIM.replace("faults: []", "faults:\n  - kind: reset\n  - {kind: reset, at: 1}"), "lab.yaml")


def test_names_stay_text_and_numbers_decimal():
    text = SIM.replace("meshes: {}", "meshes: {no: a, 007: b, 1.10: c, 2024-05-01: d}").replace("dark:", "off:")
    config = parse_config(text.replace("step_deg: 4.5", "step_deg: 010"), "lab.yaml")
    assert list(config.simulator.meshes) == ["no", "007", "1.10", "2024-05-01"]
    assert ("off" in config.lamps.lights, config.capture.step_deg) == (True, 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 200_001, "over 200 kB"),
        ("a: " + "[" * 21 + "]" * 21, "nested over 20 deep"),
        ("{a: " * 600, "nested over 20 deep"),
        ("k0: &k0 1\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(12)), "20,000 values"),
    ],
    ids=["size", "depth", "recursion", "aliases"],
)
def test_the_limits(text, message):
    with pytest.raises(StationError, match=message):
        parse_config(text, "lab.yaml")


def test_removing_the_simulator_section_does_not_make_a_real_rig():
    with pytest.raises(StationError, match="is simulated, but there is no simulator section"):
        parse_config(re.sub(r"simulator:\n(  .*\n)+", "", SIM), "lab.yaml")


@pytest.mark.parametrize("text", [b"", b"- 1", b"\xff\x00\x01", b"a: &a {b: *a}", b"a: 2027-13-45", b"1: 2"])
def test_a_file_that_is_no_configuration_is_named(text):
    with pytest.raises(StationError, match=r"^lab\.yaml[^\n]*$"):
        parse_config(text, "lab.yaml")


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.integers(0, len(SIM)), st.integers(0, 30), st.text(":-[]{}&*!?#'\n 1aé", max_size=5))
def test_any_edit_gives_settings_or_one_line(start, length, typed):
    try:
        config = parse_config(SIM[:start] + typed + SIM[start + length :], "lab.yaml")
    except StationError as error:
        assert re.fullmatch(r"lab\.yaml[,:] .+", str(error))
    else:
        assert config.arm.min_deg <= config.arm.start_deg <= config.arm.max_deg


def test_the_simulated_rig_still_homes_after_its_switches_are_moved(tmp_path):
    workspace = Workspace(tmp_path)
    path = init(workspace)
    for start_deg in (-9, 0):
        path.write_text(SIM.replace("start_deg: -9", f"start_deg: {start_deg}"))
        rig = assemble(workspace)
        with rig.connected():
            rig.find_zero()
        assert rig.world.phi_y == pytest.approx(start_deg)
