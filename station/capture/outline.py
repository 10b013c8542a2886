"""A rough outline of the object in one live picture. Training's masks are better, but need a whole pass."""

import cv2
import numpy as np

from station.capture.likeness import shrunk
from station.photos import Pixels

_MIN_CONTRAST = 12


def outlined(pixels: Pixels, side: int) -> tuple[Pixels, Pixels]:
    """The picture at most `side` long, and a mask, 1 on the largest thing that differs from the border's colour."""
    small = np.rint(shrunk(pixels, side)).astype(np.uint8)
    smooth = cv2.blur(small, (3, 3))
    border = np.concatenate([smooth[0], smooth[-1], smooth[:, 0], smooth[:, -1]])
    backdrop = np.median(border, axis=0)
    contrast = max(_MIN_CONTRAST, 6 * float(np.median(np.abs(border - backdrop).max(axis=1))))
    # The smooth picture rejects noise, and the sharp one the fringe that smoothing adds.
    apart = np.logical_and(*(np.abs(image - backdrop).max(axis=2) > contrast for image in (smooth, small)))
    closed = cv2.morphologyEx(apart.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(closed)
    largest = 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA]) if count > 1 else -1
    return small, (pieces == largest).astype(np.uint8)


def is_cut(mask: Pixels) -> bool:
    """Whether it reaches the frame's edge."""
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())
