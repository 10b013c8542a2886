"""Masks for photos from known cameras that move about an object, before any background.

Stereo finds the object's surface. Seen from each camera, that says roughly where the object is; colours learned
from all the views, and the picture's own edges, then place the border.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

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
_MARGIN = 0.25
_HIDDEN = 0.6
"""With less than this share of the usual likeness, something stands before the object."""
_FAR_CELLS, _FILLED = 50, 0.2
"""A hundred cells reach from the middle of a usual photo to its farther edge."""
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
    """One for each camera in turn, at its photo's size. Empty where the object is hidden."""


def cut_out(
    cameras: Sequence[Camera],
    load: Callable[[int], tuple[Pixels, Scores | None]],
    aim: Floats,
    report: Callable[[int, int], None],
) -> Cutout | None:
    """None if no object is found at `aim`. `report` gets the views that are done and their total.

    `load` gives the RGB photo of the camera with that index, and perhaps each pixel's log odds of the object.
    """

    def view(index: int, found: Isolated | None = None) -> _View:
        return _View.of(cameras[index], *load(index), found)

    studied = spread(len(cameras), _STUDIED_VIEWS)
    views = list(in_threads(view, studied))
    reliefs = reliefs_of([each.camera for each in views], [each.picture for each in views], aim, report)
    for relief, each in zip(reliefs, views, strict=True):
        # A room that stays while the object turns seems to lie at the depth of the axis.
        relief.depths[each.known < -1] = np.nan
    if (found := isolate(reliefs, aim)) is None:
        return None
    sights = list(in_threads(lambda index: _Sight.of(view(index, found), found), studied))
    # Within the hull, what has no points may be a plain face, whose colour must not be learned as the background's.
    odds = _odds(sights, [sight.core for sight in sights], [sight.span < -4 for sight in sights])
    for _ in range(_ROUNDS):
        masks = list(in_threads(partial(_Sight.mask, odds=odds), sights))
        odds = _odds(sights, [shrunk(mask, 1) for mask in masks], [~grown(mask, 1) for mask in masks])
    if _is_stray(found, aim, sights, masks):
        return None
    usual = np.median([sight.likeness(odds) for sight in sights])

    def masked(index: int) -> Region:
        photo, known = load(index)
        near, mask = _View.of(cameras[index], photo, known, found), np.zeros(photo.shape[:2], np.bool_)
        if (sight := _Sight.of(near, found)).likeness(odds) >= _HIDDEN * usual:
            mask[near.box] = enlarged([photo[near.box]], sight.mask(odds))
        return mask

    return Cutout(found.points, in_threads(masked, range(len(cameras))))


def _is_stray(found: Isolated, aim: Floats, sights: Sequence["_Sight"], masks: Sequence[Region]) -> bool:
    """Far from the aim, and no large body about it: a neighbour, or stereo's ghosts of the room."""
    distances, middle = np.linalg.norm(found.points - aim, axis=1), found.points.mean(axis=0)
    if np.quantile(distances, 0.1) < _FAR_CELLS * found.cell:
        return False
    is_beside = np.linalg.norm(middle - aim) > 2 * np.linalg.norm(found.points - middle, axis=1).mean()
    filled = [mask.sum() / max((sight.span > 0).sum(), 1) for sight, mask in zip(sights, masks, strict=True)]
    return bool(is_beside or np.median(filled) < _FILLED)


@dataclass(frozen=True, eq=False)
class _View:
    """The part of a photo that matters, made small. A small object so keeps its detail."""

    box: tuple[slice, slice]
    camera: Camera
    picture: Pixels
    known: Scores

    @classmethod
    def of(cls, camera: Camera, photo: Pixels, known: Scores | None, found: Isolated | None) -> "_View":
        likely: NDArray[Any] = np.zeros((0, 2))
        lens = camera.intrinsics
        if found:
            likely = _projected(camera, found.points)[0]
        elif known is not None:
            likely = 4 * np.argwhere(known[::4, ::4] > -1)[:, ::-1]
        (left, top), (right, bottom) = _around(likely, np.array([lens.width, lens.height]))
        box = np.s_[top:bottom, left:right]
        lens = replace(lens, width=right - left, height=bottom - top, cx=lens.cx - left, cy=lens.cy - top)
        camera, picture = shrunk_view(replace(camera, intrinsics=lens), photo[box], _WORKING_PX)
        known = np.zeros((1, 1), np.float32) if known is None else known[box]
        return cls(box, camera, picture, np.asarray(cv2.resize(known, picture.shape[1::-1]), np.float32))


def _around(pixels: NDArray[Any], size: NDArray[np.intp]) -> list[list[int]]:
    """The corners of a box with room for plain parts, and for enough background to learn its colours from."""
    corners = np.array([(0, 0), size])
    if len(pixels):
        low, high = pixels.min(axis=0), pixels.max(axis=0)
        margin = max(_MARGIN * (high - low).max(), 16)
        near = np.clip([low - margin, high + margin], 0, size).astype(np.intp)
        corners = near if np.ptp(near, axis=0).min() > 16 else corners
    return list(corners.tolist())


def _projected(camera: Camera, points: Floats) -> tuple[NDArray[np.int32], Floats]:
    """The pixels and depths of those before the camera."""
    lens, local = camera.intrinsics, points @ camera.camera_from_table[:, :3].T + camera.camera_from_table[:, 3]
    # Far outside the picture, a lens's polynomial folds points back into it.
    reach = np.hypot(max(lens.cx, lens.width - lens.cx), max(lens.cy, lens.height - lens.cy)) / lens.fx
    local = local[np.hypot(*local[:, :2].T) < local[:, 2] * 1.4 * reach]
    return np.rint(lens.project(local) if len(local) else local[:, :2]).astype(np.int32), local[:, 2]


@dataclass(frozen=True, eq=False)
class _Sight:
    colours: NDArray[np.intp]
    """Each pixel's bin."""
    costs: Scores
    depth: Scores
    """Pixels inside what the surface points cover; negative outside."""
    span: Scores
    """The same for their convex hull, which also holds the plain parts that have no points."""
    known: Scores

    @classmethod
    def of(cls, view: _View, found: Isolated) -> "_Sight":
        lens, picture, (pixels, depths) = view.camera.intrinsics, view.picture, _projected(view.camera, found.points)
        inside = ((pixels >= 0) & (pixels < (lens.width, lens.height))).all(axis=1)
        counts, hull = np.zeros((2, lens.height, lens.width), np.float32)
        np.add.at(counts, tuple(pixels[inside].T[::-1]), 1)
        if inside.any():
            cv2.fillConvexPoly(hull, cv2.convexHull(pixels), (1,))
        cell_px = max(1.0, found.cell * lens.fx / np.median(depths[inside])) if inside.any() else 1.0
        covered = np.asarray(cv2.GaussianBlur(counts, (0, 0), cell_px) * cell_px**2 > _COVERED)
        # A gap among the points is as likely a plain patch as a hole, so it is left to its colour.
        depth = np.where(binary_fill_holes(covered), np.maximum(depth_in(covered), _OVERSHOOT_PX), depth_in(covered))
        bins = (np.sqrt(picture / 256) * _BINS).astype(np.intp) @ (_BINS**2, _BINS, 1)
        return cls(bins, border_costs(picture[None], _NOISE), depth, depth_in(hull > 0), view.known)

    @property
    def core(self) -> Region:
        return (self.depth > _OVERSHOOT_PX) & (self.known > -1)

    def likeness(self, odds: Scores) -> float:
        """The share of the object's place that has its colours."""
        return float(np.mean(odds[self.colours[self.core]] > 0)) if self.core.any() else 0.0

    def mask(self, odds: Scores) -> Region:
        near = np.clip((self.depth - _OVERSHOOT_PX) * 0.4, -2, 4)
        far = np.clip((self.span + 6) * 0.3, -8, 0)
        return cut(np.asarray(odds[self.colours] + near + far + self.known, np.float32), 0.25 * self.costs)


def _odds(sights: Sequence[_Sight], inside: Sequence[Region], outside: Sequence[Region]) -> Scores:
    """For each bin of colours, the log odds of the object."""
    shares = []
    for regions in (inside, outside):
        colours = np.concatenate([sight.colours[region] for sight, region in zip(sights, regions, strict=True)])
        counts = np.bincount(colours, minlength=_BINS**3).reshape(_BINS, _BINS, _BINS) / max(len(colours), 1)
        shares.append(gaussian_filter(counts, 0.5).ravel() + 1e-6)
    return np.asarray(np.log(shares[0] / shares[1]).clip(-5, 4), np.float32)
