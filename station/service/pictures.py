"""An artefact's pictures: from its frames, or where it has none at hand, from the small ones in its learned model."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image, ImageFilter

from station.calibration.pose import angles_of
from station.export import spin
from station.learned.model import Model
from station.progress import Progress
from station.views.masks import LAYER
from station.views.posed import posed_views
from station.views.view import View
from station.workspace.inventory import is_finished, shares_axes
from station.workspace.store import Workspace

_DECODED_PIXELS = 250_000_000
"""For the views all round. Larger frames give fewer of them, so that they take about as long."""
_MOST_LIGHTS = 4
_ENLARGED_PX = 208


class Pictures(Protocol):
    def portrait(self) -> bytes:
        """A WebP file."""

    def all_round(self, progress: Progress) -> list[spin.Picture]: ...


@dataclass(frozen=True)
class FramePictures:
    views: list[View]

    @classmethod
    def of(cls, workspace: Workspace, name: str) -> "FramePictures | None":
        """Of the passes that training has masked. A flipped one may first have to be joined, which is its work too."""
        passes = [replace(held, as_stored=True) for held in workspace.passes(name)]
        chosen = [
            (held, held.frames())
            for held in passes
            if (held.folder / LAYER).exists() and not (held.info.test or held.info.flipped)
            if shares_axes(held, passes) and (held.info.centred or is_finished(held))
        ]
        return cls(_under_one_light(posed_views(chosen))) if chosen else None

    def portrait(self) -> bytes:
        return spin.portrait_of(self.views)

    def all_round(self, progress: Progress) -> list[spin.Picture]:
        area = max(view.frame.width * view.frame.height for view in self.views)
        most = min(max(_DECODED_PIXELS // area, spin.FEWEST_VIEWS), spin.MOST_VIEWS)
        # In one thread, which leaves the other cores, and the memory, to the visitors' photos.
        return spin.pictures_of(spin.spin_views(self.views, most), progress, threaded=False)


def _under_one_light(views: list[View]) -> list[View]:
    """Or the object would flicker as it turns. It is the brightest of those that most of the poses have."""
    counts = Counter(view.frame.light for view in views).most_common(_MOST_LIGHTS)
    sets = [[view for view in views if view.frame.light == light] for light, n in counts if 2 * n > counts[0][1]]

    def brightness(lit: list[View]) -> float:
        pixels, mask = lit[0].load()
        return float(pixels[::4, ::4][mask[::4, ::4] > 127].sum())

    return max(sets, key=brightness) if sets[1:] else sets[0]


class ModelPictures:
    def __init__(self, path: Path) -> None:
        self._templates = Model.load(path).templates
        self._angles = [angles_of(turn) for turn in self._templates.turns]

    def portrait(self) -> bytes:
        ring = spin.portrait_ring([elevation for elevation, *_ in self._angles])
        return spin.framed(self._image(max(ring, key=lambda view: int(self._templates.pictures[view, ..., 3].sum()))))

    def all_round(self, progress: Progress) -> list[spin.Picture]:
        chosen = spin.thinned([angles[:2] for angles in self._angles])
        return [spin.picture_of(*self._angles[view][:2], self._image(view)) for view in chosen]

    def _image(self, view: int) -> Image.Image:
        """Its mask is finer than its colours."""
        size = _ENLARGED_PX, _ENLARGED_PX
        image = Image.fromarray(self._templates.pictures[view, ..., :3]).resize(size, Image.Resampling.LANCZOS)
        mask = Image.fromarray(np.unpackbits(self._templates.masks[view], axis=1) * np.uint8(255))
        # Blurred and sharpened again, which takes the steps out of its edge.
        image.putalpha(mask.resize(size).filter(ImageFilter.GaussianBlur(1.6)).point(lambda level: 3 * level - 255))
        # From straight above, a turn of the table is given as a roll.
        return image.rotate(-round(self._angles[view][2]), Image.Resampling.BICUBIC)
