"""From a file to its pictures in the index."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from station.errors import StationError
from station.photos import Depth, Pixels, read_photo
from station.progress import Progress
from station.similarity.looks import SUMMARY, Look, Looker, on_paper
from station.similarity.shots import Cutter
from station.similarity.store import SPAN, Key, Store
from station.threads import in_threads
from station.videos import Video, VideoFrame


@dataclass(frozen=True, eq=False)
class Entry:
    file: str
    """As the user named it, or its folder."""
    key: Key
    spans: NDArray[Any]
    summaries: NDArray[Any]
    """One for each span."""


def kept(store: Store, file: str, key: Key) -> Entry | None:
    if (spans := store.spans(key)) is None:
        return None
    summaries, numbers = store.summaries(key), spans["number"].tolist()
    if not summaries.keys() >= set(numbers):
        return None
    return _entry(file, key, spans, [summaries[number] for number in numbers])


def read_image(file: str) -> Pixels:
    """An instrument's 12 bits in a file of 16 would otherwise be all but black."""
    return on_paper(read_photo(file, depth=Depth()))


def look_at_image(looker: Looker, file: str) -> Look | StationError:
    try:
        return looker.look(read_image(file))
    except StationError as error:
        return error


def add_image(store: Store, file: str, key: Key, look: Look) -> Entry:
    spans = np.array([(0, np.nan, np.nan, np.nan)], SPAN)
    store.put_picture(key, 0, look)
    store.put_file(key, spans)
    return _entry(file, key, spans, [look.summary])


def add_video(store: Store, file: str, key: Key, looker: Looker, progress: Progress) -> Entry:
    """Frames that an interrupted run got through are decoded again, but not described again."""
    summaries, times = store.summaries(key), {}

    def looked(frame: VideoFrame) -> tuple[int, float, Look | None]:
        known = frame.number in summaries
        return frame.number, frame.time_s, None if known else looker.look(frame.pixels, plots=False)

    with Video(file) as video:
        cutter = Cutter(video.fps)
        for number, time_s, look in in_threads(looked, cutter.key_frames(video.frames())):
            progress(f"Indexing {file}", number, max(video.count, number + 1))
            times[number] = time_s
            if look:
                store.put_picture(key, number, look)
                summaries[number] = look.summary
    shots = cutter.shots()
    within = np.searchsorted([start for start, _ in shots], list(times.values()), "right") - 1
    spans = np.array([(*frame, *shots[shot]) for frame, shot in zip(times.items(), within, strict=True)], SPAN)
    store.put_file(key, spans)
    return _entry(file, key, spans, [summaries[number] for number in times])


def _entry(file: str, key: Key, spans: NDArray[Any], summaries: list[NDArray[Any]]) -> Entry:
    return Entry(file, key, spans, np.frombuffer(b"".join(each.tobytes() for each in summaries), SUMMARY))
