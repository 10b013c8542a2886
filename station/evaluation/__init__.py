"""Score a recogniser against a folder's truth.csv."""

from station.evaluation.rates import Evaluation, evaluate
from station.evaluation.truth import TrueObject, read_truth

__all__ = ["Evaluation", "TrueObject", "evaluate", "read_truth"]
