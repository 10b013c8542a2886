import json
import shutil

import pytest
from typer.testing import CliRunner

from station import Station, StationError
from station.cli.app import app
from station.recognition.recognizer import Recognizer
from station.rig.config import preset
from station.simulators.faults import Fault
from station.simulators.render import BRIGHT
from station.testing import simulated_rig

RING = [(31.5, phi_y) for phi_y in range(0, 360, 10)]


@pytest.fixture(scope="module")
def known(write_frames, tmp_path_factory):
    """A duck, a cup, and the cup's twin, which differs from it only about a table angle of 120."""

    def painted(pixels, pose):
        if abs(pose.phi_y - 120) <= 20:
            pixels = pixels[..., ::-1].copy()
        return pixels, pose

    station = Station((folder := tmp_path_factory.mktemp("known")) / "lab")
    station.import_folder(write_frames(folder / "plain", ["cup", "duck"], RING, lights=[BRIGHT]))
    table = write_frames(folder / "twin", ["cup"], RING, lights=[BRIGHT], edit=painted) / "poses.csv"
    table.write_text(table.read_text().replace("cup", "twin"))
    station.import_folder(table.parent)
    assert not station.train(method="paper").problems
    return station


@pytest.fixture
def lab(known, tmp_path):
    return Station(shutil.copytree(known.workspace.root, tmp_path / "lab"))


def holding(name, turned_deg=0, **options):
    rig = simulated_rig(width=192, height=160, **options)
    rig.receive(name)
    rig.world.slip_table(turned_deg)
    return rig


def test_a_plain_case_takes_one_view_and_leaves_the_rig_parked_and_dark(lab):
    result = lab.identify(rig=(rig := holding("duck")), method="paper")
    assert (result.outcome, result.verdict.found.name, len(result.photos)) == ("sure", "duck", 1)
    assert not rig.world.lit and rig.world.phi_x == pytest.approx(rig.config.arm.start_deg, abs=0.1)


@pytest.mark.parametrize("turned_deg", [0, 210])
def test_it_turns_to_the_side_that_tells_twins_apart(lab, turned_deg):
    result = lab.identify(rig=holding("cup", turned_deg), method="paper", sure=0.95)
    assert (result.outcome, result.verdict.found.name) == ("sure", "cup")
    assert (result.viewpoints[1].table_deg + turned_deg) % 360 == 120


def test_it_says_when_it_cannot_be_sure_and_needs_no_frames(lab):
    shutil.rmtree(lab.workspace.root / "objects")
    shutil.copy((models := lab.workspace.root / "models" / "paper") / "duck.npz", models / "double.npz")
    result = lab.identify(rig=holding("duck"), method="paper", views=3)
    assert (result.outcome, result.verdict.found, len(result.photos)) == ("unsure", None, 3)
    assert result.verdict.candidates == pytest.approx({"duck": 0.5, "double": 0.5}, abs=0.01)


def test_a_collision_latches_the_rig(lab):
    for rig in holding("duck", faults=[Fault(kind="collision", at_s=3)]), holding("duck"):
        with pytest.raises(StationError, match="latched"):
            lab.identify(rig=rig, method="paper")
        assert not rig.world.lit and not rig.moved_after_collision


def test_an_interrupt_leaves_it_dark(lab, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Recognizer, "sightings", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lab.identify(rig=(rig := holding("duck")), method="paper")
    assert not rig.world.lit


def test_the_command_knows_a_stranger_and_checks_the_arms_path(lab, tmp_path):
    def run(*options):
        return CliRunner().invoke(app, ["--workspace", str(lab.workspace.root), "identify", "--method=paper", *options])

    text = preset("sim").decode().replace("width: 320", "width: 192").replace("height: 240", "height: 160")
    lab.workspace.config_file.write_text(text)
    line = json.loads(run("--simulate", "house", "--json", "--draw", str(tmp_path / "views")).stdout)
    assert (line["outcome"], line["objects"]) == ("unknown", [])
    assert len(line["stops"]) == len(list((tmp_path / "views").iterdir())) >= 4
    lab.workspace.config_file.write_text(text.replace("safety:\n", "safety:\n  clear_radius_mm: 200\n"))
    assert "add --size" in str(run().exception)
    assert run("--simulate", "duck", "--size", "90x80").stdout.startswith("Sure after 1 view: duck")
