import numpy as np

from station.simulators.collection import generated, twin_of
from station.simulators.render import BRIGHT, framing, orbit, render


def pictures(mesh):
    lens, distance = framing(mesh, 64, 48)
    return np.array([render(mesh, orbit(mesh, 20, phi_y, distance), lens, BRIGHT).colour for phi_y in (20, 110, 200)])


def test_a_number_and_a_seed_fix_an_object():
    assert np.array_equal(pictures(generated(7, seed=1)), pictures(generated(7, seed=1)))
    assert not np.array_equal(pictures(generated(7, seed=1)), pictures(generated(7, seed=2)))


def test_a_twin_is_the_nearest_object_but_never_the_same():
    seen = np.array([pictures(generated(number)).ravel() for number in range(15)])
    for number in (3, 4, 8, 9, 13, 14):
        distances = np.abs(seen - seen[number]).mean(axis=1)
        assert np.argsort(distances)[1] == twin_of(number) and distances[twin_of(number)] > 0
