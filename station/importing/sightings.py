"""Photos with cameras in another program's world, as each format's reader hands them over."""

import json
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from station.calibration.pose import Floats
from station.errors import StationError
from station.photos import Pixels
from station.workspace.manifest import ImageNote, Manifest


@dataclass(frozen=True, eq=False)
class Sighting:
    path: Path
    terms: Floats
    """OpenCV's nine, with the first pixel's centre at 0."""
    size: tuple[int, int] | None
    """The width and height for which they hold. None for the file's own."""
    camera_from_world: Floats
    """3 x 4, with x right, y down and z forward."""
    mask: Path | None = None
    note: ImageNote | None = None
    """What our own export said of it."""
    is_displayed: bool = False
    """Whether the camera is for the photo after its EXIF rotation."""


@dataclass
class Scene:
    """One object's sightings."""

    source: Path
    name: str
    sightings: list[Sighting] = field(default_factory=list)
    is_object_frame: bool = False
    """Whether the world is in millimetres, with its origin in the object's middle and z up."""
    z_may_be_up: bool = False
    manifest: Manifest | None = None
    is_ours: bool = False
    """Whether we found the cameras ourselves, so that their unit is nobody's to state."""
    aim: Floats | None = None
    """A point in the object, if one is known better than from where the cameras look."""
    odds: Callable[[Path, Pixels], NDArray[np.float32]] | None = None
    """Given a photo's file and pixels, what is known beforehand of each pixel: the log odds of the object."""


@dataclass
class Remarks:
    problems: list[str]
    notes: list[str]


@contextmanager
def parsing(place: object, what: str) -> Iterator[None]:
    """Whatever is wrong with a file's content becomes one line."""
    try:
        yield
    except OSError as error:
        raise StationError(
            f"{error.filename or place}: {error.strerror}; check the path and its permissions"
        ) from error
    except KeyError as error:
        raise StationError(
            f"{place}: lacks {error}, which {what} needs; write it again with its own program"
        ) from error
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError, RecursionError, struct.error) as error:
        raise StationError(f"{place}: is not {what} ({error}); write it again with its own program") from error


def read_json(path: Path) -> Any:
    with parsing(path, "JSON"):
        return json.loads(path.read_bytes())


def lens_terms(fx: float, fy: float, cx: float, cy: float, *distortion: float) -> Floats:
    terms = np.array([fx, fy, cx, cy, *distortion, *[0] * (5 - len(distortion))], np.float64)
    if not (np.isfinite(terms).all() and terms[:2].min() > 0):
        raise ValueError("a focal length is not above 0, or a term of the lens is no number")
    return terms


def matrix_terms(values: ArrayLike) -> Floats:
    """From K, row by row."""
    matrix = np.array(values, np.float64).reshape(3, 3)
    if abs(matrix[0, 1]) > 1e-3 * abs(matrix[0, 0]):
        raise ValueError("its pixels are skewed")
    return lens_terms(matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2])


def checked_rigid(turn: ArrayLike, shift: ArrayLike) -> Floats:
    """3 x 4, with a rotation that was printed to a few decimals made exact."""
    matrix = np.column_stack([np.array(turn, np.float64).reshape(3, 3), np.array(shift, np.float64).reshape(3)])
    turn = matrix[:, :3]
    if not (
        np.abs(matrix).max() < 1e12 and np.allclose(turn @ turn.T, np.eye(3), atol=0.02) and np.linalg.det(turn) > 0
    ):
        raise ValueError("a pose is not a rotation and a shift")
    matrix[:, :3] = Rotation.from_matrix(turn).as_matrix()
    return matrix


def first_file(*paths: Path) -> Path | None:
    return next((path for path in paths if path.is_file()), None)
