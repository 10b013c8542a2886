"""Training for the learned method: an album and then a model for each object, and at last the namer of them all."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from station.calibration.symmetry import symmetry_to_json
from station.errors import StationError
from station.learned.model import FORMAT, Model, Namer, head_of
from station.photos import Pixels
from station.progress import Progress
from station.training.negatives import Negatives
from station.training.sources import Sources
from station.workspace.arrays import Head, opened, packed
from station.workspace.files import make_folder, write_durably
from station.workspace.models import Shelf
from station.workspace.settings import recognition_settings
from station.workspace.store import Workspace

if TYPE_CHECKING:  # These load late, so that a run with nothing to build does not wait for them.
    from station.learned.backbone import Backbone

RECIPE = 1
"""Raised whenever the same frames would give a better model."""
_COMPANIONS, _COMPANION_VIEWS = 24, 10
_NAMER_TOKENS = 1_500_000
"""The most that are held at once: 1.2 GB."""


class LearnedBuilder:
    def __init__(self, workspace: Workspace, shelf: Shelf, progress: Progress) -> None:
        self._shelf, self._progress, self._settings = shelf, progress, recognition_settings(workspace)
        self._negatives = Negatives(self._settings.negatives)

    def is_current(self, name: str, sources: Sources) -> bool:
        try:
            digests = {
                Model.load(self._shelf.path(name)).head["digest"],
                head_of(self._cached(name, "tokens"))["digest"],
            }
        except StationError:
            return False
        return digests == {self._digest(sources)}

    def begin(self) -> None:
        _ = self._backbone, self._surroundings

    def prepare(self, name: str, sources: Sources) -> None:
        from station.learned.album import album_of
        from station.views.posed import posed_views
        from station.views.scale import px_per_mm
        from station.views.symmetry import symmetry_of

        views = posed_views(sources.passes, progress=self._progress)
        album = album_of(views, progress=self._progress)
        head = {"symmetry": symmetry_to_json(symmetry_of(views)), "px_per_mm": px_per_mm(views)}
        _write(self._cached(name, "albums"), album.to_bytes(head))

    def build(self, name: str, sources: Sources) -> None:
        from station.learned.album import Album
        from station.learned.fitting import fit

        path, digest = self._cached(name, "albums"), self._digest(sources)
        head, rng = head_of(path) | {"made_from": sources.made_from(), "digest": digest}, _seeded(name)
        model, lesson = fit(
            name,
            Album.load(path),
            head,
            self._backbone,
            rng,
            companions=self._companions(name, rng),
            surroundings=self._surroundings,
            progress=self._progress,
        )
        _write(self._cached(name, "tokens"), packed(FORMAT, {"digest": digest}, lesson._asdict()))
        _write(self._shelf.path(name), model.to_bytes())

    def finish(self) -> None:
        folder = self._shelf.folder
        digests = {name: head_of(self._shelf.path(name))["digest"] for name in self._shelf.names()}
        if not digests or self._named() == digests:
            return
        from station.learned.heads import fit_namer

        most, features, covers = _NAMER_TOKENS // len(digests), [], []
        for name in digests:
            with opened(self._cached(name, "tokens"), FORMAT) as (_, arrays):
                features.append(arrays["features"][:most].copy())
                covers.append(arrays["cover"][:most])
        self._progress("Learning the names", 0, 1)
        _write(Namer.path(folder), Namer(digests, fit_namer(np.concatenate(features), covers, _seeded(""))).to_bytes())
        self._progress("Learning the names", 1, 1)

    @cached_property
    def _backbone(self) -> "Backbone":
        from station.learned.backbone import Backbone

        return Backbone(self._settings.weights)

    @cached_property
    def _surroundings(self) -> list[Pixels]:
        return self._negatives.photos()

    def _named(self) -> Head:
        try:
            return Namer.load(self._shelf.folder).digests
        except StationError:
            return {}

    def _cached(self, name: str, kind: str) -> Path:
        return self._shelf.folder / kind / self._shelf.path(name).name

    def _digest(self, sources: Sources) -> str:
        return hashlib.sha256(
            f"{RECIPE} {self._negatives.digest} {sources.made_from().split()[1]}".encode()
        ).hexdigest()

    def _companions(self, name: str, rng: np.random.Generator) -> list[Pixels]:
        """Cut-outs of other objects, which will stand beside this one in photos too."""
        from station.learned.album import Album

        own, cutouts = self._cached(name, "albums"), []
        others = sorted(set(own.parent.glob("[!.]*.npz")) - {own})
        for at in rng.permutation(len(others))[:_COMPANIONS]:
            try:
                album = Album.load(others[at])
            except StationError:
                continue
            cutouts += [album.cutout(*rng.integers((len(album.angles), 2))) for _ in range(_COMPANION_VIEWS)]
        return cutouts


def _seeded(task: str) -> np.random.Generator:
    return np.random.default_rng(list(hashlib.sha256(task.encode()).digest()))


def _write(path: Path, data: bytes) -> None:
    make_folder(path.parent)
    write_durably(path, data)
