"""The one reader of videos. It gives 8-bit RGB frames as a player displays them, each with its own time."""

import math
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

import cv2
import numpy as np

from station.errors import StationError, unreadable
from station.photos import Pixels, find_photos
from station.threads import WORKERS

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".mpg", ".mpeg"})
MAX_PIXELS = 40_000_000
"""In a frame: 8K passes."""
MAX_HOURS = 24

_KINDS = "MP4, MOV, MKV, WebM, AVI or MPEG"
_CONVERT = "copy it again, or convert it to H.264 in MP4"
_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"moof")
_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_UPRIGHT = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_MOST_LOST_S = 1.0
_RETRIES = 5000
_HOLE_BYTES = 1 << 14

# OpenCV reads this when it first uses FFmpeg, which otherwise complains straight to the terminal.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


@dataclass(frozen=True, eq=False)
class VideoFrame:
    number: int
    """From 0, counting skipped frames too."""
    time_s: float
    """From the first frame; always later than the frame before."""
    pixels: Pixels
    """(H, W, 3), RGB, upright."""


def is_video(path: str | os.PathLike[str]) -> bool:
    """By its name alone. A folder is never one."""
    return Path(path).suffix.lower() in SUFFIXES and not os.path.isdir(path)  # noqa: PTH112 (never raises)


def find_videos(folder: str | os.PathLike[str]) -> list[str]:
    """At any depth, as `find_photos` finds photos. A file holds none."""
    return [path for path in find_photos([folder], suffixes=SUFFIXES) if path != os.fspath(folder) and is_video(path)]


class Video:
    """A local file, open until `close` or the end of a `with`. The content decides the format."""

    fps: float
    """The average, where the rate varies."""
    count: int
    """As the file states or implies it, so approximate; 0 if it does not say."""
    size: tuple[int, int]
    """Width and height as displayed: upright, with square pixels."""
    reached_s = 0.0
    """The end of the last frame decoded, given or skipped. After all frames, the true duration."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self._opened, self._begun = ExitStack(), False
        self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def frames(self, every_s: float = 0) -> Iterator[VideoFrame]:
        """The first frame of each stretch of `every_s` seconds; all frames for 0. Each call starts from the beginning.

        Damaged frames are passed over as a player does, but over a second of them is an error.
        """
        if not 0 <= every_s < math.inf:
            raise StationError(f"{self.path}: cannot take a frame every {every_s:g} seconds; give 0 or more")
        if self._begun:
            self._open()
        self._begun = True
        due = 0.0
        for number, time_s in enumerate(self._times()):
            # Containers round times to the millisecond.
            if (late := time_s + 1e-3) >= due:
                due = late - late % every_s + every_s if every_s else 0
                yield VideoFrame(number, time_s, self._pixels(time_s))

    def _open(self) -> None:
        self.close()
        with ExitStack() as opened:
            file = self._file = self._whole_file(opened)
            # FFmpeg gets bytes and no name, so it cannot take the path for a URL or a pattern of names.
            with _quiet():
                self._capture = cv2.VideoCapture(cast(Any, file), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, WORKERS])
            opened.callback(self._capture.release)
            self._describe()
            self._opened, self._begun = opened.pop_all(), False

    def _whole_file(self, opened: ExitStack) -> BinaryIO:
        try:
            if not stat.S_ISREG((state := Path(self.path).stat()).st_mode):
                raise StationError(f"{self.path}: is not a file; give the path of a video")
            file = opened.enter_context(Path(self.path).open("rb"))  # noqa: SIM115
            stated = _stated_bytes(file)
            file.seek(0)
        except OSError as error:
            raise unreadable(self.path, error) from error
        if stated is None:
            cause = f"not an {_KINDS} video" if state.st_size else "the file is empty"
            raise StationError(f"{self.path}: {cause}; {_CONVERT}")
        if stated > state.st_size:
            raise StationError(f"{self.path}: the video is cut short ({state.st_size:,} bytes); copy it again")
        return file

    def _describe(self) -> None:
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        get = self._capture.get
        width, height = int(get(cv2.CAP_PROP_FRAME_WIDTH)), int(get(cv2.CAP_PROP_FRAME_HEIGHT))
        self.fps, self.count = get(cv2.CAP_PROP_FPS), max(int(get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        if not (self._capture.isOpened() and width > 0 and height > 0 and self.fps > 0):
            raise StationError(f"{self.path}: the video is unfinished, damaged or of an unknown codec; {_CONVERT}")
        if (across := get(cv2.CAP_PROP_SAR_NUM)) > 0 and (down := get(cv2.CAP_PROP_SAR_DEN)) > 0:
            width = max(round(width * across / down), 1)
        if width * height > MAX_PIXELS:
            raise StationError(f"{self.path}: has over {MAX_PIXELS // 10**6} million pixels a frame; scale it down")
        if self.count / self.fps > MAX_HOURS * 3600:
            raise StationError(f"{self.path}: lasts over {MAX_HOURS} hours; split it")
        self._unturned = (width, height)
        self._turn = _UPRIGHT.get(int(get(cv2.CAP_PROP_ORIENTATION_META)) % 360)
        self.size = (width, height) if self._turn in (None, cv2.ROTATE_180) else (height, width)

    def _times(self) -> Iterator[float]:
        """Decode each frame in turn, and give its time."""
        origin, last, failures, lost, decoded = 0.0, 0.0, 0, 0, 0
        # OpenCV answers alike for a damaged frame and for the end; only after the end does it never recover.
        while failures < _RETRIES:
            if not self._capture.grab():
                failures += 1
                continue
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if not decoded:
                origin = stamp
            elif (lost := lost + failures) > _MOST_LOST_S * self.fps:
                raise self._damaged(last)
            else:
                # The last frames of an AVI have no time, and joined recordings start theirs again.
                last = stamp - origin if stamp - origin > last else last + 1 / self.fps
            failures, decoded = 0, decoded + 1
            self.reached_s = last + 1 / self.fps
            yield last
        # The count alone proves nothing: sound may outlast the picture, and a trimmed clip keeps hidden frames.
        if not decoded or (decoded < self.count - 1 and _has_hole(self._file)):
            raise self._damaged(last)

    def _pixels(self, time_s: float) -> Pixels:
        whole, pixels = self._capture.retrieve()
        if not whole:
            raise self._damaged(time_s)
        if pixels.shape[1::-1] != self._unturned:
            pixels = cv2.resize(pixels, self._unturned)
        if self._turn is not None:
            pixels = cv2.rotate(pixels, self._turn)
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)

    def _damaged(self, time_s: float) -> StationError:
        return StationError(f"{self.path}: the video cannot be decoded past {time_s:.1f} s; {_CONVERT}")


@contextmanager
def _quiet() -> Iterator[None]:
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        cv2.utils.logging.setLogLevel(level)


def _has_hole(file: BinaryIO) -> bool:
    """Whether zeros stand for part of it, as an interrupted copy or download leaves them."""
    file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
    if not any(file.read()):
        return True
    file.seek(0)
    # A hole in an MP4 shows as lost frames, and its padding is zeros too.
    return file.read(8)[4:] not in _BOXES and bytes(_HOLE_BYTES) in iter(lambda: file.read(_HOLE_BYTES), b"")


def _stated_bytes(file: BinaryIO) -> int | None:
    """The least length that the container claims. None for other content, which includes every kind of playlist."""
    head = file.read(512).ljust(512, b"\0")
    if head[4:8] in _BOXES:
        return _end_of_boxes(file)
    if head[:4] == b"RIFF" and head[8:12] == b"AVI ":
        length = int.from_bytes(head[4:8], "little")
        return 0 if length == 0xFFFFFFFF else length + 8
    if head[:4] == _MATROSKA and _SEGMENT in head[:256]:
        at = head.index(_SEGMENT) + len(_SEGMENT)
        # The leading zeros give the number's width. All ones mean unknown, as a live recording leaves it.
        width = 9 - head[at].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[at : at + width]) & unknown
        return 0 if length == unknown else at + width + length
    # MPEG's streams state no length: they are made to be cut anywhere.
    packets = head[0:377:188] == b"GGG" or head[4:389:192] == b"GGG"
    return 0 if packets or head[:4] == b"\0\0\1\xba" else None


def _end_of_boxes(file: BinaryIO) -> int:
    end = 0
    while True:
        file.seek(end)
        box = file.read(16)
        length = int.from_bytes(box[:4])
        length = int.from_bytes(box[8:]) if length == 1 else length
        # Phones append data of their own after the last box.
        if length < 8 or box[4:8] not in _BOXES:
            return end
        if (end := end + length) > os.fstat(file.fileno()).st_size:
            return end
