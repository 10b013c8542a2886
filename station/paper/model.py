"""One object's statistical model, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from station.calibration.pose import Floats
from station.calibration.symmetry import Symmetry, symmetry_from_json, symmetry_to_json
from station.paper.features import CELLS, Floats32
from station.photos import Pixels
from station.workspace.arrays import opened, packed

FORMAT = 1
NODE_DEG = 9.0
RING = round(360 / NODE_DEG)
"""The series is tabulated at nodes, `RING` of them at each elevation. Node n is at `n % RING * NODE_DEG`."""
WEIGHT_STEPS = 512
PEAK_STEPS = 12


class Level(NamedTuple):
    """The object area and its densities at one scale, for every node."""

    starts: NDArray[np.int64]
    """Node n's cells are those from starts[n] up to starts[n + 1]."""
    cells: NDArray[np.uint32]
    """(4, cells) words of four bytes: low-pass means and the column from the middle; high-pass means and the row;
    low-pass weights and the peak; high-pass weights. A weight is `WEIGHT_STEPS` over sigma times root 2. The peak is
    `PEAK_STEPS` times the log of the density at the mean over the background's."""
    gains: Floats32
    """For each node, what turns a sum over its cells into their quality."""


class Sketches(NamedTuple):
    """Every fourth node in a form that is quick to try everywhere: a few cells, each with one of a few densities."""

    nodes: NDArray[np.int64]
    cells: NDArray[np.int16]
    """(sketches, cells, 3): column and row from the middle, and the density's number."""
    densities: Floats32
    """(densities, 13): six means, six weights and the peak."""
    gains: Floats32


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    name: str
    made_from: str
    """Digests of the frames, by which training knows whether the model is current."""
    grey: bool
    zoom: float
    """The model's pixels for each pixel at the object's reference scale."""
    gap_deg: float
    """How far a node lies from the nearest view, on average."""
    middle: Floats
    """The point about which the cells are laid out, for `middle_at`."""
    elevations: Floats
    areas: Floats32
    """Each node's silhouette, in square pixels."""
    silhouettes: Pixels
    """(nodes, rows, bytes): a bit for each of the finest cells, in a square about the middle."""
    levels: tuple[Level, ...]
    sketches: Sketches
    symmetry: Symmetry = ()
    px_per_mm: float | None = None

    @property
    def radius(self) -> int:
        return int(self.silhouettes.shape[1]) * CELLS[-1] // 2

    def to_bytes(self) -> bytes:
        head = {key: getattr(self, key) for key in _HEAD}
        head |= {"symmetry": symmetry_to_json(self.symmetry), "px_per_mm": self.px_per_mm}
        arrays = {key: getattr(self, key) for key in _ARRAYS}
        for prefix, part in zip(_PARTS, (*self.levels, self.sketches), strict=True):
            arrays |= {f"{prefix}_{key}": array for key, array in part._asdict().items()}  # type: ignore[attr-defined]
        return packed(FORMAT, head, arrays)

    @classmethod
    def load(cls, path: Path) -> "Model":
        with opened(path, FORMAT) as (head, arrays):
            return cls(
                **{key: head[key] for key in _HEAD},
                **{key: arrays[key] for key in _ARRAYS},
                levels=tuple(Level(*(arrays[f"{part}_{key}"] for key in Level._fields)) for part in _PARTS[:-1]),
                sketches=Sketches(*(arrays[f"{_PARTS[-1]}_{key}"] for key in Sketches._fields)),
                # The first files of this format have neither.
                symmetry=symmetry_from_json(head.get("symmetry", ())),
                px_per_mm=head.get("px_per_mm"),
            )


_HEAD = ("name", "made_from", "grey", "zoom", "gap_deg")
_ARRAYS = ("middle", "elevations", "areas", "silhouettes")
_PARTS = (*(f"cell{cell}" for cell in CELLS), "sketch")
