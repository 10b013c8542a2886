import io

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_fill_holes

from station.calibration.pose import centre_of
from station.errors import StationError
from station.export.folder import export_folder
from station.importing import import_folder
from station.photos import encode_png
from station.simulators.objects import built_in
from station.simulators.studio import BACKDROPS, TABLES, Studio
from station.views.masks import LAYER, masks_of
from station.views.posed import posed_views
from station.workspace.store import Workspace

FEW = {"elevations": (20,), "step": 120, "size": (96, 72)}


def studio(backdrop, table, **more):
    return Studio(backdrop=BACKDROPS[backdrop], table=TABLES.get(table), **{"offset_mm": (9, -5), **more})


@pytest.mark.parametrize(
    ("name", "scene"),
    [
        ("kettle", studio("black", "black")),
        ("jug", studio("white", "white", table_radius_mm=150)),
        ("cup", studio("grey", "wood", worn=True)),
        ("mushroom", studio("green", None, offset_mm=(0, 0))),
    ],
)
def test_backdrop_table_and_shadows_stay_out(shoot, name, scene):
    taken = shoot(name, scene, step=60)
    assert np.mean(taken.overlaps(masks_of(taken.held, taken.frames))) > 0.96


def test_a_hole_stays_open_on_one_ring_under_one_light(shoot):
    taken = shoot("ring", studio("green", "grey", worn=True, table_radius_mm=130), elevations=(30,), step=20, lights=1)
    masks, facing = masks_of(taken.held, taken.frames), taken.frames[0]
    hole = binary_fill_holes(taken.masks[facing.file]) & ~taken.masks[facing.file]
    assert hole.sum() > 1000
    assert (masks.computed(facing)[hole] > 0).mean() < 0.06
    assert np.mean(taken.overlaps(masks)) > 0.96


def test_scattered_views_need_no_rings(shoot):
    angles = np.random.default_rng(1).uniform((10, 0), (80, 360), (14, 2)).tolist()
    taken = shoot("duck", studio("white", None), angles=angles, lights=1)
    assert np.mean(taken.overlaps(masks_of(taken.held, taken.frames))) > 0.96


def test_large_frames_get_their_edge_at_full_size(shoot):
    taken = shoot("house", studio("green", None), elevations=(30,), step=90, lights=1, size=(1350, 1000))
    assert min(taken.overlaps(masks_of(taken.held, taken.frames))) > 0.992


def test_the_empty_table_rescues_white_on_white_and_is_ignored_if_stale(shoot):
    scene, ring = studio("white", "white", worn=True), {"elevations": (30,), "step": 30}
    taken, empty = shoot("jug", scene, **ring), shoot("jug", scene, empty=True, **ring)
    assert np.mean(taken.overlaps(masks_of(taken.held, taken.frames, empty=(empty.held, empty.frames)))) > 0.95
    stale = shoot("jug", studio("green", "black"), empty=True, **ring | {"step": 120})
    misled = taken.overlaps(masks_of(taken.held, taken.frames, empty=(stale.held, stale.frames)))
    assert misled == taken.overlaps(masks_of(taken.held, taken.frames))


def test_the_origin_is_the_middle_of_the_box_and_survives_export(shoot, tmp_path):
    scene = studio("grey", "black", offset_mm=(15, 8))
    taken, origin = shoot("duck", scene, lights=1), scene.origin_mm(built_in("duck"))
    views = posed_views([(taken.held, taken.frames)])
    for view in views:
        true = taken.cameras[view.frame.file].project(origin[None])[0] - centre_of(240, 180)
        assert (view.pose.t_x, view.pose.t_y) == pytest.approx(true, abs=2)

    export_folder(taken.workspace, tmp_path / "out")
    copy = Workspace(tmp_path / "copy")
    assert import_folder(copy, tmp_path / "out").problems == []
    again = {view.frame.sha256: view for view in posed_views([(p, p.frames()) for p in copy.passes("duck")])}
    for view in views:
        twin = again[view.frame.sha256]
        assert twin.frame.mask
        assert twin.pose == view.pose
        assert np.array_equal(twin.load()[1], view.load()[1])

    assert masks_of(taken.held, taken.frames).origin_mm is None
    assert masks_of(taken.held, taken.frames, cameras=taken.cameras).origin_mm == pytest.approx(origin, abs=2)


def built(taken, frames=None):
    """The first mask, and whether it had to be computed."""
    calls = []
    masks = masks_of(taken.held, frames or taken.frames, progress=lambda *call: calls.append(call))
    return masks.computed(taken.frames[0]).tolist(), bool(calls)


def test_the_layer_is_kept_until_the_frames_change(shoot):
    taken = shoot("box", studio("black", None), **FEW)
    mask, computed = built(taken)
    assert computed
    assert built(taken) == (mask, False)
    assert built(taken, taken.frames[:-2])[1]


def test_a_damaged_or_unwritable_layer_is_computed_again(shoot):
    taken = shoot("box", studio("black", None), **FEW)
    mask, path = built(taken)[0], taken.held.folder / LAYER
    whole = path.read_bytes()
    for damaged in (b"", b"rot", whole[: len(whole) // 2], whole[:300] + bytes(40) + whole[340:]):
        path.write_bytes(damaged)
        assert built(taken) == (mask, True)
    path.unlink()
    path.parent.rmdir()
    path.parent.write_text("in the way")
    assert built(taken) == (mask, True)


def test_a_supplied_mask_or_alpha_channel_wins(shoot):
    taken = shoot("box", studio("black", None), **FEW)
    given, rgba = np.zeros((72, 96), np.uint8), io.BytesIO()
    given[:10, :20] = 255
    Image.fromarray(np.dstack([given] * 4)).save(rgba, "PNG")
    ones = taken.held.store("masks/a.png", encode_png(given // 255, simulated=False))
    frames = list(taken.frames)
    frames[1] = frames[1].model_copy(update={"mask": ones})
    frames[2] = frames[2].model_copy(update=taken.held.store("frames/alpha.png", rgba.getvalue()).model_dump())
    masks = masks_of(taken.held, frames)
    assert [np.array_equal(masks.load(frame)[1], given) for frame in frames[:3]] == [False, True, True]


@pytest.mark.parametrize("worn", [False, True])
def test_a_pass_with_no_object_is_refused(shoot, worn):
    taken = shoot("cup", studio("grey", None, worn=worn), empty=True, elevations=(20,))
    with pytest.raises(StationError, match="nothing that stands out"):
        posed_views([(taken.held, taken.frames)])


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (15, 15)])
def test_tiny_frames_get_masks_of_their_size(shoot, size):
    taken = shoot("cup", studio("grey", "wood"), size=size)
    assert masks_of(taken.held, taken.frames).computed(taken.frames[0]).shape == size[::-1]


def test_the_empty_table_does_not_cost_a_white_object_its_faint_parts(shoot):
    scene = studio("white", "grey", table_radius_mm=125)
    taken, empty = shoot("jug", scene), shoot("jug", scene, empty=True, step=120)
    assert np.mean(taken.overlaps(masks_of(taken.held, taken.frames, empty=(empty.held, empty.frames)))) > 0.96
