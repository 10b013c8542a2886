import numpy as np
import pytest
import pywt

from station.paper.features import CELLS, STEPS, grid_features, sliding_features, unpacked

PIXELS = np.random.default_rng(0).integers(0, 256, (43, 61, 3), np.uint8)


@pytest.mark.parametrize("scale", [-1, -2, -3])
def test_features_are_equation_1_of_the_whole_transform(scale):
    low, high, *_ = pywt.wavedec2(PIXELS[:40, :56].transpose(2, 0, 1).astype(float), "haar", level=-scale)
    expected = np.concatenate([np.log1p(2.0**scale * low / 12), np.log1p(2.0**scale * np.abs(high).sum(axis=0))])
    np.testing.assert_allclose(grid_features(PIXELS[:40, :56], 2**-scale) / STEPS, expected, atol=1e-4)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize(("stride", "start"), [(1, 0), (1, 3), (2, 2)])
def test_the_quick_path_gives_the_same_at_every_offset(cell, stride, start):
    quick = unpacked(sliding_features(PIXELS, cell, stride))
    on_grid = quick[start // stride :: cell // stride, start // stride :: cell // stride]
    np.testing.assert_allclose(on_grid.transpose(2, 0, 1), grid_features(PIXELS[start:, start:], cell), atol=0.51)
