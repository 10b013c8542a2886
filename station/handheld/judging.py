"""Whether a reconstruction can be trusted, and what to do better with the camera."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, pairwise

import numpy as np

from station.calibration.pose import Floats, angle_between
from station.handheld.shots import Shot
from station.views.cameras import Camera
from station.views.standing import aim_of, eyes_of

LEAST_FRAMES, LEAST_SHARE, GOOD_SHARE = 12, 0.6, 0.9
LEAST_ARC_DEG = 30
_FOCALS = (0.25, 12.0)
"""In longer sides of the picture: from an action camera to a long telephoto."""
_LEAP_DEG, _LEAP_PACES = 25, 6
_SAME_PLACE_DEG, _LEAST_PLACES = 2.5, 8

GO_ROUND = "go slowly once round the object, keeping all of it in the middle of the picture"
_ONE_WAY = f"{GO_ROUND}, or turn it before a camera that stays in one place throughout"
_STEADY = "film in more light, and move slowly with both hands on the camera"
_PATTERN = "film slowly and from closer, so that views overlap; stand a plain or shiny object on printed paper"
_WALK = "film from closer; turn a plain or shiny object on printed paper, or walk round it instead"


def fault_of(
    shots: Sequence[Shot], cameras: Mapping[int, Camera], *, is_turning: bool = False, aim: Floats | None = None
) -> str | None:
    """The cause and the remedy, if these cameras, by their shots' indices, must not be stored."""
    if fault := too_few(shots, cameras, is_turning):
        return fault
    posed, remedy = list(cameras.values()), _WALK if is_turning else _PATTERN
    if (aim := aim_of(posed) if aim is None else aim) is None:
        return f"the camera does not go round one object; {_ONE_WAY}"
    sights = aim - eyes_of(posed)
    sights /= np.linalg.norm(sights, axis=1, keepdims=True)
    if (arc := np.degrees(np.arccos(np.clip((sights @ sights.T).min(), -1, 1)))) < LEAST_ARC_DEG:
        return f"the views differ by only {arc:.0f} degrees; {GO_ROUND}"
    # A tripod that is moved now and then: the room gives its places, and says nothing of how the object has turned.
    if (places := _places(sights)) < _LEAST_PLACES:
        return f"the camera is found in only {places} places; {_ONE_WAY}"
    lenses = [camera.intrinsics for camera in posed]
    if not all(_FOCALS[0] < lens.fx / max(lens.width, lens.height) < _FOCALS[1] for lens in lenses):
        return f"the poses need a lens that no camera has; do not zoom, and {remedy}"
    if (leap := _leap(shots, cameras)) is not None:
        return f"the poses leap at {leap.place}, so some are wrong; {remedy}"
    return None


def too_few(shots: Sequence[Shot], posed: Collection[int], is_turning: bool = False) -> str | None:
    if len(posed) >= max(LEAST_FRAMES, LEAST_SHARE * len(shots)):
        return None
    return f"only {share_of(len(posed), len(shots))} can be posed; {advice(shots, posed, is_turning)}"


def share_of(posed: int, tried: int) -> str:
    return f"{posed} of {tried} frames ({100 * posed // max(tried, 1)} %)"


def advice(shots: Sequence[Shot], posed: Collection[int], is_turning: bool) -> str:
    """Where frames were lost, why, and the remedy."""
    lost = [index for index in range(len(shots)) if index not in posed]
    if not lost:
        return f"at least {LEAST_FRAMES} are needed, so {GO_ROUND}"
    blurred = [index for index in lost if shots[index].is_blurred]
    # A blurred stretch also cuts off the sharp frames beyond it.
    if is_blurred := len(blurred) > 0.2 * len(lost):
        lost = blurred
    runs = [[index for _, index in run] for _, run in groupby(enumerate(lost), lambda at: at[1] - at[0])]
    where = stretch_of([shots[index] for index in max(runs, key=len)])
    if is_blurred:
        return f"those {where} are blurred: {_STEADY}"
    return f"those {where} share too little with the others: {_WALK if is_turning else _PATTERN}"


def stretch_of(shots: Sequence[Shot]) -> str:
    first, last = shots[0], shots[-1]
    is_one_clip = first.source == last.source and first.time_s is not None
    return f"from {f'{first.time_s:.1f}' if is_one_clip else first.place} to {last.place}"


def _places(sights: Floats) -> int:
    count = 0
    while len(sights):
        sights, count = sights[sights @ sights[0] < np.cos(np.radians(_SAME_PLACE_DEG))], count + 1
    return count


def _leap(shots: Sequence[Shot], cameras: Mapping[int, Camera]) -> Shot | None:
    """Where a clip's view turns far faster than anywhere else. That is how two sides taken for one show."""
    steps = [
        (
            shots[second],
            end - start,
            angle_between(*(cameras[index].camera_from_table[:, :3] for index in (first, second))),
        )
        for first, second in pairwise(sorted(cameras))
        if (start := shots[first].time_s) is not None and (end := shots[second].time_s) is not None
        if shots[first].source == shots[second].source
    ]
    pace = np.median([angle / length for _, length, angle in steps]) if steps else 0
    return next((shot for shot, length, angle in steps if angle > max(_LEAP_DEG, _LEAP_PACES * pace * length)), None)
