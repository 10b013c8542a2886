import numpy as np

from station.views.mending import without_cloth


def test_the_faint_padding_of_a_cropped_frame_is_not_the_object():
    plate = np.full((1, 64, 64, 3), 25, np.uint8)
    picture, thing = plate.copy(), np.zeros((64, 64), bool)
    thing[16:48] = True
    picture[0, thing], picture[0, :8] = 200, 34
    np.testing.assert_array_equal(without_cloth(picture[0, ..., 0] > 25, picture, plate), thing)
