import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.calibration.boards import DEFAULT_BOARD, dictionary, parse_board
from station.calibration.detection import Miss, detect
from station.calibration.pose import rotation
from station.calibration.rigid import rigid
from station.calibration.sheet import sheet
from station.errors import StationError
from station.simulators.board import photograph_board

CHESS = "chessboard:9x6:20"
SPEC_PARTS = ["9x6", "0x3", "99x99", "25", "18.5", "0", "DICT_4X4_50", "DICT_X"]


def picture(truth, spec, phi_x=55, phi_y=20):
    board, pose = parse_board(spec), rigid(rotation(phi_x, phi_y, 3), (5, -4, 420))
    return board, pose, photograph_board(board, pose, truth.lens, rng=np.random.default_rng(0))


def error_px(truth, board, pose, seen):
    assert not isinstance(seen, Miss), seen
    true = truth.sighting(board, pose, np.random.default_rng(), 0, seen.ids).pixels
    return np.linalg.norm(seen.pixels - true, axis=1).max()


@pytest.mark.parametrize("spec", [CHESS, DEFAULT_BOARD, "aruco:50:DICT_5X5_50"])
@pytest.mark.parametrize("angles", [(20, 25), (55, 200), (90, 100)])
def test_corners_are_numbered_and_placed_truly(truth, spec, angles):
    board, pose, grey = picture(truth, spec, *angles)
    seen = detect(grey, board)
    assert error_px(truth, board, pose, seen) < 0.12
    assert len(seen.ids) >= (4 if board.kind == "aruco" else board.corner_count - 2)


@pytest.mark.parametrize("spec", [CHESS, DEFAULT_BOARD])
@pytest.mark.parametrize("trouble", ["greyish", "glare", "bands", "covered"])
def test_poor_light_and_cover_lose_few_corners_and_move_none_by_a_pixel(truth, spec, trouble):
    board, pose, grey = picture(truth, spec)
    y, x = np.indices(grey.shape)
    spoiled = {
        "greyish": 150 + grey * 0.2,
        "glare": grey + 300 * np.exp(-((x - 360) ** 2 + (y - 220) ** 2) / 40**2),
        "bands": grey * (0.7 + 0.3 * np.sin(y / 12)),
        "covered": np.where(np.hypot(x - 360, y - 220) < 45, 30, grey),
    }[trouble]
    seen = detect(spoiled.clip(0, 255).astype(np.uint8), board)
    assert error_px(truth, board, pose, seen) < 1
    assert len(seen.ids) > 0.6 * board.corner_count


@pytest.mark.parametrize("legacy", [False, True])
def test_both_of_opencvs_layouts_are_read_unasked(legacy):
    theirs = cv2.aruco.CharucoBoard((5, 6), 40, 25, dictionary("DICT_5X5_100"))
    theirs.setLegacyPattern(legacy)
    seen = detect(theirs.generateImage((580, 680), marginSize=40), parse_board("charuco:5x6:40:25:DICT_5X5_100"))
    assert seen.pixels == pytest.approx(theirs.getChessboardCorners().reshape(-1, 3)[:, :2] * 2.5 + 39.5, abs=0.1)


@pytest.mark.parametrize(
    ("real", "given"),
    [(CHESS, f"chessboard:{count}:20") for count in ("10x7", "9x7", "8x5")]
    + [(DEFAULT_BOARD, "charuco:6x6:25:18:DICT_4X4_50")],
)
def test_a_wrong_count_gets_the_right_one(truth, real, given):
    board, _, grey = picture(truth, real)
    assert detect(grey, parse_board(given)).instead == board


def test_a_wrong_dictionary_gets_the_right_family(truth):
    board, _, grey = picture(truth, DEFAULT_BOARD)
    assert detect(grey, replace(board, dictionary="DICT_6X6_250")).instead.dictionary.startswith("DICT_4X4")


@pytest.mark.parametrize("spec", [CHESS, DEFAULT_BOARD])
def test_noise_gets_a_reason(spec):
    rng = np.random.default_rng(0)
    assert "lamps off" in detect(rng.integers(0, 40, (2000, 3000), np.uint8), parse_board(spec)).reason
    assert detect(rng.integers(0, 255, (200, 200), np.uint8), parse_board(spec)).reason


def test_a_large_photo_keeps_its_own_pixels(truth):
    board, pose, grey = picture(truth, DEFAULT_BOARD)
    seen = detect(cv2.resize(grey, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC), board)
    assert seen.size == (3200, 2400)
    assert error_px(truth, board, pose, replace(seen, pixels=(seen.pixels - 2) / 5)) < 0.1


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from(SPEC_PARTS), max_size=4))
def test_a_spec_is_refused_or_survives_a_round_trip(parts):
    for spec in (":".join([kind, *parts]) for kind in ("chessboard", "charuco:9x6", "aruco")):
        try:
            board = parse_board(spec)
        except StationError:
            continue
        assert str(board) == spec
        assert len(board.ink()) > 0


@pytest.mark.parametrize(("paper", "page"), [("a4", (595.276, 841.89)), ("letter", (612, 792))])
def test_the_sheet_is_at_true_size(paper, page):
    pdf = sheet(parse_board(CHESS), paper).decode()
    assert [float(n) for n in re.search(r"MediaBox \[0 0 (.*?)\]", pdf)[1].split()] == list(page)
    inches = float(re.search(r"(\S+) 0 0 \1 0 0 cm", pdf)[1]) / 72
    sides = [float(side) * inches * 25.4 for box in re.findall(r"(\S+) (\S+) re\n", pdf) for side in box]
    assert sides == pytest.approx([20] * 70)
    with pytest.raises(StationError, match="has room for"):
        sheet(parse_board("chessboard:9x6:40"), paper)
