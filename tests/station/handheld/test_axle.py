import numpy as np
from scipy.spatial.transform import Rotation

from station.calibration.camera import Intrinsics
from station.calibration.pose import rotation
from station.handheld.axle import cameras_about_axle
from station.handheld.features import pairs_in_sequence
from station.views.cameras import Camera

LENS = Intrinsics(width=960, height=540, fx=800, fy=800, cx=479.5, cy=269.5)
GUESS = Intrinsics(width=960, height=540, fx=1050, fy=1050, cx=479.5, cy=269.5)
COUNT = 30


def fitted(wobble_deg):
    """Matches on a barrel beside the picture's centre, a tenth of them false. Returns each camera's error."""
    rng = np.random.default_rng(0)
    around = rng.uniform(0, 2 * np.pi, 400)
    points = np.column_stack([np.cos(around), np.sin(around), rng.uniform(-1, 1, 400)])
    angles, wobbles = np.linspace(0, -365, COUNT) + rng.uniform(-2, 2, COUNT), rng.normal(0, wobble_deg, (COUNT, 2))
    turns = [rotation(25 + up, angle, 4 + roll) for angle, (up, roll) in zip(angles, wobbles, strict=True)]
    cameras = [Camera(LENS, np.column_stack([turn, (0.5, 0.2, 6)])) for turn in turns]

    def matches(pair):
        facing = np.all([points[:, :2] @ turns[index][2, :2] < -0.3 for index in pair], axis=0)
        ends = np.array([cameras[index].project(points[facing]) for index in pair])
        ends[1, ::10] += rng.normal(0, 30, ends[1, ::10].shape)
        return ends + rng.normal(0, 0.2, ends.shape)

    near = {pair: matches(pair) for pair in sorted(pairs_in_sequence(range(COUNT))) if pair[1] - pair[0] < 4}
    far = {pair: matches(pair) for pair in [(0, COUNT - 2), (1, COUNT - 1)]}
    found = cameras_about_axle(near, far, [np.eye(3)] * COUNT, GUESS, 1)[0]
    return [turns[index].T @ camera.camera_from_table[:, :3] for index, camera in found.items()]


def test_a_full_turn_gives_every_angle_despite_a_wrong_guess_of_the_lens():
    misses = Rotation.from_matrix(fitted(0))
    assert len(misses) == COUNT
    assert np.degrees((misses * misses.mean().inv()).magnitude()).max() < 1


def test_an_object_that_wobbles_is_left_to_free_cameras():
    assert fitted(3) == []
