"""The whole picture on a rig: backdrop, table, object and shadows, through a real lens. And the true mask."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats
from station.simulators import scenery
from station.simulators.mesh import Mesh
from station.simulators.raster import Floats32
from station.simulators.render import BRIGHT, Layer, Lighting, outline, render
from station.simulators.textures import Colour

BACKDROPS: dict[str, Colour] = {
    "black": (16, 16, 17),
    "white": (236, 236, 234),
    "grey": (128, 128, 130),
    "green": (52, 150, 84),
    "blue": (50, 90, 170),
}
TABLES: dict[str, Colour] = {
    "black": (44, 44, 46),
    "white": (222, 222, 220),
    "grey": (150, 150, 150),
    "wood": (176, 132, 88),
}

_SHADOW_SIDE = 192
_SHADOW_REACHES = 3.5
"""How far the shadow map goes from the axis, in units of the object's own reach."""
_PENUMBRA = 1.0  # In cells of that map.
_CONTACT = 0.35
"""The share of the ambient light that is lost under the object."""


@dataclass(frozen=True, eq=False)
class Sight:
    linear: Floats32
    """(H, W, 3) light on the sensor, for `render.expose`."""
    mask: NDArray[np.bool_]
    """(H, W): where the object covers half of the pixel or more."""


@dataclass(frozen=True, kw_only=True)
class Studio:
    """The lamps move with the camera. The object casts shadows on table and backdrop, but not on itself."""

    backdrop: Colour = BACKDROPS["black"]
    worn: bool = False
    """Whether the backdrop has creases and marks."""
    table: Colour | None = TABLES["black"]
    """With None the object turns on the backdrop's floor."""
    table_radius_mm: float = 90.0
    offset_mm: tuple[float, float] = (0.0, 0.0)
    """Where the object stands on the table."""
    seed: int = 0

    def view(
        self, mesh: Mesh | None, camera_from_table: Floats, intrinsics: Intrinsics, lamps: Mapping[Lighting, float]
    ) -> Sight:
        """`camera_from_table` is 3 x 4, in millimetres; the table's axes turn with it, and its top is z = 0.

        `lamps` gives each one's level, from 0 to 1.
        """
        camera_from_table = np.asarray(camera_from_table, np.float64)[:3]
        burning = {lighting: level for lighting, level in lamps.items() if level}
        linear = np.zeros((intrinsics.height, intrinsics.width, 3), np.float32)
        for lighting, level in burning.items():
            self._paint(linear, mesh, camera_from_table, intrinsics, dimmed(lighting, level))
        # The lens is focused on the object.
        linear = np.asarray(cv2.GaussianBlur(linear, (3, 3), 0.6), np.float32)
        if mesh is None:
            return Sight(linear, np.zeros(linear.shape[:2], np.bool_))
        camera_from_object = camera_from_table.copy()
        camera_from_object[:, 3] = camera_from_table @ (*self.offset_mm, 0, 1)
        layers = [
            through_lens(mesh, camera_from_object, intrinsics, dimmed(lighting, level))
            for lighting, level in (burning or {BRIGHT: 0.0}).items()
        ]
        cv2.multiply(linear, cv2.cvtColor(1 - layers[0].cover, cv2.COLOR_GRAY2RGB), linear)
        for layer in layers:
            linear += layer.colour
        return Sight(linear, layers[0].cover >= 0.5)

    def origin_mm(self, mesh: Mesh) -> Floats:
        """The origin of the object's poses, in the table's axes."""
        return np.asarray(np.add(mesh.centre, (*self.offset_mm, 0)), np.float64)

    @cached_property
    def _pictures(self) -> tuple[Floats32, Floats32]:
        rng = np.random.default_rng(self.seed)
        sweep = scenery.sweep_picture(self.backdrop, rng, worn=self.worn)
        return sweep, scenery.top_picture(self.table or self.backdrop, rng)

    def _paint(
        self, linear: Floats32, mesh: Mesh | None, camera_from_table: Floats, intrinsics: Intrinsics, lighting: Lighting
    ) -> None:
        table_from_camera = camera_from_table[:, :3].T
        # The camera's x axis stays level and keeps its bearing in the room, so it tells how far the table has turned.
        turn = -math.atan2(table_from_camera[1, 0], table_from_camera[0, 0])
        cos, sin = math.cos(turn), math.sin(turn)
        room = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ table_from_camera
        room_from_camera = np.column_stack([room, -room @ camera_from_table[:, 3] / self.table_radius_mm])
        key = np.divide(lighting.key, np.linalg.norm(lighting.key))
        light = np.vstack([room @ key, np.outer([lighting.power, lighting.ambient], lighting.tint)])
        shadows, span_mm = np.zeros((2, 2, 2), np.float32), 1.0
        if mesh is not None:
            span_mm = _SHADOW_REACHES * (mesh.radius + math.hypot(*self.offset_mm))
            cast = _shadow(mesh, self.offset_mm, table_from_camera @ key, span_mm, _PENUMBRA)
            shadows = np.dstack([cast, _contact_shadow(mesh, self.offset_mm, span_mm)])
        sweep, top = self._pictures
        has_table, span = self.table is not None, span_mm / self.table_radius_mm
        scenery.paint(_rays(intrinsics), room_from_camera, turn, sweep, top, has_table, light, shadows, span, linear)


def dimmed(lighting: Lighting, level: float) -> Lighting:
    return replace(lighting, power=lighting.power * level, ambient=lighting.ambient * level)


def _shadow(mesh: Mesh, offset_mm: tuple[float, float], towards_lamp: Floats, span_mm: float, blur: float) -> Floats32:
    slant = -towards_lamp[:2] / max(towards_lamp[2], 1e-3)
    map_from_object = np.column_stack([np.eye(2), slant, offset_mm]) * _SHADOW_SIDE / (2 * span_mm)
    map_from_object[:, 3] += (_SHADOW_SIDE - 1) / 2
    hidden = np.asarray(cv2.GaussianBlur(outline(mesh, map_from_object, _SHADOW_SIDE), (0, 0), blur), np.float32)
    hidden[[0, -1]] = hidden[:, [0, -1]] = 0
    return hidden


@lru_cache(maxsize=2)
def _contact_shadow(mesh: Mesh, offset_mm: tuple[float, float], span_mm: float) -> Floats32:
    return np.float32(_CONTACT) * _shadow(mesh, offset_mm, np.array([0.0, 0, 1]), span_mm, 3 * _PENUMBRA)


@lru_cache(maxsize=2)
def _rays(intrinsics: Intrinsics) -> Floats32:
    """(H, W, 2): the x / z and y / z that each pixel sees."""
    size = (intrinsics.width, intrinsics.height)
    distortion = intrinsics.terms[4:]
    rays = cv2.initInverseRectificationMap(intrinsics.matrix, distortion, np.eye(3), np.eye(3), size, cv2.CV_32FC2)[0]
    return np.asarray(rays, np.float32)


@lru_cache(maxsize=2)
def _ideal(intrinsics: Intrinsics) -> tuple[Intrinsics, Floats32]:
    """An ideal camera that sees all that this one does, and the place in its picture of each pixel."""
    places = _rays(intrinsics) * (intrinsics.fx, intrinsics.fy) + (intrinsics.cx, intrinsics.cy)
    size = np.array([intrinsics.width, intrinsics.height])
    low = np.floor(np.maximum(places.min(axis=(0, 1)), -size)) - 1
    width, height = (np.ceil(np.minimum(places.max(axis=(0, 1)), 2 * size)) + 2 - low).astype(int).tolist()
    cx, cy = intrinsics.cx - low[0], intrinsics.cy - low[1]
    ideal = replace(intrinsics, width=width, height=height, cx=cx, cy=cy, distortion=())
    return ideal, (places - low).astype(np.float32)


def through_lens(mesh: Mesh, camera_from_object: Floats, intrinsics: Intrinsics, lighting: Lighting) -> Layer:
    if not any(intrinsics.distortion):
        return render(mesh, camera_from_object, intrinsics, lighting)
    ideal, places = _ideal(intrinsics)
    layer = render(mesh, camera_from_object, ideal, lighting)
    across, down = cv2.split(places)
    colour, cover = (cv2.remap(part, across, down, cv2.INTER_LINEAR) for part in (layer.colour, layer.cover))
    return Layer(np.asarray(colour, np.float32), np.asarray(cover, np.float32))
