"""Training for the paper's method: each object on its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from station.calibration.pose import Floats
from station.paper.model import FORMAT, Model
from station.progress import Progress
from station.training.builder import Digests, Examinee, seeded
from station.training.once import once
from station.training.sources import Sources
from station.workspace.files import store_file
from station.workspace.models import Shelf
from station.workspace.versions import Version

if TYPE_CHECKING:
    from station.training.trial import Photo, Window
    from station.views.view import View

_BORDER_PX = 24
_RIVALS = 3
"""A photo's time grows with the models, so an object is checked beside only those of the nearest colours and size."""


class PaperBuilder:
    def __init__(self, shelf: Shelf, progress: Progress) -> None:
        self._shelf, self._progress, self._looks = shelf, progress, once(self._staged_looks)

    def settings_mark(self) -> str:
        return str(FORMAT)

    def digest(self, sources: Sources) -> str:
        return sources.digest

    def digest_in(self, model: Path) -> str:
        return Model.load(model).made_from.rpartition(" ")[2]

    def caches(self, version: Version) -> list[Path]:
        return []

    def begin(self) -> None:
        """It needs only the frames."""

    def prepare(self, name: str, sources: Sources, version: Version) -> None:
        # Late, so that a run with nothing to build does not wait for them.
        from station.paper.fitting import fit
        from station.training.trial import Window, trial_of
        from station.views.posed import posed_views

        if version.model.exists() and version.trial.exists():
            return
        views = posed_views(sources.passes, progress=self._progress)
        if not version.model.exists():
            model = fit(views, made_from=sources.made_from(), grey=self._shelf.grey, progress=self._progress)
            store_file(version.model, model.to_bytes())
        if not version.trial.exists():
            model, angles = Model.load(version.model), np.array([(v.pose.phi_x, v.pose.phi_y) for v in views])
            window = Window(model.middle, model.radius / model.zoom, model.zoom, 2 * (model.radius + _BORDER_PX))
            scenes = _scenes(views, window, seeded(f"self-check of {name}"))
            store_file(version.trial, trial_of(sources, views, angles, window, scenes, self._progress).to_bytes())

    def build(self, name: str, version: Version, companions: Sequence[Version]) -> None:
        """No object needs another's views."""

    def share(self, folder: Path, digests: Digests) -> list[str]:
        return []

    def examinee(self, name: str) -> Examinee:
        from station.paper.canvas import Scope
        from station.paper.finder import Finder
        from station.recognition.deciding import above_the_largest_gap

        looks = self._looks()
        nearest = sorted(looks, key=lambda other: (other != name, float(np.abs(looks[other] - looks[name]).sum())))
        models = [replace(Model.load(self._shelf.staged(other)), name=other) for other in nearest[: 1 + _RIVALS]]
        # The trial's photos are at the model's own size. One of twice or half that is no look-alike to this method.
        resized = (replace(model, zoom=model.zoom / models[0].zoom) for model in models)
        finder = Finder([model for model in resized if 0.5 < model.zoom < 2], Scope())
        return Examinee(finder, above_the_largest_gap, finder.subjects)

    def _staged_looks(self) -> dict[str, Floats]:
        return {name: _look(Model.load(path)) for name, path in self._shelf.all_staged().items()}


def _look(model: Model) -> Floats:
    features = model.sketches.densities[model.sketches.cells[..., 2].ravel(), :6]
    size = np.log(model.areas.max() / model.zoom**2)
    return np.concatenate([features.mean(axis=0), features.std(axis=0), [20 * size]])


def _scenes(views: Sequence["View"], window: "Window", rng: np.random.Generator) -> Iterator["Photo"]:
    """Upright, at the frames' size and under their light, which is all that the method claims."""
    from station.learned.clutter import surface
    from station.training.trial import Photo

    while True:
        view = views[int(rng.integers(len(views)))]
        pixels, mask = window.cut(view)
        cover = mask[..., None] / 255
        pasted = (cover * pixels + (1 - cover) * surface(rng, window.side)).astype(np.uint8)
        yield Photo(pasted, [window.target("clutter", view)] * bool(mask.any()))
