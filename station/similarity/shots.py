"""A video's shots, and the frames that stand for them, in one pass that keeps only a few numbers a frame."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from station.videos import VideoFrame

_SIZE = (48, 36)
_LEAST_CUT, _CUT_OVER_MOTION, _AROUND_S = 4.0, 1.8, 0.4
_TOTAL_CUT = 30
"""With another pattern and other colours, such a change of the mean pixel is a cut amid any motion."""
_FLASH_FRAMES = 3
_HALF_DISSOLVES_S = (0.25, 0.5, 1.0)
_SHORTEST_S = 0.3
_KEY_GAP_S, _KEY_CHANGE = 0.39, 0.25
_FAST_KEY_GAP_S, _FAST_KEY_CHANGE = 0.15, 0.6
_SLOW_KEY_GAP_S, _NOISE = 0.7, 16


@dataclass(frozen=True, eq=False)
class _Sketch:
    colour: NDArray[Any]
    pattern: NDArray[Any]
    """The grey values, flat, with a mean of 0 and a length of 1."""
    blank: bool
    """Black, white or of one colour, as in the middle of a fade."""
    detail: float
    """The energy of its edges."""
    tones: NDArray[Any]

    @classmethod
    def of(cls, frame: VideoFrame) -> "_Sketch":
        # In two steps: averaging by a whole factor is many times quicker.
        middling = cv2.resize(frame.pixels, (4 * _SIZE[0], 4 * _SIZE[1]))
        small = cv2.resize(middling, _SIZE, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
        mean, spread = (value.item() for value in cv2.meanStdDev(grey))
        tones = cv2.calcHist([small], [0, 1, 2], None, [6] * 3, [0, 256] * 3).ravel() / grey.size
        detail = cv2.norm(cv2.Laplacian(grey, cv2.CV_32F), cv2.NORM_L2SQR) / grey.size
        pattern = (grey.ravel() - mean) / max(spread * grey.size**0.5, 1e-6)
        return cls(small, pattern, spread < (1 if 20 < mean < 235 else 3), detail, tones)

    def apart(self, other: "_Sketch") -> float:
        return cv2.norm(self.colour, other.colour, cv2.NORM_L1) / self.colour.size

    def differs(self, other: "_Sketch") -> bool:
        """Anywhere, by more than noise does."""
        return cv2.norm(self.colour, other.colour, cv2.NORM_INF) > _NOISE

    def unlike(self, other: "_Sketch") -> float:
        """0 for the same pattern in any light, and about 1 for an unrelated one."""
        return 1 - float(self.pattern @ other.pattern)

    def recoloured(self, other: "_Sketch") -> float:
        """The share of pixels whose colours the other lacks, wherever they are."""
        return cv2.norm(self.tones, other.tones, cv2.NORM_L1) / 2


class Cutter:
    """Run through `key_frames`, then ask for the `shots`."""

    def __init__(self, fps: float) -> None:
        self._fps = min(fps, 240)
        self._halves = sorted({max(round(half * self._fps), 2) for half in _HALF_DISSOLVES_S})
        self._recent: deque[_Sketch] = deque(maxlen=2 * self._halves[-1] + _FLASH_FRAMES + 1)
        self._times: list[float] = []
        self._blank: list[bool] = []
        self._steps: list[float] = []
        self._lasting: list[float] = []
        self._total: list[bool] = []
        self._dissolves: list[tuple[float, int, int]] = []

    def key_frames(self, frames: Iterable[VideoFrame]) -> Iterator[VideoFrame]:
        """Enough of them that any frame is much like one: more where the view moves, and both sides of a jump."""
        key: tuple[VideoFrame, _Sketch] | None = None
        before = key
        for frame in frames:
            self._note(frame.time_s, sketch := _Sketch.of(frame))
            jumped = self._jumped()
            if jumped and key and before and before[1].differs(key[1]):
                yield before[0]
            if not key or jumped or _moved_on(frame.time_s - key[0].time_s, key[1], sketch):
                key = (frame, sketch)
                yield frame
            before = (frame, sketch)
        if key and before and before[1].differs(key[1]):
            yield before[0]

    def shots(self) -> list[tuple[float, float]]:
        """Start and end, in seconds. They follow each other without a gap, and a fade is split at its middle."""
        count, blank = len(self._times), np.array(self._blank)
        times = [*self._times, self._times[-1] + 1 / self._fps]
        edges = np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2)
        starts = [(first + end) // 2 for first, end in edges.tolist() if first > 0 and end < count]
        near = max(round(_SHORTEST_S * self._fps), 1)
        starts += [at for at in range(1, count) if self._is_cut(at) and not blank[max(at - near, 0) : at + near].any()]
        taken = np.zeros(count, bool)
        taken[starts] = True
        for _, at, half in sorted(self._dissolves):
            # Half of a fade is a mixture too.
            fading = blank[max(at - half - near, 0) : at + half + near + 1].any()
            if not fading and not taken[at - half : at + half + 1].any():
                starts.append(at)
                taken[at - half // 2 : at + half // 2 + 1] = True
        bounds = [times[at] for at in sorted({0, *starts, count})]
        return list(pairwise(bounds))

    def _note(self, time_s: float, sketch: _Sketch) -> None:
        recent = self._recent
        earlier = [recent[-back] for back in range(1, min(len(recent), _FLASH_FRAMES) + 1)] or [sketch]
        apart = [sketch.apart(each) for each in earlier]
        # A flash or a glitch is over at once, so a change counts only as far as it parts all before from all after.
        for back, change in enumerate(apart[1:], 1):
            for at in range(1, back + 1):
                self._lasting[-at] = min(self._lasting[-at], change)
        self._times.append(time_s)
        self._blank.append(sketch.blank)
        self._steps.append(apart[0])
        self._lasting.append(min(apart))
        self._total.append(
            apart[0] > _TOTAL_CUT and sketch.unlike(earlier[0]) > 0.6 and sketch.recoloured(earlier[0]) > 0.45
        )
        recent.append(sketch)
        for half in self._halves:
            if len(recent) > 2 * half and (misfit := _as_blend(recent[-1 - 2 * half], recent[-1 - half], sketch)) < 1:
                self._dissolves.append((misfit, len(self._times) - 1 - half, half))

    def _jumped(self) -> bool:
        usual = min(self._steps[-3:-1], default=0)
        return self._total[-1] or self._steps[-1] > max(_LEAST_CUT, _CUT_OVER_MOTION * usual)

    def _is_cut(self, at: int) -> bool:
        if self._lasting[at] < max(_LEAST_CUT, self._steps[at] / 2):
            return False
        reach = max(round(_AROUND_S * self._fps), 2)
        around = sorted(self._steps[max(at - reach, 1) : at] + self._steps[at + 1 : at + reach + 1])
        # The second largest, since the largest may be the next cut.
        motion = around[-2] if len(around) > 1 else 0
        return self._lasting[at] > _CUT_OVER_MOTION * motion or (self._total[at] and self._lasting[at] > _TOTAL_CUT)


def _moved_on(seconds: float, key: _Sketch, sketch: _Sketch) -> bool:
    enough = _KEY_CHANGE if seconds >= _KEY_GAP_S else _FAST_KEY_CHANGE
    if seconds >= _FAST_KEY_GAP_S and not sketch.blank and sketch.unlike(key) > enough:
        return True
    return seconds >= _SLOW_KEY_GAP_S and sketch.differs(key)


def _as_blend(first: _Sketch, middle: _Sketch, last: _Sketch) -> float:
    """Below 1 if the middle frame is a mixture of two different views: between them, and with weaker edges."""
    change = first.apart(last)
    if change < 2 * _LEAST_CUT or first.unlike(last) < 0.2:
        return 1
    # An even mixture of unrelated pictures has half their energy. A moving camera keeps it.
    weakened = 2 * middle.detail / (first.detail + last.detail + 1e-6)
    if not 0.25 < weakened < 0.7:
        return 1
    mixture = cv2.addWeighted(first.colour, 0.5, last.colour, 0.5, 0)
    return cv2.norm(mixture, middle.colour, cv2.NORM_L1) / mixture.size / change / 0.42
