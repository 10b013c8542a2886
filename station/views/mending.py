"""Faults that no pixel shows by itself: a cloth that turns, a padded crop's corners, dark paint taken for a hole."""

import cv2
import numpy as np
from numpy.typing import NDArray

from station.photos import Pixels
from station.views.regions import Region, main_pieces, opened, pieces_of, shrunk

_FAINT = 0.3
"""Of the contrast between the object and its surroundings."""
_TINTED = 14
"""In grey values. A change that differs by more between the channels is paint, however dark."""
_CONTACT = 0.03
"""Of the frame's border."""
_CROPPED = 0.88
"""An object that spans more of the frame may touch its border itself."""
_SEEN_THROUGH = 0.35
_NEAR_PADDING, _MOST_NEAR, _NEAR_TINT = 0.5, 14, 10
"""How far the backdrop can be from the colour that pads it: as a share of that, and in grey values."""


def without_cloth(mask: Region, pictures: Pixels, plate: Pixels) -> Region:
    """Without what runs out of the frame and is much fainter than the rest, and has no colour of its own."""
    border = np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]]
    if border.mean() < _CONTACT:
        return mask
    contrast = np.maximum.reduce([part for pair in zip(pictures, plate, strict=True) for part in _differences(*pair)])
    faint = mask & (contrast < _FAINT * np.quantile(contrast[mask], 0.85))
    faint &= _tints(pictures, plate) < _TINTED
    _, _, width, height = cv2.boundingRect(main_pieces(mask & ~faint).view(np.uint8))
    labels, areas = pieces_of(faint)
    if max(width / mask.shape[1], height / mask.shape[0]) > _CROPPED:
        # Then only what is mostly faint and apart from the rest, such as the strips that pad a cropped frame.
        labels, areas = pieces_of(mask)
        areas *= np.bincount(labels[faint], minlength=len(areas)) > 0.9 * areas
    contact = np.bincount(np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]], minlength=len(areas))
    cloth = (contact > _CONTACT / 3 * len(border)) & (areas > 0)
    return main_pieces(opened(mask & ~cloth.take(labels), 1)) if cloth.any() else mask


def without_crop_corners(mask: Region, pictures: Pixels) -> Region:
    """Without the backdrop that lies between a closely cropped object and the flat colour that pads its frame.

    The padding's sharp edge makes an outline round that backdrop, above all where it is in shadow.
    """
    picture = pictures[0]
    colour = np.median(np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]]), axis=0)
    flat = np.broadcast_to(colour.astype(np.uint8), picture.shape).copy()
    exact = (picture == flat).all(axis=2)
    padding = opened(exact, 1) & ~mask
    if not (padding.any() and mask.any()):
        return mask
    smooth = np.asarray(cv2.medianBlur(picture, 3), np.uint8)
    contrast = np.maximum.reduce(_differences(smooth, flat))
    limit = min(_NEAR_PADDING * colour.max(), _FAINT / 2 * np.quantile(contrast[mask], 0.85), _MOST_NEAR)
    near = opened((contrast <= limit) & (_tints(smooth[None], flat[None]) < _NEAR_TINT), 1)
    # A rendering has no other backdrop than the flat one.
    if limit < 1 or not (shrunk(near, 2) & ~exact & ~mask).any():
        return mask
    labels, areas = pieces_of(near)
    backdrop = (np.bincount(labels[padding], minlength=len(areas)) > 0) & (areas > 0)
    return main_pieces(opened(mask & ~backdrop.take(labels), 1))


def _tints(pictures: Pixels, plate: Pixels) -> NDArray[np.int16]:
    """How far each pixel's change is from a grey one."""
    return np.asarray(np.ptp(pictures.astype(np.int16) - plate, axis=3).max(axis=0))


def _differences(picture: Pixels, plate: Pixels) -> list[cv2.typing.MatLike]:
    return list(cv2.split(cv2.absdiff(picture, plate)))


def without_false_holes(mask: Region, like_surroundings: Region) -> Region:
    """A hole stays open only if the surroundings, lit or in shadow, are seen through it."""
    count, pieces = cv2.connectedComponents((~mask).view(np.uint8), connectivity=4)
    labels = np.asarray(pieces, np.int32)
    is_hole = np.ones(count, np.bool_)
    is_hole[np.r_[0, labels[0], labels[-1], labels[:, 0], labels[:, -1]]] = False
    if not is_hole.any():
        return mask
    holes = is_hole.take(labels)
    # The rim of a hole is a blend of both sides.
    cores, seen = (np.bincount(labels[part], minlength=count) for part in (shrunk(holes, 1), holes & like_surroundings))
    return np.asarray(mask | (is_hole & (seen <= _SEEN_THROUGH * cores)).take(labels))
