from dataclasses import replace

import numpy as np
import pytest

from station.calibration.camera import Intrinsics
from station.simulators.mesh import assemble
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, DARK, MIDDLE, Lighting, expose, framing, orbit, render
from station.simulators.shapes import ball, sheet
from station.simulators.textures import plain

WHITE = plain((255, 255, 255))
FLAT = Lighting((0, 0, -1), 0, 1)
LENS = Intrinsics(width=64, height=48, fx=100, fy=100, cx=31.5, cy=23.5)


def floor(picture=WHITE, half=50):
    return assemble([sheet([[(x, y, 0) for x in (-half, half)] for y in (half, -half)], picture)])


def centroid(weights):
    rows, columns = np.indices(weights.shape)
    return np.average(columns, weights=weights), np.average(rows, weights=weights)


def test_a_point_lands_where_colmap_puts_it():
    # Two beads that balance each other, so that the red one is at (0, 50, 20) from the centre.
    mesh = assemble([ball(2, plain((255, 0, 0))).moved(0, 50, 20), ball(2, plain((0, 255, 0))).moved(0, -50, -20)])
    camera_from_object = orbit(mesh, 30, 270, 500)
    lens = Intrinsics(width=640, height=480, fx=800, fy=800, cx=319.5, cy=239.5)
    rows = [(0, 1, 0), (0.5, 0, -0.866025), (-0.866025, 0, -0.5)]
    np.testing.assert_allclose(camera_from_object[:, :3], rows, atol=1e-6)
    red = render(mesh, camera_from_object, lens, FLAT).colour[..., 0]
    assert centroid(red) == pytest.approx((401.133, 211.222), abs=0.1)


def test_a_square_covers_its_exact_area_with_soft_edges_and_no_crack():
    mesh = floor(half=10)
    layer = render(mesh, orbit(mesh, 90, 20, 100), LENS, FLAT)
    assert layer.cover.sum() == pytest.approx(400, abs=2)
    assert (layer.cover[18:30, 26:38] == 1).all()
    assert ((layer.cover > 0) & (layer.cover < 1)).sum() > 30
    np.testing.assert_allclose(layer.colour[..., 1], layer.cover, atol=1e-5)


def test_a_picture_follows_true_perspective():
    mesh = floor(np.repeat(np.uint8([[[255, 0, 0]], [[0, 255, 0]]]), 32, axis=0))
    column = render(mesh, orbit(mesh, 30, 0, 120), LENS, FLAT).colour[:, 32]
    # The halves meet at the floor's centre, on the camera's axis, although the near half looks much larger.
    assert column[20:24].argmax(1).tolist() == [0] * 4
    assert column[24:28].argmax(1).tolist() == [1] * 4


def test_a_fine_pattern_fades_to_grey_from_afar():
    squares = np.indices((256, 256)).sum(0) // 2 % 2 * 255
    mesh = floor(np.dstack([squares] * 3).astype(np.uint8))
    layer = render(mesh, orbit(mesh, 90, 10, 300), LENS, FLAT)
    np.testing.assert_allclose(layer.colour[layer.cover == 1], 0.5, atol=0.02)


@pytest.mark.parametrize(("phi_y", "channel"), [(0, 0), (180, 2)])
def test_the_nearer_surface_hides_the_farther(phi_y, channel):
    mesh = assemble([ball(10, plain((255, 0, 0))).moved(0, -15, 0), ball(10, plain((0, 0, 255))).moved(0, 15, 0)])
    colour = render(mesh, orbit(mesh, 0, phi_y, 100), LENS, FLAT).colour
    np.testing.assert_allclose(colour[24, 32], np.eye(3)[channel], atol=1e-5)


def test_a_floor_that_passes_behind_the_camera_ends_at_the_horizon():
    mesh = floor(half=100_000)
    camera_from_object = orbit(mesh, 0, 10, 0)
    camera_from_object[1, 3] = 30
    cover = render(mesh, camera_from_object, LENS, FLAT).cover
    assert not cover[:24].any()
    assert (cover[24:] == 1).all()


@pytest.mark.parametrize("shift", [(5000, 0, 0), (0, -5000, 0), (0, 0, -900), (1e15, 1e15, 0)])
def test_an_object_out_of_sight_leaves_the_frame_empty(shift):
    mesh = built_in("cup")
    camera_from_object = orbit(mesh, 20, 0, 400)
    camera_from_object[:, 3] += shift
    layer = render(mesh, camera_from_object, LENS, BRIGHT)
    assert layer.cover.shape == (48, 64)
    assert not layer.cover.any()
    assert not layer.colour.any()


def test_a_frame_that_cuts_the_object_is_a_crop_of_a_larger_one():
    mesh = built_in("duck")
    lens, distance_mm = framing(mesh, 160, 120)
    small = replace(lens, width=37, height=23, cx=lens.cx - 60, cy=lens.cy - 50)
    whole, part = (render(mesh, orbit(mesh, 20, 33, distance_mm), each, BRIGHT) for each in (lens, small))
    np.testing.assert_allclose(part.colour, whole.colour[50:73, 60:97], atol=1e-4)


@pytest.mark.parametrize("phi_y", [0, 130])
def test_the_lamp_stays_with_the_camera_and_has_its_tint(phi_y):
    mesh = assemble([ball(20, WHITE)])
    colour = render(mesh, orbit(mesh, 20, phi_y, 120), LENS, Lighting((1, -1, 0), 1, 0, (1, 0.5, 0))).colour
    x, y = centroid(colour[..., 0])
    assert x > LENS.cx + 4
    assert y < LENS.cy - 4
    assert colour.sum((0, 1)) / colour[..., 0].sum() == pytest.approx((1, 0.5, 0), abs=1e-3)


def test_the_middle_light_lies_between_the_others():
    mesh = built_in("cup")
    camera_from_object = orbit(mesh, 30, 0, 400)
    dark, middle, bright = (
        render(mesh, camera_from_object, LENS, lamp).colour.sum() for lamp in (DARK, MIDDLE, BRIGHT)
    )
    assert 1.15 * dark < middle < bright / 1.15


def test_exposure_applies_gamma_and_clips():
    grey = np.arange(256)
    linear = np.concatenate([(grey / 255) ** 2.2, [-1, 7, np.nan]])
    assert expose(linear, np.random.default_rng(0), noise=0).tolist() == [*grey, 0, 255, 0]


def test_noise_is_seeded_fresh_and_of_the_size_asked():
    linear, rng = np.full((200, 200, 3), (100 / 255) ** 2.2, np.float32), np.random.default_rng(1)
    first, second = expose(linear, rng, noise=4), expose(linear, rng, noise=4)
    np.testing.assert_array_equal(first, expose(linear, np.random.default_rng(1), noise=4))
    assert (first.mean(), first.std()) == pytest.approx((100, 4), abs=0.1)
    for other in (second, np.roll(first, 1), np.roll(first, 1, axis=0)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.02
