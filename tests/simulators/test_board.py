import cv2
import numpy as np
import pytest

from station.calibration.boards import DEFAULT_BOARD, dictionary, parse_board
from station.calibration.camera import Intrinsics
from station.calibration.pose import rotation
from station.calibration.rigid import rigid
from station.simulators.board import draw_board, photograph_board

LENS = Intrinsics(width=640, height=480, fx=700, fy=705, cx=315, cy=244, distortion=(-0.25, 0.1, 0.002, -0.001, 0.02))
BOARD = parse_board(DEFAULT_BOARD)


def test_opencv_finds_each_corner_where_opencv_projects_it():
    turned, shift = rotation(60, 30, 5), np.array([40.0, 10, 400])
    grey = photograph_board(BOARD, rigid(turned, shift), LENS, blur_px=1)
    theirs = cv2.aruco.CharucoBoard((7, 7), 25, 18, dictionary(BOARD.dictionary))
    corners, ids, *_ = cv2.aruco.CharucoDetector(theirs).detectBoard(grey)
    corners = cv2.cornerSubPix(grey, corners.reshape(-1, 1, 2), (3, 3), (-1, -1), (3, 50, 1e-4))
    points = BOARD.points(ids.ravel())
    true = cv2.projectPoints(points, cv2.Rodrigues(turned)[0], shift, LENS.matrix, np.array(LENS.distortion))[0]
    assert len(points) == 36
    assert np.sqrt(np.mean((corners - true) ** 2)) < 0.08
    assert (corners - true).mean(axis=(0, 1)) == pytest.approx([0, 0], abs=0.03)


@pytest.mark.parametrize(("phi_x", "depth"), [(0, 400), (-30, 400), (-60, -400)])
def test_nothing_shows_edge_on_from_below_or_behind_the_camera(phi_x, depth):
    assert not draw_board(BOARD, rigid(rotation(phi_x, 0), (0, 0, depth)), LENS)[1].any()
