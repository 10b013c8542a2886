"""Which pixels of a pass's frames show the object: a layer that is stored beside the pass, and can be rebuilt."""

import hashlib
import io
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.errors import StationError
from station.photos import Pixels
from station.progress import Progress, silent
from station.views import VERSION
from station.views.stops import photo_of, supplied_mask
from station.workspace.files import make_folder, write_durably
from station.workspace.passes import Pass
from station.workspace.records import Frame

if TYPE_CHECKING:
    from station.views.cameras import Camera

LAYER = "layers/masks.npz"


@dataclass(frozen=True, eq=False)
class Masks:
    """Of one pass. They are held as run lengths, a few kilobytes each whatever the frame's size."""

    held: Pass
    _rows: Mapping[str, int]
    _arrays: Mapping[str, NDArray[np.generic]]

    def load(self, frame: Frame) -> tuple[Pixels, Pixels]:
        """The RGB pixels and the mask, 255 on the object. A supplied mask or alpha channel wins."""
        photo = photo_of(self.held, frame)
        given = supplied_mask(self.held, frame) if frame.mask else photo.alpha
        return photo.pixels, self.computed(frame) if given is None else given

    def alone(self, frame: Frame) -> Pixels:
        """The mask, without decoding the frame if that can be helped."""
        given = supplied_mask(self.held, frame)
        return given if given is not None else self.computed(frame) if frame in self else self.load(frame)[1]

    def __contains__(self, frame: Frame) -> bool:
        """Whether a mask was computed for it: not if it came with one, or its whole pass with alpha channels."""
        return frame.file in self._rows

    def computed(self, frame: Frame) -> Pixels:
        """As 0 and 255, without reading the frame."""
        row = self._rows[frame.file]
        start, end = self._arrays["starts"][row : row + 2].tolist()
        runs = np.frombuffer(zlib.decompress(self._arrays["runs"][start:end].tobytes()), "<u4")
        values = np.resize(np.array([0, 255], np.uint8), len(runs))
        return values.repeat(runs).reshape(frame.height, frame.width)

    def origin_px(self, frame: Frame) -> Floats | None:
        """Where the middle of the object's bounding box is seen, if the silhouettes agree on one solid."""
        row = self._rows.get(frame.file)
        return None if row is None else _if_known(self._arrays["origins_px"][row])

    @property
    def origin_mm(self) -> Floats | None:
        """That point in the table's axes, if cameras were given and the silhouettes bear them out."""
        return _if_known(self._arrays["origin_mm"])


def masks_of(
    held: Pass,
    frames: Sequence[Frame],
    *,
    empty: tuple[Pass, Sequence[Frame]] | None = None,
    cameras: Mapping[str, "Camera"] | None = None,
    progress: Progress = silent,
) -> Masks:
    """The stored masks if they were made from the same things, or else new ones, which are stored.

    `empty` is a pass over the empty table, at the same elevations and under the same lights; a few table angles do.
    `cameras` has a calibrated one for every frame, by its `file`. Either is ignored where the frames contradict it.
    """
    path, key = held.folder / LAYER, _key(frames, empty[1] if empty else (), cameras or {})
    arrays: dict[str, NDArray[np.generic]] = {}
    with (
        suppress(OSError, ValueError, EOFError, BadZipFile, RuntimeError),
        np.load(io.BytesIO(path.read_bytes())) as stored,
    ):
        arrays = dict(stored)
    if arrays.keys() != _NAMES or str(arrays["key"]) != key:
        if held.as_stored:
            raise StationError(f"{path}: is missing or out of date; run `station train`")
        arrays = {"key": np.array(key), **_build(held, _unmasked(held, frames), empty, cameras or {}, progress)}
        data = io.BytesIO()
        np.savez(data, allow_pickle=False, **arrays)
        # On a full or read-only disk they are computed each time.
        with suppress(OSError):
            make_folder(path.parent)
            write_durably(path, data.getvalue())
    return Masks(held, dict(zip(arrays["files"].tolist(), arrays["rows"].tolist(), strict=True)), arrays)


_NAMES = {"key", "files", "rows", "starts", "runs", "origins_px", "origin_mm"}


def _key(frames: Sequence[Frame], empty: Sequence[Frame], cameras: Mapping[str, "Camera"]) -> str:
    digest = hashlib.sha256(f"{VERSION} {len(frames)}".encode())
    for frame in (*frames, *empty):
        digest.update(frame.model_dump_json(include={"file", "sha256", "pose", "light", "mask"}).encode())
    for file, camera in sorted(cameras.items()):
        digest.update(repr((file, camera.intrinsics, camera.camera_from_table.round(9).tolist())).encode())
    return digest.hexdigest()


def _unmasked(held: Pass, frames: Sequence[Frame]) -> list[Frame]:
    wanted = [frame for frame in frames if not frame.mask]
    # Only decoding shows an alpha channel, which is not worth it in a pass that begins without one.
    if wanted and photo_of(held, wanted[0]).alpha is not None:
        return [frame for frame in wanted if photo_of(held, frame).alpha is None]
    return wanted


def _build(
    held: Pass,
    frames: Sequence[Frame],
    empty: tuple[Pass, Sequence[Frame]] | None,
    cameras: Mapping[str, "Camera"],
    progress: Progress,
) -> dict[str, NDArray[np.generic]]:
    # Late, so that reading a stored layer does not wait for the compiled code.
    from station.views.masking import find_masks

    rows: dict[str, int] = {}
    packed, origins, origin_mm = [], [], np.full(3, np.nan)
    task = f"Masking {held.object}"
    if frames:
        progress(task, 0, len(frames))
    for row, found in enumerate(find_masks(held, frames, empty, cameras)):
        changes = np.flatnonzero(np.diff(found.mask.ravel(), prepend=False))
        packed.append(zlib.compress(np.diff(changes, prepend=0, append=found.mask.size).astype("<u4").tobytes()))
        origins.append(np.full(2, np.nan) if found.origin_px is None else found.origin_px)
        origin_mm = origin_mm if found.origin_mm is None else found.origin_mm
        rows.update({frame.file: row for frame in found.stop.frames})
        progress(task, len(rows), len(frames))
    return {
        "files": np.array(list(rows), np.str_),
        "rows": np.array(list(rows.values()), np.int64),
        "starts": np.cumsum([0, *map(len, packed)]),
        "runs": np.frombuffer(b"".join(packed), np.uint8),
        "origins_px": np.array(origins),
        "origin_mm": origin_mm,
    }


def _if_known(point: NDArray[np.generic]) -> Floats | None:
    return np.asarray(point, np.float64) if np.isfinite(point).all() else None
