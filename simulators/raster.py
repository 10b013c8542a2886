"""The renderer's compiled loops: which triangle each sample sees, its colour, and the sensor's response.

Triangles stay in homogeneous pixel coordinates (Olano and Greer, 1997). That gives true perspective, and one that
reaches behind the camera needs no clipping.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.simulators.textures import TEXEL_WHITE

Floats32 = NDArray[np.float32]
Indices = NDArray[np.int32]

SAMPLES = 2
"""Along each side of a pixel."""
_TABLE_BITS = 12
TABLE_SIZE = 2**_TABLE_BITS

_GLOSS = 0.15


@numba.njit(cache=True, nogil=True, error_model="numpy")
def find_nearest(points: Floats, faces: Indices, edges: Floats, nearness: Floats32, seen: Indices) -> None:
    """Fill `seen` with the face that each sample sees, and `nearness` with 1 / depth.

    `points` are (x * depth, y * depth, depth), in samples. `edges` receives, for each face in view, three linear
    functions of the sample's place that are proportional to the weights of its corners, and its determinant.
    """
    height, width = seen.shape
    for face in range(len(faces)):
        top, bottom, behind = math.inf, -math.inf, 0
        for corner in range(3):
            point = faces[face, corner]
            if points[point, 2] > 0:
                row = points[point, 1] / points[point, 2]
                top, bottom = min(top, row), max(bottom, row)
            else:
                top, bottom, behind = -math.inf, math.inf, behind + 1
        if behind == 3 or bottom < 0 or top > height:
            continue
        for corner in range(3):
            p, q = faces[face, (corner + 1) % 3], faces[face, (corner + 2) % 3]
            edges[face, 3 * corner] = points[p, 1] * points[q, 2] - points[p, 2] * points[q, 1]
            edges[face, 3 * corner + 1] = points[p, 2] * points[q, 0] - points[p, 0] * points[q, 2]
            edges[face, 3 * corner + 2] = points[p, 0] * points[q, 1] - points[p, 1] * points[q, 0]
        a0, b0, c0, a1, b1, c1, a2, b2, c2, _ = edges[face]
        first = faces[face, 0]
        determinant = edges[face, 9] = a0 * points[first, 0] + b0 * points[first, 1] + c0 * points[first, 2]
        if determinant == 0 or faces[face, 1] == first or faces[face, 2] == first:
            continue
        side, inverse = math.copysign(1.0, determinant), 1 / determinant
        slope = (a0 + a1 + a2) * inverse
        for y in range(math.ceil(max(top, 0.0)), math.floor(min(bottom, height - 1.0)) + 1):
            # Neighbours compute the same crossing of their shared edge, to the bit, so no sample falls between them.
            left, right = 0.0, width - 1.0
            for a, offset in ((a0, b0 * y + c0), (a1, b1 * y + c1), (a2, b2 * y + c2)):
                if a * side > 0:
                    left = max(left, -offset / a)
                elif a * side < 0:
                    right = min(right, -offset / a)
                elif offset * side < 0:
                    right = -1.0
            if left > right:
                continue
            start = ((b0 + b1 + b2) * y + c0 + c1 + c2) * inverse
            for x in range(math.ceil(left), math.floor(right) + 1):
                if start + slope * x > nearness[y, x]:
                    nearness[y, x] = start + slope * x
                    seen[y, x] = face


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def shade(
    seen: Indices,
    edges: Floats,
    surface: Floats32,
    face_pictures: Indices,
    texels: NDArray[np.uint16],
    levels: NDArray[np.int64],
    light: Floats,
    left: int,
    top: int,
    colour: Floats32,
    cover: Floats32,
) -> None:
    """Add what the samples see to the frame, from its pixel (left, top). A face is shaded once a pixel.

    The rows of `light` are the directions of the lamp and of its highlight, in the object's axes, then the RGB of
    the lamp and of the ambient light.
    """
    here = np.empty(8)
    for row in range(seen.shape[0] // SAMPLES):
        for column in range(seen.shape[1] // SAMPLES):
            done = 0
            for sample in range(SAMPLES**2):
                face = seen[row * SAMPLES + sample // SAMPLES, column * SAMPLES + sample % SAMPLES]
                if face < 0 or done >> sample & 1:
                    continue
                # The mean of its samples is inside the face, which the pixel's centre need not be.
                x, y, count = 0.0, 0.0, 0
                for other in range(sample, SAMPLES**2):
                    other_x, other_y = column * SAMPLES + other % SAMPLES, row * SAMPLES + other // SAMPLES
                    if seen[other_y, other_x] == face:
                        x, y, count, done = x + other_x, y + other_y, count + 1, done | 1 << other
                w0 = edges[face, 0] * x + edges[face, 1] * y + edges[face, 2] * count
                w1 = edges[face, 3] * x + edges[face, 4] * y + edges[face, 5] * count
                w2 = edges[face, 6] * x + edges[face, 7] * y + edges[face, 8] * count
                scale = 1 / (w0 + w1 + w2)
                for k in range(8):
                    here[k] = (w0 * surface[face, 0, k] + w1 * surface[face, 1, k] + w2 * surface[face, 2, k]) * scale

                # Both sides of a face are lit alike: the inside of a cup or an open scan is seen too.
                outward = -math.copysign(1.0, edges[face, 9])
                outward /= math.sqrt(here[0] ** 2 + here[1] ** 2 + here[2] ** 2 + 1e-12)
                matt = max(0.0, outward * (here[0] * light[0, 0] + here[1] * light[0, 1] + here[2] * light[0, 2]))
                gloss = max(0.0, outward * (here[0] * light[1, 0] + here[1] * light[1, 1] + here[2] * light[1, 2]))
                gloss = _GLOSS * gloss**32

                # The level at which a pixel covers about one texel; the factor is the Jacobian of the projection.
                u1, v1 = surface[face, 1, 3] - surface[face, 0, 3], surface[face, 1, 4] - surface[face, 0, 4]
                u2, v2 = surface[face, 2, 3] - surface[face, 0, 3], surface[face, 2, 4] - surface[face, 0, 4]
                footprint = abs((u1 * v2 - u2 * v1) * (edges[face, 9] * SAMPLES) ** 2 * (scale * count) ** 3)
                picture, level = face_pictures[face], 0
                while (
                    level + 1 < levels.shape[1]
                    and footprint * levels[picture, level, 1] * levels[picture, level, 2] > 2
                ):
                    level += 1
                first, width, height = levels[picture, level, 0], levels[picture, level, 1], levels[picture, level, 2]
                u = min(max((here[3] - np.floor(here[3])) * width - 0.5, 0.0), width - 1.0)
                v = min(max((here[4] - np.floor(here[4])) * height - 0.5, 0.0), height - 1.0)
                texel = first + int(v) * width + int(u)
                across, down = u - int(u), v - int(v)
                beside, below = int(across > 0), width * int(down > 0)

                share = count / SAMPLES**2
                cover[top + row, left + column] += share
                for k in range(3):
                    upper = (1 - across) * texels[texel, k] + across * texels[texel + beside, k]
                    lower = (1 - across) * texels[texel + below, k] + across * texels[texel + below + beside, k]
                    paint = (upper + down * (lower - upper)) * here[5 + k] / TEXEL_WHITE
                    reflected = paint * (light[3, k] + matt * light[2, k]) + gloss * light[2, k]
                    colour[top + row, left + column, k] += share * reflected


@numba.njit(cache=True, nogil=True)
def develop(linear: Floats32, response: Floats32, noise: Floats32, state: np.uint64, out: NDArray[np.uint8]) -> None:
    """Fill `out` with the `response` at the square root of each value, plus a random entry of `noise`."""
    zero, one, white, last = np.float32(0), np.float32(1), np.float32(255), np.float32(TABLE_SIZE - 1)
    for index in range(len(linear)):
        # Knuth's linear congruential generator: NumPy's normal numbers would cost more than the rendering.
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        value = min(linear[index], one) if linear[index] > zero else zero
        grey = response[np.uint32(np.sqrt(value) * last)] + noise[state >> np.uint64(64 - _TABLE_BITS)]
        out[index] = np.uint8(min(max(grey, zero), white))
