import cv2
import numpy as np
from PIL import Image

from station import Station
from station.views.masks import masks_of


def overlaps(folder, pictures, truths):
    for index, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{45 * index}.png")
    station = Station(folder / "workspace")
    station.import_folder(folder, pattern="{phi_y}.png", name="thing")
    (held,) = station.workspace.passes("thing")
    frames = sorted(held.frames(), key=lambda frame: frame.pose.phi_y)
    found = [masks_of(held, frames).computed(frame) > 0 for frame in frames]
    return [(mask & true).sum() / (mask | true).sum() for mask, true in zip(found, truths, strict=True)]


def noisy(picture, seed):
    return (picture + np.random.default_rng(seed).normal(0, 0.7, picture.shape)).clip(0, 255).astype(np.uint8)


def test_a_frame_that_was_exposed_longer_keeps_its_backdrop_out(tmp_path):
    shapes = [cv2.ellipse(np.zeros((128, 128)), (64, 64), (40, 18), 22 * i, 0, 360, 1, -1) > 0 for i in range(8)]
    gains = [1, 1, 1.4, 1, 1, 1, 1.3, 1]
    pictures = [noisy(np.where(shapes[i][..., None], (150, 120, 30), 25) * gains[i], i) for i in range(8)]
    assert min(overlaps(tmp_path, pictures, shapes)) > 0.95


def test_a_cropped_round_object_is_not_taken_for_the_table(tmp_path):
    picture = cv2.ellipse(np.full((128, 128, 3), 25.0), (64, 64), (60, 36), 0, 0, 360, (20, 150, 60), -1)
    logos = [cv2.ellipse(picture.copy(), (64, 46), (20, 8), 22 * i, 0, 360, (200, 30, 30), -1) for i in range(8)]
    assert min(overlaps(tmp_path, map(noisy, logos, range(8)), [picture[..., 1] > 100] * 8)) > 0.95
