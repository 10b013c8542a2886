"""Where the tokens of a photo say that an object may be."""

from typing import NamedTuple

import numpy as np

from station.calibration.pose import Floats
from station.learned.model import REGIONS
from station.learned.network import Network, Singles, softmax

_FAINT = 0.04
_LEAST_VOTES = 0.5
_SAME = 0.55
"""Votes agree if their middles are nearer than this, in radii."""
_MOST_TOKENS = 200
_USUAL, _BOLDER = 1.1, 1.35
"""A token that is unsure of the size guesses near the usual log radius. Many together need not."""


class Tokens(NamedTuple):
    features: Singles
    places: Singles
    """(N, 2): their middles in the photo's pixels."""
    pitch: float
    """Their side in those pixels."""
    chances: Singles
    """(N, objects): that each shows each object."""


class Proposal(NamedTuple):
    number: int
    """The object's, in the namer."""
    middle: Floats
    radius: float
    votes: float
    """About the number of tokens that show it."""
    places: Singles
    """(2, N): of the tokens around it."""
    chances: Singles
    regions: Singles
    """(N, REGIONS): which region each would show, if it showed the object."""
    pitch: float

    @property
    def voted_px(self) -> float:
        """The votes as an area of the photo, which compares between its sizes."""
        return self.votes * self.pitch**2


def named(tokens: Tokens) -> list[int]:
    """The objects that get enough votes for a look, by their votes."""
    votes = np.where(tokens.chances > _FAINT, tokens.chances, 0).sum(axis=0)
    return [index for index in np.argsort(-votes).tolist() if votes[index] > _LEAST_VOTES]


def proposals_of(tokens: Tokens, index: int, locator: Network) -> list[Proposal]:
    chances = tokens.chances[:, index]
    voters = np.flatnonzero(chances > _FAINT)
    outputs = locator(tokens.features[voters])
    radii = tokens.pitch * np.exp(_USUAL + _BOLDER * (outputs[:, -1].clip(0, 2.4) - _USUAL))
    middles = tokens.places[voters] + radii[:, None] * outputs[:, REGIONS:-1]
    regions = np.full((len(chances), REGIONS), 1 / REGIONS, np.float32)
    regions[voters] = softmax(outputs[:, :REGIONS])
    apart = np.square(middles[:, None] - middles).sum(axis=2) / (radii[:, None] * radii)
    agree, weights, proposals = np.exp(-apart / _SAME**2), chances[voters].copy(), []
    while (support := (agree @ weights) * (weights > 0)).max(initial=0) > 0.7 * _LEAST_VOTES:
        shares = np.sqrt(agree[support.argmax()]) * weights**2
        middle, radius = shares @ middles / shares.sum(), float(np.exp(shares @ np.log(radii) / shares.sum()))
        members = (np.hypot(*(middles - middle).T) < 1.3 * _SAME * radius) | (shares == shares.max())
        distances = np.hypot(*(tokens.places - middle).T)
        near = np.flatnonzero(distances < 1.5 * radius + tokens.pitch)
        # Golden steps, as even ones would leave out whole columns.
        near = near[near * 0.618034 % 1 <= _MOST_TOKENS / max(len(near), 1)]
        votes = float(weights[members].sum())
        proposals.append(
            Proposal(
                index, middle, radius, votes, tokens.places[near].T.copy(), chances[near], regions[near], tokens.pitch
            )
        )
        weights[members] = 0
    return proposals
