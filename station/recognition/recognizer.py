"""A workspace's models, loaded and ready for photos."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from station.answers import Answer, Finder, Found, Sighting
from station.calibration.camera import Intrinsics
from station.errors import StationError
from station.photos import as_pixels, read_photo
from station.progress import Progress, silent
from station.recognition.context import Priors
from station.recognition.deciding import found
from station.recognition.fusion import Posterior, View, Viewpoint
from station.recognition.methods import Loaded, load_learned, load_paper, mark_of_models
from station.recognition.pictures import orientation_of, photos_in
from station.recognition.verdict import Verdict
from station.workspace.contexts import Contexts
from station.workspace.models import DEFAULT_METHOD, Method, Shelf
from station.workspace.store import Workspace

if TYPE_CHECKING:
    from station.recognition.camera import Camera

PathLike = str | os.PathLike[str]
Photo = PathLike | NDArray[Any]

MOST_VIEWS = 360


class Recognizer:
    """Loads the models once, and again when they have changed.

    The learned method looks for objects of `smallest` pixels and more, at any roll; below 1, that is a share of the
    photo's longer side. The paper's tries every roll only with `roll`, and every `t_z` from the first of `scale` to its
    second. `camera` is the photos' calibration, or its file. `context` is the name of a learned one, or "auto".
    """

    def __init__(
        self,
        workspace: Workspace,
        *,
        method: Method = DEFAULT_METHOD,
        grey: bool = False,
        roll: bool = False,
        scale: tuple[float, float] = (100.0, 100.0),
        smallest: float | None = None,
        camera: PathLike | Intrinsics | None = None,
        context: str | None = None,
        progress: Progress = silent,
    ) -> None:
        self.method, self.shelf = method, Shelf(workspace, method, grey=grey)
        self._camera: Camera | None = None
        if camera is not None:
            # Late, since reading a calibration loads the code that makes one.
            from station.recognition import camera as cameras

            self._camera = cameras.Camera(camera)
        if method == "learned":
            self._load = partial(load_learned, workspace, self.shelf, smallest=smallest, progress=progress)
        elif smallest is None:
            self._load = partial(load_paper, self.shelf, roll=roll, scale=scale)
        else:
            raise StationError("the paper's method has no smallest size in pixels; give it a scale")
        self._context, self._lock = context, Lock()
        self._open(mark_of_models(self.shelf))
        self.notes = [
            f"{name}: has no model and cannot be found; run `{self.shelf.command}`"
            for name in sorted(set(workspace.objects()) - set(self.names))
        ]
        """A line for each object whose model is missing or out of date."""
        if self._camera and (unsized := [name for name in self.names if not self._loaded.subjects[name].px_per_mm]):
            listed = ", ".join(unsized[:5]) + (f" and {len(unsized) - 5} more" if unsized[5:] else "")
            self.notes.append(f"{listed}: no metric pose without a calibrated capture; see `station calibrate rig`")

    def _open(self, mark: str) -> None:
        loaded = self._load()
        names, contexts = sorted(loaded.subjects), Contexts(self.shelf.workspace)
        self._priors = None if self._context is None else Priors(contexts, self._context, names)
        self._loaded, self._opened_at, self.made_from = loaded, mark, loaded.made_from
        self.names = names
        """The objects that it can find."""

    def _current(self) -> tuple[Loaded, Priors | None]:
        with self._lock:
            if (mark := mark_of_models(self.shelf)) != self._opened_at:
                self._open(mark)
            return self._loaded, self._priors

    def refresh(self) -> None:
        """Load the models again if they have changed, as the next photo would."""
        self._current()

    def recognize(self, photo: Photo) -> tuple[Found, ...]:
        """The objects in a file or an RGB array, the most confident first."""
        return self._decide(self._weighed(photo, _name_of(photo))[0])

    def recognize_all(self, paths: PathLike | Iterable[PathLike]) -> Iterator[Answer]:
        """An answer for each file, and for each photo in each folder. A bad one gets an answer with its error."""
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            try:
                yield from map(self.answer, photos_in(os.fspath(path)))
            except StationError as error:
                yield Answer(file=os.fspath(path), error=str(error))

    def answer(self, photo: Photo, name: str | None = None) -> Answer:
        """With its context, or with its error. `name` stands for an array in it, or in place of a file's path."""
        start, name = time.perf_counter(), name or _name_of(photo)
        try:
            sightings, context = self._weighed(photo, name)
        except StationError as error:
            return Answer(file=name, error=str(error))
        objects = self._decide(sightings)
        return Answer(file=name, objects=objects, seconds=time.perf_counter() - start, context=context)

    def together(
        self, photos: Sequence[Photo], *, turns: Sequence[float] | None = None, progress: Progress = silent
    ) -> Verdict:
        """One answer from several views of one object. `turns` has each view's table angle, from any zero."""
        if not 0 < len(photos) <= MOST_VIEWS:
            raise StationError(f"cannot join {len(photos):,} views; give 1 to {MOST_VIEWS} photos of one object")
        if turns is not None and (len(turns) != len(photos) or not all(map(math.isfinite, turns))):
            raise StationError(f"{len(photos)} photos need as many table angles; give one for each, in degrees")
        posterior = self.posterior()
        for number, photo in enumerate(photos):
            progress("Recognising", number, len(photos))
            posterior.add(View.of(self.sightings(photo), None if turns is None else Viewpoint(turns[number])))
        return Verdict.of(posterior.candidates(), len(photos), least=self._loaded.threshold)

    def posterior(self) -> Posterior:
        """One of no views yet. The context counts once in it, however many there will be."""
        _, priors = self._current()
        return Posterior(priors.gains() if priors else {})

    def sightings(self, photo: Photo, *, through_camera: bool = True) -> Sequence[Sighting]:
        """All that may be an object, in the photo's pixels, and before any context."""
        camera = self._camera if through_camera else None
        return self._sightings(self._current()[0].finder, photo, _name_of(photo), camera)

    @staticmethod
    def _sightings(finder: Finder, photo: Photo, name: str, camera: "Camera | None") -> Sequence[Sighting]:
        if isinstance(photo, np.ndarray):
            pixels, path = as_pixels(photo), None
        else:
            pixels, path = read_photo(photo).pixels, os.fspath(photo)
        try:
            if not camera:
                return finder.sightings(pixels)
            lens = camera.lens_for(pixels, orientation_of(path) if path else 1)
            return [list(map(lens.claim_in_photo, each)) for each in finder.sightings(lens.picture(pixels))]
        except StationError as error:
            raise StationError(f"{name}: {error}") from error

    def _weighed(self, photo: Photo, name: str) -> tuple[Sequence[Sighting], str | None]:
        loaded, priors = self._current()
        sightings = self._sightings(loaded.finder, photo, name, self._camera)
        return priors.weigh(sightings) if priors else (sightings, None)

    def _decide(self, sightings: Sequence[Sighting]) -> tuple[Found, ...]:
        choices = sorted(self._loaded.rule(sightings), key=lambda choice: -choice[1])
        return tuple(found(*choice) for choice in choices)


def _name_of(photo: Photo) -> str:
    return "the array" if isinstance(photo, np.ndarray) else os.fspath(photo)
