"""Fit the classes, and measure on held-out images how well that went."""

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np

from station.photos import Depth
from station.progress import Progress, silent
from station.texture.copies import groups_of
from station.texture.examples import Example, Examples, read_into, require_enough, survey
from station.texture.features import describer
from station.texture.gaussians import Gaussians, Labels, fit
from station.texture.judging import Measured, calibrate
from station.texture.model import Model
from station.texture.report import HeldOut, TextureReport
from station.workspace.models import DEFAULT_METHOD, Method
from station.workspace.store import Workspace
from station.workspace.textures import texture_path

FOLDS = 5
_ADVISED_IMAGES = 10


def train_textures(
    workspace: Workspace,
    folder: str | os.PathLike[str],
    *,
    method: Method = DEFAULT_METHOD,
    tile: int | None = None,
    bits: int | None = None,
    progress: Progress = silent,
) -> TextureReport:
    """Replace the method's model with one of the classes in `folder`, a subfolder each."""
    path, depth = texture_path(workspace, method), Depth(bits)
    classes, examples = survey(folder, tile)
    describe = describer(workspace, method)
    read_into(examples, classes, describe, bits=depth.bits, varied=method != "paper", progress=progress)
    model, report = learn(examples, list(classes), method, progress)
    model.save(path)
    return report


def learn(
    examples: Examples, names: Sequence[str], method: Method, progress: Progress = silent
) -> tuple[Model, TextureReport]:
    images = examples.images
    labels = np.array([names.index(image.name) for image in images], np.intp)
    require_enough({name: int((labels == label).sum()) for label, name in enumerate(names)}, examples.problems)
    groups = groups_of([image.thumbnail for image in images])
    firsts = np.unique(groups, return_index=True)[1]
    distinct = Counter(images[first].name for first in firsts)
    require_enough({name: distinct[name] for name in names}, examples.problems)

    folds = _folds(labels[firsts])[groups]
    measured: dict[int, Measured] = {}
    for fold in range(FOLDS):
        progress("Cross-validating", fold, FOLDS + 1)
        if (held := np.flatnonzero(folds == fold)).size:
            gaussians = _fitted(images, labels, np.flatnonzero(folds != fold), method)
            measured |= {
                number: Measured(*gaussians.measure(images[number].features[:, 0])) for number in held.tolist()
            }
    held_out = [measured[number] for number in sorted(measured)]
    judge = calibrate(held_out, labels, len(firsts))
    gaussians = _fitted(images, labels, np.arange(len(images)), method)
    progress("Cross-validating", FOLDS + 1, FOLDS + 1)

    rulings = zip(images, map(judge.image, held_out), strict=True)
    answers = [HeldOut(image.file, image.name, names[it.label] if it.familiar else None) for image, it in rulings]
    notes = [*examples.notes, *_copy_notes(images, firsts[groups])]
    if few := [name for name in names if distinct[name] < _ADVISED_IMAGES]:
        notes.append(
            f"with under {_ADVISED_IMAGES} images of {', '.join(few)}, the accuracy is a rough guess, "
            "and images of no class may be named; add more"
        )
    model = Model(tuple(names), examples.tile, examples.bits, gaussians, judge)
    return model, TextureReport(tuple(names), examples.tile, answers, notes, examples.problems)


def _folds(labels: Labels) -> Labels:
    """Each class in runs, since neighbours by name tend to show one specimen."""
    folds = np.empty_like(labels)
    for label in np.unique(labels):
        count = (labels == label).sum()
        folds[labels == label] = np.arange(count) * FOLDS // count
    return folds


def _fitted(images: Sequence[Example], labels: Labels, chosen: Labels, method: Method) -> Gaussians:
    rows = [np.concatenate(images[number].features) for number in chosen]
    return fit(np.concatenate(rows), labels[chosen].repeat([len(each) for each in rows]), method)


def _copy_notes(images: Sequence[Example], originals: Labels) -> list[str]:
    pairs = [
        (image, images[first]) for image, first in zip(images, originals, strict=True) if images[first] is not image
    ]
    notes = [
        f"{copy.file} and {original.file} show the same in two classes; remove the wrong one"
        for copy, original in pairs
        if copy.name != original.name
    ]
    if pairs:
        copy, original = pairs[0]
        notes.append(
            f"copies were held out with their originals ({len(pairs)}, such as {copy.file} of {original.file})"
        )
    return notes
