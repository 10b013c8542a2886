"""The camera that took the photos: its calibration's file, and its lens as each photo is displayed."""

import os
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from station.calibrating.opencv_yaml import read_opencv_yaml
from station.calibration.camera import Intrinsics
from station.calibration.camera_fit import CameraCalibration
from station.calibration.rig_fit import RigCalibration
from station.errors import StationError
from station.photos import Pixels
from station.recognition.lens import Lens

_QUARTERS = {1: 0, 6: 1, 3: 2, 8: 3}
"""Clockwise, from the sensor's picture to the displayed one, by EXIF orientation."""


class Camera:
    def __init__(self, source: str | os.PathLike[str] | Intrinsics) -> None:
        self._camera = source if isinstance(source, Intrinsics) else read_camera(source)
        try:
            self._lenses = {self._camera: Lens(self._camera)}
        except StationError as error:
            raise StationError(f"{'the camera' if source is self._camera else source}: {error}") from None

    def lens_for(self, photo: Pixels, orientation: int) -> Lens:
        camera = _as_displayed(self._camera, (photo.shape[1], photo.shape[0]), orientation)
        if camera not in self._lenses:
            self._lenses[camera] = Lens(camera)
        return self._lenses[camera]


class _Stored(BaseModel):
    camera: CameraCalibration | None = None
    rig: RigCalibration | None = None


def read_camera(file: str | os.PathLike[str]) -> Intrinsics:
    """From OpenCV's YAML, or from a calibration of the station's own: its calibration.json, or its folder."""
    path = Path(file) / "calibration.json" if Path(file).is_dir() else Path(file)
    remedy = "give a calibration's camera.yaml or calibration.json, or OpenCV's YAML"
    try:
        if path.suffix.lower() != ".json":
            return read_opencv_yaml(path)
        stored = _Stored.model_validate_json(path.read_bytes())
    except OSError as error:
        raise StationError(f"{path}: {error.strerror}; {remedy}") from error
    except ValidationError:
        stored = _Stored()
    if stored.rig and stored.rig.faults:
        raise StationError(f"{path}: is of a faulty rig ({stored.rig.faults[0]}); give another calibration")
    if not (holder := stored.camera or (stored.rig and stored.rig.geometry)):
        raise StationError(f"{path}: holds no calibration; {remedy}")
    return holder.intrinsics


def _as_displayed(camera: Intrinsics, size: tuple[int, int], orientation: int) -> Intrinsics:
    """The camera of a photo of this displayed size and EXIF orientation."""
    if orientation not in _QUARTERS:
        raise StationError("its EXIF tag mirrors it, so the camera's calibration does not hold; give the original")
    turned = camera
    for _ in range(_QUARTERS[orientation]):
        fx, fy, cx, cy, k1, k2, p1, p2, k3 = turned.terms
        terms = np.array([fy, fx, turned.height - 1 - cy, cx, k1, k2, p2, -p1, k3])
        turned = Intrinsics.from_terms((turned.height, turned.width), terms)
    # The second is a calibration from photos that were themselves turned like this one.
    for option in (turned, camera):
        if (option.width, option.height) == size:
            return option
    cause = "no EXIF tag says which way it was turned" if size == (camera.height, camera.width) else "it may be cropped"
    raise StationError(
        f"is {size[0]} x {size[1]}, but the camera was calibrated at {camera.width} x {camera.height}, and {cause}; "
        "give the photo as it was taken, or a calibration at its size"
    )
