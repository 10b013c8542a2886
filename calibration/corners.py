"""Roughly known corners, placed to a small fraction of a pixel."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from station.calibration.boards import MARKER_CORNERS
from station.calibration.pose import Floats

Grey = NDArray[np.uint8]
Flags = NDArray[np.bool_]

_ALONG, _ACROSS = 9, 7
_MOST_ASYMMETRY = 0.32
"""Of a corner's contrast. More means that something covers it, or that glare lies on it."""


def smoothed(grey: Grey) -> NDArray[np.float32]:
    """Blurred enough for interpolation between pixels to be true."""
    return np.asarray(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8), np.float32)


def within(grey: Grey, side: int) -> Grey:
    if (factor := side / max(grey.shape)) >= 1:
        return grey
    size = [max(1, round(length * factor)) for length in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)


def rescaled(pixels: Floats, source: Grey, target: Grey) -> Floats:
    return np.asarray((pixels + 0.5) * np.divide(target.shape, source.shape)[::-1] - 0.5)


def evened(grey: Grey) -> Grey:
    """With glare, flicker bands and greyish blacks evened out."""
    image, window = smoothed(grey), (max(grey.shape) // 12 | 1,) * 2
    detail = image - cv2.blur(image, window)
    return np.asarray(np.clip(128 + 90 * detail / (cv2.blur(np.abs(detail), window) + 4), 0, 255), np.uint8)


def sample(image: NDArray[np.float32], at: Floats) -> Floats:
    return np.asarray(map_coordinates(image, [at[..., 1], at[..., 0]], np.float64, order=1, mode="nearest"))


def local_maps(known: Floats, pixels: Floats, at: Floats) -> Floats:
    """(N, 3, 3) homographies from offsets round each `at`, in squares, to pixels.

    Each trusts its nearest known points most, and so follows the lens's distortion.
    """
    middle, size = pixels.mean(axis=0), pixels.std(axis=0).max()
    seen = (pixels - middle) / size
    offsets = known[None] - at[:, None]
    weights = _nearness(offsets)
    plane = np.concatenate([offsets, np.ones_like(offsets[..., :1])], axis=2)
    zero = np.zeros_like(plane)
    rows = [np.dstack([plane, zero, -seen[:, :1] * plane]), np.dstack([zero, plane, -seen[:, 1:] * plane])]
    normal = sum((row * weights[..., None]).transpose(0, 2, 1) @ row for row in rows)
    maps = np.linalg.eigh(normal)[1][..., 0].reshape(-1, 3, 3)
    return np.asarray(np.array([[size, 0, middle[0]], [0, size, middle[1]], [0, 0, 1]]) @ maps)


def mapped(maps: Floats, offsets: Floats) -> Floats:
    """(N, M, 2) pixels of M offsets under N homographies."""
    points = np.column_stack([offsets, np.ones(len(offsets))]) @ maps.transpose(0, 2, 1)
    return np.asarray(points[..., :2] / points[..., 2:])


def _bends(known: Floats, pixels: Floats, at: Floats, maps: Floats, offsets: Floats) -> Floats:
    """(N, M, 2) pixels by which the lens curves each offset away from its homography, alike for its opposite."""
    around = known[None] - at[:, None]
    points = np.dstack([around, np.ones(around.shape[:2])]) @ maps.transpose(0, 2, 1)
    terms = np.dstack([_squared(around), around, np.ones(around.shape[:2])])
    weighted = (terms * _nearness(around)[..., None]).transpose(0, 2, 1)
    curves = np.linalg.solve(
        weighted @ terms + 0.003 * np.eye(6), weighted @ (pixels - points[..., :2] / points[..., 2:])
    )
    return np.asarray(_squared(offsets) @ curves[:, :3])


def _squared(offsets: Floats) -> Floats:
    return offsets[..., [0, 0, 1]] * offsets[..., [0, 1, 1]]


def _nearness(offsets: Floats) -> Floats:
    return np.asarray(1 / (1 + (offsets**2).sum(axis=2)) ** 3)


def refine_crossings(
    image: NDArray[np.float32], known: Floats, pixels: Floats, wanted: Floats, clear: float
) -> tuple[Floats, Flags]:
    """Where four squares meet, and whether each was clearly seen.

    `known` points, seen at `pixels`, guide the search for the `wanted`. These and `clear`, the width of plain paper
    beside an edge, are in squares.

    The pattern is the same half a turn round its corner. Blur, tone curve and spreading ink all keep that symmetry,
    so its centre is free of their bias.
    """
    along, across = np.meshgrid(np.linspace(0.03, 0.42, _ALONG), np.linspace(-1, 1, _ACROSS) * min(clear, 0.14))
    arm = np.column_stack([along.ravel(), across.ravel()])
    offsets = np.concatenate([arm, arm[:, ::-1]])
    maps = local_maps(known, pixels, wanted)
    start = mapped(maps, np.zeros((1, 2)))
    pairs = np.stack([mapped(maps, offsets), mapped(maps, -offsets)]) + _bends(known, pixels, wanted, maps, offsets)
    shift = np.zeros_like(start)
    for _ in range(6):
        at = pairs + shift
        values = sample(image, at)
        slopes = [sample(image, at + step) - sample(image, at - step) for step in np.eye(2) / 2]
        # Two more unknowns take up light that falls off across the corner.
        design = np.dstack([*(s[0] - s[1] for s in slopes), values.mean(axis=0)[..., None] * offsets])
        normal = design.transpose(0, 2, 1) @ design + 1e-6 * np.eye(4)
        difference = (values[1] - values[0])[..., None]
        step = np.linalg.solve(normal, design.transpose(0, 2, 1) @ difference)
        shift += np.clip(step[:, None, :2, 0], -2, 2)
        if np.abs(step[:, :2]).max() < 0.003:
            break
    asymmetry = np.sqrt(((difference - design @ step) ** 2).mean(axis=(1, 2)))
    contrast = 2 * np.abs((values * np.sign(offsets.prod(axis=1))).mean(axis=(0, 2)))
    reach = np.linalg.norm(pairs[0] - start, axis=2).max(axis=1)
    inside = ((at >= 0) & (at <= np.array(image.shape[::-1]) - 1)).all(axis=(0, 2, 3))
    settled = (np.abs(step[:, :2, 0]).max(axis=1) < 0.05) & (np.linalg.norm(shift[:, 0], axis=1) < reach / 2)
    return (start + shift)[:, 0], inside & settled & (contrast > 2) & (asymmetry < _MOST_ASYMMETRY * contrast)


def refine_marker(image: NDArray[np.float32], corners: Floats, cells: int) -> Floats:
    """(4, 2) crossings of lines fitted to a marker's sides. Blur rounds its corners off, but leaves its sides."""
    for _ in range(2):
        to_pixels = cv2.getPerspectiveTransform(MARKER_CORNERS.astype(np.float32), corners.astype(np.float32))
        lines = []
        for a, b in zip(MARKER_CORNERS, np.roll(MARKER_CORNERS, -1, axis=0), strict=True):
            along = a + np.linspace(0.12, 0.88, 20)[:, None] * (b - a)
            inner, outer = (
                mapped(np.asarray(to_pixels, np.float64)[None], along + (a + b) * s / cells)[0] for s in (-0.6, 0.6)
            )
            lines.append(_edge(image, inner, outer))
        crossings = np.cross(np.roll(lines, 1, axis=0), lines)
        corners = crossings[:, :2] / crossings[:, 2:]
    return corners


def _edge(image: NDArray[np.float32], inner: Floats, outer: Floats) -> Floats:
    """The line on which profiles from `inner` to `outer` turn from dark to light."""
    steps = np.linspace(0, 1, 17)
    profiles = sample(image, inner[:, None] + steps[:, None] * (outer - inner)[:, None])
    rise = np.maximum(np.diff(profiles, axis=1), 0) ** 2 + 1e-9
    points = inner + (rise @ (steps[1:] + steps[:-1]) / 2 / rise.sum(axis=1))[:, None] * (outer - inner)
    dx, dy, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_HUBER, 0.15, 0.001, 0.001).ravel().astype(float)
    return np.array([dy, -dx, dx * y - dy * x])
