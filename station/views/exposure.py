"""Evening out frames that a camera exposed by itself, whose backdrop would otherwise seem to change."""

import cv2
import numpy as np

from station.calibration.pose import Floats
from station.photos import Pixels

_LEAST_LEVEL = 8
"""A darker border tells nothing of the exposure."""
_LEAST_CHANGE, _MOST_GAIN = 0.04, 2.5


def rim_of(pictures: Pixels) -> Floats:
    """(lights, N) grey values along the border of (lights, H, W, 3) pictures."""
    sides = (pictures[:, 0], pictures[:, -1], pictures[:, :, 0], pictures[:, :, -1])
    return np.asarray(np.concatenate(sides, axis=1).mean(axis=2), np.float64)


def evenly_exposed(pictures: Pixels, usual_rim: Floats) -> Pixels:
    """Each picture scaled so that its border is as bright as usual."""
    gains = np.median((usual_rim + 0.5) / (rim_of(pictures) + 0.5), axis=1).clip(1 / _MOST_GAIN, _MOST_GAIN)
    gains[(np.abs(gains - 1) < _LEAST_CHANGE) | (np.median(usual_rim, axis=1) < _LEAST_LEVEL)] = 1
    if (gains == 1).all():
        return pictures
    return np.array([cv2.convertScaleAbs(one, alpha=gain) for one, gain in zip(pictures, gains, strict=True)], np.uint8)
