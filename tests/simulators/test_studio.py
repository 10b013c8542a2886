from dataclasses import replace

import numpy as np
import pytest

from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, DARK, framing, orbit
from station.simulators.studio import BACKDROPS, TABLES, Studio

MESH = built_in("box")
LENS, DISTANCE_MM = framing(MESH, 200, 150)
STUDIO = Studio(backdrop=BACKDROPS["grey"], worn=True, table=TABLES["wood"])


def view(mesh=MESH, phi_x=40, phi_y=0, lamps=None, lens=LENS, studio=STUDIO):
    return studio.view(mesh, orbit(MESH, phi_x, phi_y, DISTANCE_MM), lens, lamps or {BRIGHT: 1})


def test_the_table_turns_and_the_backdrop_stays():
    first, second = view(None), view(None, phi_y=50)
    change = np.abs(first.linear - second.linear).max(axis=2)
    assert not first.mask.any()
    assert first.linear[:30].std() > 0.01
    assert change[:30].max() < 1e-3 < 0.05 < change[70:].max()


def test_each_lamp_casts_its_shadow_away_from_itself():
    def shadow_x(lamp):
        full, empty = view(lamps={lamp: 1}), view(None, lamps={lamp: 1})
        return np.nonzero((full.linear < 0.7 * empty.linear).all(axis=2) & ~full.mask)[1].mean()

    assert shadow_x(BRIGHT) < LENS.cx - 15 < LENS.cx + 15 < shadow_x(DARK)


def test_lamps_add_up_and_the_mask_needs_none():
    both, off = view(lamps={BRIGHT: 0.5, DARK: 1}), view(lamps={BRIGHT: 0})
    np.testing.assert_allclose(both.linear, view().linear / 2 + view(lamps={DARK: 1}).linear, atol=1e-5)
    assert not off.linear.any()
    assert np.array_equal(off.mask, both.mask)


@pytest.mark.parametrize("distortion", [(), (-1.5, 0.3, 0.02, -0.02, 0)])
def test_an_object_off_the_axis_is_seen_where_the_lens_puts_it(distortion):
    lens, camera = replace(LENS, distortion=distortion), orbit(MESH, 40, 20, DISTANCE_MM)
    rows, columns = np.nonzero(view(phi_y=20, lens=lens, studio=replace(STUDIO, offset_mm=(50, -45))).mask)
    corners = lens.project(np.add(MESH.points, (50, -45, 0)) @ camera[:, :3].T + camera[:, 3])
    assert (columns.min(), rows.min()) == pytest.approx(corners.min(axis=0), abs=1.5)
    assert (columns.max(), rows.max()) == pytest.approx(corners.max(axis=0), abs=1.5)
