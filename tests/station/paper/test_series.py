import numpy as np

from station.paper.series import Series


def test_a_ring_is_interpolated_across_the_seam():
    series = Series(np.array([(0.0, phi_y) for phi_y in range(0, 360, 45)]))
    weights = series.weights(np.array([(0.0, 337.5), (0.0, 90.0)]), 0).toarray()
    np.testing.assert_allclose(weights, [[0.5, 0, 0, 0, 0, 0, 0, 0.5], [0, 0, 1, 0, 0, 0, 0, 0]], atol=0.01)


def test_scattered_views_give_a_smooth_function_back():
    def smooth(angles):
        phi_x, phi_y = np.radians(angles.T)
        return np.sin(2 * phi_x) + np.cos(phi_y)

    rng = np.random.default_rng(0)
    views, nodes = rng.uniform((0, 0), (90, 360), (400, 2)), rng.uniform((10, 0), (80, 360), (50, 2))
    np.testing.assert_allclose(Series(views).weights(nodes, 0) @ smooth(views), smooth(nodes), atol=0.1)


def test_frames_of_one_view_share_its_weight():
    series = Series(np.array([(0, 359.9), (0, 0.1), (0, 180)]))
    np.testing.assert_allclose(series.weights(np.zeros((1, 2)), 0).toarray(), [[0.5, 0.5, 0]], atol=0.01)
