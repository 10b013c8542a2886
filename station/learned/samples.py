"""The tokens of generated scenes, with what each of them shows."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from station.learned.model import MARGIN, NO_REGION, REGION_SIDE
from station.learned.network import Singles
from station.learned.scenes import CLUTTER, COMPANION, Scene
from station.photos import Pixels
from station.pretrained.backbone import PATCH, WIDTH, Backbone

FEATURES = WIDTH + 12
_SPOTS = 4
"""A token's square is looked at in this many places across, and as many down."""


class Samples(NamedTuple):
    """A row for each token."""

    features: NDArray[np.float16]
    cover: Singles
    """The share of its square that shows the object."""
    regions: Pixels
    """The region at each spot, or `NO_REGION`."""
    geometry: Singles
    """The way to the object's middle, right and down in radii, and the log of its radius in tokens."""
    companion: NDArray[np.bool_]
    """Whether it shows another trained object."""


def features_of(backbone: Backbone, pixels: Pixels) -> Singles:
    """Each token, and the colours of its square's quarters, which the pretrained features are made to ignore."""
    tokens = backbone.tokens(pixels)
    rows, columns = tokens.shape[:2]
    quarters = np.log(cv2.resize(pixels, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA) + np.float32(16))
    quarters[..., ::2] -= quarters[..., 1:2]
    return np.dstack([tokens, quarters.reshape(rows, 2, columns, 6).swapaxes(1, 2).reshape(rows, columns, 12)])


def samples_of(scene: Scene, regions: Pixels, backbone: Backbone) -> Samples:
    features = features_of(backbone, scene.pixels)
    count = len(features)
    along = ((np.arange(count * _SPOTS) + 0.5) * PATCH / _SPOTS).astype(int)
    spots = np.stack(np.meshgrid(along, along), axis=2)
    spots = spots.reshape(count, _SPOTS, count, _SPOTS, 2).swapaxes(1, 2).reshape(count**2, -1, 2)
    owners = scene.owners[spots[..., 1], spots[..., 0]]
    seen, geometry = np.full(owners.shape, NO_REGION, np.uint8), np.zeros((len(owners), 3), np.float32)
    most = np.zeros(len(owners), int)
    for index, instance in enumerate(scene.instances):
        linear, middle = instance.scene_from_view[:, :2], instance.scene_from_view[:, 2]
        own = owners == index
        cells = ((spots[own] - middle) @ np.linalg.inv(linear).T / MARGIN + 1) * REGION_SIDE / 2
        columns, rows = cells.astype(int).clip(0, REGION_SIDE - 1).T
        seen[own] = regions[rows * REGION_SIDE + columns, instance.view]
        mostly, radius = own.sum(axis=1) > most, np.sqrt(np.linalg.det(linear))
        geometry[mostly, :2], geometry[mostly, 2] = (
            (middle - spots[mostly].mean(axis=1)) / radius,
            np.log(radius / PATCH),
        )
        most = np.maximum(most, own.sum(axis=1))
    cover = np.asarray(np.mean(owners > CLUTTER, axis=1), np.float32)
    return Samples(
        features.reshape(count**2, -1).astype(np.float16), cover, seen, geometry, (owners == COMPANION).any(axis=1)
    )
