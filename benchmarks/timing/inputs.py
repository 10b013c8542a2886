"""The inputs, from the seeded simulator. Each is a folder, made at its first use and then kept."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import yaml
from PIL import Image
from training.common import FRAME, add_pass, name_of

from station import Intrinsics, Station
from station.calibrating.store import Calibrations
from station.calibration.boards import DEFAULT_BOARD, parse_board
from station.calibration.camera_fit import CameraCalibration
from station.calibration.rigid import rigid, turn
from station.rig.config import init
from station.simulators.board import photograph_board
from station.simulators.clutter import clutter
from station.simulators.collection import generated
from station.simulators.filming import FPS, Filming, film, write_clip
from station.testing import SceneStyle, make_scene, write_scenes
from station.workspace.store import Workspace

OBJECTS = 10
STEP_FOR_FRAMES = {96: 30, 880: 9}
LENS = Intrinsics(width=800, height=600, fx=900, fy=900, cx=399.5, cy=299.5)
_ELEVATIONS = (20.0, 45.0)

Maker = Callable[["Inputs", Path, int], object]
_MAKERS: dict[str, Maker] = {}


@dataclass(frozen=True)
class Inputs:
    folder: Path
    seed: int

    def place(self, kind: str, size: int) -> Path:
        return self.folder / f"seed-{self.seed}" / f"{kind}-{size}"

    def __call__(self, kind: str, size: int = 1) -> Path:
        if not (place := self.place(kind, size)).exists():
            _MAKERS[kind](self, draft := emptied(place.with_suffix(".draft")), size)
            draft.rename(place)
        return place

    def copy(self, kind: str, size: int, to: Path) -> Path:
        return shutil.copytree(self(kind, size), to, dirs_exist_ok=True)

    def rng(self, *more: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *more])

    def meshes(self) -> dict:
        return {name_of(number): generated(number, self.seed) for number in range(OBJECTS)}


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def maker(make: Maker) -> Maker:
    _MAKERS[make.__name__] = make
    return make


def _whole(result) -> None:
    if result.problems:
        raise RuntimeError(result.problems[0])


def _sides(kilopixels: int) -> tuple[int, int]:
    unit = round((kilopixels * 1000 / 12) ** 0.5)
    return 4 * unit, 3 * unit


def _table(path: Path, header: str, rows) -> None:
    path.write_text("\n".join([header, *rows, ""]))


def _set(folder: Path, section: str, **values) -> None:
    settings = yaml.safe_load((file := init(Workspace(folder), "sim")).read_text())
    settings[section] |= values
    file.write_text(yaml.safe_dump(settings))


@maker
def nothing(inputs: Inputs, folder: Path, size: int) -> None:
    """An empty folder."""


@maker
def rig(inputs: Inputs, folder: Path, frames: int) -> None:
    _set(folder, "capture", step_deg=STEP_FOR_FRAMES.get(frames, 30))


@maker
def camera(inputs: Inputs, folder: Path, kilopixels: int) -> None:
    _set(folder, "camera", **dict(zip(("width", "height"), _sides(kilopixels), strict=True)))


@maker
def captured(inputs: Inputs, folder: Path, frames: int) -> None:
    Station(inputs.copy("rig", frames, folder)).capture("cup")


@maker
def captured_at(inputs: Inputs, folder: Path, kilopixels: int) -> None:
    Station(inputs.copy("camera", kilopixels, folder)).capture("cup", step=30)


@maker
def measured(inputs: Inputs, folder: Path, size: int) -> None:
    Station(inputs.copy("rig", 1, folder)).calibrate()


@maker
def measured_late(inputs: Inputs, folder: Path, frames: int) -> None:
    source, target = (Calibrations(Workspace(each)).folder for each in (inputs("measured"), folder))
    inputs.copy("captured", frames, folder)
    shutil.copytree(source, target, dirs_exist_ok=True)


@maker
def lenses(inputs: Inputs, folder: Path, count: int) -> None:
    for _ in range(count):
        Calibrations(Workspace(folder)).save(CameraCalibration(intrinsics=LENS), simulated=False)


def _board_photo(path: Path, camera_from_middle, rng: np.random.Generator) -> None:
    board = parse_board(DEFAULT_BOARD)
    corner = turn((1, 0, 0), 180) @ rigid(np.eye(3), (*-board.ink(0)[:, 2:].max(axis=0) / 2, 0))
    Image.fromarray(photograph_board(board, camera_from_middle @ corner, LENS, rng=rng)).save(path, quality=95)


@maker
def boards(inputs: Inputs, folder: Path, photos: int) -> None:
    rng = inputs.rng(1)
    for number in range(photos):
        x, y, z = rng.uniform(-1, 1, 3) * (35, 35, 180)
        place = rigid(np.eye(3), rng.uniform((-90, -55, 400), (90, 55, 520)))
        _board_photo(
            folder / f"{number}.jpg", place @ turn((1, 0, 0), x) @ turn((0, 1, 0), y) @ turn((0, 0, 1), z), rng
        )


@maker
def turned_boards(inputs: Inputs, folder: Path, photos: int) -> None:
    rng, angles = inputs.rng(2), np.arange(photos) * 360 / photos
    table = rigid(np.eye(3), (0, 0, 450)) @ turn((1, 0, 0), -35)
    for number, angle in enumerate(angles):
        _board_photo(folder / f"{number}.jpg", table @ turn((0, 0, -1), angle), rng)
    _table(folder / "poses.csv", "file,phi_y", (f"{number}.jpg,{angle}" for number, angle in enumerate(angles)))


def _rings(views: int, turned: float = 0) -> list[tuple[float, float]]:
    return [(x, y + turned) for x in _ELEVATIONS for y in np.linspace(0, 360, views // 2, endpoint=False).tolist()]


@maker
def objects(inputs: Inputs, folder: Path, count: int) -> None:
    init(Workspace(folder), "sim")
    for number in range(count):
        add_pass(folder, number, inputs.seed, _rings(16))


@maker
def learned(inputs: Inputs, folder: Path, count: int) -> None:
    _whole(Station(inputs.copy("objects", count, folder)).train())


@maker
def paper(inputs: Inputs, folder: Path, count: int) -> None:
    _whole(Station(inputs.copy("objects", count, folder)).train(method="paper"))


@maker
def paper_cup(inputs: Inputs, folder: Path, frames: int) -> None:
    _whole(Station(inputs.copy("captured", frames, folder)).train(method="paper"))


@maker
def retrained(inputs: Inputs, folder: Path, count: int) -> None:
    add_pass(inputs.copy("paper", count, folder), 0, inputs.seed, _rings(16, turned=20))
    _whole(Station(folder).train(method="paper", accept=[name_of(0)]))


@maker
def packed(inputs: Inputs, folder: Path, count: int) -> None:
    Station(inputs("learned", count)).pack(folder / "pack.zip")


@maker
def listed(inputs: Inputs, folder: Path, rows: int) -> None:
    """Tiny frames, so that what is timed is the keeping of books. A truth.csv lists them too."""
    rng = inputs.rng(3)
    for number in range(rows):
        Image.fromarray(rng.integers(256, size=(24, 32, 3), dtype=np.uint8)).save(folder / f"{number}.png")
    poses = (f"{number}.png,cup,{number // 100 * 0.9:.1f},{number % 100 * 3.6:.1f}" for number in range(rows))
    _table(folder / "poses.csv", "file,object,phi_x,phi_y", poses)
    _table(folder / "truth.csv", "file,object", (f"{row}.png,{name_of(row % OBJECTS)}" for row in range(rows)))


@maker
def imported(inputs: Inputs, folder: Path, rows: int) -> None:
    _whole(Station(folder).import_folder(inputs("listed", rows)))


@maker
def scenes(inputs: Inputs, folder: Path, photos: int) -> None:
    style = SceneStyle(background="clutter", size=FRAME, phi_x=_ELEVATIONS)
    write_scenes(folder, inputs.meshes(), FRAME, inputs.rng(4), count=photos, style=style)


@maker
def views(inputs: Inputs, folder: Path, photos: int) -> None:
    known, style = {name_of(0): generated(0, inputs.seed)}, SceneStyle(phi_x=_ELEVATIONS)
    write_scenes(folder, known, FRAME, inputs.rng(5), count=photos, style=style)


@maker
def photo(inputs: Inputs, folder: Path, kilopixels: int) -> None:
    known, style = inputs.meshes(), SceneStyle(background="clutter", size=_sides(kilopixels), phi_x=_ELEVATIONS)
    scene = make_scene(known, FRAME, inputs.rng(6), names=list(known)[:2], style=style)
    Image.fromarray(scene.photo).save(folder / "photo.jpg", quality=92)


@maker
def video(inputs: Inputs, folder: Path, seconds: int) -> None:
    """A cut every two seconds, and a slow pan between."""
    shots = [np.asarray(Image.open(path)) for path in sorted(inputs("scenes", 100).glob("*.png"))]
    steps = (divmod(number, round(2 * FPS)) for number in range(round(seconds * FPS)))
    write_clip(folder / "clip.mp4", (np.roll(shots[shot], at // 3, axis=1) for shot, at in steps))


@maker
def walk(inputs: Inputs, folder: Path, seconds: int) -> None:
    how = Filming(size=(480, 270), frames=round(seconds * FPS))
    write_clip(folder / "clip.mp4", (each.pixels for each in film(generated(0, inputs.seed), how, inputs.rng(7))))


def _grain(size: tuple[int, int], sigma: float, rng: np.random.Generator) -> Image.Image:
    noise = cv2.GaussianBlur(rng.standard_normal(size[::-1], np.float32), (0, 0), sigma)
    return Image.fromarray((128 + 40 * noise / noise.std()).clip(0, 255).astype(np.uint8))


@maker
def grains(inputs: Inputs, folder: Path, images: int) -> None:
    rng = inputs.rng(8)
    for number in range(images):
        (grade := folder / f"grade-{number % 3}").mkdir(exist_ok=True)
        _grain((200, 200), 2 ** (number % 3), rng).save(grade / f"{number}.png")


@maker
def section(inputs: Inputs, folder: Path, kilopixels: int) -> None:
    _grain(_sides(kilopixels), 2, inputs.rng(9)).save(folder / "section.png")


@maker
def graded(inputs: Inputs, folder: Path, size: int) -> None:
    _whole(Station(folder).train_textures(inputs("grains", 12)))


@maker
def pictures(inputs: Inputs, folder: Path, count: int) -> None:
    rng = inputs.rng(10)
    for number in range(count):
        Image.fromarray(clutter(*FRAME, rng)).save(folder / f"{number}.jpg")


@maker
def places(inputs: Inputs, folder: Path, count: int) -> None:
    station = Station(inputs.copy("paper", OBJECTS, folder))
    for number in range(count):
        _whole(station.learn_context(f"room-{number}", inputs("scenes", 10)))


@maker
def catalogued(inputs: Inputs, folder: Path, rows: int) -> None:
    lines = (
        f"{name_of(row)},Vase {row},A vase of clay,Room {row // 50},Site {row % 97},{name_of((row + 7) % rows)}"
        for row in range(rows)
    )
    inputs.copy("paper", 1, folder)
    _table(folder / "catalogue.csv", "object,name,description,collection,origin,related", lines)
