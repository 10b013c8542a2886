"""Three tiny networks that turn measures into odds. They know no object; benchmarks/judge.py fits them."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from station.learned.network import Network, Singles

FILE = Path(__file__).with_name("judge.json")


class Odds(NamedTuple):
    lowest: Singles
    highest: Singles
    network: Network

    def __call__(self, measures: Singles) -> Singles:
        """A measure beyond those that it was fitted on counts as the farthest of them."""
        return self.network(measures.clip(self.lowest, self.highest))


class Judge(NamedTuple):
    promise: Odds
    """From a proposal's measures, to the log odds that it is right."""
    verdict: Odds
    """From a placement's measures, to the log odds that its object is there, and that its pose is right too."""
    second_look: Odds
    """From those of the best placement and of a second look at it, to better odds that the object is there."""

    @classmethod
    def load(cls) -> "Judge":
        stored = json.loads(FILE.read_bytes())
        parts = ([np.array(part, np.float32) for part in stored[name]] for name in cls._fields)
        return cls(*(Odds(lowest, highest, Network(*network)) for lowest, highest, *network in parts))
