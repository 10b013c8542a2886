from dataclasses import replace

import numpy as np
import pytest

from station.answers import Found
from station.calibration.pose import Pose
from station.recognition.drawing import AXIS_COLOURS, OBJECT_COLOURS, draw


def square(side):
    near, far = side // 4, 3 * side // 4
    outline = ((near, near), (far, near), (far, far), (near, far))
    return Found(
        name="Tasse grün", confidence=0.9, box=(near, near, side // 2, side // 2), pose=Pose(), outline=(outline,)
    )


@pytest.mark.parametrize("side", [129, 2001])
def test_outline_axes_and_label_are_where_they_belong(side):
    photo = np.zeros((side, side, 3), np.uint8)
    drawn, middle, arm = draw(photo, [square(side)]).astype(int), side // 2, side // 6
    assert not photo.any()
    np.testing.assert_allclose(drawn[3 * side // 4, middle], OBJECT_COLOURS[0], atol=40)
    np.testing.assert_allclose(drawn[middle, middle + arm], AXIS_COLOURS[0], atol=40)
    np.testing.assert_allclose(drawn[middle - arm, middle], AXIS_COLOURS[2], atol=40)
    assert drawn[: side // 4 - side // 100].any(axis=(1, 2)).sum() >= max(8, side / 60)


@pytest.mark.parametrize("side", [15, 128])
def test_a_label_stays_inside_the_photo(side):
    outside = replace(square(side), name="花瓶" * 30, box=(-90, -90, 20, 20), pose=Pose(t_x=-900), outline=())
    assert tuple(draw(np.zeros((side, side, 3), np.uint8), [outside])[0, 0]) == OBJECT_COLOURS[0]


def test_labels_of_objects_in_one_place_do_not_cover_each_other():
    drawn = draw(np.zeros((256, 256, 3), np.uint8), [square(256)] * 2)
    first, second = ((drawn == colour).all(axis=2).sum() for colour in OBJECT_COLOURS[:2])
    assert min(first, second) > 400
