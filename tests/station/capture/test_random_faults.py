"""A few dozen runs of the fault benchmark."""

import runpy
from itertools import product
from pathlib import Path

import pytest

trial = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "faults.py"))["trial"]


ONCE_WRONG = [
    ("grbl", 1043),  # A reset, after an anchor was taken during a slip.
    ("serial", 3180),  # Ctrl-C just as an unplugged board, with its lamp on, came back.
]


@pytest.mark.parametrize(("kind", "seed"), [*product(["grbl", "marlin", "serial"], range(8)), *ONCE_WRONG])
def test_nothing_wrong_is_kept(kind, seed):
    outcome = trial(kind, seed)
    assert outcome.wrongs == [], outcome
    assert outcome.faults or not outcome.alarms
    assert outcome.stop is None or not (outcome.recoverable and outcome.homing), outcome
