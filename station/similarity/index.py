"""Images and videos, indexed and ready for queries."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from station.errors import StationError, unreadable
from station.photos import Depth, Photo, Pixels, as_pixels, find_photos
from station.progress import Progress, silent
from station.similarity.looks import Looker, on_paper
from station.similarity.ranking import Match, Ranker
from station.similarity.reading import Entry, add_image, add_video, kept, look_at_image, read_image
from station.similarity.store import Damaged, Key, Store, Unusable
from station.threads import in_threads
from station.videos import find_videos, is_video

PathLike = str | os.PathLike[str]
Result = TypeVar("Result")


class SimilarityIndex:
    """The images and videos in `sources`, which are files or folders. Keep it for many queries.

    The index lies in `folder`, by default in the user's cache. `weights` is a folder with the pretrained weights.
    """

    problems: list[str]
    """A line for each file or folder that the last update had to leave out."""
    files_read: int
    """How many were new or changed at the last update."""

    def __init__(
        self,
        sources: PathLike | Iterable[PathLike],
        *,
        folder: PathLike | None = None,
        weights: Path | None = None,
        progress: Progress = silent,
    ) -> None:
        self._sources = [os.fspath(each) for each in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
        self._store = Store(user_cache_path("turntable-station", False) / "similar" if folder is None else Path(folder))
        self._looker, self._progress = Looker(weights), progress
        self.update()

    def __len__(self) -> int:
        """The number of images and shots."""
        return len(self._ranker)

    def update(self) -> None:
        """Read the files that are new or changed, and drop those that are gone."""
        # Closed between calls, so that another run can replace a damaged file.
        with closing(self._store):
            try:
                self._update()
            except Damaged:
                self._store.discard()
                self._update()

    def query(self, image: PathLike | NDArray[Any], top: int | None = None) -> list[Match]:
        """The `top` images and shots that are most like a file or an RGB array, or all of them; the best first."""
        if top is not None and top < 1:
            raise StationError(f"cannot give the top {top}; ask for 1 or more")
        look = self._looker.look(query_pixels(image))
        with closing(self._store):
            try:
                return self._ranker.rank(look, top)
            except Damaged:
                self._store.discard()
                self._update()
                return self._ranker.rank(look, top)

    def _update(self) -> None:
        problems: list[str] = []

        def tried(work: Callable[..., Result], *arguments: Any) -> Result | None:
            try:
                return work(*arguments)
            except Unusable:
                raise
            except StationError as error:
                problems.append(str(error))
                return None

        # A source that yields nothing may be a disk that is unplugged, so what is kept of it stays.
        listed = {source: files for source in self._sources if (files := tried(_files_in, source))}
        named: dict[Key, str] = {}
        for file in chain.from_iterable(listed.values()):
            if key := tried(Key.of, file):
                named.setdefault(key, file)
        store = self._store
        entries: dict[Key, Entry | None] = {key: kept(store, file, key) for key, file in named.items()}
        wanted = [key for key, entry in entries.items() if not entry]
        images = [key for key in wanted if not is_video(named[key])]
        try:
            store.forget_stale(listed, set(named))
            looks = in_threads(lambda key: look_at_image(self._looker, named[key]), images)
            for done, (key, look) in enumerate(zip(images, looks, strict=True)):
                self._progress("Indexing images", done, len(images))
                if isinstance(look, StationError):
                    problems.append(str(look))
                else:
                    entries[key] = add_image(store, named[key], key, look)
            for key in (key for key in wanted if is_video(named[key])):
                entries[key] = tried(add_video, store, named[key], key, self._looker, self._progress)
        finally:
            store.save()
        self._ranker = Ranker(store, [entry for entry in entries.values() if entry])
        self.problems, self.files_read = problems, sum(bool(entries[key]) for key in wanted)


def query_pixels(image: PathLike | NDArray[Any]) -> Pixels:
    if isinstance(image, np.ndarray):
        alpha = as_pixels(image[..., 3])[..., 0] if image.shape[2:] == (4,) else None
        return on_paper(Photo(as_pixels(image, depth=Depth()), alpha))
    if is_video(image):
        raise StationError(f"{os.fspath(image)}: the query must be an image; save a frame of the video, and give that")
    return read_image(os.fspath(image))


def _files_in(source: str) -> list[str]:
    try:
        files = find_photos([source]) + find_videos(source)
        Path(source).stat()
    except OSError as error:
        raise unreadable(source, error) from error
    if not files:
        raise StationError(f"{source}: holds no images or videos; name a folder that does")
    return files
