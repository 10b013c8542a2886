"""Which pixels of a frame show the object."""

import cv2
import numpy as np

from station.photos import Pixels

MIN_CONTRAST = 12
_SPECK = 0.02  # of the largest piece


def silhouette(pixels: Pixels) -> Pixels:
    """An (H, W) mask, 255 on the object: the paper's threshold (equation 6), counted from the backdrop's colour.

    The backdrop must be plain, and fill most of the frame's border. Parts of the object in its colour are lost.
    """
    smooth = cv2.blur(pixels, (3, 3))
    border = np.concatenate([smooth[0], smooth[-1], smooth[:, 0], smooth[:, -1]])
    backdrop = np.sort(border, axis=0)[len(border) // 2].astype(float)
    threshold = max(MIN_CONTRAST, 6 * float(np.median(np.abs(border - backdrop).max(axis=1))))
    low, high = backdrop - threshold, backdrop + threshold
    # The smooth frame rejects noise, and the sharp one the fringe that smoothing adds.
    mask = cv2.bitwise_not(cv2.bitwise_or(cv2.inRange(smooth, low, high), cv2.inRange(pixels, low, high)))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    pieces = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(piece) for piece in pieces]
    least = max(_SPECK * max(areas, default=0), 4)
    specks = [piece for piece, area in zip(pieces, areas, strict=True) if area < least]
    return np.asarray(cv2.drawContours(mask, specks, -1, 0, cv2.FILLED), np.uint8)
