import numpy as np
import pytest

from station.simulators.mesh import assemble
from station.simulators.shapes import lathe
from station.simulators.studio import BACKDROPS, TABLES, Studio
from station.simulators.textures import plain
from station.views.masks import masks_of


def lying_pen(barrel, cap):
    profiles = {barrel: [(0, 120), (5, 120), (5, 35)], cap: [(5, 35), (5, 0), (0, 0)]}
    return assemble([lathe(profile, plain((grey,) * 3)).turned("y", 90) for grey, profile in profiles.items()])


@pytest.mark.parametrize(
    ("barrel", "cap", "backdrop", "table", "elevations"),
    [(235, 45, "black", None, (35, 80)), (45, 200, "white", None, (60,)), (235, 20, "black", "black", (10, 40, 70))],
)
def test_a_lying_pen_keeps_both_ends_and_its_faint_cap(shoot, barrel, cap, backdrop, table, elevations):
    scene = Studio(backdrop=BACKDROPS[backdrop], table=TABLES.get(table), offset_mm=(3, -2))
    taken = shoot("pen", scene, mesh=lying_pen(barrel, cap), elevations=elevations, step=30)
    assert np.mean(taken.overlaps(masks_of(taken.held, taken.frames))) > 0.9


def test_the_shadow_at_an_objects_foot_is_not_taken_for_a_faint_part(shoot):
    taken = shoot("duck", Studio(backdrop=BACKDROPS["white"], table=None, offset_mm=(9, -5)), elevations=(30,))
    assert np.mean(taken.overlaps(masks_of(taken.held, taken.frames))) > 0.96
