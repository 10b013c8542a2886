"""One ring of a pass while its masks are found: a sample of its stops, and the scene as it would be when empty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.photos import Pixels
from station.views.cameras import Camera, outline_of
from station.views.cutting import border_costs, cut, enclosed, trimmed
from station.views.exposure import evenly_exposed, rim_of
from station.views.mending import without_cloth, without_crop_corners, without_false_holes
from station.views.odds import Odds, Tally, cells_of
from station.views.regions import Region, filled, filled_across, grown, opened, pieces_of, shrunk, without_holes
from station.views.stops import Stop, spread
from station.views.sweep import Changes, changes_in, is_cropped, reach_of, sorted_along_first
from station.views.table import Table, find_table

Depth = NDArray[np.float32]
"""How far each pixel lies inside the hull's outline."""

_ENCLOSED, _SHADOW = 0.9, 0.5
"""In log odds, for the first masks."""
_FAINT_SHARE = 0.33
_BLACK = 12
_GOLDEN = 0.618
_LEAST_NOISE = 1.0
_HULL_SLACK_PX = 1.5
_HULL_AGAINST, _HULL_FOR = 7.0, 1.5
"""In log odds. The hull fills hollows and narrow holes, so it says less for a pixel than against one."""


class Ring:
    """Pictures and masks are at working size, and cut to `window`."""

    def __init__(self, stops: Sequence[Stop], number: int, empty: Sequence[Stop], sample: int) -> None:
        self.stops = stops
        self.sample = [stops[index] for index in spread(len(stops), sample, number * _GOLDEN)]
        stack = np.stack([stop.shrunk() for stop in self.sample])
        self._usual_rim = np.median([rim_of(pictures) for pictures in stack], axis=0)
        stack = np.stack([evenly_exposed(pictures, self._usual_rim) for pictures in stack])
        middle = sorted_along_first(stack)[len(stack) // 2]
        self.noise = _noise(stack[0])
        changes = changes_in(stack, middle, self.noise)
        self.is_cropped = is_cropped(middle[0], self.noise)
        sweep = changes.sweep()
        if len(stack) > 3 and changes.is_mark(sweep):
            sweep = np.zeros_like(sweep)
        reach = np.any([reach_of(sweep, pictures, middle, self.noise) for pictures in stack], axis=0)
        x, y, width, height = cv2.boundingRect(reach.view(np.uint8))
        margin = 8 + max(width, height) // 8
        self.window = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
        self._empty = _matched(empty, middle, self.noise)
        if not width or self._empty is not None:
            self.window = np.s_[0 : sweep.shape[0], 0 : sweep.shape[1]]
        self._stack, self._middle = self._cropped(stack), self._cropped(middle)
        self._changes = Changes(changes.motion[self.window].copy(), changes.edges[self.window].copy())
        self.begin(sweep[self.window].copy())

    @property
    def is_black(self) -> bool:
        """Whether the empty scene is too dark to show a shadow."""
        return bool(np.quantile(self._plate, 0.98) < _BLACK)

    def table(self, *, level_known: bool) -> Table | None:
        """As the masks show it. With a pass over the empty table, it never was in them."""
        if self._empty is not None:
            return None
        pose = self.stops[0].pose

        def turned(picture: NDArray[Any], back: int = 1) -> NDArray[Any]:
            return np.ascontiguousarray(np.rot90(picture, -back * round(pose.phi_z / 90)))

        changes = Changes(turned(self._changes.motion), turned(self._changes.edges))
        masks = [turned(mask) for mask in self.masks]
        table = find_table(masks, turned(self._sweep), changes, pose.phi_x if level_known else None)
        return table and replace(table, load=turned(table.load, -1), top=turned(table.top, -1))

    def begin(self, sweep: Region, table: Region | None = None) -> None:
        """Take the whole sweep for the object, with what sticks out of it."""
        self._sweep, self._table = sweep, table
        if self._empty is None:
            self._plate = np.stack([fill(self._middle, ~grown(sweep, 1)) for fill in (self._filled, filled_across)])
        else:
            self._plate = np.stack([self._empty] * 2)
            # Without the bare table, whose rim would otherwise pass for an outline round the shadows.
            sweep = self._sweep = sweep & without_holes(grown(_differing(self._stack, self._empty, self.noise), 2))
        self.masks = [reach_of(sweep, pictures, self._middle, self.noise) for pictures in self._stack]

    def count(self, tally: Tally, depths: Sequence[Depth | None]) -> None:
        for pictures, mask, depth in zip(self._stack, self.masks, depths, strict=True):
            inside, outside = shrunk(mask, 1), ~grown(mask, 1)
            if depth is not None:
                inside, outside = inside & (depth > 0), (outside & (depth < 0)) | (depth < -2 * _HULL_SLACK_PX)
            tally.add(cells_of(pictures, self._plate, self.noise), inside, outside, grown(mask, 5))

    def clear(self, depths: Sequence[Depth | None]) -> None:
        """Rebuild the empty scene from what the masks leave of it."""
        if self._empty is not None:
            return
        taken = [
            grown(mask, 2) if depth is None else (grown(mask, 2) & (depth > -2 * _HULL_SLACK_PX)) | (depth > 0)
            for mask, depth in zip(self.masks, depths, strict=True)
        ]
        if len(taken) < 4:
            # Or a pixel that was missed would be its own proof.
            taken = [grown(region, 3) for region in taken]
        plate, known = self._plate[0].copy(), np.zeros(taken[0].shape, np.bool_)
        _usual(self._stack, np.stack(taken), min(2, len(taken)), plate, known)
        # Beside an object that hardly moves, the shadow never lifts. It must not spread into the unseen part.
        lit = known & ~_shaded(plate, self._plate[0], self.noise)
        seen = filled_across(plate, lit)
        np.copyto(seen, plate, where=known[..., None])
        self._plate = np.stack([self._filled(plate, lit), seen])

    def label(self, odds: Odds, depths: Sequence[Depth | None]) -> None:
        self.masks = [self._mask(pictures, odds, depth) for pictures, depth in zip(self._stack, depths, strict=True)]

    def mask(self, pictures: Pixels, odds: Odds, depth: Depth | None) -> Region:
        """Of any stop of the ring, for its whole pictures at working size."""
        whole = np.zeros(pictures.shape[1:3], np.bool_)
        whole[self.window] = self._mask(self._cropped(evenly_exposed(pictures, self._usual_rim)), odds, depth)
        return whole

    def outline(self, index: int) -> Floats | None:
        """Of a sampled stop, in its frames' pixels."""
        borders = cv2.findContours(self.masks[index].view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if not borders:
            return None
        stop, corner = self.sample[index], (self.window[1].start, self.window[0].start)
        points = outline_of(np.concatenate(borders)[:, 0].astype(np.float64)) + corner
        return np.asarray((points + 0.5) * np.divide(stop.size, stop.working_size) - 0.5, np.float64)

    def windowed(self, camera: Camera) -> Camera:
        camera = camera.resized(*self.stops[0].working_size)
        lens, (height, width) = camera.intrinsics, self._stack.shape[2:4]
        cx, cy = lens.cx - self.window[1].start, lens.cy - self.window[0].start
        return replace(camera, intrinsics=replace(lens, width=width, height=height, cx=cx, cy=cy))

    def _filled(self, pictures: Pixels, known: Region) -> Pixels:
        plate = filled(pictures, known)
        if self._table is None or not (top := known & shrunk(self._table, 2)).any():
            return plate
        return np.where((self._table & ~known)[..., None], filled(pictures, top), plate)

    def _cropped(self, pictures: Pixels) -> Pixels:
        return np.ascontiguousarray(pictures[..., self.window[0], self.window[1], :])

    def _mask(self, pictures: Pixels, odds: Odds, depth: Depth | None) -> Region:
        cells = cells_of(pictures, self._plate, self.noise)
        scores, familiar = odds.of(cells), odds.familiar.take(cells[0])
        costs = border_costs(pictures, self.noise)
        if odds.is_first:
            # A white object on white looks like any shadow, but for its outline.
            reach = reach_of(self._sweep, pictures, self._middle, self.noise)
            inside = enclosed(costs, ~without_holes(reach))
            faint = _faint_parts(inside & familiar, inside & ~familiar)
            scores[inside & (faint | ~familiar)] += _ENCLOSED
            scores[familiar & ~faint] -= _SHADOW
        if depth is not None:
            scores += np.clip((depth - _HULL_SLACK_PX) * 0.7, 0, _HULL_FOR)
            scores += np.clip((depth + _HULL_SLACK_PX) * 2, -_HULL_AGAINST, 0)
            familiar |= depth < 0
        mask = without_cloth(cut(scores, costs), pictures, self._plate[0])
        if self.is_cropped:
            mask = without_crop_corners(mask, pictures)
        return without_false_holes(trimmed(pictures, mask), familiar)


def _faint_parts(shaded: Region, distinct: Region) -> Region:
    """Where what looks like a shadow within the object's outline is taken for a part of it.

    If most of the object stands out by itself, that is more likely a hole, unless it sticks out as a pen's cap does.
    """
    if np.count_nonzero(shaded) > _FAINT_SHARE * np.count_nonzero(shaded | distinct):
        return np.ones_like(shaded)
    body = without_holes(opened(distinct, 1))
    labels, areas = pieces_of(opened((shaded | distinct) & ~body, 3))
    contact = np.bincount(labels[grown(body, 3)], minlength=len(areas)) / 3
    # The shadow at the object's foot can have as sharp an outline, but it hugs the object.
    return np.asarray((areas > contact**2).take(labels))


def _noise(pictures: Pixels) -> float:
    """The sensor's, in grey values: most of a frame is smooth."""
    steps = np.abs(np.diff(pictures[:, ::3].astype(np.int16), axis=2, prepend=0)).ravel()
    return max(_LEAST_NOISE, float(np.minimum(steps, 2 * np.median(steps) + 2).mean()) / 1.13)


def _matched(empty: Sequence[Stop], middle: Pixels, noise: float) -> Pixels | None:
    """The empty scene at this pass's brightness, or None if camera or backdrop have moved since."""
    if not empty:
        return None
    stack = np.stack([empty[index].shrunk() for index in spread(len(empty), 9)])
    plate = sorted_along_first(stack)[len(stack) // 2].astype(np.float32)
    plate *= np.median((middle[:, ::4, ::4] + 0.5) / (plate[:, ::4, ::4] + 0.5), axis=(1, 2), keepdims=True)
    differs = (np.abs(middle - plate) > 4 * noise + 0.05 * plate).any(axis=(0, 3))
    height, width = differs.shape
    rim = np.ones_like(differs)
    rim[height // 6 : -height // 6, width // 5 : -width // 5] = False
    return np.rint(plate).clip(0, 255).astype(np.uint8) if differs[rim].mean() < 0.1 else None


def _shaded(pictures: Pixels, plate: Pixels, noise: float) -> Region:
    """Where any light shows the plate's hue, but darker."""
    now, before = pictures.astype(np.float32), plate.astype(np.float32)
    grey, grey_before = (np.einsum("lyxk->lyx", part) / 3 for part in (now, before))
    gain = (grey + 1) / (grey_before + 1)
    off = np.einsum("lyxk->lyx", np.abs(now - gain[..., None] * before))
    return np.asarray(
        ((grey < 0.96 * grey_before - noise) & (gain > 0.45) & (off < 3 * noise + 0.1 * grey)).any(axis=0)
    )


def _differing(stack: Pixels, plate: Pixels, noise: float) -> Region:
    """Where the ring often differs from the empty scene."""
    limit = (4 * noise + 0.05 * plate).astype(np.uint8)
    differs = [
        (np.maximum(pictures, plate) - np.minimum(pictures, plate) > limit).any(axis=(0, 3)) for pictures in stack
    ]
    return grown(shrunk(np.mean(differs, axis=0) > 0.2, 1), 2)


@numba.njit(cache=True, nogil=True)
def _usual(stack: Pixels, taken: Region, least: int, plate: Pixels, known: Region) -> None:
    """Each pixel's colour while the object is elsewhere: the mean about a high quantile, as shadows only darken."""
    count, lights, height, width, _ = stack.shape
    keys = np.empty(count, np.int64)
    for light in range(lights):
        for y in range(height):
            for x in range(width):
                free = 0
                for stop in range(count):
                    if not taken[stop, y, x]:
                        grey = np.int64(stack[stop, light, y, x, 0]) + stack[stop, light, y, x, 1]
                        key, place = (grey + stack[stop, light, y, x, 2]) * 256 + stop, free
                        while place and keys[place - 1] > key:
                            keys[place] = keys[place - 1]
                            place -= 1
                        keys[place] = key
                        free += 1
                if free < least:
                    continue
                known[y, x] = True
                chosen = keys[free * 2 // 3] >> 8
                r = g = b = alike = 0
                for place in range(free):
                    if abs((keys[place] >> 8) - chosen) <= 8 + chosen // 24:
                        stop, alike = keys[place] & 255, alike + 1
                        r, g = r + stack[stop, light, y, x, 0], g + stack[stop, light, y, x, 1]
                        b += stack[stop, light, y, x, 2]
                for k, total in enumerate((r, g, b)):
                    plate[light, y, x, k] = total / alike + 0.5
