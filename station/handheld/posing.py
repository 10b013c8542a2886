"""From shots to their cameras."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import cv2
import numpy as np
from pycolmap import TwoViewGeometry
from scipy.spatial.transform import Rotation

from station.calibration.pose import Floats
from station.handheld.axle import cameras_about_axle
from station.handheld.features import (
    NO_FEATURES,
    Features,
    Matches,
    Pair,
    features_of,
    matched,
    pairs_alike,
    pairs_in_sequence,
)
from station.handheld.judging import too_few
from station.handheld.mapping import Mapper, quiet
from station.handheld.shots import Shot
from station.handheld.tripod import Tripod
from station.progress import Progress
from station.threads import in_threads
from station.views.cameras import Camera
from station.views.regions import grown, opened

Item = TypeVar("Item")
Result = TypeVar("Result")

_STILL = 0.0012
"""A feature that moves less is the room's. In longer sides of the picture."""


def attempts(shots: Sequence[Shot], tripod: Tripod | None, progress: Progress) -> Iterator[dict[int, Camera]]:
    """Cameras by their shots' indices, in one way after another, for as long as the caller wants better ones."""
    shakes = tripod.shakes if tripod else [np.eye(3)] * len(shots)
    margin = max(1, max(shots[0].size) // 320)

    def each(task: str, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        for done, result in enumerate(in_threads(work, items), 1):
            progress(task, done, len(items))
            yield result

    def describe(index: int) -> Features:
        if shots[index].is_blurred:
            return NO_FEATURES
        pixels = shots[index].pixels()
        if not tripod:
            return features_of(pixels)
        # Where the object's outline crosses the room's pattern, corners arise that are part of neither.
        room = grown(opened(tripod.odds(index, pixels) < -1, margin), margin)
        return features_of(pixels, tripod.moving(index), room)

    def ends(pair: Pair, matches: Matches) -> Floats:
        """(2, N, 2), without the camera's shake."""
        both = zip(pair, matches.T, strict=True)
        return np.array([cv2.perspectiveTransform(features[i].points[None, own], shakes[i])[0] for i, own in both])

    def moved(pair: Pair) -> Matches:
        matches = matched(features[pair[0]], features[pair[1]])
        if not (tripod and len(matches)):
            return matches
        first, second = ends(pair, matches)
        return np.asarray(matches[np.linalg.norm(first - second, axis=1) > _STILL * max(tripod.size)], np.uint32)

    def free(used: dict[Pair, TwoViewGeometry], seed: int) -> dict[int, Camera]:
        with quiet():
            return mapper.cameras(used, seed, progress)

    features = list(each("Finding features", describe, range(len(shots))))
    step = float(np.median([found.step for found in features if len(found.points)] or [1]))
    mapper = Mapper(shots, features)
    near = pairs_in_sequence([index for index, shot in enumerate(shots) if not shot.is_blurred])
    pairs = sorted(near | pairs_alike(features, near))
    with quiet():
        outcomes = each("Matching frames", lambda pair: mapper.verified(pair, moved(pair)), pairs)
        verified = {pair: found for pair, found in zip(pairs, outcomes, strict=True) if found is not None}
    if len({shot.lens for shot in shots}) == 1 and (tripod or len({shot.source for shot in shots}) == 1):
        progress("Finding poses", 0, len(shots))
        places = {pair: ends(pair, found.inlier_matches) for pair, found in verified.items()}
        close, far = ({pair: both for pair, both in places.items() if (pair in near) == way} for way in (True, False))
        cameras, is_closed = cameras_about_axle(close, far, shakes, shots[0].lens, step)
        # Too short a piece is refused in any case, and tells best where the turn was lost.
        if is_closed or (tripod and cameras and too_few(shots, cameras)):
            yield cameras
        elif cameras:
            # Pairs alone tell the sense of a turn but hardly its extent. Features followed through many views do.
            joined = {pair: verified[pair] for pair in close if set(pair) <= set(cameras)}
            for seed in range(3):
                found = free(joined, seed)
                yield found if _turn_alike(cameras, found) else {}
        # Free cameras would join the frames that the axis left out only by mistake.
        if cameras and tripod:
            return
    # Where two sides of an object look alike, only the order of the frames tells them apart.
    in_sequence = {pair: found for pair, found in verified.items() if pair in near}
    for seed, used in enumerate((verified, in_sequence, verified)):
        yield free(used, seed)


def _turn_alike(cameras: dict[int, Camera], others: dict[int, Camera]) -> bool:
    """Whether the others take each step in about the same way, and so are no mirror image in depth."""
    if len(shared := sorted(cameras.keys() & others.keys())) < 2:
        return False
    turns = (Rotation.from_matrix([some[i].camera_from_table[:, :3] for i in shared]) for some in (cameras, others))
    own, other = ((turn[1:] * turn[:-1].inv()).as_rotvec(degrees=True) for turn in turns)
    return bool((np.linalg.norm(own - other, axis=1) < 1 + 0.5 * np.linalg.norm(own, axis=1)).all())
