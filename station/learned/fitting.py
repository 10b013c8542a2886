"""From an object's album to its model, and to the tokens that it gives the collection's namer."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from station.learned.album import Album
from station.learned.heads import fit_locator
from station.learned.model import Model
from station.learned.network import Singles
from station.learned.samples import Samples, samples_of
from station.learned.scenes import Stage
from station.learned.templates import templates_of
from station.photos import Pixels
from station.pretrained.backbone import PATCH, Backbone
from station.progress import Progress
from station.threads import in_threads
from station.workspace.arrays import Head

_SCENE_PX = 16 * PATCH
_CLUTTER_SHARE = 0.35
_LESSON_TOKENS = 30_000


class Lesson(NamedTuple):
    """Tokens of one object's scenes, in random order."""

    features: NDArray[np.float16]
    cover: Singles


def scene_count(views: int) -> int:
    """More views have more to learn, though each is more like its neighbours."""
    return round(30 * math.sqrt(views))


def fit(
    name: str,
    album: Album,
    head: Head,
    backbone: Backbone,
    rng: np.random.Generator,
    *,
    companions: Sequence[Pixels],
    surroundings: Sequence[Pixels],
    progress: Progress,
) -> tuple[Model, Lesson]:
    task, count = f"Training {name}", scene_count(len(album.angles))
    progress(task, 0, count + 1)
    templates = templates_of(album, backbone, rng)
    stage, parts = Stage(album, companions, surroundings, rng, side=_SCENE_PX), []
    # A generator of its own, as the scenes are made a varying number of steps ahead.
    [chooser] = rng.spawn(1)
    scenes = (stage.scene() for _ in range(count))
    for seen in in_threads(partial(samples_of, regions=templates.regions, backbone=backbone), scenes):
        kept = (seen.cover > 0) | (~seen.companion & (chooser.random(len(seen.cover)) < _CLUTTER_SHARE))
        parts.append([part[kept] for part in seen])
        progress(task, len(parts), count + 1)
    samples = Samples(*map(np.concatenate, zip(*parts, strict=True)))
    model = Model(head, album.middle, album.reach, templates, fit_locator(samples, rng))
    rows = rng.permutation(len(samples.cover))[:_LESSON_TOKENS]
    progress(task, count + 1, count + 1)
    return model, Lesson(samples.features[rows], samples.cover[rows])
