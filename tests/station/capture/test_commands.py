"""`init`, `check` and `capture` as a user runs them, real signals included."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from station.capture.run import capture
from station.cli.app import app
from station.errors import StationError
from station.photos import read_photo
from station.rig.assembly import assemble
from station.simulators.objects import built_in

LIGHTS = ("bright", "dark")


@pytest.fixture
def station(workspace):
    def run(*arguments):
        return CliRunner().invoke(app, ["--workspace", str(workspace.root), *arguments], catch_exceptions=False)

    assert run("init", "--rig", "sim").exit_code == 0
    return run


def test_a_dry_run_tells_the_cost_and_touches_nothing(station, workspace):
    printed = station("capture", "--object", "cup", "--dry-run").stdout
    assert all(part in printed for part in ("Frames: 3,360", "Duration: about 0:", "Disk: up to 802 MB"))
    assert list(workspace.root.iterdir()) == [workspace.config_file]


def test_check_then_capture_then_capture_again(station):
    assert "light dark: brightness" in station("check", "--move").stdout
    assert "cup: 16 simulated frames" in station("capture", "--object", "cup", "--step", "90").stdout
    assert "no frame was changed" in station("capture", "--object", "cup", "--step", "90").stdout


def test_check_names_every_missing_device(station, workspace):
    text = workspace.config_file.read_text()
    text = text[text.index("controllers:") :].replace(": sim", f": '{workspace.root / 'unplugged'}'")
    workspace.config_file.write_text(text)
    result = station("check")
    assert (result.exit_code, result.stderr.count("unplugged:")) == (1, 2)


def test_setting_up_by_jog_snapshot_rehearsal_and_home(station, workspace):
    assert station("jog", "--arm", "30", "--table", "90").stdout == "Arm at 30.00 degrees, table at 90.00\n"
    files = [station("snapshot", str(workspace.root / "a.png"), "--light", light).stdout.strip() for light in LIGHTS]
    bright, dark = (read_photo(file) for file in files)
    assert bright.simulated and bright.pixels.mean() > dark.pixels.mean() > 1
    assert station("capture", "--object", "cup", "--rehearse").exit_code == station("home").exit_code == 0
    assert (workspace.objects(), assemble(workspace).world.phi_x) == ([], pytest.approx(-2))
    assert "not latched" in station("clear").stdout


@pytest.mark.parametrize("arguments", [["jog"], ["capture", "--object", "cup", "--size", "big"]])
def test_wrong_usage(station, arguments):
    assert station(*arguments).exit_code == 2


def test_notes_are_listed(station):
    station("capture", "--object", "cup", "--step", "180", "--note", "accession=1923/45", "--note", "chipped")
    assert "accession: 1923/45; note: chipped" in station("list").stdout


def test_an_unknown_rig_is_wrong_usage(station):
    result = station("init", "--rig", "lego")
    assert result.exit_code == 2 and "grbl" in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.usefixtures("no_masks")
def test_ctrl_c_kill_and_kill_9_in_turn_still_end_in_a_whole_grid(station, workspace, assert_true_to_life):
    config = workspace.config_file
    config.write_text(config.read_text().replace("width: 320", "width: 128").replace("height: 240", "height: 96"))
    command = [sys.executable, "-c", "from station.cli.app import main; main()", "capture", "--object", "cup"]

    def stored():
        return len(list(workspace.root.glob("objects/cup/pass-1/frames/*.png")))

    for stop, code in ((signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        wanted = stored() + 10
        with subprocess.Popen(
            [*command, "--step", "30"],
            cwd=workspace.root,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job ignores Ctrl-C, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while stored() < wanted and process.poll() is None:
                time.sleep(0.002)
            process.send_signal(stop)
            message = process.communicate(timeout=60)[1]
        assert process.returncode == code, message
        assert stop == signal.SIGKILL or "repeat the command" in message
    result = capture(workspace, "cup", step=30)
    assert result.kept >= 26
    assert len(list((result.stored.folder / "frames").iterdir())) == 96
    assert_true_to_life(result.stored, built_in("cup"), count=96)


def edit(workspace, pattern, new):
    workspace.config_file.write_text(re.sub(pattern, new, workspace.config_file.read_text(), count=1))


def test_home_does_not_vouch_for_a_table_with_no_switch(station, workspace):
    edit(workspace, "homing: true", "homing: false")
    assert "left as it stood" in station("home").stdout


def test_a_dry_run_foretells_what_the_capture_would_refuse(station, workspace):
    edit(workspace, r"\nsafety:", "\nsafety:\n  clear_radius_mm: 300")
    assert "will need --size" in station("capture", "--object", "cup", "--dry-run").stdout
    edit(workspace, r"\ncapture:", "\ncapture:\n  frames_folder: ~no-such-user/frames")
    with pytest.raises(StationError, match="frames_folder is not there"):
        station("capture", "--object", "cup", "--dry-run")
