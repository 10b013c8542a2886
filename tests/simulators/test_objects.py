from itertools import combinations

import cv2
import numpy as np
import pytest

from station.errors import StationError
from station.simulators.objects import NAMES, built_in
from station.simulators.render import BRIGHT, framing, orbit, render


def view(name, phi_x, phi_y, size=(96, 72)):
    mesh = built_in(name)
    lens, distance_mm = framing(mesh, *size)
    return render(mesh, orbit(mesh, phi_x, phi_y, distance_mm), lens, BRIGHT)


@pytest.mark.parametrize("name", NAMES)
def test_an_object_stands_on_the_middle_of_the_table(name):
    points = built_in(name).points
    low, high = points.min(0), points.max(0)
    assert (low[0] + high[0], low[1] + high[1], low[2]) == pytest.approx((0, 0, 0), abs=1e-3)
    assert 60 <= (high - low).max() <= 120


@pytest.mark.parametrize("size", [(96, 72), (61, 97)])
@pytest.mark.parametrize("name", NAMES)
def test_framing_keeps_an_object_large_and_whole(name, size):
    spans = []
    for phi_x, phi_y in [(0, 0), (0, 90), (45, 135), (90, 30)]:
        x, y, width, height = cv2.boundingRect(np.uint8(view(name, phi_x, phi_y, size).cover > 0.5))
        assert min(x, y, size[0] - x - width, size[1] - y - height) > 0.1 * min(size)
        spans.append(max(width, height) / min(size))
    assert 0.5 < max(spans) < 0.7
    assert min(spans) > 0.3, "even end on"


@pytest.mark.parametrize("phi_x", [0, 45, 90])
@pytest.mark.parametrize("name", NAMES)
def test_no_two_table_angles_look_alike(name, phi_x):
    for a, b in combinations([view(name, phi_x, phi_y) for phi_y in range(0, 360, 30)], 2):
        changed = np.abs(a.colour - b.colour).max(2) > 0.15
        assert changed.sum() > 0.1 * a.cover.sum()


def test_the_outlines_differ():
    for a, b in combinations([view(name, 15, 20).cover for name in NAMES], 2):
        assert np.minimum(a, b).sum() < 0.8 * np.maximum(a, b).sum()


def test_the_backdrop_shows_through_the_cups_handle():
    regions, _ = cv2.connectedComponents(np.uint8(view("cup", 0, 0).cover == 0))
    assert regions - 1 == 2


def test_the_cup_is_hollow():
    mesh = built_in("cup")
    middle = mesh.points[mesh.points[:, 2] < 1].mean(0)
    near_axis = np.linalg.norm(mesh.points[:, :2] - middle[:2], axis=1) < 20
    assert mesh.points[near_axis, 2].max() < 10


def test_an_unknown_name_is_answered_with_the_known_ones():
    with pytest.raises(StationError, match=f"'vase'.*{', '.join(NAMES)}"):
        built_in("vase")
