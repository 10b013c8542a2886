import struct
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from station import Station, StationError
from station.calibration.pose import centre_of
from station.cli.app import app
from station.photos import read_photo
from station.simulators.clutter import clutter
from station.simulators.filming import Filming, film, write_clip
from station.simulators.mesh import assemble
from station.simulators.shapes import lathe
from station.testing import built_in

SMALL = Filming(size=(256, 192), frames=16, arc_deg=100, fill=0.8, phi_x=(25, 35))
# Painted like the room, so that only its motion tells it apart.
VASE = assemble([lathe([(0, 70), (25, 70), (42, 30), (30, 0)], clutter(256, 128, np.random.default_rng(0), marks=500))])


def filmed(mesh, **how):
    return list(film(mesh, replace(SMALL, **how), np.random.default_rng(1)))


@pytest.fixture(scope="module")
def walk():
    return filmed(built_in("truck"))


@pytest.fixture(scope="module")
def turn():
    return filmed(VASE, turning=True, shake_deg=0.2, fill=0.9)


def clip_of(path, pictures):
    write_clip(path, pictures)
    return path


def assert_true_to(station, truth, mesh):
    """Frames are upright; poses, origin and masks are the object's."""
    misses, origins, overlaps, elevations = [], [], [], []
    for stored in station.frames(*station.objects()):
        frame, pixels = stored.record, stored.pixels().astype(int)
        true = min(truth, key=lambda other: np.abs(other.pixels[::3, ::3] - pixels[::3, ::3]).mean())
        assert np.abs(true.pixels - pixels).mean() < 8
        assert (frame.intrinsics.width, frame.intrinsics.height) == SMALL.size
        assert frame.camera_from_object is None
        middle = true.camera_from_object @ (*mesh.centre, 1)
        misses.append(true.camera_from_object[:, :3].T @ frame.pose.rotation)
        origins.append(SMALL.lens.project(middle[None])[0] - centre_of(*SMALL.size) - (frame.pose.t_x, frame.pose.t_y))
        elevations.append(frame.pose.phi_x)
        mask, cover = read_photo(stored.held.path(frame.mask)).pixels[..., 0] > 0, true.cover > 0.5
        overlaps.append((mask & cover).sum() / (mask | cover).sum())
    turns = Rotation.from_matrix(misses)
    assert np.degrees(np.median((turns * turns.mean().inv()).magnitude())) < 2
    assert abs(np.median(elevations) - 30) < 8
    assert np.linalg.norm(origins, axis=1).max() < 15
    assert np.median(overlaps) > 0.85


def test_photos_of_a_walk_in_every_exif_orientation(tmp_path, walk, capfd):
    (folder := tmp_path / "Fotos ä 图").mkdir()
    for index, frame in enumerate(walk):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation], turns = [(1, 0), (6, 1), (3, 2), (8, 3), (2, 0)][index % 5]
        stored = frame.pixels[:, ::-1] if index % 5 == 4 else np.rot90(frame.pixels, turns)
        Image.fromarray(stored).save(folder / f"{index}.jpg", quality=95, exif=exif)
    (folder / "copy.jpg").write_bytes((folder / "3.jpg").read_bytes())
    (folder / "cut.jpg").write_bytes((folder / "3.jpg").read_bytes()[:900])
    station = Station(tmp_path / "workspace")

    result = station.import_handheld(folder, "truck")

    assert (result.posed, result.tried, result.is_turning) == (16, 16, False)
    assert any("are not seen" in note for note in result.imported.notes)
    assert 80 < result.around_deg < 105
    assert ["cut.jpg" in problem for problem in result.imported.problems] == [True]
    assert capfd.readouterr() == ("", "")
    assert_true_to(station, walk, built_in("truck"))
    with pytest.raises(StationError, match="would not share their axes"):
        station.import_handheld(clip_of(tmp_path / "second.mp4", [frame.pixels for frame in walk]), "truck")
    assert len(station.frames("truck")) == 16


def test_a_clip_of_an_object_that_turns_in_a_still_room_with_a_rotation_tag(tmp_path, turn):
    data = bytearray(clip_of(clip := tmp_path / "clip.mp4", [np.rot90(frame.pixels) for frame in turn]).read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    clip.write_bytes(data)

    line = ["--workspace", str(tmp_path / "workspace"), "import", str(clip), "--object", "vase", "--handheld"]
    done = CliRunner().invoke(app, line)

    assert done.exit_code == 0, done.output
    assert "Posed 16 of 16 frames (100 %)" in done.stdout
    assert "not metric" in done.stderr
    assert_true_to(Station(tmp_path / "workspace"), turn, VASE)


def test_a_turning_object_is_not_posed_by_the_room_that_other_pictures_share(tmp_path, walk, turn):
    clip_of(tmp_path / "turn.mp4", [frame.pixels for frame in turn[:12]])
    Image.fromarray(walk[0].pixels[:100]).save(tmp_path / "detail.jpg")
    with pytest.raises(StationError, match=r"stands still from 0.0 to 0.7 s of turn.mp4, but other"):
        Station(tmp_path / "workspace").import_handheld(tmp_path, "vase")


def smeared(pixels):
    return np.mean([np.roll(pixels, by, axis=1) for by in range(21)], axis=0).astype(np.uint8)


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda frames: frames[:6], "only 6 different frames"),
        (lambda frames: frames[:1] * 14, "neither the camera nor the object moves"),
        (lambda frames: [np.zeros_like(frames[0])] * 14, r"only 0 of 14 frames \(0 %\)"),
        (
            lambda frames: [*frames[:3], *map(smeared, frames[3:12]), *frames[12:]],
            r"of 16 frames \(\d+ %\) can be posed; those from 0.2 to 0.7 s of clip.mp4 are blurred: film in more light",
        ),
    ],
)
def test_a_bad_clip_gets_advice_and_stores_nothing(tmp_path, walk, spoil, advice):
    clip = clip_of(tmp_path / "clip.mp4", spoil([frame.pixels for frame in walk]))
    with pytest.raises(StationError, match=advice):
        Station(tmp_path / "workspace").import_handheld(clip, "truck")
    assert not (tmp_path / "workspace").exists()


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycolmap", None)
    with pytest.raises(StationError, match=r'pip install "\.\[handheld\]"'):
        Station(tmp_path).import_handheld(tmp_path / "clip.mp4", "vase")


@pytest.mark.parametrize("options", [[], ["--object", "vase", "--step", "5"]])
def test_options_that_do_not_fit_are_wrong_usage(tmp_path, options):
    assert CliRunner().invoke(app, ["import", str(tmp_path), "--handheld", *options]).exit_code == 2
