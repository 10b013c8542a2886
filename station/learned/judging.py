"""Two tiny networks that turn measures into odds. They know no object; benchmarks/judge.py fits them."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from station.learned.network import Network

FILE = Path(__file__).with_name("judge.json")


class Judge(NamedTuple):
    promise: Network
    """From a proposal's measures, to the log odds that it is right."""
    verdict: Network
    """From a placement's measures, to the log odds that its object is there, and that its pose is right too."""

    @classmethod
    def load(cls) -> "Judge":
        stored = json.loads(FILE.read_bytes())
        return cls(*(Network(*(np.array(part, np.float32) for part in stored[name])) for name in cls._fields))
