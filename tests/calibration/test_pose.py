import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from station.calibration.pose import Pose, angle_between, centre_of, rotation, wrap_signed, wrap_turn

angles = st.floats(-1000, 1000)
quick = settings(derandomize=True, deadline=None, max_examples=50)


@pytest.mark.parametrize(
    ("pose", "in_object", "in_view"),
    [
        (Pose(), (0, 0, 1), (0, -1, 0)),  # Level: the object's top points up.
        (Pose(phi_x=90), (0, 0, 1), (0, 0, -1)),  # From above: it points at the camera.
        (Pose(phi_x=90, phi_y=90), (1, 0, 0), (0, -1, 0)),  # Counter-clockwise: right turns to up.
        (Pose(phi_z=90), (0, 0, 1), (-1, 0, 0)),  # Counter-clockwise: up rolls to left.
    ],
)
def test_the_directions_of_the_angles(pose, in_object, in_view):
    np.testing.assert_allclose(pose.rotation @ in_object, in_view, atol=1e-12)


@quick
@given(angles, angles, angles)
def test_any_angles_give_a_rotation(phi_x, phi_y, phi_z):
    matrix = rotation(phi_x, phi_y, phi_z)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(3), atol=1e-12)
    assert np.linalg.det(matrix) == pytest.approx(1)


@quick
@given(angles, angles, st.floats(-180, 180))
def test_turning_the_table_is_a_rotation_of_that_size(phi_x, phi_y, turn):
    assert angle_between(rotation(phi_x, phi_y), rotation(phi_x, phi_y + turn)) == pytest.approx(abs(turn), abs=1e-4)


def test_from_above_table_angle_and_roll_are_one():
    assert angle_between(rotation(90, 40, 0), rotation(90, 0, 40)) == pytest.approx(0, abs=1e-4)


@quick
@given(angles)
@example(-1e-20)
def test_wrapping_keeps_the_direction(angle):
    assert 0 <= wrap_turn(angle) < 360
    assert -180 <= wrap_signed(angle) < 180
    for wrapped in (wrap_turn(angle), wrap_signed(angle)):
        np.testing.assert_allclose(rotation(0, wrapped), rotation(0, angle), atol=1e-9)


def test_the_centre_lies_between_pixels():
    assert centre_of(640, 481).tolist() == [319.5, 240]
