"""Other programs give cameras and masks for a file's pixels as stored. Ours are for the photo as displayed."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np
from PIL import ExifTags, Image

from station.calibration.camera import Intrinsics
from station.errors import StationError
from station.importing.sightings import Sighting
from station.photos import Pixels, encode_png, read_photo
from station.views.cameras import Camera

_QUARTER_TURNS = {3: 2, 6: 3, 8: 1}
"""Counter-clockwise, by EXIF orientation."""
_MIRRORED = (2, 4, 5, 7)
_ROUNDING_PX = 1.0


@dataclass(frozen=True, eq=False)
class Seen:
    """A sighting whose photo can be read."""

    sighting: Sighting
    camera: Camera
    mask: Path | None
    has_alpha: bool

    def pixels(self) -> Pixels:
        return read_photo(self.sighting.path).pixels

    def silhouette(self) -> Pixels:
        """255 on the object. Only for one with a mask or an alpha channel."""
        if self.mask:
            values = read_photo(self.mask).pixels.max(axis=2)
            return np.asarray(np.uint8(255) * (values > values.max() // 2), np.uint8)
        alpha = read_photo(self.sighting.path).alpha
        assert alpha is not None
        return alpha


def stored_size(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as image:
        return image.size
    return None


def as_displayed(sighting: Sighting, scratch: Path) -> Seen:
    photo = read_photo(sighting.path)
    shown, orientation = photo.pixels.shape[1::-1], 1
    with suppress(SyntaxError), Image.open(sighting.path) as image:
        orientation = 1 if sighting.is_displayed else image.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation in _MIRRORED:
        raise StationError(
            f"{sighting.path}: its EXIF orientation mirrors it, which no camera can; remove that tag from the file"
        )
    turns = _QUARTER_TURNS.get(orientation, 0)
    stored = shown[::-1] if turns % 2 else shown
    size = sighting.size or stored
    if not _alike(size, stored):
        if not (turns % 2 and _alike(size, shown)):
            raise StationError(
                f"{sighting.path}: is {stored[0]} x {stored[1]}, but its camera is {size[0]} x {size[1]}; "
                "use the photos that the cameras were found for, or smaller copies of them"
            )
        # That program had turned the photo itself.
        turns, stored = 0, shown
    camera = Camera(Intrinsics.from_terms((size[0], size[1]), sighting.terms), sighting.camera_from_world)
    camera = camera if size == stored else camera.resized(*stored)
    for _ in range(turns):
        camera = _turned(camera)
    mask = sighting.mask
    if mask:
        values = np.rot90(read_photo(mask).pixels, turns)
        if values.shape != photo.pixels.shape:
            raise StationError(f"{mask}: is not of the size of {sighting.path.name}; make them the same size")
        if turns:
            (mask := scratch / f"{uuid4().hex}.png").write_bytes(encode_png(values.max(axis=2), simulated=False))
    return Seen(sighting, camera, mask, photo.alpha is not None)


def _alike(size: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether one is the other, scaled and rounded."""
    return min(size) > 0 and abs(size[0] * other[1] - size[1] * other[0]) <= _ROUNDING_PX * max(*size, *other)


def _turned(camera: Camera) -> Camera:
    """For the picture after a quarter turn counter-clockwise."""
    lens = camera.intrinsics
    fx, fy, cx, cy, k1, k2, p1, p2, k3 = lens.terms
    terms = np.array([fy, fx, cy, lens.width - 1 - cx, k1, k2, -p2, p1, k3])
    quarter = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    return Camera(Intrinsics.from_terms((lens.height, lens.width), terms), quarter @ camera.camera_from_table)
