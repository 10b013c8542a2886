"""Where an object stands in a world of unknown origin and axes, from the cameras that look at it."""

from collections.abc import Sequence

import numpy as np

from station.calibration.pose import Floats
from station.calibration.rigid import rigid
from station.views.cameras import Camera

_LEAST_SPREAD = np.sin(np.radians(2)) ** 2
_LEVEL_NOISE = 0.01
_UPRIGHT_PULL = 0.02
_SIDEWAYS = 0.25
"""Photos are taken to lie on their side only if their y axes are this much nearer to one plane than their x axes."""
_SAME_WAY_UP = 0.8


def eyes_of(cameras: Sequence[Camera]) -> Floats:
    """(N, 3): where they stand."""
    return np.array([-camera.camera_from_table[:, 3] @ camera.camera_from_table[:, :3] for camera in cameras])


def aim_of(cameras: Sequence[Camera]) -> Floats | None:
    """The point nearest to their axes. None unless those converge in front of most of them."""
    eyes, axes = eyes_of(cameras), np.array([camera.camera_from_table[2, :3] for camera in cameras])
    across, weights = np.eye(3) - axes[:, :, None] * axes[:, None], np.ones(len(eyes))
    if np.linalg.eigvalsh(across.mean(axis=0))[0] < _LEAST_SPREAD:
        return None
    for _ in range(8):
        weighted = across * weights[:, None, None]
        point = np.linalg.solve(weighted.sum(axis=0), np.einsum("vij,vj->i", weighted, eyes))
        # A camera that looked elsewhere for a moment counts for little.
        misses = np.linalg.norm(np.einsum("vij,vj->vi", across, point - eyes), axis=1)
        weights = 1 / (1 + (misses / (2 * np.median(misses) + 1e-12)) ** 2) + 1e-6
    depths = ((point - eyes) * axes).sum(axis=1)
    return np.asarray(point, np.float64) if np.quantile(depths, 0.2) > 1e-9 * (1 + np.abs(eyes).max()) else None


def up_of(cameras: Sequence[Camera], centre: Floats) -> Floats:
    """A unit vector. People and rigs keep one edge of the picture level, whether it is upright or on its side."""
    turns = np.array([camera.camera_from_table[:, :3] for camera in cameras])
    (upright, misfit), (sideways, other) = _normal(turns[:, 0], turns[:, 1]), _normal(turns[:, 1], turns[:, 0])
    is_sideways = other < _SIDEWAYS * misfit
    up = sideways if is_sideways else upright
    tops = -turns[:, 1] @ up
    if not is_sideways and abs(tops.sum()) > _SAME_WAY_UP * np.abs(tops).sum():
        return up if tops.sum() > 0 else -up
    # The pictures do not say which end is the top. Things are mostly seen from above.
    return up if np.median((eyes_of(cameras) - centre) @ up) >= 0 else -up


def _normal(level: Floats, other: Floats) -> tuple[Floats, float]:
    """Of the plane of the `level` directions, and how badly they fix it. In doubt it leans towards the `other`."""
    spread = level.T @ level / len(level)
    least, next_least, _ = np.linalg.eigvalsh(spread)
    normal = np.linalg.eigh(spread - _UPRIGHT_PULL * np.sqrt(max(least, 1e-12)) * other.T @ other / len(other))[1][:, 0]
    return np.asarray(normal, np.float64), float((least + _LEVEL_NOISE) / (next_least + _LEVEL_NOISE))


def world_from_object(cameras: Sequence[Camera], centre: Floats, up: Floats) -> Floats:
    """4 x 4. The first camera that does not look straight down or up sees the object at a table angle of 0."""
    sights = centre - eyes_of(cameras)
    level = sights - np.outer(sights @ up, up)
    shares = np.linalg.norm(level, axis=1) / np.linalg.norm(sights, axis=1)
    away = level[np.argmax(shares >= min(0.2, shares.max()))]
    away = away / np.linalg.norm(away)
    return rigid(np.column_stack([np.cross(away, up), away, up]), centre)
