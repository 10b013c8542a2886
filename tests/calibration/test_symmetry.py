import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.calibration.pose import angle_between, rotation
from station.calibration.symmetry import (
    Turn,
    about,
    angle_under,
    describe,
    equivalents,
    nearest_equivalent,
    symmetry_from_json,
    symmetry_to_json,
    table_fold,
)

X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
quick = settings(max_examples=40, derandomize=True, deadline=None)
angles = st.floats(-180, 180)
rotations = st.builds(rotation, angles, angles, angles)


@st.composite
def symmetries(draw):
    """In any attitude: none, a fold or a free turn with or without a half turn across it, or a cube's."""
    axes = draw(rotations).tolist()
    folds = draw(st.tuples(st.sampled_from([0, 2, 3, 5, 12]), st.just(2)) | st.just((4, 4)))
    return tuple(Turn(tuple(axis), fold) for axis, fold in zip(axes, folds[: draw(st.integers(0, 2))], strict=False))


@quick
@given(symmetries(), rotations, rotations)
def test_the_angle_is_the_least_over_the_equivalent_rotations(symmetry, a, b):
    least = min(angle_between(a @ turn, b) for turn in equivalents(symmetry, step_deg=2))
    assert least - 1.01 <= angle_under(a, b, symmetry) <= least + 1e-4
    assert angle_under(b, a, symmetry) == pytest.approx(angle_under(a, b, symmetry), abs=1e-4)
    assert angle_under(nearest_equivalent(a, b, symmetry), a, symmetry) < 1e-4


@quick
@given(symmetries(), rotations, st.lists(st.tuples(st.integers(0, 1), angles), max_size=5))
def test_any_chain_of_the_turns_changes_nothing(symmetry, start, chain):
    turned = start
    for index, angle in chain:
        for turn in symmetry[index : index + 1]:
            turned = turned @ about(turn.axis, 360 / turn.fold if turn.fold else angle)
    assert angle_under(start, turned, symmetry) < 1e-4


@quick
@given(symmetries())
def test_json_gives_the_same_rotations_back(symmetry):
    back = symmetry_from_json(json.loads(json.dumps(symmetry_to_json(symmetry))))
    assert equivalents(back) == pytest.approx(equivalents(symmetry), abs=1e-4)


@pytest.mark.parametrize(
    ("symmetry", "count", "table", "words"),
    [
        ((), 1, 1, "none"),
        ((Turn(Z, 0),), 72, 0, "any turn about the upright axis"),
        ((Turn(Z, 3), Turn(X, 2)), 6, 3, "120 degrees about the upright axis, and a half turn about a level"),
        ((Turn(X, 2), Turn(Y, 2)), 4, 2, "level"),
        ((Turn(X, 0),), 72, 1, "any turn about a level axis"),
        ((Turn(X, 0), Turn(Y, 2)), 144, 2, "level"),
        ((Turn(X, 4), Turn(Y, 4)), 24, 4, "90 degrees"),
    ],
)
def test_known_symmetries(symmetry, count, table, words):
    assert (len(equivalents(symmetry)), table_fold(symmetry)) == (count, table)
    assert equivalents(symmetry)[0] == pytest.approx(np.eye(3))
    assert words in describe(symmetry)


def test_a_bowl_forgives_the_table_angle_but_not_the_elevation():
    assert angle_under(rotation(30, 10), rotation(50, 200), (Turn(Z, 0),)) == pytest.approx(20)


@quick
@given(rotations)
def test_a_ball_looks_the_same_in_every_rotation(turned):
    ball = (Turn(Z, 0), Turn(X, 0))
    assert angle_under(np.eye(3), turned, ball) < 1e-4
    assert (equivalents(ball, step_deg=20) * turned).sum(axis=(1, 2)).max() > 1 + 2 * np.cos(np.radians(20))


@pytest.mark.parametrize(
    "turns",
    [
        None,
        [3],
        [{"axis": Z}],
        [{"axis": (0, 1), "fold": 2}],
        [{"axis": (0, 0, 0), "fold": 2}],
        [{"axis": (0, 0, float("nan")), "fold": 2}],
        [{"axis": Z, "fold": 1}],
        [{"axis": Z, "fold": 2.5}],
        [{"axis": Z, "fold": 10**9}],
        [{"axis": Z, "fold": 5}, {"axis": X, "fold": 7}],
    ],
)
def test_json_that_is_no_symmetry_is_refused(turns):
    with pytest.raises(ValueError, match="symmetry"):
        symmetry_from_json(turns)
