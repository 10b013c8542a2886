from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from numpy.random import default_rng

from station.calibration.pose import Pose
from station.calibration.symmetry import about, equivalents
from station.simulators.mesh import assemble
from station.simulators.objects import built_in
from station.simulators.render import BRIGHT, DARK, expose, framing, placed, render
from station.simulators.shapes import ball, lathe, rectangle, slab
from station.simulators.textures import BLUE, CREAM, RED, Canvas, plain
from station.views.symmetry import symmetry_of
from station.views.view import View
from station.workspace.records import Frame

SIDE = 128
LAMPS = {"bright": BRIGHT, "dark": DARK}
CAN = [(0, 40), (18, 40), (20, 38), (20, -38), (18, -40), (0, -40)]
UP = (0, 0, 1)


def block(x, y, z):
    paint = plain(CREAM)
    return slab(rectangle(0, 0, x, z), y, paint, paint, [paint])


def prism(sides):
    paint, angles = plain(RED), -2 * np.pi * np.arange(sides) / sides
    outline = 40 * np.column_stack([np.cos(angles), np.sin(angles)])
    return [part.turned("x", 90) for part in slab(outline, 50, paint, paint, [paint])]


def can(mark=0.0):
    label = Canvas(CREAM, 256, 256)
    label.block(0.4, 0.4, 0.4 + mark, 0.4 + mark, BLUE)
    return [lathe(CAN, label.picture if mark else plain(CREAM))]


BOWL = [lathe([(0, 4), (20, 5), (46, 40), (50, 40), (24, 0), (0, 0)], plain(RED))]


@dataclass
class Renderer:
    """Stands in for a pass's stored frames and masks."""

    mesh: object
    lean_deg: float
    offset_mm: tuple
    loads: int = 0

    def load(self, frame):
        self.loads += 1
        lens, distance = framing(self.mesh, SIDE, SIDE)
        turn = frame.pose.rotation
        where = placed(self.mesh, turn @ about((1, 2, 0), self.lean_deg), turn @ self.offset_mm + (0, 0, distance))
        layer = render(self.mesh, where, lens, LAMPS[frame.light])
        return expose(layer.colour, default_rng(self.loads)), np.uint8(255) * (layer.cover > 0.5)


def views(thing, elevations=(0, 30, 60), step=15, *, poses=None, lights=("bright",), lean_deg=0, offset_mm=(0, 0, 0)):
    source = Renderer(built_in(thing) if isinstance(thing, str) else assemble(thing), lean_deg, offset_mm)
    poses = poses or [Pose(phi_x=x, phi_y=y) for x, y in product(elevations, np.arange(0, 360, step))]
    common = {"file": "frames/a.png", "sha256": "", "width": SIDE, "height": SIDE, "source": "simulated"}
    return [View(None, Frame(**common, light=light, pose=pose), pose, source) for pose in poses for light in lights]


def turns(symmetry):
    return [(turn.axis, turn.fold) for turn in symmetry]


@pytest.mark.parametrize(
    ("thing", "fold"), [(BOWL, 0), (can(0.03), 0), (block(80, 40, 30), 2), (prism(3), 3), (block(40, 40, 90), 4)]
)
def test_turns_about_the_upright_axis_and_none_that_needs_the_unseen_underside(thing, fold):
    assert turns(symmetry_of(views(thing, lights=LAMPS))) == [(UP, fold)]


@pytest.mark.parametrize("thing", [can(0.15), "cup", "box", "kettle", "jug", "rocket"])
def test_a_label_a_handle_or_print_breaks_it(thing):
    assert symmetry_of(views(thing)) == ()


def test_an_object_off_the_axis_and_crooked():
    (turn,) = symmetry_of(views(BOWL, lean_deg=2, offset_mm=(10, -6, 0)))
    assert turn.fold == 0
    assert turn.axis[2] > np.cos(np.radians(3))


@pytest.mark.parametrize(("step", "expected"), [(10, [(UP, 0)]), (45, [(UP, 8)]), (90, [(UP, 4)]), (180, [])])
def test_one_ring_claims_only_the_turns_that_it_shows(step, expected):
    assert turns(symmetry_of(views(can(), (0,), step))) == expected


def test_views_of_one_side_claim_nothing():
    assert symmetry_of(views(BOWL, poses=[Pose(phi_x=30, phi_y=angle) for angle in range(0, 190, 10)])) == ()


def test_scattered_and_rolled_views():
    angles = default_rng(0).uniform((0, 0, -30), (70, 360, 30), (200, 3))
    poses = [Pose(phi_x=x, phi_y=y, phi_z=z) for x, y, z in angles]
    assert turns(symmetry_of(views(block(80, 40, 30), poses=poses))) == [(UP, 2)]


@pytest.mark.parametrize(("thing", "count"), [(block(80, 40, 30), 4), (block(40, 40, 90), 8), (prism(3), 6)])
def test_views_from_below_show_half_turns_about_level_axes(thing, count):
    turned = [part.turned("z", 20) for part in thing]
    found = equivalents(symmetry_of(views(turned, range(-75, 76, 15), 10)))
    corners = np.concatenate([part.corners.reshape(-1, 3) for part in turned])
    corners = np.unique(corners.round(3), axis=0)
    corners -= corners.mean(axis=0)
    assert len(found) == count
    for turn in found:
        assert np.linalg.norm((corners @ turn.T)[:, None] - corners, axis=2).min(axis=1).max() < 4


def test_an_object_that_lies_on_its_side():
    pin = lathe([(0, 50), (6, 50), (8, 10), (18, -10), (18, -50), (0, -50)], plain(CREAM))
    (turn,) = symmetry_of(views([pin.turned("y", 90).turned("z", 30)], range(0, 90, 15)))
    assert turn.fold == 0
    assert abs(np.dot(turn.axis, about(UP, 30)[:, 0])) > np.cos(np.radians(3))


def test_a_ball_turns_freely_about_two_axes():
    assert [turn.fold for turn in symmetry_of(views([ball(30, plain(RED))], range(0, 90, 15)))] == [0, 0]


def test_few_of_many_frames_are_read():
    many = views(BOWL, np.arange(0, 91, 4.5), 4.5, lights=LAMPS)
    assert turns(symmetry_of(many)) == [(UP, 0)]
    assert many[0].masks.loads < 100


def test_a_mark_at_the_edge_of_notice_gives_no_fold_by_luck():
    found = [turns(symmetry_of(views(can(mark), (15,), 5))) for mark in np.linspace(0.04, 0.11, 8)]
    assert (found[0], found[-1]) == ([(UP, 0)], [])
    assert all(each in ([(UP, 0)], []) for each in found)


@pytest.mark.parametrize(("lost", "expected"), [(1, [(UP, 0)]), (72, [])])
def test_frames_with_empty_masks(lost, expected):
    class Blank:
        def load(self, frame):
            return np.zeros((SIDE, SIDE, 3), np.uint8), np.zeros((SIDE, SIDE), np.uint8)

    every = views(BOWL)
    assert turns(symmetry_of([replace(view, masks=Blank()) for view in every[:lost]] + every[lost:])) == expected
