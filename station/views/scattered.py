"""Masks for photos from known cameras that move about an object, before any background.

Stereo finds the object's surface. Seen from each camera, that says roughly where the object is; colours learned
from all the views, and the picture's own edges, then place the border.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_fill_holes, gaussian_filter

from station.calibration.pose import Floats
from station.photos import Pixels
from station.threads import in_threads
from station.views.cameras import Camera
from station.views.carved import shrunk_view
from station.views.cutting import Scores, border_costs, cut, enlarged
from station.views.isolating import Isolated, isolate
from station.views.regions import Region, depth_in, grown, shrunk
from station.views.stereo import reliefs_of
from station.views.stops import spread

_WORKING_PX, _STUDIED_VIEWS = 320, 48
_BINS = 24
_NOISE = 3.0
_ROUNDS = 2
_COVERED = 0.2
"""Points on the area of one cell."""
_OVERSHOOT_PX = 2.5
"""The points reach past the border by half a stereo window."""


@dataclass(frozen=True, eq=False)
class Cutout:
    points: Floats
    """(N, 3), on the object's surface."""
    masks: Iterator[Region]
    """One for each camera in turn, at its photo's size."""


def cut_out(cameras: Sequence[Camera], load: Callable[[int], Pixels], aim: Floats) -> Cutout | None:
    """None if no object is found at `aim`. `load` gives the RGB photo of the camera with that index."""
    studied = spread(len(cameras), _STUDIED_VIEWS)
    small, pictures = zip(
        *in_threads(lambda index: shrunk_view(cameras[index], load(index), _WORKING_PX), studied), strict=True
    )
    found = isolate(reliefs_of(small, pictures, aim), aim)
    if found is None:
        return None
    sights = list(in_threads(lambda view: _Sight.of(*view, found), zip(small, pictures, strict=True)))
    odds = _odds(sights, [sight.depth > _OVERSHOOT_PX for sight in sights], [sight.depth < -4 for sight in sights])
    for _ in range(_ROUNDS):
        masks = list(in_threads(partial(_Sight.mask, odds=odds), sights))
        odds = _odds(sights, [shrunk(mask, 1) for mask in masks], [~grown(mask, 1) for mask in masks])

    def masked(index: int) -> Region:
        photo = load(index)
        return enlarged([photo], _Sight.of(*shrunk_view(cameras[index], photo, _WORKING_PX), found).mask(odds))

    return Cutout(found.points, in_threads(masked, range(len(cameras))))


@dataclass(frozen=True, eq=False)
class _Sight:
    colours: NDArray[np.intp]
    """Each pixel's bin."""
    costs: Scores
    depth: Scores
    """Pixels inside what the surface points cover; negative outside."""
    span: Scores
    """The same for their convex hull, which also holds the plain parts that have no points."""

    @classmethod
    def of(cls, camera: Camera, picture: Pixels, found: Isolated) -> "_Sight":
        lens = camera.intrinsics
        local = found.points @ camera.camera_from_table[:, :3].T + camera.camera_from_table[:, 3]
        # Far outside the picture, a lens's polynomial folds points back into it.
        local = local[np.hypot(*local[:, :2].T) < local[:, 2] * np.hypot(lens.width, lens.height) / lens.fx * 0.7]
        pixels = np.rint(lens.project(local)).astype(np.int32)
        inside = ((pixels >= 0) & (pixels < (lens.width, lens.height))).all(axis=1)
        counts, hull = np.zeros((2, lens.height, lens.width), np.float32)
        np.add.at(counts, tuple(pixels[inside].T[::-1]), 1)
        if inside.any():
            cv2.fillConvexPoly(hull, cv2.convexHull(pixels), (1,))
        cell_px = max(1.0, found.cell * lens.fx / np.median(local[inside, 2])) if inside.any() else 1.0
        covered = np.asarray(cv2.GaussianBlur(counts, (0, 0), cell_px) * cell_px**2 > _COVERED)
        # A gap among the points is as likely a plain patch as a hole, so it is left to its colour.
        depth = np.where(binary_fill_holes(covered), np.maximum(depth_in(covered), _OVERSHOOT_PX), depth_in(covered))
        bins = (np.sqrt(picture / 256) * _BINS).astype(np.intp) @ (_BINS**2, _BINS, 1)
        return cls(bins, border_costs(picture[None], _NOISE), depth, depth_in(hull > 0))

    def mask(self, odds: Scores) -> Region:
        near = np.clip((self.depth - _OVERSHOOT_PX) * 0.4, -2, 4)
        far = np.clip((self.span + 6) * 0.3, -8, 0)
        return cut(np.asarray(odds[self.colours] + near + far, np.float32), 0.25 * self.costs)


def _odds(sights: Sequence[_Sight], inside: Sequence[Region], outside: Sequence[Region]) -> Scores:
    """For each bin of colours, the log odds of the object."""
    shares = []
    for regions in (inside, outside):
        colours = np.concatenate([sight.colours[region] for sight, region in zip(sights, regions, strict=True)])
        counts = np.bincount(colours, minlength=_BINS**3).reshape(_BINS, _BINS, _BINS) / max(len(colours), 1)
        shares.append(gaussian_filter(counts, 0.5).ravel() + 1e-6)
    return np.asarray(np.log(shares[0] / shares[1]).clip(-5, 4), np.float32)
