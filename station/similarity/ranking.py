"""Scores in three rounds, each finer, slower and among fewer pictures: summaries, tokens, pixels.

A round can only raise a score, so the pictures that it passes over stay below those that it looks at.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from station.similarity.aligning import Aligner
from station.similarity.curves import Curve, Curves
from station.similarity.looks import SUMMARY, Look
from station.similarity.reading import Entry
from station.similarity.store import SPAN, Store

_BY_TOKENS, _BY_PIXELS, _A_SHOT = 120, 20, 4
_ALIKE = 0.8
"""The most that a picture can score without being the query's source."""
_CHANCE_FIT = 0.4
_STYLE = 0.05
"""What is left, beside the curve, for the looks of a plot."""


@dataclass(frozen=True)
class Match:
    """An image, or a shot of a video."""

    file: str
    score: float
    """From 0 to 1."""
    start_s: float | None = None
    end_s: float | None = None
    time_s: float | None = None
    """Of the shot's indexed frame that is most like the query."""

    def to_json(self) -> dict[str, Any]:
        times = {"start_s": self.start_s, "end_s": self.end_s, "time_s": self.time_s}
        line = {"file": self.file, "score": round(self.score, 4)}
        return line | {name: round(value, 3) for name, value in times.items() if value is not None}


class Ranker:
    """Never changes, so a query may go on while the index is updated."""

    def __init__(self, store: Store, entries: Sequence[Entry]) -> None:
        self._store = store
        self._entries = [entry for entry in entries for _ in range(len(entry.spans))]
        self._spans = np.frombuffer(b"".join(entry.spans.tobytes() for entry in entries), SPAN)
        summaries = np.frombuffer(b"".join(entry.summaries.data for entry in entries), SUMMARY)
        self._regions = summaries["regions"].astype(np.float32)
        self._plots = np.flatnonzero(summaries["curve"].any(axis=(1, 2, 3)))
        self._curves = Curves(summaries["curve"][self._plots], summaries["aspect"][self._plots])
        self._images = np.isnan(self._spans["start_s"])
        starts = np.diff(self._spans["start_s"], prepend=np.nan) != 0
        starts[np.cumsum([0, *(len(entry.spans) for entry in entries)])[:-1]] = True
        self._item_of = np.cumsum(starts) - 1

    def __len__(self) -> int:
        return int(self._item_of.max(initial=-1)) + 1

    def rank(self, query: Look, top: int | None) -> list[Match]:
        scores = self._scores(query)
        order = np.argsort(-scores, kind="stable")
        best = order[np.sort(np.unique(self._item_of[order], return_index=True)[1])][:top]
        files, images = [self._entries[row].file for row in best.tolist()], self._images[best]
        times = (np.where(images, np.array(None), self._spans[name][best]) for name in ("start_s", "end_s", "time_s"))
        return list(map(Match, files, scores[best].tolist(), *times))

    def _scores(self, query: Look) -> NDArray[np.float64]:
        whole = query.summary["regions"][0].astype(np.float32)
        cosines = (self._regions.reshape(-1, len(whole)) @ whole).reshape(self._regions.shape[:2])
        looks = np.clip(cosines.max(axis=1), 0, 1).astype(float)
        if not query.summary["curve"].any():
            return self._refined(query, looks, np.arange(len(looks)))
        # Pixels would match two plots by their axes.
        scores = self._refined(query, looks, np.setdiff1d(np.arange(len(looks)), self._plots))
        # What merely has the looks of a plot must not come before plots with a like curve.
        scores = np.where(self._images, np.interp(scores, [0, _ALIKE, 1], [0, _ALIKE / 3, 1]), scores)
        shapes = self._curves.likeness(Curve(query.summary["curve"], float(query.summary["aspect"])))
        scores[self._plots] = (1 - _STYLE) * shapes + _STYLE * looks[self._plots]
        return scores

    def _refined(self, query: Look, looks: NDArray[np.float64], among: NDArray[np.intp]) -> NDArray[np.float64]:
        aligner, scores, details = Aligner(query.detail), _ALIKE * looks / 2, {}
        for row in self._best(scores, among, _BY_TOKENS, 3 * _A_SHOT):
            if detail := self._store.detail(self._entries[row].key, int(self._spans["number"][row])):
                scores[row] += _ALIKE * aligner.likeness(detail) / 2
                details[row] = detail
        for row in self._best(scores, np.array(list(details), np.intp), _BY_PIXELS, _A_SHOT):
            sure = max(aligner.fit(details[row]) - _CHANCE_FIT, 0) / (1 - _CHANCE_FIT)
            scores[row] += (1 - scores[row]) * sure**2
        return scores

    def _best(self, scores: NDArray[Any], among: NDArray[np.intp], count: int, a_shot: int) -> list[int]:
        """One long shot must not fill the list."""
        chosen: list[int] = []
        taken = np.zeros(len(self), int)
        for row in among[np.argsort(-scores[among], kind="stable")]:
            taken[item := self._item_of[row]] += 1
            if taken[item] <= a_shot:
                chosen.append(int(row))
            if len(chosen) == count:
                break
        return chosen
