import csv
import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from station import Station, StationError
from station.calibration.pose import angle_between, rotation
from station.capture.request import Request
from station.capture.run import capture
from station.cli.app import app
from station.export.folder import export_folder
from station.rig.config import init
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings
from station.simulators.mesh import assemble
from station.simulators.objects import built_in
from station.simulators.shapes import lathe
from station.simulators.textures import BLUE, CREAM, GREEN, YELLOW, Canvas, plain
from station.training.sources import sources_of
from station.training.staleness import stale_notes
from station.views.posed import posed_views
from station.workspace.inventory import shares_axes
from station.workspace.models import Shelf
from station.workspace.store import Workspace

FLIPPED = Request(flipped=True)


def rig_with(mesh, studio=None, **rests):
    settings = simulated_settings(width=160, height=120)
    settings["capture"] |= {"step_deg": 45, "anchors": False, "lights": ["bright"]}
    settings["simulator"] |= {"rests": rests, "studio": studio}
    return SimulatedRig(Config.model_validate(settings), meshes={"thing": mesh})


def true_rotation(rig, view):
    taken, info = view.frame.exposure, view.held.info
    return rotation(taken.reported_phi_x, taken.reported_phi_y) @ rig.resting(info.label)


def flipped_views(workspace):
    return [view for view in posed_views(sources_of(workspace, "thing").passes) if view.held.info.flipped]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    """The cup, upright and at a slant; the first pass's files, and what a model of them would keep."""
    workspace = Workspace(tmp_path_factory.mktemp("joined"))
    rig = rig_with(built_in("cup"), flipped=[125, 20, 50])
    before = contents(capture(workspace, "thing", rig=rig).stored.folder)
    made_from = sources_of(workspace, "thing").made_from()
    capture(workspace, "thing", rig=rig, request=FLIPPED)
    return workspace, rig, before, made_from


@pytest.fixture
def copy(joined, workspace):
    shutil.copytree(joined[0].root, workspace.root, dirs_exist_ok=True)
    return workspace


def test_its_views_are_in_the_first_pass_axes_origin_and_scale(joined):
    workspace, rig, before, _ = joined
    assert contents(workspace.passes("thing")[0].folder) == before
    views, upright = flipped_views(workspace), built_in("cup")
    assert len(views) == 24 and min(view.pose.phi_x for view in views) < -45
    rest = rig.resting("flipped")
    laid = upright.laid(rest)
    origin = laid.points[0] - rest @ (upright.points[0] - upright.centre) - laid.centre
    # The simulated camera frames each resting position anew.
    size, px_per_mm = 100 * upright.radius / laid.radius, 0.68 * 60 / laid.radius
    for view in views:
        assert angle_between(view.pose.rotation, true_rotation(rig, view)) < 3
        seen = true_rotation(rig, view) @ rest.T @ origin * px_per_mm
        assert (view.pose.t_x, view.pose.t_y) == pytest.approx(seen[:2], abs=2)
        assert view.pose.t_z == pytest.approx(size, abs=4)


def test_the_list_the_report_the_frames_and_an_export_agree(joined, tmp_path):
    workspace = joined[0]
    listed = CliRunner().invoke(app, ["--workspace", str(workspace.root), "list"]).stdout
    assert "is joined to pass-1" in listed and "own axes" not in listed
    assert "is joined to pass-1" in (workspace.passes("thing")[1].folder / "report.html").read_text()
    wanted = [view.pose.phi_z for view in flipped_views(workspace)]
    assert [stored.record.pose.phi_z for stored in Station(workspace.root).frames("thing")[24:]] == wanted
    export_folder(workspace, tmp_path)
    rows = csv.DictReader((tmp_path / "poses.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["phi_z"]) for row in rows if row["pass"] == "pass-2"] == pytest.approx(wanted, abs=1e-3)


def test_a_damaged_joint_is_rebuilt_and_a_changed_one_outdates_the_models(joined, copy):
    shelf, made_from = Shelf(copy, "paper", grey=False), sources_of(copy, "thing").made_from()
    assert stale_notes(copy, shelf, {"thing": joined[3]}) and not stale_notes(copy, shelf, {"thing": made_from})
    layer = copy.passes("thing")[1].folder / "layers/joint.json"
    text = layer.read_text()
    layer.write_text(text.replace('"phi_x":-', '"phi_x":', 1))
    assert stale_notes(copy, shelf, {"thing": made_from})
    layer.write_text(text[:200])
    assert not shares_axes(copy.passes("thing")[1], copy.passes("thing"))
    assert sources_of(copy, "thing").made(made_from)


def test_a_joint_that_cannot_be_stored_still_serves_an_export(copy, tmp_path_factory, monkeypatch):
    def replace_elsewhere(source, target, real=os.replace):
        if copy.root in Path(target).parents:
            raise OSError(errno.EROFS, "Read-only file system")
        real(source, target)

    (copy.passes("thing")[1].folder / "layers/joint.json").unlink()
    before = contents(copy.root)
    monkeypatch.setattr(os, "replace", replace_elsewhere)
    result = export_folder(copy, tmp_path_factory.mktemp("out"))
    assert (result.frames, result.problems) == (48, []) and contents(copy.root) == before


def test_another_object_of_the_same_shape_is_refused_and_kept(copy, tmp_path_factory):
    cup = built_in("cup")
    surface = cup.surface.copy()
    surface[..., 3] = 1 - surface[..., 3] ** 2
    surface[..., 4] = 1 - surface[..., 4]
    # Taking the first pass again leaves the flipped one with a joint to frames that are gone.
    capture(copy, "thing", rig=rig_with(replace(cup, surface=surface)), request=Request(restart=True))
    with pytest.raises(StationError, match=r"pass-2: its frames are kept, .* not the colours"):
        capture(copy, "thing", rig=rig_with(cup, flipped=[125, 20, 50]), request=FLIPPED)
    first, held = copy.passes("thing")
    sources = sources_of(copy, "thing")
    assert len(held.frames()) == 24 and [one for one, _ in sources.passes] == [first]
    assert "another object" in sources.apart[0] and "cannot be joined" in (held.folder / "report.html").read_text()
    assert export_folder(copy, tmp_path_factory.mktemp("out")).frames == 24
    with pytest.raises(StationError, match="cannot be joined"):
        posed_views([(one, one.frames()) for one in (first, held)])


def test_a_plain_bowl_is_joined_in_any_of_its_equal_ways(workspace):
    walls = [(60, 45), (56, 25), (30, 0), (0, 0)], [(60, 45), (57, 45), (52, 25), (28, 4), (0, 4)]
    rig = rig_with(assemble([lathe(wall, plain(CREAM)) for wall in walls]), {"table": None, "offset_mm": [10, 0]})
    for request in (Request(), FLIPPED):
        capture(workspace, "thing", rig=rig, request=request)
    views = flipped_views(workspace)
    assert len(views) == 24
    assert all(view.pose.rotation[:, 2] @ true_rotation(rig, view)[:, 2] > np.cos(np.radians(3)) for view in views)


def test_plain_sides_between_marked_ends_need_a_pass_that_sees_both(workspace):
    top, bottom = Canvas(CREAM, 256, 256), Canvas(YELLOW, 256, 256)
    top.polygon([(0.5, 0.1), (0.9, 0.5), (0.4, 0.6)], BLUE)
    bottom.polygon([(0.03, 0.5), (0.6, 0.03), (0.7, 0.8)], BLUE)
    ends = lathe([(0, 60), (40, 60)], top.picture), lathe([(30, 0), (0, 0)], bottom.picture)
    tin = assemble([lathe([(40, 60), (30, 0)], plain(GREEN)), *(end.printed_from_above() for end in ends)])
    capture(workspace, "thing", rig=(rig := rig_with(tin)), step=30)
    with pytest.raises(StationError, match=r"in two ways .*--flipped --pass LABEL"):
        capture(workspace, "thing", rig=rig, step=30, request=FLIPPED)
    capture(workspace, "thing", rig=rig, step=30, request=Request(flipped=True, label="on its side"))
    views = flipped_views(workspace)
    assert len(views) == 96
    assert max(angle_between(view.pose.rotation, true_rotation(rig, view)) for view in views) < 4


@pytest.mark.parametrize(
    ("options", "code", "words"), [([], 1, "no finished first pass"), (["--test"], 2, "--test"), (["--empty"], 2, "")]
)
def test_a_flipped_pass_that_could_not_be_joined_is_not_begun(workspace, options, code, words):
    init(workspace, "sim")
    line = ["--workspace", str(workspace.root), "capture", "--object", "cup", "--flipped", *options]
    result = CliRunner().invoke(app, line)
    assert result.exit_code == code and words in f"{result.output}{result.exception}"
    assert not workspace.objects()


def test_a_label_is_for_flipped_passes_or_for_upright_ones(joined):
    with pytest.raises(StationError, match="was taken with --flipped"):
        capture(joined[0], "thing", rig=joined[1], request=Request(label="flipped"))
