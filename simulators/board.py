"""Printed boards and loose markers as a camera sees them, true to a small fraction of a pixel."""

from functools import lru_cache

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from station.calibration.boards import Board
from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats

_PAPER, _INK, _BACKDROP = 0.85, 0.08, 0.35
"""Shades, from 0 to 1."""
_NOISE = 2.0
"""In grey levels."""

Plane = NDArray[np.float32]


def draw_board(board: Board, camera_from_board: Floats, intrinsics: Intrinsics, marker: int = 0) -> tuple[Plane, Plane]:
    """(H, W) shade times cover, and cover, for laying over a scene. For loose markers, the one named."""
    shade, cover = np.zeros((2, intrinsics.height, intrinsics.width), np.float32)
    rotation, shift = camera_from_board[:3, :3], camera_from_board[:3, 3]
    if rotation[:, 2] @ shift < -1e-9:  # It faces the camera.
        board_from_ray = np.linalg.inv(np.column_stack([rotation[:, :2], shift]))
        _paint(_rays(intrinsics), board_from_ray, *_cells(board, marker), shade, cover)
    return shade, cover


def photograph_board(
    board: Board,
    camera_from_board: Floats,
    intrinsics: Intrinsics,
    *,
    blur_px: float = 0.7,
    rng: np.random.Generator | None = None,
) -> NDArray[np.uint8]:
    """A grey picture, for a 4 x 4 transform in millimetres. With `rng` it has noise."""
    shade, cover = draw_board(board, camera_from_board, intrinsics)
    levels = 255 * cv2.GaussianBlur(_BACKDROP * (1 - cover) + shade, (0, 0), blur_px)
    if rng is not None:
        levels = levels + _NOISE * rng.standard_normal(levels.shape, np.float32)
    return np.asarray(np.clip(np.rint(levels), 0, 255), np.uint8)


@lru_cache(maxsize=2)
def _rays(intrinsics: Intrinsics) -> Floats:
    """(H + 1, W + 1, 2): where the pixels' corners look, at a depth of 1."""
    grid = np.dstack(np.meshgrid(np.arange(intrinsics.width + 1.0), np.arange(intrinsics.height + 1.0))) - 0.5
    seen = (grid - (intrinsics.cx, intrinsics.cy)) / (intrinsics.fx, intrinsics.fy)
    return np.asarray(_undistorted(seen, *intrinsics.terms[4:]))


@numba.njit(cache=True, nogil=True)
def _undistorted(seen: Floats, k1: float, k2: float, p1: float, p2: float, k3: float) -> Floats:
    rays = np.empty_like(seen)
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            x, y = u, v = seen[row, column, 0], seen[row, column, 1]
            for _ in range(16):
                r2 = x * x + y * y
                radial = max(1 + r2 * (k1 + r2 * (k2 + r2 * k3)), 0.1)
                dx, dy = 2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
                x, y = (u - dx) / radial, (v - dy) / radial
            rays[row, column, 0], rays[row, column, 1] = x, y
    return rays


@lru_cache(maxsize=64)
def _cells(board: Board, marker: int) -> tuple[Floats, Floats, Floats]:
    """The paper cut along every edge of its ink: the cuts in x, those in y, and the cells' shades."""
    ink = board.ink(marker).round(9)
    paper = ink[:, 2:].max(axis=0) + (board.square_mm / 2 or board.marker_mm / 4)
    xs, ys = (np.unique([*ink[:, axis::2].ravel(), -paper[axis], paper[axis]]) for axis in (0, 1))
    shades = np.full((len(xs) - 1, len(ys) - 1), _PAPER)
    for (x0, x1), (y0, y1) in zip(np.searchsorted(xs, ink[:, ::2]), np.searchsorted(ys, ink[:, 1::2]), strict=True):
        shades[x0:x1, y0:y1] = _INK
    return xs, ys, shades


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _paint(rays: Floats, h: Floats, xs: Floats, ys: Floats, shades: Floats, shade: Plane, cover: Plane) -> None:
    """Each pixel is the exact mean of the paper over a box of its own footprint's spread."""
    u, v = rays[:, :, 0], rays[:, :, 1]
    i = j = 0
    for r in range(shade.shape[0]):
        for c in range(shade.shape[1]):
            ray_u, ray_v = (u[r, c] + u[r + 1, c + 1]) / 2, (v[r, c] + v[r + 1, c + 1]) / 2
            w = h[2, 0] * ray_u + h[2, 1] * ray_v + h[2, 2]
            x = (h[0, 0] * ray_u + h[0, 1] * ray_v + h[0, 2]) / w
            y = (h[1, 0] * ray_u + h[1, 1] * ray_v + h[1, 2]) / w
            if not (w > 0 and abs(x) < 1.2 * xs[-1] and abs(y) < 1.2 * ys[-1]):
                continue
            du, dv = u[r, c + 1] - u[r, c], v[r + 1, c] - v[r, c]
            half_x = np.sqrt(((h[0, 0] - x * h[2, 0]) * du) ** 2 + ((h[0, 1] - x * h[2, 1]) * dv) ** 2) / (2 * w)
            half_y = np.sqrt(((h[1, 0] - y * h[2, 0]) * du) ** 2 + ((h[1, 1] - y * h[2, 1]) * dv) ** 2) / (2 * w)
            i, j = _cell_at(xs, x - half_x, i), _cell_at(ys, y - half_y, j)
            for a in range(i, len(xs) - 1):
                across = min(xs[a + 1], x + half_x) - max(xs[a], x - half_x)
                if across <= 0:
                    break
                for b in range(j, len(ys) - 1):
                    up = min(ys[b + 1], y + half_y) - max(ys[b], y - half_y)
                    if up <= 0:
                        break
                    share = across * up / (4 * half_x * half_y)
                    shade[r, c] += share * shades[a, b]
                    cover[r, c] += share


@numba.njit(cache=True)
def _cell_at(cuts: Floats, value: float, guess: int) -> int:
    while guess > 0 and cuts[guess] > value:
        guess -= 1
    while guess < len(cuts) - 2 and cuts[guess + 1] <= value:
        guess += 1
    return guess
