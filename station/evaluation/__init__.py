"""Score a recogniser against a folder's truth.csv."""

from station.evaluation.page import page_of, write_page
from station.evaluation.rates import Evaluation, evaluate, summarise
from station.evaluation.scoring import Scored, score
from station.evaluation.truth import TrueObject, read_truth

__all__ = [
    "Evaluation",
    "Scored",
    "TrueObject",
    "evaluate",
    "page_of",
    "read_truth",
    "score",
    "summarise",
    "write_page",
]
