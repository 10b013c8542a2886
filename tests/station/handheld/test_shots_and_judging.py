from pathlib import Path

import cv2
import numpy as np
import pytest

from station.calibration.pose import rotation
from station.handheld.judging import fault_of
from station.handheld.shots import Shot, choose_shots
from station.importing.sightings import Remarks
from station.progress import silent
from station.simulators.clutter import clutter
from station.simulators.filming import FPS, write_clip
from station.views.cameras import Camera


def test_sharp_frames_are_spread_over_the_movement_and_not_over_a_pause(tmp_path):
    wall = clutter(700, 48, np.random.default_rng(0), marks=600)
    places = [*range(150), *[150] * 150, *range(150, 300)]
    views = [wall[:, 2 * place : 2 * place + 64] for place in places]
    write_clip(tmp_path / "clip.mp4", [cv2.blur(view, (5, 5)) if n % 3 else view for n, view in enumerate(views)])

    shots = choose_shots(tmp_path / "clip.mp4", tmp_path, Remarks([], []), silent)

    numbers = np.array([round(shot.time_s * FPS) for shot in shots])
    assert np.mean(numbers % 3 == 0) > 0.9
    assert np.diff([0, *np.take(places, numbers), 299]).max() <= 12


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
        ([*range(0, 100, 10), *range(280, 360, 10)], 1, "leap at 5.0 s"),
        (range(0, 360, 10), 50, "lens that no camera has"),
    ],
)
def test_poses_that_cannot_be_right_are_named(angles, zoom, cause):
    assert cause in judged(angles, zoom)
