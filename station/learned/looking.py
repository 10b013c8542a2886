"""A second look: the photo, turned and sized to lie on a view, goes through the backbone as that view did."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.learned.model import MARGIN, Model
from station.learned.network import Network, Singles, softmax
from station.learned.placements import RADIUS, X, Y, nearest_view
from station.learned.samples import features_of
from station.photos import Pixels
from station.pretrained.backbone import PATCH, WIDTH, Backbone
from station.warping import warped

_TOKENS = 8
_SIDE = _TOKENS * PATCH
_GREY = 120


def look_at_view(backbone: Backbone, cutout: Pixels) -> NDArray[np.int8]:
    """(tokens, features), each token at a scale of its own."""
    small = cv2.resize(cutout, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    cover = small[..., 3:] / np.float32(255)
    tokens = backbone.tokens((small[..., :3] * cover + _GREY * (1 - cover)).astype(np.uint8)).reshape(-1, WIDTH)
    return np.asarray(np.rint(127 * tokens / np.abs(tokens).max(axis=1, keepdims=True)), np.int8)


def look_at_photo(
    backbone: Backbone, namer: Network, index: int, model: Model, pixels: Pixels, placement: Floats
) -> list[float]:
    """Measures of how alike the two are, token by token, and of what the namer now says of object `index`."""
    change = np.empty((3, 3))
    view = nearest_view(model.templates.turns, placement, change)
    roll_deg = math.degrees(math.atan2(change[0, 1] - change[1, 0], change[0, 0] + change[1, 1]))
    linear = cv2.getRotationMatrix2D((0, 0), roll_deg, 2 * MARGIN * placement[RADIUS] / _SIDE)[:, :2]
    corner = placement[[X, Y]] - linear.sum(axis=1) * (_SIDE - 1) / 2
    features = features_of(backbone, warped(pixels, np.column_stack([linear, corner]), (_SIDE, _SIDE)))
    cover = cv2.resize(model.templates.pictures[view, ..., 3], (_TOKENS, _TOKENS), interpolation=cv2.INTER_AREA).ravel()
    own = cover >= min(40, cover.max())
    features, weights = features.reshape(_TOKENS**2, -1)[own], (cover[own] + 1.0) / (cover[own] + 1.0).sum()
    seen, known = _unit(features[:, :WIDTH]), _unit(model.templates.looks[view, own].astype(np.float32))
    alike = (seen * known).sum(axis=1)
    # Less their means, the tokens tell whether the parts lie in the same order.
    ordered = (_unit(seen - weights @ seen) * _unit(known - weights @ known)).sum(axis=1)
    chances = softmax(namer(features))[:, index]
    summaries = [(weights @ each, *np.quantile(each, (0.15, 0.8))) for each in (alike, ordered, np.log(chances + 0.01))]
    return [
        *np.ravel(summaries).tolist(),
        float(np.prod(_unit(np.array([weights @ seen, weights @ known])), axis=0).sum()),
    ]


def _unit(vectors: Singles) -> Singles:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6), np.float32)
