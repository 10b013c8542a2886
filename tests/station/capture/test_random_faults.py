"""A few dozen runs of the fault benchmark."""

import runpy
from pathlib import Path

import pytest

trial = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "faults.py"))["trial"]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", ["grbl", "marlin", "serial"])
def test_nothing_wrong_is_kept(kind, seed):
    outcome = trial(kind, seed)
    assert outcome.wrongs == [], outcome
    assert outcome.faults or not outcome.alarms
    assert outcome.stop is None or not (outcome.recoverable and outcome.homing), outcome
