"""Training for the learned method: an album and then a model for each object, and at last the namer of them all."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from station.calibration.symmetry import symmetry_to_json
from station.errors import StationError
from station.learned.model import FORMAT, MARGIN, Model, head_of
from station.photos import Pixels
from station.progress import Progress
from station.training import likeness, naming
from station.training.builder import Digests, Examinee, seeded
from station.training.negatives import Negatives
from station.training.once import once
from station.training.sources import Sources
from station.workspace.arrays import Head, packed
from station.workspace.files import store_file
from station.workspace.models import Shelf
from station.workspace.settings import recognition_settings
from station.workspace.versions import Version

if TYPE_CHECKING:  # These load late, so that a run with nothing to build does not wait for them.
    from station.learned.album import Album
    from station.pretrained.backbone import Backbone
    from station.training.trial import Photo

RECIPE = 1
"""Raised whenever the same frames would give a better model."""
_COMPANION_VIEWS = 10
_TRIAL_PX, _TRIAL_REACH_PX = 224, 72
_LEAST_SEEN, _LEAST_RADIUS_PX = 0.7, 36
"""An object that shows less of itself in a scene, or is smaller than recognition looks for, does not count."""


class LearnedBuilder:
    def __init__(self, shelf: Shelf, progress: Progress) -> None:
        self._shelf, self._progress, self._settings = shelf, progress, recognition_settings(shelf.workspace)
        self._negatives = Negatives(self._settings.negatives, shelf.folder)
        self._backbone, self._examinee = once(self._load_backbone), once(self._load_examinee)
        self._glances = once(self._staged_glances)
        self._surroundings, self._surroundings_digest = once(self._negatives.photos), once(self._negatives.digest)

    def settings_mark(self) -> str:
        return f"{RECIPE} {FORMAT} {self._negatives.mark()}"

    def digest(self, sources: Sources) -> str:
        return _digest(self._surroundings_digest(), sources.digest)

    def digest_in(self, model: Path) -> str:
        return str(Model.load(model).head["digest"])

    def caches(self, version: Version) -> list[Path]:
        return [version.album, version.tokens]

    def begin(self) -> None:
        self._backbone()
        self._surroundings()

    def prepare(self, name: str, sources: Sources, version: Version) -> None:
        if version.album.exists() and version.trial.exists():
            return
        from station.learned.album import Album, album_of
        from station.training.trial import Window, trial_of
        from station.views.posed import posed_views
        from station.views.scale import px_per_mm
        from station.views.symmetry import symmetry_of

        views = posed_views(sources.passes, progress=self._progress)
        if not version.album.exists():
            head: Head = {"symmetry": symmetry_to_json(symmetry_of(views)), "px_per_mm": px_per_mm(views)}
            head |= {"made_from": sources.made_from(), "digest": self.digest(sources)}
            store_file(version.album, album_of(views, progress=self._progress).to_bytes(head))
        if not version.trial.exists():
            album = Album.load(version.album)
            window = Window(album.middle, album.reach, _TRIAL_REACH_PX / album.reach, _TRIAL_PX)
            scenes = _scenes(album, self._surroundings(), seeded(f"self-check of {name}"))
            store_file(version.trial, trial_of(sources, views, album.angles, window, scenes, self._progress).to_bytes())

    def build(self, name: str, version: Version, companions: Sequence[Version]) -> None:
        if version.model.exists() and version.tokens.exists():
            return
        from station.learned.album import Album
        from station.learned.fitting import fit

        rng = seeded(name)
        model, lesson = fit(
            name,
            Album.load(version.album),
            head_of(version.album),
            self._backbone(),
            rng,
            companions=_cutouts(companions, rng),
            surroundings=self._surroundings(),
            progress=self._progress,
        )
        store_file(version.tokens, packed(FORMAT, {}, lesson._asdict()))
        if not version.model.exists():
            store_file(version.model, model.to_bytes())

    def share(self, folder: Path, digests: Digests) -> list[str]:
        return naming.update(self._shelf, folder, digests, self._progress)

    def examinee(self, name: str) -> Examinee:
        return self._examinee()._replace(alike=likeness.alike(name, self._glances()))

    def _staged_glances(self) -> dict[str, Pixels]:
        paths = self._shelf.all_staged()
        return {name: likeness.glances_of(Model.load(path).templates.pictures) for name, path in paths.items()}

    def _load_backbone(self) -> "Backbone":
        from station.pretrained.backbone import Backbone

        return Backbone(self._settings.weights)

    def _load_examinee(self) -> Examinee:
        from station.learned.finder import Finder
        from station.recognition.deciding import each_on_its_own

        finder = Finder(self._shelf.stage, weights=self._settings.weights)
        return Examinee(finder, partial(each_on_its_own, threshold=finder.threshold), finder.subjects)


def trained_otherwise(shelf: Shelf, names: Iterable[str]) -> set[str]:
    """Those whose models were made with other negatives than the settings name, or by another recipe."""
    negatives = Negatives(recognition_settings(shelf.workspace).negatives, shelf.folder).trained_digest()
    heads = {name: head_of(shelf.path(name)) for name in names}
    return {
        name
        for name, head in heads.items()
        if not negatives or head["digest"] != _digest(negatives, head["made_from"].rpartition(" ")[2])
    }


def _digest(negatives: str, frames: str) -> str:
    return hashlib.sha256(f"{RECIPE} {negatives} {frames}".encode()).hexdigest()


def _cutouts(companions: Sequence[Version], rng: np.random.Generator) -> list[Pixels]:
    """Of other objects, which will stand beside this one in photos too."""
    from station.learned.album import Album

    cutouts = []
    for companion in companions:
        try:
            album = Album.load(companion.album)
        except StationError:
            continue
        cutouts += [album.cutout(*rng.integers((len(album.angles), 2))) for _ in range(_COMPANION_VIEWS)]
    return cutouts


def _scenes(album: "Album", surroundings: Sequence[Pixels], rng: np.random.Generator) -> Iterator["Photo"]:
    """Without companions, so that an object's trial does not depend on the others."""
    from station.learned.scenes import Stage
    from station.training.trial import Photo, Target

    stage = Stage(album, [], surroundings, rng, side=_TRIAL_PX)
    while True:
        scene, targets = stage.scene(), []
        for index, instance in enumerate(scene.instances):
            (a, b, x), (c, d, y) = instance.scene_from_view.tolist()
            radius, cover = (a * d - b * c) ** 0.5, np.mean(album.cutout(instance.view, 0)[..., 3] > 127)
            seen = np.sum(scene.owners == index) / (cover * (2 * MARGIN * radius) ** 2)
            if seen >= _LEAST_SEEN and radius >= _LEAST_RADIUS_PX:
                phi_x, phi_y = album.angles[instance.view].tolist()
                roll = float(np.degrees(np.arctan2(b - c, a + d)))
                targets.append(Target("clutter", phi_x, phi_y, roll, x, y, radius))
        yield Photo(scene.pixels, targets)
