"""Painted surfaces from which objects are put together. Lengths are millimetres, and z is up."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from station.calibration.pose import Floats
from station.simulators.textures import Picture

_SEGMENTS = 40


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles that share one picture."""

    corners: Floats
    """(triangle, corner, xyz)."""
    uv: Floats
    """(triangle, corner, 2): the place in the picture, 0 to 1 from its top left. The picture repeats beyond."""
    picture: Picture
    colours: Floats = field(default_factory=lambda: np.ones(3))
    """Linear RGB that multiplies the picture: one for the part, or one a corner."""

    def moved(self, x: float, y: float, z: float) -> "Part":
        return replace(self, corners=np.add(self.corners, (x, y, z)))

    def turned(self, axis: str, angle_deg: float) -> "Part":
        """Turned about the axis "x", "y" or "z", counter-clockwise as seen from its tip."""
        first, second = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
        plane = (self.corners[..., first] + 1j * self.corners[..., second]) * np.exp(1j * np.radians(angle_deg))
        corners = self.corners.copy()
        corners[..., first], corners[..., second] = plane.real, plane.imag
        return replace(self, corners=corners)

    def stretched(self, x: float, y: float, z: float) -> "Part":
        return replace(self, corners=self.corners * (x, y, z))

    def printed_from_above(self) -> "Part":
        """With the picture laid flat over it, which suits lids and domes better than wrapping does."""
        flat = self.corners[..., :2] * (1, -1)
        return replace(self, uv=(flat - flat.min((0, 1))) / np.ptp(flat, axis=(0, 1)))


def sheet(grid: ArrayLike, picture: Picture) -> Part:
    """The surface through a (row, column, xyz) grid of points, with the picture's top along the first row."""
    points = np.asarray(grid, np.float64)
    down = np.cumsum([0, *np.linalg.norm(np.diff(points, axis=0), axis=2).mean(1)])
    # Stop short of the picture's edges, where it would blend with the opposite one.
    uv = np.stack(np.meshgrid(np.linspace(0, 1, points.shape[1]), down / down[-1]), axis=2) * 0.99 + 0.005
    return Part(_triangles(points), _triangles(uv), picture)


def _triangles(grid: Floats) -> Floats:
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, grid.shape[2])


def smooth(points: ArrayLike, rounds: int = 2) -> Floats:
    """A line with its corners cut off (Chaikin's scheme); the ends stay."""
    line = np.asarray(points, np.float64)
    for _ in range(rounds):
        cuts = np.stack([0.75 * line[:-1] + 0.25 * line[1:], 0.25 * line[:-1] + 0.75 * line[1:]], axis=1)
        line = np.vstack([line[:1], cuts.reshape(-1, line.shape[1])[1:-1], line[-1:]])
    return line


def lathe(profile: ArrayLike, picture: Picture, segments: int = _SEGMENTS) -> Part:
    """A profile of (radius, z), given from the top down, spun about z. The picture's middle faces -y."""
    radius, z = np.asarray(profile, np.float64).T[..., None]
    angles = np.linspace(0, 2 * np.pi, segments + 1)
    return sheet(np.stack(np.broadcast_arrays(-radius * np.sin(angles), radius * np.cos(angles), z), axis=2), picture)


def ball(radius: float, picture: Picture) -> Part:
    angles = np.linspace(0, np.pi, 13)
    return lathe(radius * np.column_stack([np.sin(angles), np.cos(angles)]), picture, 24)


def tube(path: ArrayLike, radius: float, picture: Picture) -> Part:
    """A round bar with open ends, along a path of (x, z) in the plane y = 0."""
    centres = np.insert(np.asarray(path, np.float64), 1, 0, axis=1)
    across = np.cross(np.gradient(centres, axis=0), (0, 1, 0))
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, 13)[:, None]
    return sheet(centres[:, None] + radius * (np.cos(angles) * across[:, None] + np.sin(angles) * (0, 1, 0)), picture)


def slab(outline: ArrayLike, depth: float, front: Picture, back: Picture, edges: list[Picture]) -> list[Part]:
    """A convex outline of (x, z), clockwise as seen from -y, given a depth along y.

    The strip that follows each corner takes the next of `edges`, which repeat when they run out.
    """
    ring = np.asarray(outline, np.float64)
    near, far = (np.insert(ring, 1, y, axis=1) for y in (-depth / 2, depth / 2))
    fan = np.array([(0, index + 1, index) for index in range(1, len(ring) - 1)])
    uv = (ring - ring.min(0)) / np.ptp(ring, axis=0) * 0.99 + 0.005
    parts = [Part(near[fan], np.abs(uv - (0, 1))[fan], front), Part(far[fan[:, ::-1]], 1 - uv[fan[:, ::-1]], back)]
    for index in range(len(ring)):
        ends = [(index + 1) % len(ring), index]
        strip = np.stack([far[ends], near[ends]], axis=1)
        if ring[ends[0], 1] < ring[ends[1], 1]:
            strip = strip[::-1, ::-1]  # Keeps the picture upright on the way down.
        parts.append(sheet(strip, edges[index % len(edges)]))
    return parts


def rectangle(left: float, bottom: float, right: float, top: float) -> Floats:
    """An outline for `slab`, whose edges are then left, top, right and bottom."""
    return np.array([(left, bottom), (left, top), (right, top), (right, bottom)], np.float64)
