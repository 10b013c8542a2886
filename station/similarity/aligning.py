"""Whether a query is a part of a picture: tokens say roughly where it lies, and pixels say how well it fits.

Features alone cannot tell a frame's own shot from another take of the same scene.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from station.similarity.looks import Detail, unit

Map = NDArray[Any]

_LEAST_PAIRS = 8
_LEAST_INSIDE, _WELL_INSIDE = 0.3, 0.8
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 2e-3)


class Aligner:
    def __init__(self, query: Detail) -> None:
        self._tokens, self._places = _flat(query)
        self._grey = query.grey()

    def likeness(self, other: Detail) -> float:
        """How well each of the query's tokens is matched somewhere in the other, from 0 to 1."""
        return max(float((self._tokens @ _flat(other)[0].T).max(axis=1).mean()), 0)

    def fit(self, other: Detail) -> float:
        """From 0 to 1: the correlation of their fine structure, once the query is laid over the other."""
        grey = other.grey()
        if (warp := self._rough(other, grey.shape)) is None:
            return 0
        # The query is brought to the other's resolution, so that both show the same detail.
        scales = np.hypot(*warp[:, :2])
        size = np.rint(self._grey.shape[::-1] * scales).astype(int)
        if np.linalg.det(warp[:, :2]) <= 0 or size.min() < 24 or scales.max() > 2:
            return 0
        query = cv2.resize(self._grey, size.tolist(), interpolation=cv2.INTER_AREA)
        warp = np.column_stack([warp[:, :2] / scales, warp[:, 2]]).astype(np.float32)
        try:
            warp[:, 2] /= 2
            warp = cv2.findTransformECC(cv2.pyrDown(query), cv2.pyrDown(grey), warp, cv2.MOTION_AFFINE, _STOP)[1]
            warp[:, 2] *= 2
            warp = cv2.findTransformECC(_band(query, 4), _band(grey, 4), warp, cv2.MOTION_AFFINE, _STOP)[1]
        except cv2.error:  # Its way of saying that the two do not converge.
            return 0
        laid = cv2.warpAffine(
            grey, warp, size.tolist(), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        )
        inside = cv2.warpAffine(np.ones_like(grey), warp, size.tolist(), None, cv2.WARP_INVERSE_MAP) > 0
        if (share := inside.mean()) < _LEAST_INSIDE:
            return 0
        ours, theirs = (unit(_band(np.where(inside, each, query), 2.5)[inside]) for each in (query, laid))
        return float(np.clip(ours @ theirs, 0, 1) * min(share / _WELL_INSIDE, 1) ** 0.25)

    def _rough(self, other: Detail, shape: tuple[int, ...]) -> Map | None:
        """From the query's thumbnail to the other's."""
        tokens, places = _flat(other)
        cosines = self._tokens @ tokens.T
        # Each token's place is that of its few best matches, which is finer than their grid.
        weights = np.exp(30 * (cosines - cosines.max(axis=1, keepdims=True)))
        ours, theirs = self._places * self._grey.shape[::-1], weights @ places / weights.sum(axis=1)[:, None]
        warp, agreeing = cv2.estimateAffine2D(ours, theirs * shape[::-1], ransacReprojThreshold=8, maxIters=200)
        return None if warp is None or agreeing.sum() < _LEAST_PAIRS else warp


def _flat(detail: Detail) -> tuple[Map, Map]:
    """Unit tokens, and their x and y as shares of the picture's sides."""
    rows, columns, features = detail.tokens.shape
    down, across = np.divmod(np.arange(rows * columns), columns)
    places = np.column_stack([(across + 0.5) / columns, (down + 0.5) / rows])
    return unit(detail.tokens.reshape(-1, features)), places


def _band(grey: Map, coarsest: float) -> Map:
    """Without the noise of compression, and without the broad shading that unrelated pictures share."""
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), coarsest))
