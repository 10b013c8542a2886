"""What each method sees in a tile."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from station.paper.features import CELLS, grid_features
from station.photos import Pixels
from station.pretrained.backbone import PATCH, WIDTH, Backbone, Singles
from station.texture.tiles import patches_of
from station.workspace.models import Method
from station.workspace.settings import recognition_settings
from station.workspace.store import Workspace

Describe = Callable[[Pixels], Singles]
"""Gives (rows, columns, features), whose mean stands for the tile. The paper's method has one row and column."""

_LAYERS = (3, 6, 9, 12)
"""Early layers tell grain, and late ones structure."""


def describer(workspace: Workspace, method: Method) -> Describe:
    """Safe to share between threads."""
    if method == "paper":
        return _wavelets
    return partial(_tokens, Backbone(recognition_settings(workspace).weights, layers=_LAYERS))


def feature_count(method: Method, tile: int) -> int:
    return _wavelets(np.zeros((tile, tile, 3), np.uint8)).size if method == "paper" else WIDTH * len(_LAYERS)


def _tokens(backbone: Backbone, tile: Pixels) -> Singles:
    return backbone.tokens(_fitted(tile))


def _wavelets(tile: Pixels) -> Singles:
    return grid_features(_fitted(tile), CELLS[0]).reshape(1, 1, -1)


def _fitted(tile: Pixels) -> Pixels:
    side = patches_of(len(tile)) * PATCH
    way = cv2.INTER_AREA if side < len(tile) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(tile, (side, side), interpolation=way), np.uint8)
