"""Some runs of the fault benchmark."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("no_masks")

trial = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "faults.py"))["trial"]


SEEDS = {"grbl": (0, 1, 2, 3, 6), "marlin": (3, 4, 5, 7), "serial": (0, 1, 6)}
"""Between them: a clean run, rigs with switches and without, and every fault but a late reply."""
ONCE_WRONG = [
    ("grbl", 1043),  # A reset, after an anchor was taken during a slip.
    ("serial", 3180),  # Ctrl-C just as an unplugged board, with its lamp on, came back.
]


@pytest.mark.parametrize(("kind", "seed"), [*((kind, seed) for kind in SEEDS for seed in SEEDS[kind]), *ONCE_WRONG])
def test_nothing_wrong_is_kept(kind, seed):
    outcome = trial(kind, seed)
    assert outcome.wrongs == [], outcome
    assert outcome.faults or not outcome.alarms
    assert outcome.stop is None or not (outcome.recoverable and outcome.homing), outcome
