"""Pictures of meshes: a pinhole camera, a lamp and a noisy sensor. All colours are RGB."""

from dataclasses import dataclass
from statistics import NormalDist

import cv2
import numpy as np

import station.compiling  # noqa: F401
from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, centre_of, rotation
from station.simulators import raster
from station.simulators.mesh import Mesh
from station.simulators.raster import SAMPLES, TABLE_SIZE, Floats32
from station.simulators.textures import GAMMA, Picture

_DISTANCE_RADII = 6.5
_SPHERE_SHARE = 0.68  # Of the frame's short side. The object in it spans about 60 %, and less when end on.

# Indexed by the square root of the light, which keeps the steps small in the shadows.
_RESPONSE = (255 * np.linspace(0, 1, TABLE_SIZE) ** (2 / GAMMA) + 0.5).astype(np.float32)
_NORMAL = np.array([NormalDist().inv_cdf((index + 0.5) / TABLE_SIZE) for index in range(TABLE_SIZE)], np.float32)


@dataclass(frozen=True)
class Lighting:
    key: tuple[float, float, float]
    """The direction towards the lamp, in the camera's axes: x right, y down, z forward."""
    power: float
    """The lamp's light on a white surface that faces it; 1 fills the sensor."""
    ambient: float
    """The light that reaches every surface."""
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)


BRIGHT = Lighting((0.45, -0.55, -0.7), 0.7, 0.4)
DARK = Lighting((-0.45, -0.45, -0.75), 0.32, 0.24)
MIDDLE = Lighting((0.05, -0.65, -0.75), 0.5, 0.33)
"""For test photos: between the capture's two lights, and the same as neither."""


@dataclass(frozen=True, eq=False)
class Layer:
    colour: Floats32
    """(H, W, 3) linear light, already multiplied by `cover`."""
    cover: Floats32
    """(H, W): the share of each pixel that the object hides."""

    def over(self, background: Floats32) -> Floats32:
        """The linear picture of this layer in front of `background`."""
        return self.colour + (1 - self.cover)[..., None] * background


def render(mesh: Mesh, camera_from_object: Floats, intrinsics: Intrinsics, lighting: Lighting) -> Layer:
    """What an ideal lens sees of `mesh`, for a 3 x 4 transform in millimetres. Distortion is not applied."""
    size = (intrinsics.height, intrinsics.width)
    layer = Layer(np.zeros((*size, 3), np.float32), np.zeros(size, np.float32))
    points = _transform(intrinsics.matrix @ camera_from_object, mesh.points)
    left, top, right, bottom = _window(points, intrinsics)
    samples_from_pixels = np.array([[SAMPLES, 0, 0], [0, SAMPLES, 0], [0, 0, 1]], np.float64)
    samples_from_pixels[:2, 2] = SAMPLES * (0.5 - np.array([left, top])) - 0.5
    seen = np.full((SAMPLES * (bottom - top), SAMPLES * (right - left)), -1, np.int32)
    edges = np.empty((len(mesh.faces), 10))
    raster.find_nearest(
        _transform(samples_from_pixels, points), mesh.faces, edges, np.zeros(seen.shape, np.float32), seen
    )
    light = _light_on(mesh, camera_from_object, lighting)
    raster.shade(
        seen, edges, mesh.surface, mesh.face_pictures, *mesh.atlas, light, left, top, layer.colour, layer.cover
    )
    return layer


def outline(mesh: Mesh, map_from_object: Floats, side: int) -> Floats32:
    """A square map, 1 where the mesh lands under a 2 x 4 parallel projection and 0 elsewhere."""
    points = _transform(np.vstack([map_from_object, (0, 0, 0, 1)]), mesh.points)
    seen = np.full((side, side), -1, np.int32)
    raster.find_nearest(points, mesh.faces, np.empty((len(mesh.faces), 10)), np.zeros(seen.shape, np.float32), seen)
    return (seen >= 0).astype(np.float32)


def _transform(matrix: Floats, points: Floats) -> Floats:
    # Not `@`: on a large mesh that starts BLAS's threads, which stall on a busy machine.
    return np.asarray(cv2.transform(points[None], matrix)[0], np.float64)


def _window(points: Floats, intrinsics: Intrinsics) -> list[int]:
    """Left, top, right and bottom of the pixels that homogeneous (N, 3) points can reach."""
    size = [intrinsics.width, intrinsics.height]
    x, y, depth = points.T
    if depth.min() <= 0:
        return [0, 0, *size]
    pixels = np.array([x / depth, y / depth])
    return [int(edge) for edge in np.clip([pixels.min(1), pixels.max(1) + 2], 0, size).flat]


def _light_on(mesh: Mesh, camera_from_object: Floats, lighting: Lighting) -> Floats:
    key = _direction(np.array(lighting.key))
    highlight = _direction(key - _direction(camera_from_object @ (*mesh.centre, 1)))
    directions = np.array([key, highlight]) @ camera_from_object[:, :3]
    return np.vstack([directions, np.outer([lighting.power, lighting.ambient], lighting.tint)])


def _direction(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def expose(linear: Floats32, rng: np.random.Generator, *, noise: float = 1.5) -> Picture:
    """The sensor's 8-bit picture of linear light, with normal noise whose deviation is `noise` grey values."""
    picture = np.empty(linear.shape, np.uint8)
    values = np.ascontiguousarray(linear, np.float32).ravel()
    raster.develop(
        values, _RESPONSE, np.float32(noise) * _NORMAL, rng.integers(2**64, dtype=np.uint64), picture.ravel()
    )
    return picture


def framing(mesh: Mesh, width: int, height: int) -> tuple[Intrinsics, float]:
    """A lens, and a distance in millimetres from `mesh.centre`, at which the object fits the frame from every side."""
    focal = _SPHERE_SHARE * min(width, height) / 2 * (_DISTANCE_RADII**2 - 1) ** 0.5
    cx, cy = centre_of(width, height).tolist()
    return Intrinsics(width=width, height=height, fx=focal, fy=focal, cx=cx, cy=cy), _DISTANCE_RADII * mesh.radius


def orbit(mesh: Mesh, phi_x: float, phi_y: float, distance_mm: float) -> Floats:
    """`camera_from_object` for a camera that looks at `mesh.centre` from this elevation and table angle."""
    return placed(mesh, rotation(phi_x, phi_y), np.array([0, 0, distance_mm]))


def placed(mesh: Mesh, turn: Floats, centre_mm: Floats) -> Floats:
    """`camera_from_object` with the rotation `turn`, and `mesh.centre` at this point of the camera's axes."""
    return np.column_stack([turn, centre_mm - turn @ mesh.centre])
