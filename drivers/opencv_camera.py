"""A video camera through OpenCV. Written from the sources of OpenCV's backends; it has met no physical camera."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from station.drivers.clock import Clock, SystemClock
from station.drivers.devices import CameraFault, DeviceError, Picture
from station.drivers.opencv_controls import BACKENDS, CONTROLS, VideoSource, lock_control
from station.drivers.worker import Worker

ADAPTING_S = 2.0
"""How long the camera's own automatics get before their choice is fixed."""
LONGEST_LAG_S = 1.0
LAG_TRIALS = 8

OpenVideo = Callable[[Any, int], VideoSource]


def frames_per_picture(queued_frames: int) -> int:
    """Without timestamps: the queue, one frame that may have been mid-exposure, and the one that is kept."""
    return queued_frames + 2


class OpenCVCamera:
    """A control missing from `controls` is fixed where the camera put it; one in `unlocked` is left alone.

    A frame shows nothing older than `lag_s` before its timestamp. If either is unknown, old frames are counted off.
    """

    def __init__(
        self,
        device: int | str,
        *,
        width: int,
        height: int,
        backend: str = "v4l2",
        fps: float = 30,
        fourcc: str | None = None,
        queued_frames: int = 4,
        lag_s: float | None = None,
        timeout_s: float = 30,
        controls: Mapping[str, float] | None = None,
        unlocked: Collection[str] = (),
        clock: Clock | None = None,
        open_video: OpenVideo = cv2.VideoCapture,
    ) -> None:
        self.name = f"camera {device}"
        self.identity = ""
        self.lag_s = lag_s
        self.stamped = False
        """Whether the open camera's frames carry times on our clock."""
        self._backend = BACKENDS[backend]
        self._connect = partial(open_video, device, self._backend.api)
        self._clock = clock or SystemClock()
        self._size = (width, height)
        self._fps, self._fourcc = fps, fourcc
        self._queued_frames = queued_frames
        self._timeout_s = timeout_s
        self._wanted = dict(controls or {})
        self._lockable = [name for name in CONTROLS if name not in unlocked]
        self._locked: dict[str, float] = {}
        self._session: tuple[Worker, list[VideoSource]] | None = None
        self._previous: NDArray[Any] | None = None

    def open(self) -> None:
        worker, videos = self._session = Worker(self.name, self._timeout_s), []
        self._locked, self._previous = {}, None
        # OpenCV would print a misleading warning of its own before our message.
        level = cv2.utils.logging.getLogLevel()
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        try:
            worker.run("opening", lambda: videos.append(self._connect()))
            self._run("opening", self._set_up)
        except DeviceError:
            self.close()
            raise
        finally:
            cv2.utils.logging.setLogLevel(level)

    def close(self) -> None:
        if self._session:
            (worker, videos), self._session = self._session, None
            worker.finish(lambda: videos.pop().release() if videos else None)

    def lock(self, earlier: Mapping[str, float]) -> None:
        self._run("locking its controls", partial(self._lock, wanted={**earlier, **self._wanted}))

    def take(self) -> Picture:
        pixels = self._run("taking a picture", partial(self._fresh, since_s=self._clock.now()))
        # A live sensor has noise. An unplugged one can go on returning its last frame, and success.
        if self._previous is not None and _identical(pixels, self._previous):
            raise CameraFault(f"{self.name}: repeats one picture exactly; check its cable, its lens cap and the lamps")
        self._previous = pixels
        return Picture(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8), self._locked)

    def measure_lag(self, light_up: Callable[[], None], darken: Callable[[], None]) -> float | None:
        """Seconds from switching a lamp on to the first frame that shows it in full; None if no change is seen."""
        watched_s, lags = LONGEST_LAG_S, []
        for trial in range(LAG_TRIALS):
            darken()
            dark = self._run("measuring its lag", partial(self._watch, seconds=watched_s))[-1][1]
            # Each trial bounds the lag from above. Switching at another moment of the frame tightens the bound.
            self._clock.sleep(trial / LAG_TRIALS / self._fps)
            light_up()
            switched_s = self._clock.now()
            seen = self._run("measuring its lag", partial(self._watch, seconds=watched_s))
            lit = seen[-1][1]
            if lit - dark < 2:
                return None
            last_dim = max(
                (index for index, (_, level) in enumerate(seen) if lit - level > 0.03 * (lit - dark)), default=-1
            )
            lags.append(seen[last_dim + 1][0] - switched_s)
            watched_s = max(lags) + 2 / self._fps
        # Trials differ by up to a frame through their timing alone. Anything beyond that is the camera's own doing.
        return max(0.0, min(lags), max(lags) - 1 / self._fps)

    def _run(self, doing: str, call: Callable[[VideoSource], Any]) -> Any:
        if self._session is None:
            raise DeviceError(f"{self.name}: not open; connect the rig first")
        worker, [video] = self._session
        return worker.run(doing, partial(call, video))

    def _set_up(self, video: VideoSource) -> None:
        if not video.isOpened():
            raise CameraFault(
                f"{self.name}: cannot be opened; plug it in, close other programs that use it, "
                f"{self._backend.access}and check camera.device and camera.backend in station.yaml"
            )
        self.identity = video.getBackendName()
        coding = [(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*self._fourcc))] if self._fourcc else []
        size = [(cv2.CAP_PROP_FRAME_WIDTH, self._size[0]), (cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])]
        rate = [(cv2.CAP_PROP_FPS, self._fps)]
        for setting in (*rate, *size, *coding) if self._backend.restarts else (*coding, *size, *rate):
            video.set(*setting)
        began_s = self._clock.now()
        self._previous = self._pixels(video.read())
        self.stamped = self._backend.stamps and began_s - 1 <= _stamp(video) <= self._clock.now()

    def _lock(self, video: VideoSource, wanted: Mapping[str, float]) -> None:
        if any(name not in wanted for name in self._lockable):
            self._drop(video, math.ceil(ADAPTING_S * self._fps))
        try:
            held = {name: lock_control(video, self._backend, name, wanted.get(name)) for name in self._lockable}
        except DeviceError as error:
            # An unplugged camera refuses every control too; that is another fault.
            self._drop(video, frames_per_picture(self._queued_frames))
            raise DeviceError(f"{self.name}: {error}") from None
        self._locked = {name: value for name, value in held.items() if value is not None}
        # New values reach the sensor a few frames late.
        self._drop(video, frames_per_picture(self._queued_frames))

    def _fresh(self, video: VideoSource, since_s: float) -> NDArray[Any]:
        if self.stamped and self.lag_s is not None:
            stamp_s = -math.inf
            while stamp_s < since_s + self.lag_s:
                stamp_s = self._grab_after(video, stamp_s)
            return self._pixels(video.retrieve())
        self._drop(video, frames_per_picture(self._queued_frames) - 1 + math.ceil((self.lag_s or 0) * self._fps))
        return self._pixels(video.read())

    def _watch(self, video: VideoSource, seconds: float) -> list[tuple[float, float]]:
        """The time and the brightness of each frame, until that long from now."""
        end_s, seen = self._clock.now() + seconds, [(-math.inf, 0.0)]
        while seen[-1][0] < end_s:
            if self.stamped:
                time_s, pixels = self._grab_after(video, seen[-1][0]), self._pixels(video.retrieve())
            else:
                pixels, time_s = self._pixels(video.read()), self._clock.now()
                if len(seen) > 4 * self._fps * seconds + frames_per_picture(self._queued_frames):
                    raise self._frozen()
            seen.append((time_s, float(pixels[::4, ::4].mean())))
        return seen[1:]

    def _grab_after(self, video: VideoSource, previous_s: float) -> float:
        self._drop(video, 1)
        if not previous_s < (stamp_s := _stamp(video)) <= self._clock.now():
            raise self._frozen()
        return stamp_s

    def _drop(self, video: VideoSource, count: int) -> None:
        for _ in range(count):
            if not (video.grab() if self._backend.grab_consumes else video.read()[0]):
                raise self._silent()

    def _pixels(self, answer: tuple[bool, NDArray[Any] | None]) -> NDArray[Any]:
        delivered, pixels = answer
        if not delivered or pixels is None:
            raise self._silent()
        height, width = pixels.shape[:2]
        if (width, height) != self._size:
            raise DeviceError(
                f"{self.name}: delivers {width} x {height}, not {self._size[0]} x {self._size[1]}; "
                "set camera.width and camera.height in station.yaml to a size that it supports"
            )
        return pixels

    def _silent(self) -> CameraFault:
        return CameraFault(f"{self.name}: delivers no picture; check its cable, and that no other program uses it")

    def _frozen(self) -> CameraFault:
        return CameraFault(f"{self.name}: is frozen, as its frames' times do not advance; check its cable")


def _stamp(video: VideoSource) -> float:
    return video.get(cv2.CAP_PROP_POS_MSEC) / 1000


def _identical(one: NDArray[Any], other: NDArray[Any]) -> bool:
    # A few rows nearly always settle it, and the rig is waiting.
    return np.array_equal(one[::64], other[::64]) and np.array_equal(one, other)
