"""Which objects look alike to a person: small pictures of one's views have near matches among another's.

The learned method cannot say so itself. Once its namer has learned to tell two apart, it never proposes the other.
"""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from station.photos import Pixels

_SIDE, _ASKED, _KEPT = 12, 12, 96
_MOST_UNLIKE = 0.1


def glances_of(pictures: Pixels) -> Pixels:
    """From (views, side, side, 4) colours and cover, of which any first few are spread evenly."""
    kept = pictures[:_KEPT]
    covered = np.concatenate([kept[..., :3] * (kept[..., 3:] / 255), kept[..., 3:]], axis=3).astype(np.uint8)
    return np.array([cv2.resize(each, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for each in covered])


def alike(name: str, glances: Mapping[str, Pixels]) -> list[str]:
    return [other for other in glances if other != name and unlikeness(glances[name], glances[other]) < _MOST_UNLIKE]


def unlikeness(one: Pixels, other: Pixels) -> float:
    """0 for the same views, and near 1 for nothing in common. The two need not have stood alike on the table."""
    asked, known = _vectors(one[:_ASKED]), _vectors(other)
    return float(np.median(1 - (asked @ known.T).max(axis=1)))


def _vectors(glances: Pixels) -> NDArray[np.float32]:
    """The outline, the brightness, and the hues, which weigh most."""
    values = glances.astype(np.float32)
    grey = values[..., :3].mean(axis=3, keepdims=True)
    parts = np.concatenate([values[..., 3:] / 2, 2 * grey - values[..., 3:], 2 * (values[..., :3] - grey)], axis=3)
    flat = parts.reshape(len(parts), -1)
    return np.asarray(flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6), np.float32)
