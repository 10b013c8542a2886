"""Weighing claims by how often their objects occur in a place (sections 4.6 and 5.2)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from station.answers import Sighting
from station.calibration.pose import Floats
from station.errors import StationError
from station.recognition.deciding import rivals
from station.workspace.contexts import AUTO, Context, Contexts
from station.workspace.names import clean_name

_ANYWHERE = 0.1
"""The share of objects that turn up where they do not belong. No context divides any odds by more than its inverse."""


class Priors:
    """Of one named context, or with `auto` of all, for the objects that a recogniser knows."""

    def __init__(self, stored: Contexts, wanted: str, names: Sequence[str]) -> None:
        contexts = stored.all() if wanted == AUTO else {wanted: stored.load(wanted)}
        if not contexts:
            raise StationError("there is no context to choose from; run `station context learn NAME FOLDER`")
        self._places, self._inferred = list(map(clean_name, contexts)), wanted == AUTO
        self._columns = {name: column for column, name in enumerate(names)}
        self._gains = np.log([len(names) * _prior(context, names) for context in contexts.values()])

    def weigh(self, sightings: Sequence[Sighting]) -> tuple[list[Sighting], str | None]:
        """The sightings with their odds in the context, and its name. None if nothing in the photo tells which."""
        # What chance explains is no likelier for being in the right place.
        possible = ([each for each in claims if each.log_odds > each.subject.least_log_odds] for claims in sightings)
        sightings = [sighting for sighting in possible if sighting]
        fits = np.reshape([self._fit(sighting) for sighting in sightings], (-1, len(self._places)))
        weighed: list[Sighting] = []
        for sighting, own in zip(sightings, fits, strict=True):
            # Only the other sightings choose its context: a doubtful one must not vouch for itself.
            others = fits.sum(axis=0) - own
            gains = np.logaddexp.reduce(self._gains + (others - np.logaddexp.reduce(others))[:, None])
            claims = (replace(c, log_odds=c.log_odds + float(gains[self._columns[c.subject.name]])) for c in sighting)
            weighed.append(sorted(claims, key=lambda claim: -claim.log_odds))
        told = not self._inferred or any(sighting[0].log_odds > 0 for sighting in weighed)
        return weighed, self._places[int(fits.sum(axis=0).argmax())] if told else None

    def gains(self) -> dict[str, float]:
        """What it adds to each object's log odds where there is no other object to tell the place by."""
        return dict(zip(self._columns, np.log(np.exp(self._gains).mean(axis=0)).tolist(), strict=True))

    def _fit(self, sighting: Sighting) -> Floats:
        """Its log likelihood in each context. For one sure object, the greatest is that of equation 21."""
        terms = [claim.log_odds + self._gains[:, self._columns[claim.subject.name]] for claim in rivals(sighting)]
        return np.asarray(np.logaddexp(np.logaddexp.reduce(terms), 0))


def _prior(context: Context, names: Sequence[str]) -> Floats:
    """Equation 15, with one more of each object, so that a few photos say little."""
    counts = np.array([context.counts.get(name, 0) + 1 for name in names])
    return np.asarray((1 - _ANYWHERE) * counts / counts.sum() + _ANYWHERE / len(names))
