"""The pictures that a reconstruction is tried on: sharp ones, spread over a clip or a folder."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import cv2
import numpy as np
from PIL import ExifTags, Image

from station.calibration.camera import Intrinsics
from station.calibration.pose import centre_of
from station.errors import StationError
from station.importing.sightings import Remarks, lens_terms
from station.photos import Pixels, decode_photo, find_photos, opened, read_photo, read_photo_bytes
from station.progress import Progress
from station.threads import in_threads
from station.videos import Video, find_videos
from station.workspace.disks import delete

MOST_SHOTS, MOST_PHOTOS, MOST_CLIPS = 150, 5000, 5
_LEAST_CHOSEN, _CHOSEN_A_SECOND = 72, 3
_CANDIDATES, _EXAMINED = 300, 1500
"""Of a clip's frames, so many wait on the disk, and so many are looked at."""
_STORED_PX, _JUDGED_PX, _THUMBNAIL_PX = 1920, 640, 48
_BLURRED = 0.4
"""As a share of the sharpness of the source's better pictures."""
_PAUSED = 0.05
"""As a share of the change between two frames where the movement is fast."""
_FILM_DIAGONAL_MM = 43.27
_USUAL_FOCAL = 1.1
"""In longer sides of the picture."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Shot:
    path: Path
    source: Path
    """Its clip, or the folder of photos."""
    time_s: float | None
    """None for a photo."""
    size: tuple[int, int]
    """As displayed."""
    focal_px: float | None = None
    """If the file states it."""
    sharpness: float
    thumbnail: Pixels
    is_blurred: bool = False

    @property
    def lens(self) -> Intrinsics:
        """A first guess."""
        focal = self.focal_px or _USUAL_FOCAL * max(self.size)
        return Intrinsics.from_terms(self.size, lens_terms(focal, focal, *centre_of(*self.size)))

    @property
    def place(self) -> str:
        """Where a person finds it."""
        return self.path.name if self.time_s is None else f"{self.time_s:.1f} s of {self.source.name}"

    def pixels(self) -> Pixels:
        return read_photo(self.path).pixels


def choose_shots(source: Path, scratch: Path, remarks: Remarks, progress: Progress, *, stored: Path) -> list[Shot]:
    """From a clip, or from a folder's photos and clips. A clip's frames are written into `scratch`.

    `stored` holds the workspace's own frames and masks, and may lie inside the source.
    """
    if not source.is_dir():
        return _of_clip(source, MOST_SHOTS, scratch, progress)
    clips, photos = (_outside(stored, source, found) for found in (find_videos(source), find_photos([source])))
    if len(clips) > MOST_CLIPS:
        # A phone's live photos each come with a short clip of the same name.
        stems = {photo.with_suffix("") for photo in photos}
        clips = [clip for clip in clips if clip.with_suffix("") not in stems]
    if len(photos) > MOST_PHOTOS or len(clips) > MOST_CLIPS:
        raise StationError(
            f"{source}: holds over {MOST_PHOTOS:,} photos or {MOST_CLIPS} clips; give a folder with one object's only"
        )
    if not (clips or photos):
        raise StationError(f"{source}: holds no photo or video; give a clip, or the folder that holds the photos")
    # Any one of them may go all the way round.
    most = max(_LEAST_CHOSEN, MOST_SHOTS // (len(clips) + bool(photos)))
    shots = [shot for clip in clips for shot in _of_clip(clip, most, scratch, progress)]
    return shots + _thinned(_photos(source, photos, remarks, progress), most)


def _outside(stored: Path, source: Path, found: Sequence[str]) -> list[Path]:
    is_wanted = source.resolve().is_relative_to(stored := stored.resolve())
    return [path for path in map(Path, found) if is_wanted or not path.parent.resolve().is_relative_to(stored)]


def _of_clip(clip: Path, most: int, scratch: Path, progress: Progress) -> list[Shot]:
    chosen = _thinned(candidates := _candidates(clip, scratch, progress), most)
    for path in {shot.path for shot in candidates} - {shot.path for shot in chosen}:
        delete(path)
    return chosen


def shrunk(pixels: Pixels, longest: int) -> Pixels:
    if (scale := longest / max(pixels.shape[:2])) >= 1:
        return pixels
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def _judged(pixels: Pixels, path: Path, source: Path, time_s: float | None = None) -> Shot:
    grey = shrunk(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8), _JUDGED_PX)
    size, thumbnail = (
        (pixels.shape[1], pixels.shape[0]),
        cv2.resize(grey, (_THUMBNAIL_PX,) * 2, None, 0, 0, cv2.INTER_AREA),
    )
    return Shot(
        path=path,
        source=source,
        time_s=time_s,
        size=size,
        sharpness=_sharpness(grey),
        thumbnail=thumbnail.view(np.uint8),
    )


def _sharpness(grey: Pixels) -> float:
    """Fine slopes over coarse ones, which hardly depends on the content. In the worst direction, as a smear has one."""
    energies = []
    for sigma in (0.6, 3.0):
        soft = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)
        x, y = cv2.Sobel(soft, cv2.CV_32F, 1, 0), cv2.Sobel(soft, cv2.CV_32F, 0, 1)
        xx, yy, xy = (float(np.mean(product)) for product in (x * x, y * y, x * y))
        energies.append(np.array([xx, yy, (xx + yy) / 2 + xy, (xx + yy) / 2 - xy]))
    return float((energies[0] / (energies[1] + 1)).min())


def _photos(folder: Path, paths: Sequence[Path], remarks: Remarks, progress: Progress) -> list[Shot]:
    def read(path: Path) -> tuple[bytes, Shot] | str:
        try:
            shot = _judged(decode_photo(data := read_photo_bytes(path), str(path)).pixels, path, folder)
        except StationError as error:
            return str(error)
        return hashlib.sha256(data).digest(), replace(shot, focal_px=_stated_focal(data, shot.size))

    # By content, since two copies of a photo would look like a camera that stood still.
    shots: dict[bytes, Shot] = {}
    for done, outcome in enumerate(in_threads(read, paths), 1):
        if isinstance(outcome, str):
            remarks.problems.append(outcome)
        else:
            shots.setdefault(*outcome)
        progress("Reading photos", done, len(paths))
    return list(shots.values())


def _stated_focal(data: bytes, size: tuple[int, int]) -> float | None:
    with suppress(StationError), opened(BytesIO(data), "") as image:
        millimetres = float(image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm, 0))
        return float(millimetres / _FILM_DIAGONAL_MM * np.hypot(*size)) if 8 <= millimetres <= 1000 else None
    return None


def _candidates(clip: Path, scratch: Path, progress: Progress) -> list[Shot]:
    """The sharpest frame of each short stretch. Only one at a time is kept in memory."""
    shots: list[Shot] = []
    with Video(clip) as video:
        stretch = max(1, video.count // _CANDIDATES)
        best: tuple[Shot, Pixels] | None = None
        start = 0
        for number, shot, pixels in _examined(video, scratch, progress):
            if best and number >= start + stretch:
                shots.append(_written(*best))
                best, start = None, number
            if not best or shot.sharpness > best[0].sharpness:
                best = shot, pixels
            # The file understated its length.
            if len(shots) == 2 * _CANDIDATES:
                pairs = [sorted(pair, key=_by_sharpness) for pair in zip(shots[::2], shots[1::2], strict=True)]
                for worse, _ in pairs:
                    delete(worse.path)
                shots, stretch = [better for _, better in pairs], 2 * stretch
    return [*shots, _written(*best)] if best else shots


def _examined(video: Video, scratch: Path, progress: Progress) -> Iterator[tuple[int, Shot, Pixels]]:
    clip = Path(video.path)
    for frame in video.frames(video.count / video.fps / _EXAMINED):
        pixels = shrunk(frame.pixels, _STORED_PX)
        yield frame.number, _judged(pixels, scratch / f"{uuid4().hex}.jpg", clip, frame.time_s), pixels
        progress(f"Reading {clip.name}", frame.number + 1, max(video.count, frame.number + 1))


def _written(shot: Shot, pixels: Pixels) -> Shot:
    Image.fromarray(pixels).save(shot.path, quality=95, subsampling=0)
    return shot


def _by_sharpness(shot: Shot) -> float:
    return shot.sharpness


def _thinned(shots: list[Shot], most: int) -> list[Shot]:
    """The sharpest of each of up to `most` stretches. A pause counts for little."""
    if shots and (length_s := shots[-1].time_s) is not None:
        most = min(most, max(_LEAST_CHOSEN, round(length_s * _CHOSEN_A_SECOND)))
    if len(shots) > most:
        # Less the few grey values that noise and compression change.
        apart = np.array([cv2.absdiff(a.thumbnail, b.thumbnail) for a, b in pairwise(shots)])
        changes = np.maximum(apart - 2.0, 0).mean(axis=(1, 2))
        # The pace is that of the movement alone, however much of the clip is a pause.
        moving = changes[changes >= _PAUSED * np.quantile(changes, 0.97)]
        way = np.cumsum([0, *np.minimum(changes, np.quantile(moving, 0.75) / 2) + 1e-6])
        stretches = np.minimum(way / way[-1] * most, most - 1).astype(np.intp)
        shots = [
            max((shots[index] for index in np.flatnonzero(stretches == stretch)), key=_by_sharpness)
            for stretch in np.unique(stretches)
        ]
    least = _BLURRED * np.quantile([shot.sharpness for shot in shots], 0.75) if shots else 0
    return [replace(shot, is_blurred=bool(shot.sharpness < least)) for shot in shots]
