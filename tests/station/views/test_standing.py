import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from station.calibration.camera import Intrinsics
from station.calibration.pose import Pose, rotation
from station.calibration.rigid import rigid
from station.calibration.sight import magnification, pose_of
from station.views.cameras import Camera
from station.views.standing import aim_of, up_of
from station.views.unscaled import camera_from_pose

LENS = Intrinsics(width=640, height=480, fx=700, fy=710, cx=310, cy=250, distortion=(-0.2, 0.05, 0.001, 0.002, 0))
PATHS = {
    "a level ring": [(0, a, 0) for a in range(0, 360, 20)],
    "a ring from below": [(-30, a, 0) for a in range(0, 360, 20)],
    "a ring on its side, half upside down": [(8, a, 90 if a < 180 else -90) for a in range(0, 360, 20)],
    "a dome with a shaky hand": [(e, a, 5 * np.sin(a * e)) for e in (10, 40, 70) for a in range(0, 360, 30)],
    "an arc before a wall": [(e, a, 0) for e in (-20, 0, 20) for a in range(-40, 41, 10)],
}


@pytest.mark.parametrize("path", PATHS)
def test_the_centre_and_up_are_found_in_any_world(path):
    for turn in Rotation.random(4, np.random.default_rng(0)).as_matrix():
        from_world = np.linalg.inv(rigid(turn, (3, -4, 5)))
        cameras = [Camera(LENS, (rigid(rotation(*view), (0, 0, 2)) @ from_world)[:3]) for view in PATHS[path]]
        assert (centre := aim_of(cameras)) == pytest.approx([3, -4, 5])
        assert up_of(cameras, centre) @ turn[:, 2] > np.cos(np.radians(2))


def test_cameras_that_look_one_way_or_outwards_have_no_aim():
    assert aim_of([Camera(LENS, rigid(np.eye(3), (x, 0, 2))[:3]) for x in range(5)]) is None
    assert aim_of([Camera(LENS, rigid(rotation(0, a), (0, 0, -2))[:3]) for a in range(0, 360, 30)]) is None


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-89, 89), st.floats(1, 359), st.floats(-179, 179), st.floats(-300, 300), st.floats(20, 400))
def test_six_values_and_a_lens_give_a_camera_that_has_them(phi_x, phi_y, phi_z, t_x, t_z):
    pose = Pose(phi_x=phi_x, phi_y=phi_y, phi_z=phi_z, t_x=t_x, t_y=-t_x / 2, t_z=t_z)
    camera = camera_from_pose(pose, LENS, 1.5)
    assert vars(pose_of(camera, LENS, 100 * magnification(camera, LENS) / 1.5, 0)) == pytest.approx(
        vars(pose), abs=0.011
    )
