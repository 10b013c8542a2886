"""Several views of one object: a posterior over its class and its pose, carried from view to view.

A hypothesis is one view's claim. Each other view multiplies it by its own probability of that object, the more so if
its pose follows from the known turn. Any view may miss the object or mistake it, so none has a veto.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from station.answers import Claim, Found, Sighting, Subject
from station.calibration.pose import Floats, angle_between, rotation, wrap_signed
from station.calibration.symmetry import angle_under, table_fold
from station.recognition.deciding import found, rivals, shares

_MISSED, _MISTAKEN, _IMAGINED = 0.1, 0.005, 0.001
"""How often a view shows nothing of a known object, shows it as another, and shows a known one for an unknown."""
_SUREST = 7.0
"""A sighting's log odds count up to here, so that two plain objects in one photo are equally likely to be meant."""
_AGREEING, _DISAGREEING, _NO_TURN = 3.0, 0.4, 1.5
_POSE_DEG = 15.0
_ALIKE_DEG = 15.0
"""Views this near show the same, and share one vote."""
_SHARED_ERRORS = 0.3
"""A look-alike misleads from every side, so n views count as n to the power of 1 less this."""
_CLAIMS_A_VIEW, _POSES_AN_OBJECT = 24, 12


@dataclass(frozen=True)
class Viewpoint:
    """What is known of a view, in degrees."""

    table_deg: float
    """How far the object has turned about the vertical, as `phi_y` counts."""
    arm_deg: float | None = None
    """The elevation of a level camera. Without it the camera may be anywhere, but the object stands as scanned."""

    @property
    def rotation(self) -> Floats:
        return rotation(self.arm_deg or 0, self.table_deg)


@dataclass(frozen=True, eq=False)
class Seen:
    """A claim that no longer holds on to its photo."""

    subject: Subject
    probability: float
    """Within its view."""
    answer: Found
    rotation: Floats
    viewpoint: Viewpoint | None
    above_chance: bool

    def rotation_at(self, viewpoint: Viewpoint) -> Floats:
        """How the object would be seen from there."""
        assert self.viewpoint
        return viewpoint.rotation @ self.viewpoint.rotation.T @ self.rotation

    def agreement(self, other: "Seen") -> float | None:
        """From 0 to 1: whether both poses are one, given the turn between their views. None if that is unknown."""
        if not (self.viewpoint and other.viewpoint):
            return None
        if self.viewpoint.arm_deg is not None and other.viewpoint.arm_deg is not None:
            apart = angle_under(self.rotation_at(other.viewpoint), other.rotation, self.subject.symmetry)
        else:
            own, others, fold = self.answer.pose, other.answer.pose, table_fold(self.subject.symmetry)
            slip = others.phi_y - own.phi_y - other.viewpoint.table_deg + self.viewpoint.table_deg
            # From above, a table angle cannot be told from a roll.
            slant = math.cos(math.radians(max(abs(own.phi_x), abs(others.phi_x))))
            apart = abs(wrap_signed(slip * fold)) / max(fold, 1) * slant
        return math.exp(-((apart / _POSE_DEG) ** 2) / 4)


@dataclass(frozen=True)
class View:
    seen: dict[str, list[Seen]]
    """By object, the likeliest first."""
    nothing: float
    """The probability that it shows no known object."""
    viewpoint: Viewpoint | None

    @classmethod
    def of(cls, sightings: Sequence[Sighting], viewpoint: Viewpoint | None = None) -> "View":
        claims: list[Claim] = []
        for sighting in sightings:
            excess = max([0.0, *(claim.log_odds - _SUREST for claim in sighting)])
            claims += [replace(claim, log_odds=claim.log_odds - excess) for claim in sighting]
        claims = sorted(claims, key=lambda claim: -claim.log_odds)
        best = rivals(claims)
        nothing, seen = shares([claim.log_odds for claim in best])[-1], dict[str, list[Seen]]()
        for claim in dict.fromkeys([*claims[:_CLAIMS_A_VIEW], *best[:_CLAIMS_A_VIEW]]):
            answer = found(claim, nothing * math.exp(claim.log_odds))
            above_chance = claim.log_odds > claim.subject.least_log_odds
            entry = Seen(claim.subject, answer.confidence, answer, answer.pose.rotation, viewpoint, above_chance)
            seen.setdefault(answer.name, []).append(entry)
        return cls(seen, nothing, viewpoint)

    def likelihood(self, name: str | None) -> float:
        """Of this view if it shows that object in whatever pose, or with None an unknown one."""
        if name is None:
            return self.nothing + _IMAGINED
        return self._doubt + (self.seen[name][0].probability if name in self.seen else 0)

    def support(self, anchor: Seen) -> tuple[float, Seen | None]:
        """Its likelihood if another view's claim is true, and its own claim that agrees with that."""
        best, agreeing = 0.0, None
        for own in self.seen.get(anchor.subject.name, ()):
            agreement = anchor.agreement(own)
            factor = _NO_TURN if agreement is None else _DISAGREEING + (_AGREEING - _DISAGREEING) * agreement
            if own.probability * factor > best:
                best, agreeing = own.probability * factor, own if factor > 1 else None
        return best + self._doubt, agreeing

    def likeness(self, other: "View") -> float:
        """From 0 to 1. With no known turn, the poses of the likeliest claims must tell."""
        if self.viewpoint and other.viewpoint:
            apart = angle_between(self.viewpoint.rotation, other.viewpoint.rotation)
        elif (name := next(iter(self.seen), None)) and name == next(iter(other.seen), None):
            own, others = (view.seen[name][0].rotation[2] for view in (self, other))
            apart = math.degrees(math.dist(own, others))
        else:
            return 0.0
        return math.exp(-((apart / _ALIKE_DEG) ** 2))

    @property
    def _doubt(self) -> float:
        return _MISSED * self.nothing + _MISTAKEN


@dataclass(frozen=True)
class Candidate:
    name: str
    probability: float
    pose_probability: float | None
    """That of its likeliest pose among those claimed, if it is this object. It needs the turns."""
    anchor: Seen
    views: tuple[Seen | None, ...]
    """That pose in each view, where it was seen so."""


class Posterior:
    """Add views as they come. The order does not matter. `gains` is what a context adds to objects' log odds."""

    def __init__(self, gains: Mapping[str, float]) -> None:
        self._gains = gains
        self.views: list[View] = []
        self._likeness: list[float] = []

    def add(self, view: View) -> None:
        alike = [view.likeness(other) for other in self.views]
        self._likeness = [*(old + new for old, new in zip(self._likeness, alike, strict=True)), 1 + sum(alike)]
        self.views.append(view)

    def candidates(self) -> list[Candidate]:
        """The likeliest first. What they leave of 1 is the probability of an unknown object, or of none."""
        votes = 1 / np.array(self._likeness)
        weights = votes / votes.sum() ** _SHARED_ERRORS
        # As for an object, the one view that speaks most for it is taken at its word.
        doubted = np.log([view.likelihood(None) for view in self.views])
        unknown = weights @ doubted + max(weights * (np.log([view.nothing for view in self.views]) - doubted))
        names = dict.fromkeys(name for view in self.views for name in view.seen)
        scored = sorted((self._best_pose(name, weights) for name in names), key=lambda each: -each[0])
        probabilities = shares([score - unknown for score, _ in scored])
        return [replace(each, probability=share) for (_, each), share in zip(scored, probabilities, strict=False)]

    def _best_pose(self, name: str, weights: Floats) -> tuple[float, Candidate]:
        anchors = [(view, seen) for view in self.views for seen in view.seen.get(name, ())]
        poses = []
        for home, anchor in sorted(anchors, key=lambda each: -each[1].probability)[:_POSES_AN_OBJECT]:
            supports = [(anchor.probability, anchor) if view is home else view.support(anchor) for view in self.views]
            score = float(weights @ np.log([max(value, 1e-300) for value, _ in supports]))
            poses.append((score, anchor, tuple(seen for _, seen in supports)))
        poses.sort(key=lambda pose: -pose[0])
        (score, anchor, views), distinct = poses[0], dict[Seen, float]()
        for other_score, other, _ in poses:
            if all((kept.agreement(other) or 0) < 0.5 for kept in distinct):
                distinct[other] = math.exp(other_score - score)
        share = 1 / sum(distinct.values()) if anchor.viewpoint else None
        return score + self._gains.get(name, 0), Candidate(name, 0.0, share, anchor, views)
