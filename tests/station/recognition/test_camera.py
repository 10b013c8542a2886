from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from station import Intrinsics, Pose, StationError
from station.calibrating.opencv_yaml import encode_opencv_yaml
from station.calibration.pose import angle_between, centre_of, rotation
from station.calibration.sight import sight_from_camera

WIDE = Intrinsics(width=640, height=480, fx=400, fy=404, cx=330, cy=228, distortion=(-0.2, 0.05, 0.01, -0.006, 0))
RADIUS_MM, ROLL = 20, 35


def badge(origin):
    """A red disc with a green mark on its x axis, which faces the camera."""
    turn, around = sight_from_camera(origin).T @ rotation(0, 0, ROLL), np.radians(np.arange(0, 360, 3))
    ring, photo = np.column_stack([np.cos(around), 0 * around, np.sin(around)]), np.zeros((1920, 2560, 3), np.uint8)
    for points, colour in ((RADIUS_MM * ring, (255, 0, 0)), (4 * ring + (13, 0, 0), (255, 255, 0))):
        cv2.fillPoly(photo, [np.rint(4 * WIDE.project(points @ turn.T + origin) + 1.5).astype(np.int32)], colour)
    return cv2.resize(photo, (640, 480), interpolation=cv2.INTER_AREA), turn


@pytest.fixture
def measuring(lab):
    """Its finder, like any, knows nothing of lenses."""

    def sightings(pixels):
        disc, mark = (cv2.moments(pixels[..., channel]) for channel in (0, 1))
        middle, spot = (np.array([each["m10"], each["m01"]]) / each["m00"] for each in (disc, mark))
        (t_x, t_y), (right, down) = middle - centre_of(*pixels.shape[1::-1]), spot - middle
        t_z = 100 * np.sqrt(disc["m00"] / 255 / np.pi) / RADIUS_MM / lab.finder.subjects["cup"].px_per_mm
        pose = Pose(t_x=t_x, t_y=t_y, t_z=t_z, phi_z=np.degrees(np.arctan2(-down, right)))
        border = cv2.findContours(np.uint8(pixels[..., 0] > 127), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
        return [[replace(lab.claim("cup", 9), pose=pose, outline=lambda: (tuple(map(tuple, border[:, 0])),))]]

    lab.finder.sightings = sightings
    (lab.workspace.root / "camera.yaml").write_bytes(encode_opencv_yaml(WIDE))
    return lab.recognizer(camera=lab.workspace.root / "camera.yaml")


@pytest.mark.parametrize("origin", [(0, 0, 300), (190, 130, 250), (-230, 20, 280), (-120, -100, 200)])
def test_a_pose_is_metric_anywhere_and_its_pixels_are_the_photos(measuring, origin):
    photo, turn = badge(origin := np.array(origin, float))
    (found,) = measuring.recognize(photo)
    metric = np.array(found.camera_from_object)
    assert np.linalg.norm(metric[:, 3] - origin) < 0.01 * np.linalg.norm(origin)
    assert angle_between(metric[:, :3], turn) < 2
    assert found.box == pytest.approx(cv2.boundingRect(np.uint8(photo[..., 0] > 127)), abs=2)
    seen = WIDE.project(origin[None])[0] - centre_of(640, 480)
    assert (found.pose.t_x, found.pose.t_y) == pytest.approx(seen, abs=0.5)
    assert found.pose.t_z == pytest.approx(50 * np.sqrt(photo[..., 0].sum() / 255 / np.pi) / RADIUS_MM, rel=0.01)


@pytest.mark.parametrize(("orientation", "shown"), [(6, (-130, 190)), (3, (-190, -130)), (8, (130, -190))])
def test_the_camera_turns_with_a_photo_that_exif_turns(measuring, tmp_path, orientation, shown):
    (exif := Image.Exif())[274] = orientation
    Image.fromarray(badge(np.array([190.0, 130, 250]))[0]).save(tmp_path / "turned.png", exif=exif)
    (found,) = measuring.recognize(tmp_path / "turned.png")
    assert np.array(found.camera_from_object)[:, 3] == pytest.approx((*shown, 250), rel=0.01)


@pytest.mark.parametrize(("size", "cause"), [((320, 240), "may be cropped"), ((480, 640), "which way it was turned")])
def test_a_photo_of_another_size_is_refused(measuring, tmp_path, size, cause):
    Image.new("RGB", size).save(tmp_path / "other.png")
    assert all(part in measuring.answer(tmp_path / "other.png").error for part in ("other.png", "640 x 480", cause))


def test_what_gives_no_metric_pose_is_named(lab, measuring, tmp_path):
    assert ["bowl, brick, duck, mug: no metric pose" in note for note in measuring.notes] == [True]
    (tmp_path / "other.json").write_text("[1]")
    (tmp_path / "folded.yaml").write_bytes(encode_opencv_yaml(replace(WIDE, distortion=(-2, 0, 0, 0, 0))))
    for file, cause in {
        "none.yaml": "No such",
        "other.json": "holds no calibration",
        "folded.yaml": "its lens",
    }.items():
        with pytest.raises(StationError, match=f"{file}: {cause}"):
            lab.recognizer(camera=tmp_path / file)
