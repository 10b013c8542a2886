"""When each object appears in a video."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from PIL import Image

from station.answers import Found
from station.errors import StationError
from station.progress import Progress, silent
from station.recognition.drawing import draw
from station.recognition.pictures import save_jpeg
from station.recognition.recognizer import Recognizer
from station.videos import Video
from station.workspace.names import folder_of

EVERY_S = 0.5
BRIDGED_S = 1.0
"""An object that is missed for this long at most has not left."""
GUESS, SURE = 0.25, 0.9
"""Below the first confidence a frame counts as a miss. Below the second, one frame alone is not believed."""


@dataclass(frozen=True, kw_only=True)
class Appearance:
    """Its start and end lie halfway between a frame that showed the object and one that did not."""

    start_s: float
    end_s: float
    frames: int
    """How many of those searched showed it."""
    time_s: float
    """Of the most confident frame."""
    best: Found
    """The answer in that frame."""

    @property
    def name(self) -> str:
        return self.best.name

    @property
    def confidence(self) -> float:
        return self.best.confidence

    def to_json(self) -> dict[str, Any]:
        times = {"start_s": self.start_s, "end_s": self.end_s, "time_s": self.time_s}
        rounded = {name: round(value, 3) for name, value in times.items()}
        return {"name": self.name, **rounded, "frames": self.frames} | self.best.to_json()


@dataclass(frozen=True, kw_only=True)
class VideoAnswer:
    file: str
    appearances: tuple[Appearance, ...]
    """The earliest first."""
    duration_s: float
    every_s: float
    frames: int
    """How many were searched."""
    seconds: float

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "seconds": round(self.seconds, 4),
            "duration_s": round(self.duration_s, 3),
            "every_s": self.every_s,
            "frames": self.frames,
            "objects": [each.to_json() for each in sorted(self.appearances, key=lambda each: -each.confidence)],
        }


@dataclass
class _Run:
    """Of one object. Frames are counted among those searched."""

    first: int
    last: int
    best_at: int
    best: Found
    frames: int = 0
    evidence: float = 0


def recognize_video(
    recognizer: Recognizer, path: str | os.PathLike[str], *, every_s: float = EVERY_S, progress: Progress = silent
) -> VideoAnswer:
    """Search a frame every `every_s` seconds, or each frame for 0."""
    start, file = time.perf_counter(), os.fspath(path)
    times: list[float] = []
    runs: dict[str, list[_Run]] = {}
    with Video(file) as video:
        for frame in video.frames(every_s):
            progress(f"Recognising {file}", frame.number, max(video.count, frame.number + 1))
            times.append(frame.time_s)
            if (answer := recognizer.answer(frame.pixels, file)).error is not None:
                raise StationError(answer.error)
            _extend(runs, times, answer.objects)
    middles = [(before + after) / 2 for before, after in pairwise(times)]
    bounds = [0.0, *middles, video.reached_s]
    appearances = [
        Appearance(
            start_s=bounds[run.first],
            end_s=bounds[run.last + 1],
            frames=run.frames,
            time_s=times[run.best_at],
            best=run.best,
        )
        for own in runs.values()
        for run in own
        if run.best.confidence >= SURE or run.evidence >= 1
    ]
    return VideoAnswer(
        file=file,
        appearances=tuple(sorted(appearances, key=lambda each: (each.start_s, each.name))),
        duration_s=video.reached_s,
        every_s=every_s,
        frames=len(times),
        seconds=time.perf_counter() - start,
    )


def picture_names(answer: VideoAnswer) -> list[str]:
    """For each appearance, what its frame would be called as a photo."""
    return [f"{Path(answer.file).stem}-{folder_of(each.name)}-{each.time_s:.1f}s.jpg" for each in answer.appearances]


def save_pictures(answer: VideoAnswer, paths: Sequence[Path]) -> None:
    """Each appearance's best frame, with its answer drawn. The video is read again, so that no frames pile up."""
    wanted: dict[float, list[tuple[Found, Path]]] = {}
    for appearance, path in zip(answer.appearances, paths, strict=True):
        wanted.setdefault(appearance.time_s, []).append((appearance.best, path))
    with Video(answer.file) as video:
        for frame in video.frames(answer.every_s):
            for found, path in wanted.pop(frame.time_s, ()):
                save_jpeg(Image.fromarray(draw(frame.pixels, [found])), path)
            if not wanted:
                return
    raise StationError(f"{answer.file}: changed while it was searched; repeat the command")


def _extend(runs: dict[str, list[_Run]], times: list[float], objects: Iterable[Found]) -> None:
    """With the answers in the latest frame. Two of a kind count as one."""
    at = len(times) - 1
    for found in sorted(objects, key=lambda found: -found.confidence):
        own = runs.setdefault(found.name, [])
        if found.confidence < GUESS or (own and own[-1].last == at):
            continue
        # With some slack, as frames seldom fall on round times.
        if not own or times[at] - times[own[-1].last + 1] > 1.1 * BRIDGED_S:
            own.append(_Run(at, at, at, found))
        run = own[-1]
        run.last, run.frames, run.evidence = at, run.frames + 1, run.evidence + found.confidence
        if found.confidence > run.best.confidence:
            run.best_at, run.best = at, found
