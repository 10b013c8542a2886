"""Test photos whose truth is known."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from station.calibration.pose import Floats, Pose, centre_of
from station.errors import StationError
from station.simulators.clutter import clutter, stranger
from station.simulators.mesh import Mesh
from station.simulators.raster import Floats32
from station.simulators.render import MIDDLE, Layer, expose, framing, placed, render
from station.simulators.textures import Picture, to_linear

Background = Literal["black", "clutter", "strangers"]
Size = tuple[int, int]
"""Width and height, in pixels."""

_STRANGERS_PER_FRAME = 7
_MOST_FRAMES = 4
_MARGIN = 1.15  # Perspective stretches an object near the photo's edge.
_BOX_COLUMNS = ("box_x", "box_y", "box_w", "box_h")


@dataclass(frozen=True, kw_only=True)
class SceneStyle:
    """What photos to make. Each pair is the range from which a value is drawn."""

    background: Background = "black"
    """`strangers` is clutter with unknown objects on it, behind the known ones."""
    size: Size | None = None
    """By default, a frame's worth of room for each object. In less, objects may overlap or be cut off."""
    phi_x: tuple[float, float] = (0.0, 90.0)
    phi_z: tuple[float, float] = (0.0, 0.0)
    t_z: tuple[float, float] = (100.0, 100.0)


@dataclass(frozen=True, kw_only=True)
class SceneObject:
    name: str
    pose: Pose
    box: tuple[int, int, int, int]
    """x, y, width and height, with hidden parts but within the photo."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    photo: Picture
    objects: tuple[SceneObject, ...]


_PLAIN = SceneStyle()


def make_scene(
    known: Mapping[str, Mesh],
    frame_size: Size,
    rng: np.random.Generator,
    *,
    names: Sequence[str],
    style: SceneStyle = _PLAIN,
) -> Scene:
    """A photo of the objects in `names`, which may be empty or repeat, at random places and angles.

    `frame_size` is that of the capture: `t_z` 100 is the size that `framing` gives an object in it.
    """
    if missing := set(names) - set(known):
        raise StationError(f"no mesh for {', '.join(sorted(missing))}; choose from {', '.join(known)}")
    if min(style.t_z) <= 0:
        raise StationError(f"a scene's t_z cannot be {min(style.t_z):g}; give sizes in percent, above 0")
    size = style.size or _room_for(len(names), frame_size, max(style.t_z))
    # A larger photo or object gets a longer lens, so that perspective is never stronger than in the capture.
    camera = _Camera(frame_size, size, max(1, max(style.t_z) / 100, *np.divide(size, frame_size)))
    linear = _background(style.background, camera, rng)
    objects = []
    for name, (middle, reach) in zip(names, _cells(len(names), size, rng), strict=True):
        t_z = math.exp(rng.uniform(*np.log(style.t_z)))
        slack = np.maximum(reach - _MARGIN * camera.radius_px(known[name]) * t_z / 100, 0)
        t_x, t_y = middle + slack * rng.uniform(-1, 1, 2)
        phi_x, phi_y, phi_z = rng.uniform(*style.phi_x), rng.uniform(0, 359.99), rng.uniform(*style.phi_z)
        drawn = Pose(t_x=t_x, t_y=t_y, t_z=t_z, phi_x=phi_x, phi_y=phi_y, phi_z=phi_z)
        pose = Pose(**{key: round(float(value), 2) for key, value in asdict(drawn).items()})
        layer = camera.view(known[name], pose)
        linear = layer.over(linear)
        x, y, width, height = cv2.boundingRect((layer.cover >= 0.5).astype(np.uint8))
        objects.append(SceneObject(name=name, pose=pose, box=(x, y, width, height)))
    return Scene(photo=expose(linear, rng), objects=tuple(objects))


def write_scenes(
    folder: Path,
    known: Mapping[str, Mesh],
    frame_size: Size,
    rng: np.random.Generator,
    *,
    count: int,
    per_photo: tuple[int, int] = (1, 1),
    style: SceneStyle = _PLAIN,
) -> list[Path]:
    """Write `count` photos and their `truth.csv`, and return the photos' paths.

    `per_photo` is the fewest and the most objects in one. The known objects take turns, so each is shown as often.
    """
    folder.mkdir(parents=True, exist_ok=True)
    turns, paths, rows = cycle(known), [], []
    for index in range(count):
        names = list(islice(turns, int(rng.integers(*per_photo, endpoint=True))))
        scene = make_scene(known, frame_size, rng, names=names, style=style)
        path = folder / f"{index:04d}.png"
        Image.fromarray(scene.photo).save(path, compress_level=1)
        paths.append(path)
        rows += [{"file": path.name, **row} for row in [_truth_row(shown) for shown in scene.objects] or [{}]]
    with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["file", "object", *(field.name for field in fields(Pose)), *_BOX_COLUMNS])
        writer.writeheader()
        writer.writerows(rows)
    return paths


def _truth_row(shown: SceneObject) -> dict[str, object]:
    return {"object": shown.name, **asdict(shown.pose), **dict(zip(_BOX_COLUMNS, shown.box, strict=True))}


@dataclass(frozen=True)
class _Camera:
    """The camera that takes a scene, described by how it differs from the capture's."""

    frame_size: Size
    size: Size
    zoom: float

    def radius_px(self, mesh: Mesh) -> float:
        """Of the object's bounding sphere, at `t_z` 100."""
        lens, distance_mm = framing(mesh, *self.frame_size)
        return lens.fx * mesh.radius / distance_mm

    def view(self, mesh: Mesh, pose: Pose) -> Layer:
        lens, distance_mm = framing(mesh, *self.frame_size)
        focal, depth_mm = lens.fx * self.zoom, distance_mm * self.zoom * 100 / pose.t_z
        (width, height), (cx, cy) = self.size, centre_of(*self.size)
        intrinsics = replace(lens, width=width, height=height, fx=focal, fy=focal, cx=cx, cy=cy)
        ray = np.array([pose.t_x / focal, pose.t_y / focal, 1])
        return render(mesh, placed(mesh, _camera_from_sight(ray) @ pose.rotation, depth_mm * ray), intrinsics, MIDDLE)


def _camera_from_sight(ray: Floats) -> Floats:
    """The shortest rotation that takes the camera's axis to `ray`."""
    return np.asarray(Rotation.align_vectors(ray, (0, 0, 1))[0].as_matrix())


def _room_for(count: int, frame_size: Size, t_z: float) -> Size:
    columns = math.ceil(math.sqrt(max(count, 1)))
    rows, growth = math.ceil(max(count, 1) / columns), max(t_z / 100, 1)
    return round(frame_size[0] * columns * growth), round(frame_size[1] * rows * growth)


def _cells(count: int, size: Size, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
    """A random cell for each object, of the roomiest grid: its middle from the photo's centre, and half its size."""
    grids = [np.array([columns, math.ceil(count / columns)]) for columns in range(1, count + 1)]
    grid = max(grids, key=lambda grid: min(size / grid), default=np.ones(2, int))
    for index in rng.permutation(grid.prod())[:count]:
        row, column = divmod(index, grid[0])
        yield (np.add((column, row), 0.5) / grid - 0.5) * size, size / grid / 2


def _background(kind: Background, camera: _Camera, rng: np.random.Generator) -> Floats32:
    width, height = camera.size
    if kind == "black":
        return np.zeros((height, width, 3), np.float32)
    # Lit like a wall that faces the camera, so that it does not outshine the objects.
    linear = to_linear(clutter(width, height, rng)) * np.float32(MIDDLE.ambient - MIDDLE.power * MIDDLE.key[2])
    if kind == "strangers":
        # Their number stops growing with the photo's area, and their size takes over, to keep a large photo quick.
        frames = math.prod(camera.size) / math.prod(camera.frame_size)
        growth = math.sqrt(max(frames / _MOST_FRAMES, 1))
        for _ in range(math.ceil(_STRANGERS_PER_FRAME * min(frames, _MOST_FRAMES))):
            t_x, t_y = rng.uniform(-0.45, 0.45, 2) * camera.size
            phi_x, phi_y, phi_z = rng.uniform(0, 360, 3)
            pose = Pose(t_x=t_x, t_y=t_y, t_z=growth * rng.uniform(60, 110), phi_x=phi_x, phi_y=phi_y, phi_z=phi_z)
            linear = camera.view(stranger(rng), pose).over(linear)
    return linear
