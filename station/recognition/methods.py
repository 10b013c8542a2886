"""Each method's finder, loaded from its shelf, and its rule for which sightings are answered."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from station.answers import Finder, Subject
from station.errors import StationError
from station.progress import Progress
from station.recognition.deciding import Rule, above_the_largest_gap, each_on_its_own
from station.workspace.files import mark_of
from station.workspace.models import Shelf, shelves
from station.workspace.settings import recognition_settings
from station.workspace.store import Workspace

_LEAST_SMALLEST_PX = 16


@dataclass(frozen=True)
class Loaded:
    finder: Finder
    rule: Rule
    threshold: float
    """The confidence that an answer must pass. The paper's method gives its guesses too."""
    subjects: Mapping[str, Subject]
    made_from: Mapping[str, str]


def load_paper(shelf: Shelf, *, roll: bool, scale: tuple[float, float]) -> Loaded:
    # Late here and below, so that neither method waits for the other's libraries.
    from station.paper.canvas import Scope
    from station.paper.finder import Finder
    from station.paper.model import Model

    scope = Scope(roll=roll, scale=scale)
    # The file's name rules, so that it follows an object's folder when both are renamed.
    if not (models := [replace(Model.load(shelf.path(name)), name=name) for name in shelf.names()]):
        raise _no_models(shelf)
    # Loads the compiled code, which would otherwise count as the first photo's time.
    Finder(models[:1], Scope()).sightings(np.zeros((1, 1, 3), np.uint8))
    finder = Finder(models, scope)
    return Loaded(finder, above_the_largest_gap, 0.0, finder.subjects, finder.made_from)


def load_learned(workspace: Workspace, shelf: Shelf, *, smallest: float | None, progress: Progress) -> Loaded:
    if not (smallest is None or 0 < smallest < 1 or _LEAST_SMALLEST_PX <= smallest < np.inf):
        raise StationError(
            f"cannot look for objects of {smallest:g} pixels; give {_LEAST_SMALLEST_PX} or more, or a share below 1"
        )
    if not any(shelf.folder.glob("[!.]*")):
        raise _no_models(shelf)
    from station.learned.finder import Finder

    weights = recognition_settings(workspace).weights
    finder = Finder(shelf.folder, weights=weights, smallest=smallest, progress=progress)
    if not finder.subjects:
        raise _no_models(shelf)
    rule = partial(each_on_its_own, threshold=finder.threshold)
    return Loaded(finder, rule, finder.threshold, finder.subjects, finder.made_from)


def mark_of_models(shelf: Shelf) -> str:
    """Changes when objects are trained, restored, renamed, removed or unpacked."""
    if shelf.method == "paper":
        return mark_of(map(shelf.path, shelf.names()))
    from station.learned.model import Namer

    return f"{mark_of([Namer.path(shelf.folder)])} {shelf.names()}"


def _no_models(shelf: Shelf) -> StationError:
    others = (each for each in shelves(shelf.workspace) if each.folder != shelf.folder and each.names())
    trained = "".join(f", or use those that are trained, with `{each.options}`" for each in islice(others, 1))
    return StationError(f"{shelf.folder.absolute()}: holds no models; run `{shelf.command}`{trained}")
