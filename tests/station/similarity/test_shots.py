import cv2
import numpy as np
import pytest

from station.similarity.shots import Cutter
from station.simulators.clutter import clutter
from station.videos import VideoFrame

FPS = 20


@pytest.fixture(scope="module")
def pans():
    pictures = (clutter(320, 100, np.random.default_rng(seed), marks=80) for seed in range(2))
    return [[picture[:, n : n + 130] for n in range(40)] for picture in pictures]


def cut(frames):
    """The shots' starts, and the times of the key frames."""
    cutter = Cutter(FPS)
    keys = cutter.key_frames(VideoFrame(number, number / FPS, frame) for number, frame in enumerate(frames))
    times, shots = [key.time_s for key in keys], cutter.shots()
    assert shots[-1][1] == pytest.approx(len(frames) / FPS)
    assert all(any(start <= time < end for time in times) for start, end in shots)
    return [start for start, _ in shots], times


def mixed(first, second):
    return [cv2.addWeighted(a, 1 - n / 10, b, n / 10, 0) for n, (a, b) in enumerate(zip(first, second, strict=True))]


def test_cuts_are_found_even_within_one_scene(pans):
    assert cut(pans[0] + pans[1] + pans[1][:20])[0] == [0, 2, 4]


def test_a_dissolve_and_a_fade_are_each_one_boundary(pans):
    a, b = pans
    black = [np.zeros_like(a[0])] * 10
    assert cut(a[:30] + mixed(a[30:], b[:10]) + b[10:])[0] == pytest.approx([0, 1.75], abs=0.15)
    faded = a[:30] + mixed(a[30:], black) + black + mixed(black, b[:10]) + b[10:]
    assert cut(faded)[0] == pytest.approx([0, 2.25], abs=0.1)


def test_a_flash_and_repeated_frames_are_no_cuts(pans):
    a = pans[0]
    assert cut([*a[:20], cv2.add(a[20], (120,) * 3), *a[21:]])[0] == [0]
    assert cut([frame for frame in a[::4] for _ in range(4)])[0] == [0]


def test_key_frames_follow_the_motion(pans):
    assert cut(pans[0][:1] * 60) == cut(pans[0][:1]) == ([0], [0])
    assert 3 <= len(cut(pans[0])[1]) <= 10
