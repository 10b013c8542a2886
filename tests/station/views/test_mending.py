import cv2
import numpy as np

from station.views.mending import without_cloth, without_crop_corners


def test_the_faint_padding_of_a_cropped_frame_is_not_the_object():
    plate = np.full((1, 64, 64, 3), 25, np.uint8)
    picture, thing = plate.copy(), np.zeros((64, 64), bool)
    thing[16:48] = True
    picture[0, thing], picture[0, :8] = 200, 34
    np.testing.assert_array_equal(without_cloth(picture[0, ..., 0] > 25, picture, plate), thing)


def test_dark_paint_does_not_go_with_the_cloth_that_it_touches():
    plate = np.full((1, 64, 64, 3), 25, np.uint8)
    picture, thing = plate.copy(), np.zeros((64, 64), bool)
    thing[10:54, 20:44] = True
    picture[0, 54:], picture[0, thing], picture[0, 40:54, 20:44] = 40, 220, (60, 20, 25)
    np.testing.assert_array_equal(without_cloth(picture[0, ..., 0] > 25, picture, plate), thing)


def test_the_backdrop_in_a_padded_crop_goes_but_a_dark_part_of_a_rendering_stays():
    thing = cv2.ellipse(np.zeros((64, 64)), (32, 32), (31, 16), 0, 0, 360, 1, -1) > 0
    mask = thing.copy()
    mask[32:49, :32] = True
    rendering = np.where(thing[..., None], (200, 40, 30), np.where(mask[..., None], 17, 25)).astype(np.uint8)
    np.testing.assert_array_equal(without_crop_corners(mask, rendering[None]), mask)

    photo, backdrop = rendering.copy(), ~mask & thing.any(axis=1, keepdims=True)
    photo[backdrop] = np.random.default_rng(0).integers(20, 25, (backdrop.sum(), 3))
    assert (without_crop_corners(mask, photo[None]) ^ thing).sum() < 0.1 * (mask ^ thing).sum()
