"""A model's self-check, and the guard that keeps a worse model from replacing a better one."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np

from station import pages
from station.answers import Claim, Sighting
from station.calibration.pose import rotation
from station.calibration.symmetry import angle_under, describe
from station.errors import StationError
from station.photos import Pixels
from station.training.builder import Examinee
from station.training.checks import Check, Showing, score_of
from station.training.trial import Target, Trial
from station.workspace.versions import Version

MAX_ROTATION_DEG = 15.0
CLEAR_DROP = 15.0
"""In points. A few dozen photos cannot tell a smaller one from chance."""
_PICTURES, _PICTURE_PX = 3, 112


def self_check(name: str, trial: Trial, examinee: Examinee) -> Check:
    showings, pictures = [], set[str]()
    for showing, pixels in _showings(name, trial, examinee):
        # A scene may hold several misses, and is shown for the first.
        if not showing.posed and len(pictures) < _PICTURES and (picture := _picture(pixels)) not in pictures:
            showing = showing.model_copy(update={"picture": picture})
            pictures.add(picture)
        showings.append(showing)
    frames = [photo for photo in trial.photos if photo.targets[0].kind != "clutter"] or trial.photos
    if not frames:
        raise StationError(f"{name}: its self-check finds no frame that shows it; look at the masks in its report")
    portrait = min(frames, key=lambda photo: abs(photo.targets[0].phi_x - 25))
    return Check(
        time=datetime.now(UTC),
        showings=tuple(showings),
        coverage=trial.coverage,
        symmetry=describe(symmetry) if (symmetry := examinee.subjects[name].symmetry) else "",
        alike=tuple(examinee.alike),
        notes=tuple(trial.notes),
        picture=_picture(portrait.pixels),
    )


def objection(name: str, new: Check, in_use: Version, examinee: Examinee) -> str | None:
    """Why the model in use should stay. New views that are merely harder are no reason, so its own photos decide."""
    if not (old := Check.load(in_use.check)):
        return None
    before, now = score_of(old.showings), score_of(new.showings)
    if before - now < CLEAR_DROP:
        return None
    reason = f"the new model scored {now:.0f} % in its self-check, and the one in use {before:.0f} %"
    try:
        trial = Trial.load(in_use.trial)
    except StationError:
        return reason
    again = score_of([showing for showing, _ in _showings(name, trial, examinee)])
    return None if before - again < CLEAR_DROP else f"{reason} (on the same photos, {again:.0f} % and {before:.0f} %)"


def _showings(name: str, trial: Trial, examinee: Examinee) -> Iterator[tuple[Showing, Pixels]]:
    for photo in trial.photos:
        sightings = examinee.finder.sightings(photo.pixels)
        for target in photo.targets:
            there = [sighting for sighting in sightings if sighting and _is_at(sighting[0], target)]
            answer = _answer(there, examinee)
            alone = _answer([[c for c in each if c.subject.name == name] for each in there], examinee)
            other = _answer([[c for c in each if c.subject.name != name] for each in there], examinee)
            named = bool(answer and answer.subject.name == name)
            sound = bool(alone and _is_posed(alone, target))
            showing = Showing(
                kind=target.kind,
                phi_x=round(target.phi_x, 1),
                phi_y=round(target.phi_y, 1),
                named=named,
                posed=named and sound,
                sound=sound,
                taken_for=answer.subject.name if answer and not named else None,
                resembles=other.subject.name if other and other.log_odds > 0 else None,
            )
            yield showing, photo.pixels


def _answer(sightings: Sequence[Sighting], examinee: Examinee) -> Claim | None:
    return max((claim for claim, _ in examinee.rule(sightings)), key=lambda claim: claim.log_odds, default=None)


def _is_at(claim: Claim, target: Target) -> bool:
    points = np.concatenate(claim.outline())
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return bool(np.hypot(*(middle - (target.x, target.y))) < 0.5 * target.radius)


def _is_posed(claim: Claim, target: Target) -> bool:
    pose, true = claim.refined() if claim.refined else claim.pose, rotation(target.phi_x, target.phi_y, target.phi_z)
    return angle_under(pose.rotation, true, claim.subject.symmetry) <= MAX_ROTATION_DEG


def _picture(pixels: Pixels) -> str:
    return pages.embedded(pixels, _PICTURE_PX).partition(",")[2]
