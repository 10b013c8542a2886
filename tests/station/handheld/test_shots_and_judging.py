import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from station.calibration.pose import rotation
from station.handheld.judging import fault_of
from station.handheld.shots import Shot, choose_shots
from station.importing.sightings import Remarks
from station.progress import silent
from station.simulators.clutter import clutter
from station.simulators.filming import FPS, write_clip
from station.views.cameras import Camera

WALL = clutter(700, 48, np.random.default_rng(0), marks=600)


def chosen(source, scratch, problems=None):
    scratch.mkdir(exist_ok=True)
    return choose_shots(source, scratch, Remarks(problems, []), silent, stored=source / "objects")


def test_sharp_frames_are_spread_over_the_movement_and_not_over_a_pause(tmp_path):
    places = [*range(150), *[150] * 150, *range(150, 300)]
    views = [WALL[:, 2 * place : 2 * place + 64] for place in places]
    write_clip(tmp_path / "clip.mp4", [cv2.blur(view, (5, 5)) if n % 3 else view for n, view in enumerate(views)])

    shots = chosen(tmp_path / "clip.mp4", tmp_path / "scratch")

    numbers = np.array([round(shot.time_s * FPS) for shot in shots])
    assert np.mean(numbers % 3 == 0) > 0.9
    assert np.diff([0, *np.take(places, numbers), 299]).max() <= 12
    assert set((tmp_path / "scratch").iterdir()) == {shot.path for shot in shots}


def test_a_clip_that_is_mostly_a_pause_still_gives_its_movement(tmp_path):
    write_clip(tmp_path / "clip.mp4", [WALL[:, 4 * max(n - 250, 0) :][:, :64] for n in range(290)])
    assert sum(shot.time_s * FPS > 250 for shot in chosen(tmp_path / "clip.mp4", tmp_path)) > 35


def test_a_folder_gives_its_clips_and_photos_but_not_live_photos_litter_or_the_workspace(tmp_path):
    for folder in ("objects/vase/pass-1/masks", "later"):
        (tmp_path / "source" / folder).mkdir(parents=True)
    source, problems, photos = tmp_path / "source", [], [f"{n}.jpg" for n in range(6)]
    for n, name in enumerate([*photos, "objects/vase/pass-1/masks/0.png"]):
        Image.fromarray(WALL[:, : 64 + n]).save(source / name)
    for name in [*(f"{n}.mp4" for n in range(6)), "clip10.mp4", "clip2.mp4", "later/clip.mp4"]:
        write_clip(source / name, [WALL[:, :64]])
    for name in ("._0.jpg", "._clip2.mp4", "damaged.jpg"):
        (source / name).write_bytes(b"\0\5\26\7")

    shots = chosen(source, tmp_path / "scratch", problems)

    clips = [f"0.0 s of {name}.mp4" for name in ("clip2", "clip10", "clip")]
    assert [shot.place for shot in shots] == [*clips, *photos]
    assert ["damaged.jpg" in problem for problem in problems] == [True]


@pytest.mark.parametrize(("turns", "cos", "sin"), [(0, 1, 0), (1, 0, 1), (2, -1, 0), (3, 0, -1)])
def test_frames_are_upright_under_each_rotation_tag(tmp_path, turns, cos, sin):
    write_clip(clip := tmp_path / "clip.mp4", [np.rot90(WALL[:, :64], turns)])
    data = bytearray(clip.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, cos << 16, sin << 16, 0, -sin << 16, cos << 16)
    clip.write_bytes(data)
    [shot] = chosen(clip, tmp_path)
    assert (shot.lens.width, shot.lens.height) == (64, 48)
    assert np.abs(shot.pixels().astype(int) - WALL[:, :64]).mean() < 15


def judged(angles, zoom=1):
    shots = [
        Shot(path=Path(f"{n}.jpg"), source=Path("clip.mp4"), time_s=n / 2, size=(64, 48), sharpness=1, thumbnail=None)
        for n in range(len(angles))
    ]
    lens = shots[0].lens.from_terms((64, 48), shots[0].lens.terms * (zoom, zoom, *[1] * 7))
    poses = [np.column_stack([rotation(20, angle), (0, 0, 5)]) for angle in angles]
    return fault_of(shots, {n: Camera(lens, pose) for n, pose in enumerate(poses)})


def test_an_even_orbit_is_trusted():
    assert judged(range(0, 360, 10)) is None


@pytest.mark.parametrize(
    ("angles", "zoom", "cause"),
    [
        ([0] * 20, 1, "does not go round"),
        (range(20), 1, "differ by only 18 degrees"),
        ([*range(0, 100, 10), *range(280, 360, 10)], 1, "leap at 5.0 s of clip.mp4"),
        (np.repeat([0, 20, 40], 8) + np.linspace(0, 1, 24), 1, "in only 3 places"),
        (range(0, 360, 10), 50, "lens that no camera has"),
    ],
)
def test_poses_that_cannot_be_right_are_named(angles, zoom, cause):
    assert cause in judged(angles, zoom)
