from dataclasses import replace

import numpy as np
import pytest

from station.calibration.boards import parse_board
from station.calibration.camera import LENS_TERMS
from station.calibration.camera_fit import fit_camera
from station.calibration.detection import Miss
from station.calibration.views import Refusal, View

BOARD = parse_board("chessboard:9x6:25")


def views_of(truth, count=14, tilt=35, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    facing = truth.motion((180, 0, 0))
    poses = [
        truth.motion(rng.uniform(-tilt, tilt, 3), rng.uniform((-70, -50, 430), (70, 50, 520))) for _ in range(count)
    ]
    return [View(f"{n}.png", truth.sighting(BOARD, pose @ facing, rng, noise)) for n, pose in enumerate(poses)]


def test_intervals_hold_the_truth_without_being_wide(truth):
    scores = []
    for seed in range(12):
        evidence = fit_camera(views_of(truth, seed=seed), BOARD).evidence
        assert evidence.rms_px < evidence.held_out_px < 0.16
        pairs = zip(LENS_TERMS, truth.lens.terms, strict=True)
        scores += [(evidence.estimates[name].value - true) / evidence.estimates[name].std for name, true in pairs]
    assert 0.65 < np.std(scores) < 1.2


def test_bad_corners_photos_and_copies_are_named(truth):
    views = views_of(truth)
    views[0].seen.pixels[7] += 4
    views[1].seen.pixels[:] += np.random.default_rng(0).normal(0, 3, (54, 2))
    views[2] = replace(views[2], seen=replace(views[2].seen, size=(480, 640)))
    result = fit_camera([*views, replace(views[3], name="copy.png"), View("dark.png", Miss("dark"))], BOARD)
    assert result.intrinsics.fx == pytest.approx(700, abs=2)
    assert result.evidence.views[0].outliers == [7]
    assert result.evidence.rms_all_px > result.evidence.rms_px
    reasons = {view.name: view.rejected for view in result.evidence.views if view.rejected}
    assert set(reasons) == {"1.png", "2.png", "copy.png", "dark.png"}
    assert "480 x 640" in reasons["2.png"]
    assert "3.png" in reasons["copy.png"]


@pytest.mark.parametrize("tilt", [0, 2])
def test_twenty_frontal_views_are_refused_however_well_they_fit(truth, tilt):
    with pytest.raises(Refusal, match=r"too alike .* tilted by 30 to 45"):
        fit_camera(views_of(truth, 20, tilt, noise=0.03), BOARD)


def test_a_few_noisy_views_are_refused(truth):
    with pytest.raises(Refusal, match="fix the focal length only to"):
        fit_camera(views_of(truth, 3, tilt=20, noise=0.9), BOARD)
