"""One listed photo into a pass: checked, then copied byte for byte."""

import hashlib
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from station.calibration.camera import LENS_TERMS, Intrinsics
from station.calibration.pose import Pose
from station.errors import StationError
from station.importing.listing import Listed
from station.photos import SUFFIXES, decode_photo, read_photo_bytes
from station.workspace.camera_columns import CameraValues, camera_values, with_camera
from station.workspace.files import sync_file
from station.workspace.passes import Pass
from station.workspace.records import Frame, Stored


@dataclass(frozen=True)
class View:
    """What makes two frames the same. The bytes alone do not: a plain ball can look alike from two sides."""

    sha256: str
    pose: Pose
    light: str
    mask_sha256: str | None
    camera: CameraValues

    @classmethod
    def of(cls, frame: Frame) -> "View":
        camera = camera_values(frame) or tuple(frame.intrinsics.terms.tolist() if frame.intrinsics else ())
        return cls(frame.sha256, frame.pose, frame.light, frame.mask.sha256 if frame.mask else None, camera)


@dataclass(frozen=True)
class Original:
    """A listed photo's files, in memory."""

    listed: Listed
    view: View
    data: bytes
    mask: bytes | None

    @classmethod
    def read(cls, listed: Listed) -> "Original":
        data = read_photo_bytes(listed.path)
        mask = read_photo_bytes(listed.mask) if listed.mask else None
        view = View(_sha256(data), listed.pose, listed.light, None if mask is None else _sha256(mask), listed.camera)
        return cls(listed, view, data, mask)

    def copy_to(self, draft: Pass) -> Frame:
        """The files are on the disk afterwards; syncing their folders is left to the caller, once for all."""
        listed, pose = self.listed, self.listed.pose
        photo = decode_photo(self.data, str(listed.path))
        height, width = photo.pixels.shape[:2]
        stem = f"{pose.phi_x:04.1f}_{pose.phi_y:05.1f}_{_sha256(repr(astuple(self.view)).encode())[:16]}"
        mask = None
        if self.mask is not None and listed.mask:
            high, wide = decode_photo(self.mask, str(listed.mask)).pixels.shape[:2]
            if (high, wide) != (height, width):
                raise StationError(
                    f"{listed.mask}: is {wide} x {high}, but its photo is {width} x {height}; make them the same size"
                )
            mask = Stored(file=f"masks/{stem}{_suffix(listed.mask)}", sha256=_sha256(self.mask))
            _write(draft.path(mask), self.mask)
        frame = Frame(
            file=f"frames/{stem}{_suffix(listed.path)}",
            sha256=self.view.sha256,
            width=width,
            height=height,
            source="simulated" if photo.simulated else "imported",
            light=listed.light,
            pose=pose,
            mask=mask,
        )
        _write(draft.path(frame), self.data)
        if len(listed.camera) == len(LENS_TERMS):
            lens = Intrinsics.from_terms((width, height), np.array(listed.camera))
            return frame.model_copy(update={"intrinsics": lens})
        return with_camera(frame, listed.camera)

    def restore(self, held: Pass, frame: Frame) -> bool:
        """Put back those files of the stored frame that are lost or damaged. Return whether any was."""
        files: list[tuple[Stored, bytes]] = [(frame, self.data)]
        if frame.mask and self.mask is not None and frame.mask.sha256 == self.view.mask_sha256:
            files.append((frame.mask, self.mask))
        restored = False
        for stored, data in files:
            try:
                held.read(stored)
            except StationError:
                held.store(stored.file, data)
                restored = True
        return restored


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _suffix(path: Path) -> str:
    return path.suffix.lower() if path.suffix.lower() in SUFFIXES else ".img"


def _write(path: Path, data: bytes) -> None:
    # Nobody reads a draft, so it needs no rename and no folder sync for each file.
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        sync_file(file.fileno())
