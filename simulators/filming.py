"""Clips of an object in a cluttered room, as a person would film them: with shake, and the blur that it causes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats, centre_of
from station.calibration.rigid import rigid, turn
from station.errors import StationError
from station.simulators.clutter import clutter, stranger
from station.simulators.mesh import Mesh, assemble
from station.simulators.raster import Floats32
from station.simulators.render import Layer, Lighting, expose, orbit, render
from station.simulators.shapes import lathe, sheet
from station.simulators.textures import Picture, plain

FPS = 15
_FOCAL = 0.85
"""In longer sides of the picture, as a phone's main camera has."""
_TABLE, _ROOM, _FLOOR, _CEILING, _DISC = 4.5, 14.0, -5.0, 9.0, 0.12
"""In radii of the object."""
_LAMP = np.array([0.35, -0.45, 0.82])
_SHUTTER = 0.3
"""The share of a frame's time."""


@dataclass(frozen=True, kw_only=True)
class Filming:
    turning: bool = False
    """The object turns on a disc before a camera that stays. Otherwise the camera goes round it."""
    size: tuple[int, int] = (960, 540)
    frames: int = 120
    arc_deg: float = 370.0
    phi_x: tuple[float, float] = (15.0, 40.0)
    """A walker's camera rises from the one to the other. One that stays is halfway."""
    fill: float = 0.65
    """The share of the picture's shorter side that the object's bounding sphere spans."""
    shake_deg: float = 1.0
    """The deviation of the camera's aim. A tripod has about 0.02."""
    blurred: tuple[float, float] = (0.0, 0.0)
    """The start and end, from 0 to 1, of a stretch that is smeared beyond use."""

    @property
    def lens(self) -> Intrinsics:
        (width, height), (cx, cy), focal = self.size, centre_of(*self.size).tolist(), _FOCAL * max(self.size)
        return Intrinsics(width=width, height=height, fx=focal, fy=focal, cx=cx, cy=cy)


@dataclass(frozen=True, eq=False)
class Filmed:
    pixels: Picture
    camera_from_object: Floats
    """3 x 4."""
    cover: Floats32
    """The share of each pixel that shows the object."""


def film(mesh: Mesh, how: Filming, rng: np.random.Generator) -> Iterator[Filmed]:
    """The room, the things in it and the path all come from `rng`."""
    lens, room = how.lens, _room(mesh.radius, rng)
    things = [(room, rigid(np.eye(3), (0, 0, (_FLOOR - _DISC * how.turning) * mesh.radius)))]
    things += _neighbours(mesh.radius, -_DISC * how.turning, rng)
    disc = _disc(mesh.radius)
    angles, cameras = _path(mesh, how, rng)
    for index in range(how.frames):
        camera = cameras[index]
        light = Lighting(tuple((camera[:3, :3] @ _LAMP).tolist()), 0.5, 0.45)
        own = camera @ turn((0, 0, 1), angles[index]) if how.turning else camera
        placed = [(thing, camera @ place) for thing, place in things]
        # The things stand apart, so painting them from the farthest to the nearest hides what should be hidden.
        standing = sorted([*placed[1:], (mesh, own)], key=lambda thing: -thing[1][2, 3])
        under = [(disc, own @ rigid(np.eye(3), (0, 0, -_DISC * mesh.radius)))] * how.turning
        standing[(at := [thing is mesh for thing, _ in standing].index(True)) : at] = under
        picture, cover = np.zeros((2, lens.height, lens.width, 3), np.float32)
        for thing, pose in [placed[0], *standing]:
            picture, cover = _painted(picture, cover, render(thing, pose[:3], lens, light), is_object=thing is mesh)
        # The hand's turning smears the whole picture alike.
        aim = cameras[index + 1] @ (*mesh.centre, 1), camera @ (*mesh.centre, 1)
        smear = _SHUTTER * lens.fx * (aim[0][:2] / aim[0][2] - aim[1][:2] / aim[1][2])
        if how.blurred[0] <= index / how.frames < how.blurred[1]:
            smear = 0.06 * max(how.size) * np.array([np.cos(index), np.sin(index)])
        yield Filmed(expose(_smeared(picture, smear), rng), own[:3], cover[..., 0])


def write_clip(path: Path, pictures: Iterable[Picture]) -> None:
    """As MPEG-4, the one codec that every build of OpenCV can write."""
    writer = None
    for picture in pictures:
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, picture.shape[1::-1])
        if not writer.isOpened():
            raise StationError(f"{path}: cannot be written; check the path and its permissions")
        writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    if writer:
        writer.release()


def _painted(picture: Floats32, cover: Floats32, layer: Layer, *, is_object: bool) -> tuple[Floats32, Floats32]:
    x, y, width, height = cv2.boundingRect((layer.cover > 0).view(np.uint8))
    box = np.s_[y : y + height, x : x + width]
    picture[box] = Layer(layer.colour[box], layer.cover[box]).over(picture[box])
    cover[box] += layer.cover[box][..., None] * (is_object - cover[box])
    return picture, cover


def _path(mesh: Mesh, how: Filming, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The angle that has been covered, and camera_from_room. One more than there are frames."""
    count = how.frames + 1

    def wander(frames: float, columns: int) -> Floats:
        values = gaussian_filter1d(rng.standard_normal((count + 100, columns)), frames, axis=0, mode="wrap")
        return np.asarray(values[:count] / values.std(), np.float64)

    pace = np.exp(0.25 * wander(8, 1)[:, 0])
    angles = rng.uniform(0, 360) + how.arc_deg * np.cumsum(pace) / pace.sum()
    distances = np.full(count, 2 * mesh.radius * how.lens.fx / (how.fill * min(how.size)))
    heights, around = np.full(count, np.mean(how.phi_x)), np.full(count, rng.uniform(0, 360))
    if not how.turning:
        heights += np.ptp(how.phi_x) * np.linspace(-0.5, 0.5, count) + wander(10, 1)[:, 0]
        distances, around = distances * np.exp(0.06 * wander(10, 1)[:, 0]), angles
    # Nobody aims exactly, or holds a camera level.
    aims = rng.uniform(-2, 2, 3) + how.shake_deg * (0.9 * wander(6, 3) + 0.4 * wander(1, 3))
    level = np.array([orbit(mesh, *place) for place in zip(heights, around, distances, strict=True)])
    return angles, rigid(Rotation.from_rotvec(aims, degrees=True).as_matrix()) @ rigid(level[..., :3], level[..., 3])


def _room(radius: float, rng: np.random.Generator) -> Mesh:
    """Four walls, a floor and a table's top, all printed with clutter."""
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float64)
    faces = [
        [[(*_ROOM * corners[end % 4], z) for end in (side, side + 1)] for z in (_CEILING, _FLOOR)] for side in range(4)
    ]
    for reach, z in ((_ROOM, _FLOOR), (_TABLE, 0)):
        faces.append([[(*reach * corners[end], z) for end in ends] for ends in ((0, 1), (3, 2))])
    return assemble([sheet(radius * np.array(face), clutter(768, 768, rng, marks=400)) for face in faces])


def _neighbours(radius: float, height: float, rng: np.random.Generator) -> list[tuple[Mesh, Floats]]:
    """Other things on the table, each with room_from_thing."""
    things = []
    for angle in np.radians(np.arange(0, 360, 72) + rng.uniform(0, 40, 5)):
        thing = stranger(rng)
        scale = radius * rng.uniform(0.4, 0.7) / thing.radius
        thing = replace(thing, points=thing.points * scale, centre=thing.centre * scale, radius=thing.radius * scale)
        away = radius * rng.uniform(2.4, 3.6)
        things.append((thing, rigid(np.eye(3), (away * np.cos(angle), away * np.sin(angle), height * radius))))
    return things


def _disc(radius: float) -> Mesh:
    profile = radius * np.array([(0, _DISC), (1.15, _DISC), (1.15, 0)])
    return assemble([lathe(profile, plain((150, 145, 140)))])


def _smeared(picture: Floats32, smear: Floats) -> Floats32:
    """By a line of this length and direction in pixels, and a little by the lens."""
    reach = int(np.abs(smear).max() / 2) + 2
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    x, y = np.rint(reach + np.outer(smear, np.linspace(-0.5, 0.5, 8 * reach))).astype(np.intp)
    np.add.at(kernel, (y, x), 1)
    soft = cv2.GaussianBlur(kernel, (3, 3), 0.5)
    return np.asarray(cv2.filter2D(picture, -1, soft / soft.sum()), np.float32)
