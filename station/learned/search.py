"""One tile's way from tokens to judged placements. The work goes to the proposals that promise most."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from station.calibration.pose import Floats
from station.learned.guessing import Sweep, guesses, sweep, variations
from station.learned.judging import Judge
from station.learned.looking import look_at_photo
from station.learned.model import Model
from station.learned.network import Network, Singles, softmax
from station.learned.placements import RADIUS
from station.learned.placing import hull_of
from station.learned.proposals import Proposal, Tokens, named, proposals_of
from station.learned.tiling import Tile
from station.learned.verifying import verify
from station.photos import Pixels
from station.pretrained.backbone import Backbone

SURE = 3.0
"""Log odds."""
_TOKENS_A_SWEEP, _TOKENS_A_CHECK = 24, 110
_LIKELY, _UNLIKELY, _HOPELESS = 0.0, -5.0, -7.5
"""Log odds of a proposal. The likely are always checked. The unlikely are if nothing is sure, or as its rivals."""
_WORTH_MORE, _POSED, _ROUNDS = -2.5, 4.0, 2
"""Second guesses are tried for an object that may be there, unless its pose is beyond doubt."""
_DOUBTFUL = -1.5, 4.0
"""These get a second look. Outside, it seldom changes the answer."""
_POSES = 5
_RIVAL_SHARE = 0.25
_USUAL_TOKENS = 2500


@dataclass(frozen=True, eq=False)
class Lead:
    """A proposal, swept over views and rolls."""

    swept: Sweep
    model: Model
    measures: Singles


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One object at one place, with its possible poses, the likeliest first."""

    index: int
    model: Model
    placements: Floats
    log_odds: Floats
    """The first is the object's. The others are lower by how much less likely their poses are."""
    hull: Floats
    """A convex polygon around the first."""
    voted_px: float
    """The area of the tokens that proposed it."""
    measures: Singles
    looks: Singles | None
    """What the judge was shown of each placement, and at a second look. Fitting the judge needs them."""


class _Judged(NamedTuple):
    placements: Floats
    measures: Singles
    there: Floats
    posed: Floats
    fits: Floats
    """By which the pose is chosen."""


@dataclass(frozen=True, eq=False)
class Search:
    backbone: Backbone
    namer: Network
    model_of: Callable[[int], Model | None]
    """By the namer's index. None for an object that has since been removed."""
    judge: Judge

    def leads(self, tile: Tile) -> list[Lead]:
        features = tile.features
        tokens = Tokens(features, tile.places, tile.pitch, softmax(self.namer(features))[:, :-1])
        most = 6 + len(features) // _TOKENS_A_SWEEP
        models = [(index, model) for index in named(tokens)[:most] if (model := self.model_of(index))]
        proposals = [(each, model) for index, model in models for each in proposals_of(tokens, index, model.locator)]
        proposals.sort(key=lambda pair: -pair[0].votes)
        return [_lead(sweep(proposal, model.templates), model) for proposal, model in proposals[:most]]

    def hypotheses(self, pixels: Pixels, tile: Tile, leads: list[Lead], earlier: list[Hypothesis]) -> list[Hypothesis]:
        """`earlier` are those of other tiles. What is already explained is not looked at again."""
        if not leads:
            return []
        promises, made = self.judge.promise(np.array([lead.measures for lead in leads]))[:, 0], []
        sure = [each for each in earlier if each.log_odds[0] > SURE]
        for rank, at in enumerate(np.argsort(-promises)):
            proposal, promise = leads[at].swept.proposal, promises[at]
            if promise < (_HOPELESS if rank < 3 + len(tile.places) // _TOKENS_A_CHECK else _LIKELY):
                break
            if any(_explains(each, proposal, promise) for each in sure):
                continue
            # In a large collection many objects share a token's vote, so even the right one may promise little.
            if promise < _UNLIKELY and not (any(_rivals(each, proposal) for each in sure) if sure else rank < 3):
                continue
            checked = self._checked(pixels, tile, leads[at], 32 if promise > -2 else 16)
            # A long shot that fails says nothing of the photo's other proposals.
            made += [checked] if promise >= _UNLIKELY or checked.log_odds[0] > _DOUBTFUL[0] else []
            sure += [checked] if checked.log_odds[0] > SURE else []
        return made

    def _checked(self, pixels: Pixels, tile: Tile, lead: Lead, count: int) -> Hypothesis:
        index, model, tried = lead.swept.proposal.number, lead.model, self._placed(pixels, lead, count)
        order = np.argsort(-tried.fits)[:_POSES]
        best, there, looks = tried.placements[order[0]], float(tried.there.max()), None
        if _DOUBTFUL[0] < there < _DOUBTFUL[1]:
            seen = look_at_photo(self.backbone, self.namer, index, model, pixels, best)
            looks = np.array([*tried.measures[order[0]], *seen], np.float32)
            there = float(self.judge.second_look(looks)[0])
        elif there < 0:
            # The best of many placements flatters a stranger, by about what a second look takes away.
            there -= 1.5
        # The more places are searched, the less likely is each.
        there -= math.log(max(tile.searched / _USUAL_TOKENS, 1))
        log_odds, hull = there + tried.fits[order] - tried.fits.max(), hull_of(best, model.templates)
        voted_px = lead.swept.proposal.voted_px
        return Hypothesis(index, model, tried.placements[order], log_odds, hull, voted_px, tried.measures[order], looks)

    def _placed(self, pixels: Pixels, lead: Lead, count: int) -> _Judged:
        def judged(starts: Floats) -> _Judged:
            placements, measures = verify(pixels, lead.swept, lead.model.templates, starts)
            measures = np.column_stack([measures, np.tile(lead.measures, (len(measures), 1))])
            there, posed = self.judge.verdict(measures).astype(np.float64).T
            return _Judged(placements, measures, there, posed, posed + 0.3 * there)

        tried = judged(guesses(lead.swept, lead.model.templates, count))
        for _ in range(_ROUNDS):
            best = int(tried.fits.argmax())
            if tried.there.max() < _WORTH_MORE or tried.posed[best] > _POSED:
                break
            more = judged(variations(tried.placements[best]))
            tried = _Judged._make(np.concatenate([tried[at], more[at]]) for at in range(len(more)))
            if more.fits.max() < tried.fits[best] + 0.5:
                break
        return tried


def _explains(sure: Hypothesis, proposal: Proposal, promise: float) -> bool:
    """A look-alike still gets its turn, and so does a small object before a large one."""
    if not _holds(sure, proposal):
        return False
    is_faint = promise < _LIKELY - 2 and not _rivals(sure, proposal)
    return sure.index == proposal.number or (is_faint and proposal.radius > 0.5 * sure.placements[0, RADIUS])


def _rivals(sure: Hypothesis, proposal: Proposal) -> bool:
    """Twins share their tokens' votes."""
    return _holds(sure, proposal) and proposal.voted_px > _RIVAL_SHARE * sure.voted_px


def _holds(sure: Hypothesis, proposal: Proposal) -> bool:
    return cv2.pointPolygonTest(sure.hull, proposal.middle.tolist(), False) >= 0


def _lead(swept: Sweep, model: Model) -> Lead:
    proposal, best = swept.proposal, float(swept.scores.max())
    mass = float(proposal.chances.sum()) + 2
    measures = [
        best / mass,
        math.asinh(best / 4),
        math.log(proposal.votes),
        proposal.votes / mass,
        float(proposal.chances @ proposal.chances) / mass,
        math.log(proposal.radius / proposal.pitch),
        math.log(max(model.templates.gap_deg, 7)),
    ]
    return Lead(swept, model, np.array(measures, np.float32))
