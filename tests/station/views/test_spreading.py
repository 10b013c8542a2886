import numpy as np

from station.views.spreading import farthest_first

TURNS = np.radians([0, 0, 10, 100, 180])
DIRECTIONS = np.column_stack([np.cos(TURNS), np.sin(TURNS), 0 * TURNS])


def test_the_farthest_comes_next_until_all_are_near():
    assert list(farthest_first(DIRECTIONS, below=0.9999)) == [0, 4, 3, 2]
    assert list(farthest_first(DIRECTIONS, below=np.cos(np.radians(20)))) == [0, 4, 3]
    assert next(farthest_first(DIRECTIONS, start=-1 - 1e-3 * DIRECTIONS[:, 1])) == 3
