"""From each pixel's odds to a silhouette whose border follows the picture's edges, to the pixel."""

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from station.photos import Pixels
from station.views.regions import Region, grown, main_pieces, pieces_of, shrunk

Scores = NDArray[np.float32]

_SMOOTHNESS, _AT_EDGES = 50.0, 0.6
"""What a pixel's length of border costs, in log odds: in a plain area, and along a strong edge."""
_ROUNDS = 10
_LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)


def border_costs(pictures: Pixels, noise: float) -> Scores:
    """(2, H, W) for (lights, H, W, 3) pictures: of a border to the right of each pixel, and below it."""
    costs = np.empty((2, *pictures.shape[1:3]), np.float32)
    _border_costs(pictures, noise, costs)
    return costs


def enclosed(costs: Scores, outside: Region) -> Region:
    """What cannot be reached from `outside` without crossing a sharp edge. Shadows can."""
    walls = grown(_lines(costs.min(axis=0) < _SMOOTHNESS / 4), 2)
    labels, areas = pieces_of(~walls)
    reached = np.bincount(labels[outside], minlength=len(areas)) > 0
    reached[0] = False
    return shrunk(~reached.take(labels), 2) & ~outside


def _lines(edges: Region) -> Region:
    labels, areas = pieces_of(edges)
    return np.asarray((areas >= 12).take(labels))


def cut(scores: Scores, costs: Scores) -> Region:
    """The labelling with the best sum of scores, less the cost of its border.

    By tree-reweighted message passing along columns and rows in turn. With two labels, a message is one number.
    """
    beliefs, sideways = scores.copy(), np.ascontiguousarray(costs[0].T)
    in_columns, in_rows = np.zeros((2, *scores.shape), np.float32), np.zeros((2, *sideways.shape), np.float32)
    for _ in range(_ROUNDS):
        _propagate(beliefs, costs[1], in_columns)
        turned = np.asarray(cv2.transpose(beliefs), np.float32)
        _propagate(turned, sideways, in_rows)
        cv2.transpose(turned, beliefs)
    return main_pieces(beliefs > 0)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _border_costs(pictures: Pixels, noise: float, costs: Scores) -> None:
    """Between each pixel and the one to its right, and the one below.

    Only sharp edges are cheap. Those of shadows, and the shading on an object, go on for some pixels on both sides.
    """
    lights, height, width, _ = pictures.shape
    usual = np.float32(lights * 3 * (noise**2 + 1))
    steps = np.zeros((height + 4, width + 4), np.float32)
    for down in range(2):
        across = 1 - down
        steps[:] = 0
        for light in range(lights):
            for y in range(height - down):
                here, there = pictures[light, y].ravel(), pictures[light, y + down, across:].ravel()
                for x in range(width - across):
                    for k in range(3 * x, 3 * x + 3):
                        steps[y + 2, x + 2] += (np.float32(here[k]) - np.float32(there[k])) ** 2
        for y in range(height):
            before, after = steps[y + 2 - 2 * down, 2 * down :], steps[y + 2 + 2 * down, 2 + 2 * across :]
            for x in range(width):
                sharp = max(steps[y + 2, x + 2] - np.float32(2.5) * min(before[x], after[x]) - usual, np.float32(0))
                costs[down, y, x] = _AT_EDGES + _SMOOTHNESS / (1 + sharp / usual * 0.5) ** 2


@numba.njit(cache=True, nogil=True, fastmath=True)
def _propagate(beliefs: Scores, costs: Scores, messages: Scores) -> None:
    """Down all columns at once, and up again. `messages` holds what last crossed below each pixel, either way."""
    half = np.float32(0.5)
    for step in range(2 * len(beliefs) - 2):
        up = int(step >= len(beliefs) - 1)
        y = 2 * len(beliefs) - 3 - step if up else step
        source, target, cost = beliefs[y + up], beliefs[y + 1 - up], costs[y]
        sent, got = messages[up, y], messages[1 - up, y]
        for x in range(len(source)):
            message = min(max(half * source[x] - got[x], -cost[x]), cost[x])
            target[x] += message - sent[x]
            sent[x] = message


def trimmed(pictures: Pixels, mask: Region) -> Region:
    """With each pixel at the border given to the side that supplies most of its light. This leaves no fringe."""
    result = mask.copy()
    _unmix(pictures, shrunk(mask, 1), ~grown(mask, 1), _LINEAR, result)
    return result


def enlarged(pictures: list[Pixels], mask: Region) -> Region:
    """The mask at the size of `pictures`, reached by doubling and trimming. Only the object's box is worked on."""
    height, width = pictures[0].shape[:2]
    if mask.shape == (height, width):
        return mask
    whole = np.zeros((height, width), np.bool_)
    if not mask.any():
        return whole
    x, y, wide, high = cv2.boundingRect(grown(mask, 4).view(np.uint8))
    scale = np.divide((width, height), mask.shape[::-1])
    (left, top), (right, bottom) = np.rint(np.array([(x, y), (x + wide, y + high)]) * scale).astype(int).tolist()
    part = mask[y : y + high, x : x + wide]
    while part.shape != (bottom - top, right - left):
        size = min(2 * part.shape[1], right - left), min(2 * part.shape[0], bottom - top)
        level = [cv2.resize(p[top:bottom, left:right], size, interpolation=cv2.INTER_AREA) for p in pictures]
        part = trimmed(np.stack(level), cv2.resize(part * np.uint8(255), size, interpolation=cv2.INTER_LINEAR) > 127)
    whole[top:bottom, left:right] = part
    return whole


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _unmix(pictures: Pixels, inside: Region, outside: Region, linear: Scores, mask: Region) -> None:
    lights, height, width, _ = pictures.shape
    sums, weights = np.empty((2, lights, 3)), np.empty(2)
    for y in range(height):
        for x in range(width):
            if inside[y, x] or outside[y, x]:
                continue
            sums[:], weights[:] = 0, 0
            for row in range(max(y - 2, 0), min(y + 3, height)):
                for column in range(max(x - 2, 0), min(x + 3, width)):
                    if inside[row, column] or outside[row, column]:
                        side, weight = int(inside[row, column]), 1 / ((row - y) ** 2 + (column - x) ** 2) ** 2
                        weights[side] += weight
                        for light in range(lights):
                            for k in range(3):
                                sums[side, light, k] += weight * linear[pictures[light, row, column, k]]
            if weights[0] == 0 or weights[1] == 0:
                continue
            along, contrast, distance = 0.0, 0.0, 0.0
            for light in range(lights):
                for k in range(3):
                    behind, own = sums[0, light, k] / weights[0], sums[1, light, k] / weights[1]
                    # In grey values, about: the sensor's noise is even there.
                    gain = 160**2 / (behind + own + 0.002)
                    here = linear[pictures[light, y, x, k]] - behind
                    along += gain * here * (own - behind)
                    contrast += gain * (own - behind) ** 2
                    distance += gain * here**2
            # Not where the sides look alike, or where the pixel is no mixture of them.
            if contrast > 150 * lights and distance - along**2 / contrast < 0.1 * contrast and along > -0.2 * contrast:
                mask[y, x] = along > 0.495 * contrast
