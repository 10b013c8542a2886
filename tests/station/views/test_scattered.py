from dataclasses import replace

import numpy as np

from station.simulators.filming import Filming, film
from station.simulators.mesh import assemble
from station.simulators.shapes import lathe
from station.simulators.textures import plain
from station.views.cameras import Camera
from station.views.scattered import cut_out

VASE = assemble([lathe([(0, 70), (25, 70), (42, 30), (30, 0)], plain((225, 225, 220)))])
WALK = Filming(size=(240, 180), frames=6, arc_deg=60, fill=0.8, phi_x=(25, 35))


def cut_from(mesh, how):
    frames = list(film(mesh, how, np.random.default_rng(1)))
    cameras = [Camera(how.lens, frame.camera_from_object) for frame in frames]
    return frames, cut_out(cameras, lambda index: (frames[index].pixels, None), mesh.centre, lambda *_: None)


def test_the_room_is_not_taken_for_an_object_that_cannot_be_seen():
    assert cut_from(replace(VASE, points=VASE.points / 1000), replace(WALK, frames=8, arc_deg=80))[1] is None


def test_the_faces_of_a_plain_object_are_in_its_mask():
    frames, found = cut_from(VASE, WALK)
    masks, covers = np.array(list(found.masks)), np.array([frame.cover > 0.5 for frame in frames])
    assert (masks & covers).sum() / (masks | covers).sum() > 0.7
