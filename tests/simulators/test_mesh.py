import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

from station.errors import StationError
from station.simulators.mesh_files import MAX_FILE_MB, load_mesh
from station.simulators.render import BRIGHT, Lighting, framing, orbit, render

FLAT = Lighting((0, 0, -1), 0, 1)
SQUARE = "v 0 0 0\nv 50 0 0\nv 50 0 50\nv 0 0 50\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl paint\nf 1/1 2/2 3/3 4/4\n"


def front(mesh, lighting=FLAT):
    lens, distance_mm = framing(mesh, 64, 64)
    return render(mesh, orbit(mesh, 0, 0, distance_mm), lens, lighting).colour


def quarters():
    """Red and green above blue and white."""
    colours = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]])
    return Image.fromarray(colours).resize((32, 32), Image.Resampling.NEAREST)


def test_an_obj_shows_its_picture_the_right_way_round(tmp_path):
    quarters().save(tmp_path / "paint.png")
    (tmp_path / "sign.mtl").write_text("newmtl paint\nmap_Kd paint.png\n")
    (tmp_path / "sign.obj").write_text("mtllib sign.mtl\n" + SQUARE)
    seen = front(load_mesh(tmp_path / "sign.obj"))[24:41:16, 24:41:16]
    np.testing.assert_allclose(seen, [[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), (1, 1, 1)]], atol=0.01)


def test_an_obj_with_no_picture_has_its_materials_colour(tmp_path):
    (tmp_path / "sign.mtl").write_text("newmtl paint\nKd 0 1 0\n")
    (tmp_path / "sign.obj").write_text("mtllib sign.mtl\n" + SQUARE)
    assert front(load_mesh(tmp_path / "sign.obj"))[32, 32] == pytest.approx((0, 1, 0), abs=0.01)


def test_a_ply_keeps_its_vertex_colours(tmp_path):
    globe = trimesh.creation.icosphere(2, 30)
    globe.visual.vertex_colors = np.where(globe.vertices[:, 2:] > 0, (255, 0, 0), (0, 0, 255)).astype(np.uint8)
    globe.export(tmp_path / "globe.ply")
    seen = front(load_mesh(tmp_path / "globe.ply"))[[20, 44], 32]
    np.testing.assert_allclose(seen, [(1, 0, 0), (0, 0, 1)], atol=0.01)


@pytest.mark.parametrize("unit", [1, 0.001])
def test_an_stl_comes_out_grey_in_millimetres_on_the_table(tmp_path, unit):
    trimesh.creation.box((40, 20, 80)).apply_translation((7, 8, 9)).apply_scale(unit).export(tmp_path / "brick.STL")
    mesh = load_mesh(tmp_path / "brick.STL")
    np.testing.assert_allclose([mesh.points.min(0), mesh.points.max(0)], [(-20, -10, 0), (20, 10, 80)], atol=1e-3)
    assert (*mesh.centre, mesh.radius) == pytest.approx((0, 0, 40, np.sqrt(2100)), abs=1e-3)
    face = front(mesh, BRIGHT)[20:44, 27:37]
    assert face.min() > 0.2
    assert np.ptp(face) < 1e-3, "a sharp edge must not bend the shading of a flat face"


def test_a_glb_of_several_parts_is_stood_upright(tmp_path):
    scene = trimesh.Scene()
    for height, material in [
        (0, trimesh.visual.material.PBRMaterial(baseColorFactor=(0, 0, 128, 255))),
        (0.04, trimesh.visual.material.PBRMaterial(baseColorTexture=quarters())),
    ]:
        cube = trimesh.creation.box((0.04, 0.04, 0.02))
        cube.visual = trimesh.visual.TextureVisuals(uv=np.tile((0.25, 0.75), (8, 1)), material=material)
        scene.add_geometry(cube, transform=trimesh.transformations.translation_matrix((0, height, 0)))
    scene.export(tmp_path / "tower.glb")
    mesh = load_mesh(tmp_path / "tower.glb")
    assert np.ptp(mesh.points, axis=0) == pytest.approx((40, 20, 80), abs=1e-3)
    np.testing.assert_allclose(front(mesh)[[22, 42], 32], [(1, 0, 0), (0, 0, 0.5)], atol=0.01)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("absent.obj", None, "no such mesh file"),
        ("notes.txt", "hello", "not a known kind of mesh"),
        ("empty.stl", "", "no surface"),
        ("points.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\n", "no surface"),
        ("line.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no surface"),
        ("nan.obj", "v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "cannot be read"),
        ("index.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "cannot be read"),
        ("cut.glb", "glTF", "cannot be read"),
        ("cut.ply", "ply\nformat binary", "cannot be read"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, name, text, cause):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(StationError, match=rf"\A.*{name}: {cause}.*; .+\Z"):
        load_mesh(tmp_path / name)


def test_too_large_a_file_is_refused(tmp_path):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(MAX_FILE_MB * 10**6 + 1)
    with pytest.raises(StationError, match=f"limit of {MAX_FILE_MB} MB"):
        load_mesh(tmp_path / "huge.stl")


def test_too_many_triangles_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("station.simulators.mesh_files.MAX_TRIANGLES", 11)
    trimesh.creation.box().export(tmp_path / "cube.stl")
    with pytest.raises(StationError, match="12 triangles, and the limit is 11"):
        load_mesh(tmp_path / "cube.stl")


def test_without_trimesh_the_install_command_is_given(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    with pytest.raises(StationError, match=r'pip install "\.\[mesh\]"'):
        load_mesh(tmp_path / "cube.stl")
