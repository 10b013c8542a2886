"""Operations on sets of pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from station.photos import Pixels

Region = NDArray[np.bool_]

_SPECK = 0.04  # of the largest piece


def grown(region: Region, radius: int) -> Region:
    return np.asarray(cv2.dilate(region.view(np.uint8), _disc(radius)), np.uint8).view(np.bool_)


def shrunk(region: Region, radius: int) -> Region:
    return np.asarray(cv2.erode(region.view(np.uint8), _disc(radius)), np.uint8).view(np.bool_)


def opened(region: Region, radius: int) -> Region:
    """Without the parts that a disc does not fit in."""
    return grown(shrunk(region, radius), radius)


def without_holes(region: Region) -> Region:
    outside = np.pad(region, 1).view(np.uint8)
    cv2.floodFill(outside, None, (0, 0), (2,))
    return np.asarray(outside[1:-1, 1:-1] != 2)


def _disc(radius: int) -> cv2.typing.MatLike:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE if radius > 1 else cv2.MORPH_RECT, (2 * radius + 1,) * 2)


def pieces_of(region: Region) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each pixel's piece, and each piece's area. Piece 0 is all that lies outside, and counts as empty."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(region.view(np.uint8))
    areas = np.array(stats[:, cv2.CC_STAT_AREA], np.int32)
    areas[0] = 0
    return np.asarray(labels, np.int32), areas


def main_pieces(region: Region, *, central: bool = False) -> Region:
    """Without specks. If `central`, a piece counts for less the nearer it lies to the border."""
    labels, areas = pieces_of(region)
    if len(areas) <= 2:
        return region
    weights = areas.astype(np.float64)
    if central:
        nearness = np.outer(*(np.hanning(side + 2)[1:-1] ** 2 for side in region.shape))
        weights = np.bincount(labels.ravel(), (nearness * region).ravel()).astype(np.float64)
    return np.asarray((weights > _SPECK * weights.max()).take(labels))


def filled(pictures: Pixels, known: Region) -> Pixels:
    """(lights, H, W, 3), with each pixel that is not `known` taken from the nearest that is."""
    if known.all() or not known.any():
        return pictures
    unknown = (~known).view(np.uint8)
    nearest = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    labels = np.asarray(nearest, np.int32)
    source = np.zeros(labels.max() + 1, np.intp)
    source[labels[known]] = np.flatnonzero(known)
    return pictures.reshape(len(pictures), -1, 3).take(source.take(labels), axis=1)


def filled_across(pictures: Pixels, known: Region) -> Pixels:
    """Like `filled`, but from the same row if it has any known pixel: the table's far edge runs that way."""
    height, width = known.shape
    columns = np.arange(width)
    left = np.maximum.accumulate(np.where(known, columns, -2 * width), axis=1)
    right = np.minimum.accumulate(np.where(known, columns, 3 * width)[:, ::-1], axis=1)[:, ::-1]
    source = np.where(columns - left <= right - columns, left, right).clip(0, width - 1)
    taken = pictures.reshape(len(pictures), -1, 3).take(source + width * np.arange(height)[:, None], axis=1)
    return filled(taken, known.any(axis=1).repeat(width).reshape(known.shape))


def depth_in(region: Region) -> NDArray[np.float32]:
    """Pixels to the region's edge: positive inside, negative outside."""
    inside, outside = (cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3) for part in (region, ~region))
    return np.asarray(np.minimum(inside, 1e3) - np.minimum(outside, 1e3), np.float32)
