"""A vector for each tile."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from station.learned.backbone import PATCH, Backbone
from station.learned.network import Singles
from station.paper.features import CELLS, grid_features
from station.photos import Pixels
from station.texture.tiles import FEWEST_PATCHES, TILE_PX
from station.workspace.models import Method
from station.workspace.settings import recognition_settings
from station.workspace.store import Workspace

Describe = Callable[[Pixels], Singles]

_LAYERS = (3, 6, 9, 12)
"""Early layers tell grain, and late ones structure."""


def describer(workspace: Workspace, method: Method) -> Describe:
    """Safe to share between threads."""
    if method == "paper":
        return _wavelets
    return partial(_pooled, Backbone(recognition_settings(workspace).weights, layers=_LAYERS))


def _pooled(backbone: Backbone, tile: Pixels) -> Singles:
    return np.asarray(backbone.tokens(_fitted(tile)).mean(axis=(0, 1)), np.float32)


def _wavelets(tile: Pixels) -> Singles:
    return grid_features(_fitted(tile), CELLS[0]).ravel()


def _fitted(tile: Pixels) -> Pixels:
    side = min(max(round(len(tile) / PATCH), FEWEST_PATCHES) * PATCH, TILE_PX)
    way = cv2.INTER_AREA if side < len(tile) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(tile, (side, side), interpolation=way), np.uint8)
