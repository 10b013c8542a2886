"""Joining an object's flipped passes to its first, so that all share its axes, origin and scale."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from station.calibration.pose import Floats
from station.calibration.sight import magnification, pose_of
from station.errors import StationError
from station.progress import Progress, silent
from station.views import VERSION
from station.views.aligning import scale_of
from station.views.judging import Doubt, Verdict, judge, tilt_of
from station.views.solid import Solid, solid_of
from station.views.surveying import own_views
from station.workspace.inventory import first_to_join, is_finished
from station.workspace.joints import Fit, Joint, Place, Rows, digest_of, store_joint, stored_joint
from station.workspace.passes import Pass

_VERSION = f"{VERSION}.1"
"""Raise the second number when joints come out differently."""

_MASKS = "look at the masks in the two reports, and if they hold the table or a shadow, run `station capture --empty`"
_AGAIN = "and repeat the command with --restart"
_BRIDGE = "add a pass in a position between the two (--flipped --pass LABEL), through which this one can be joined"
_REFUSALS: dict[Doubt, str] = {
    "shape": "its outlines fit those of {partner} in no position, so it is another object, or has bent or lost a part, "
    f"or the masks are wrong; {_MASKS}; or put the right object on the table, {_AGAIN}",
    "overlap": "too little of the surface is seen both in it and in {partner}; " + _BRIDGE,
    "colour": "it has the shape of {partner}, but not the colours where the two overlap, so it is another object, or "
    f"shines or is lit too differently; check the object and soften the light, {_AGAIN}",
    "rival": "it fits {partner} in two ways that lie {rival_deg:.0f} degrees apart, as what both show is too plain or "
    f"symmetric; {_BRIDGE}, or put a removable mark on a side that both show and take both again",
    "upright": f"the object seems to stand as in {{partner}}; turn it over, {_AGAIN}; if it was turned over, {_MASKS}",
}


def join_passes(passes: Sequence[Pass], *, progress: Progress = silent) -> list[Pass]:
    """Find and store the joints that are missing or out of date, and return the passes that have a new one.

    A pass that cannot be joined gets a refusal, and is tried again whenever another has been joined.
    """
    flipped = [held for held in passes if held.info.flipped and is_finished(held)]
    if not (flipped and (first := first_to_join(passes))):
        return []
    stored = {held.folder: stored_joint(held, passes, first) for held in flipped}
    joints = {
        folder: joint for folder, joint in stored.items() if joint and joint.version == _VERSION and joint.lasting
    }

    @cache
    def solid(number: int) -> Solid | None:
        return solid_of(own_views(passes[number], passes[number].frames(), progress=progress))

    def partners() -> list[tuple[Pass, Joint | None]]:
        return [(first, None), *((held, j) for held in flipped if (j := joints.get(held.folder)) and j.fit)]

    def is_due(held: Pass) -> bool:
        joint = joints.get(held.folder)
        return not joint or (not joint.fit and any(p.folder.name not in joint.made_from for p, _ in partners()))

    while held := next(filter(is_due, flipped), None):
        task = f"Joining {held.object}, {held.folder.name}"
        progress(task, 0, 1)
        joints[held.folder] = _joint(held, partners(), lambda one: solid(passes.index(one)))
        store_joint(held, joints[held.folder])
        progress(task, 1, 1)
    return [held for held in flipped if joints[held.folder] != stored[held.folder]]


def _joint(held: Pass, partners: list[tuple[Pass, Joint | None]], solid: Callable[[Pass], Solid | None]) -> Joint:
    first = partners[0][0]
    made_from = {one.folder.name: digest_of(one) for one in (held, *(partner for partner, _ in partners))}
    refused = Joint(version=_VERSION, first=first.folder.name, made_from=made_from)
    tried: list[tuple[Pass, Joint | None, Solid, Verdict]] = []
    try:
        for partner, through in partners:
            if not ((own := solid(held)) and (fixed := solid(partner))):
                return refused.model_copy(update={"refusal": _shapeless(partner if own else held)})
            tried.append((partner, through, fixed, verdict := judge(fixed, own)))
            if not (verdict.doubt or verdict.symmetric):
                tried = tried[-1:]
                break
    except StationError as error:
        return refused.model_copy(update={"refusal": str(error), "lasting": False})
    # A turn that is free against one partner must be free against all, or the flipped passes would disagree.
    for partner, _, _, verdict in tried:
        if verdict.doubt:
            refusal = _REFUSALS[verdict.doubt].format(partner=partner.folder.name, rival_deg=verdict.rival_deg)
            return refused.model_copy(update={"refusal": refusal})
    partner, through, fixed, verdict = tried[0]
    best, motion = verdict.best, verdict.best.motion
    if through and through.fit:
        motion = np.vstack([through.fit.first_from_own, (0, 0, 0, 1)]) @ motion
    fit = Fit(
        partner=partner.folder.name,
        first_from_own=_rows(motion),
        tilt_deg=round(tilt_of(motion), 1),
        gap=round(best.gap * fixed.skin.cell / float(np.ptp(fixed.skin.points, axis=0).max()), 4),
        likeness=round(1 - best.unlike, 2),
        overlap=round(best.overlap, 2),
        symmetric=verdict.symmetric,
    )
    made_from = {name: made_from[name] for name in (first.folder.name, held.folder.name)}
    made_from |= through.made_from if through else {}
    assert own
    return refused.model_copy(update={"made_from": made_from, "fit": fit, "places": _places(own, motion)})


def _shapeless(held: Pass) -> str:
    return (
        f"the silhouettes of {held.folder.name} give no body at its angles; the object must lie still and whole in the "
        f"frame, in eight views or more; {_MASKS}"
    )


def _places(own: Solid, first_from_own: Floats) -> dict[str, Place]:
    scale, own_from_first = float(scale_of(first_from_own)), np.linalg.inv(first_from_own)
    places = {}
    for file, camera in own.cameras.items():
        # In the first pass's lengths, which makes it rigid again.
        seen, lens = scale * camera.camera_from_table @ own_from_first, camera.intrinsics
        metric = _rows(seen * (1, 1, 1, own.unit_mm / scale)) if own.unit_mm else None
        places[file] = Place(pose=pose_of(seen, lens, 100 * magnification(seen, lens), 0), camera_from_object=metric)
    return places


def _rows(matrix: Floats) -> Rows:
    return tuple(map(tuple, matrix[:3].round(8).tolist()))
