"""How well a placed view explains the tokens and the pixels under it."""

import math

import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.learned.compiled import compiled
from station.learned.guessing import cells_under
from station.learned.model import DEPTH_UNIT, MARGIN, NO_REGION, PICTURE_SIDE
from station.learned.network import Singles
from station.learned.placements import PERSPECTIVE, RADIUS, X, Y, nearest_view
from station.photos import Pixels

_CELL = 6
_LOGS = np.log(np.arange(256) + 40.0)


@compiled
def token_fits(
    placements: Floats,
    turns: Floats,
    regions: Pixels,
    places: Singles,
    chances: Singles,
    evidence: Singles,
    odds: Singles,
) -> Floats:
    """(N, 7): the tokens' summed evidence; the log of the number under the view; their mean chance; the mean log odds
    of their regions; the share of the chances around that it explains; the share that it covers with a fair chance;
    and the angle to the nearest view.
    """
    fits, change, cells = np.empty((len(placements), 7)), np.empty((3, 3)), np.empty(len(chances), np.uint32)
    for index, placement in enumerate(placements):
        view = nearest_view(turns, placement, change)
        roll = math.atan2(change[0, 1] - change[1, 0], change[0, 0] + change[1, 1])
        cells_under(places, np.array([placement[X], placement[Y], math.log(placement[RADIUS]), roll]), cells)
        total = count = chance = agreed = fair = 0.0
        for token in range(len(cells)):
            region = regions[cells[token], view]
            if region != NO_REGION:
                total, count, chance = total + evidence[token, region], count + 1, chance + chances[token]
                agreed += chances[token] * math.log(0.1 + NO_REGION * odds[token, region])
                fair += chances[token] > 0.15
        fits[index] = (
            total,
            math.log(count + 1),
            chance / (count + 0.5),
            agreed / (chance + 1),
            chance / (chances.sum() + 0.5),
            fair / (count + 0.5),
            math.acos(min(change[2, 2], 1.0)),
        )
    return fits


@compiled
def _lifted(
    picture: Pixels, depths: NDArray[np.int8], change: Floats, at: Floats, usual: float, photo: Singles
) -> Singles:
    """(S, S, 7): for each pixel of the view, its colour and the photo's in log opponent terms, and if both exist."""
    pairs = np.zeros((PICTURE_SIDE, PICTURE_SIDE, 7), np.float32)
    for row in range(PICTURE_SIDE):
        for column in range(PICTURE_SIDE):
            if picture[row, column, 3] < 215:
                continue
            pz = depths[row, column] / DEPTH_UNIT
            px = ((column + 0.5) * 2 / PICTURE_SIDE - 1) * MARGIN * (1 + usual * pz)
            py = ((row + 0.5) * 2 / PICTURE_SIDE - 1) * MARGIN * (1 + usual * pz)
            zoom = at[2] / (1 + at[3] * (change[2, 0] * px + change[2, 1] * py + change[2, 2] * pz))
            x = at[0] + zoom * (change[0, 0] * px + change[0, 1] * py + change[0, 2] * pz)
            y = at[1] + zoom * (change[1, 0] * px + change[1, 1] * py + change[1, 2] * pz)
            if not (0 <= x < photo.shape[1] - 1 and 0 <= y < photo.shape[0] - 1):
                continue
            i, j, pair = int(y), int(x), pairs[row, column]
            for k in range(3):
                upper = photo[i, j, k] + (x - j) * (photo[i, j + 1, k] - photo[i, j, k])
                lower = photo[i + 1, j, k] + (x - j) * (photo[i + 1, j + 1, k] - photo[i + 1, j, k])
                pair[k], pair[3 + k] = (
                    _LOGS[picture[row, column, k]],
                    _LOGS[int(upper + (y - i) * (lower - upper) + 0.5)],
                )
            for k in (0, 3):
                red, green, blue = pair[k], pair[k + 1], pair[k + 2]
                pair[k], pair[k + 1], pair[k + 2] = (
                    (red + green + blue) / 3,
                    0.7 * (red - green),
                    0.4 * (red + green - 2 * blue),
                )
            pair[6] = 1
    return pairs


@compiled
def _colours(pairs: Singles, out: Floats) -> None:
    """How the colours agree. Cameras differ much in brightness, contrast and saturation, and little in hue."""
    flat = pairs.reshape(-1, 7)
    flat = flat[flat[:, 6] > 0]
    count, mean = len(flat) + 1e-3, np.zeros(6)
    for pair in flat:
        for k in range(6):
            mean[k] += pair[k] / count
    lights, tints, vivid = np.full(3, 1e-3 * count), np.full(3, 2e-4 * count), np.full(3, 5e-4 * count)
    lights[0] = tints[0] = turned = 0
    for pair in flat:
        ours, theirs = pair[0] - mean[0], pair[3] - mean[3]
        lights[0], lights[1], lights[2] = lights[0] + ours * theirs, lights[1] + ours**2, lights[2] + theirs**2
        turned += pair[1] * pair[5] - pair[2] * pair[4]
        for k in (1, 2):
            ours, theirs = pair[k] - mean[k], pair[3 + k] - mean[3 + k]
            tints[0], tints[1], tints[2] = tints[0] + ours * theirs, tints[1] + ours**2, tints[2] + theirs**2
            ours, theirs = pair[k], pair[3 + k]
            vivid[0], vivid[1], vivid[2] = vivid[0] + ours * theirs, vivid[1] + ours**2, vivid[2] + theirs**2
    contrast = min(max(math.sqrt(lights[2] / lights[1]), 0.7), 2.0) if lights[0] > 0 else 1.0
    saturation = min(max(math.sqrt(vivid[2] / vivid[1]), 0.5), 2.5)
    for pair in flat:
        light = ((pair[3] - mean[3]) / contrast - pair[0] + mean[0]) ** 2
        tint = ((pair[4] - mean[4]) / saturation - pair[1] + mean[1]) ** 2
        tint += ((pair[5] - mean[5]) / saturation - pair[2] + mean[2]) ** 2
        out[0] += 1 / (1 + light / 0.01 + tint / 0.003) / count
        own, seen = pair[1] ** 2 + pair[2] ** 2, pair[4] ** 2 + pair[5] ** 2
        out[1] += (
            (pair[1] * pair[4] + pair[2] * pair[5] + 0.003) / math.sqrt((own + 0.003) * (seen + 0.003))
        ) ** 3 / count
    out[2], out[3] = (
        abs(mean[3] - mean[0] - 0.1),
        abs(math.log((vivid[2] + 0.003 * count) / (vivid[1] + 0.003 * count)) - 0.2),
    )
    out[4], out[5] = (
        abs(turned) / (math.sqrt(vivid[1] * vivid[2]) + 0.01 * count),
        vivid[0] / math.sqrt(vivid[1] * vivid[2]),
    )
    out[6], out[7] = math.sqrt(vivid[1] / count), math.log(count + 1)
    out[8], out[9] = lights[0] / math.sqrt(lights[1] * lights[2]), tints[0] / math.sqrt(tints[1] * tints[2])


@compiled
def _textures(pairs: Singles, out: Floats) -> None:
    """How the slopes agree: overall, cell by cell, and in the better half, which cover leaves alone."""
    side = PICTURE_SIDE // _CELL + 1
    cells = np.zeros((side * side, 4))
    both = ours = theirs = count = stray = 0.0
    for row in range(PICTURE_SIDE - 1):
        for column in range(PICTURE_SIDE - 1):
            if not (
                pairs[row, column, 6]
                and pairs[row + 1, column + 1, 6]
                and pairs[row + 1, column, 6]
                and pairs[row, column + 1, 6]
            ):
                continue
            dot = own = seen = 0.0
            for k in range(3):
                a, b = (
                    pairs[row + 1, column + 1, k] - pairs[row, column, k],
                    pairs[row + 1, column, k] - pairs[row, column + 1, k],
                )
                c, d = (
                    pairs[row + 1, column + 1, 3 + k] - pairs[row, column, 3 + k],
                    pairs[row + 1, column, 3 + k] - pairs[row, column + 1, 3 + k],
                )
                dot, own, seen = dot + a * c + b * d, own + a * a + b * b, seen + c * c + d * d
            first, second = 1 / (own + 0.002), 1 / (seen + 0.005)
            dot, own, seen = dot * math.sqrt(first * second), own * first, seen * second
            both, ours, theirs, count, stray = (
                both + dot,
                ours + own,
                theirs + seen,
                count + 1,
                stray + seen**2 * (1 - own) ** 2,
            )
            cell = cells[row // _CELL * side + column // _CELL]
            cell[0], cell[1], cell[2], cell[3] = cell[0] + dot, cell[1] + own, cell[2] + seen, cell[3] + 1
    cells = cells[cells[:, 3] > 8]
    local = np.sort(cells[:, 0] / (np.sqrt(cells[:, 1] * cells[:, 2]) + 0.05 * cells[:, 3]))
    out[0], out[1] = both / (math.sqrt(ours * theirs) + 2), both / math.sqrt(ours + 4) / 10
    out[2], out[3], out[4] = ours / (count + 1), theirs / (count + 1), stray / (count + 1)
    out[5], out[6] = (
        local[len(local) // 2 :].sum() / (len(local) / 2 + 1),
        local[: len(local) // 2].sum() / (len(local) / 2 + 1),
    )


@compiled
def pixel_fits(
    placements: Floats,
    turns: Floats,
    pictures: Pixels,
    depths: NDArray[np.int8],
    usual: float,
    photo: Singles,
    window: Floats,
) -> Floats:
    """(N, 17): ten measures of colour and seven of texture."""
    fits, change, at = np.zeros((len(placements), 17)), np.empty((3, 3)), np.empty(4)
    for index, placement in enumerate(placements):
        view = nearest_view(turns, placement, change)
        at[0], at[1] = (placement[X] - window[0]) / window[2], (placement[Y] - window[1]) / window[2]
        at[2], at[3] = placement[RADIUS] / window[2], placement[PERSPECTIVE]
        pairs = _lifted(pictures[view], depths[view], change, at, usual, photo)
        _colours(pairs, fits[index, :10])
        _textures(pairs, fits[index, 10:])
    return fits
