from functools import lru_cache

import cv2
import numpy as np
import pytest

from station.capture.run import capture
from station.photos import read_photo
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_rig
from station.simulators.render import BRIGHT, DARK, expose, framing, orbit, render
from station.simulators.stage import picture
from station.workspace.store import Workspace


@lru_cache(maxsize=256)
def drawn(load, studio, pose, lens, lamps):
    return picture(load, studio, np.array(pose), lens, dict(lamps))


@lru_cache(maxsize=1024)
def ideal(mesh, size, phi_x, phi_y, light):
    lens, distance = framing(mesh, *size)
    return expose(
        render(mesh, orbit(mesh, phi_x, phi_y, distance), lens, light).colour, np.random.default_rng(0), noise=0
    )


@pytest.fixture(autouse=True)
def thrift(monkeypatch):
    """A view is rendered once, and only its noise is new. No test here cuts the power, so none waits for the disk."""

    def remembered(load, studio, pose, lens, lamps):
        return drawn(load, studio, tuple(map(tuple, pose.tolist())), lens, tuple(lamps.items())).copy()

    monkeypatch.setattr("station.simulators.world.picture", remembered)
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.fixture
def no_masks(monkeypatch):
    """For tests of the rig's work. The masks that end a capture take a quarter of its time."""
    monkeypatch.setattr("station.capture.run.vetted_masks", lambda held, progress: None)


@pytest.fixture
def workspace(tmp_path, tmp_path_factory, monkeypatch):
    state = tmp_path_factory.mktemp("state")
    monkeypatch.setattr("station.capture.custody.user_state_path", lambda *args, **options: state)
    return Workspace(tmp_path)


@pytest.fixture
def push():
    """Move table or arm by hand."""
    return lambda rig, joint, angle: getattr(rig.world, joint).follow(rig.clock.now(), lambda _: angle)


@pytest.fixture
def once():
    """Progress that does each thing once, when so many frames are taken."""

    def make(*steps):
        waiting = list(zip(steps[::2], steps[1::2], strict=True))

        def progress(task, done, total):
            if waiting and task.startswith("Capturing") and done >= waiting[0][0]:
                waiting.pop(0)[1]()

        return progress

    return make


@pytest.fixture
def make_rig():
    """A small rig whose grid is 3 x 8 x 2 = 48 frames. Keywords change the settings of a section."""

    def make(*, homing=True, meshes=None, **sections):
        settings = simulated_rig(width=128, height=96, homing=homing).config.model_dump()
        settings["capture"]["step_deg"] = 45
        for section, changes in sections.items():
            settings[section] |= changes
        return SimulatedRig(Config.model_validate(settings), meshes=meshes)

    return make


@pytest.fixture
def interrupt(workspace):
    """Press Ctrl-C once so many frames are taken."""

    def run(rig, after, name="cup"):
        def press(task, done, total):
            if task.startswith("Capturing") and done >= after:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            capture(workspace, name, rig=rig, progress=press)

    return run


@pytest.fixture
def assert_true_to_life():
    """The pass is whole, and each picture is nearer its recorded pose and light than a degree off or the other."""

    def check(held, mesh, count=48):
        frames = held.frames()
        assert len({(frame.pose, frame.light) for frame in frames}) == len(frames) == held.info.expected == count
        for frame in frames:
            held.read(frame)
            pixels = read_photo(held.path(frame)).pixels
            own, other = (BRIGHT, DARK) if frame.light == "bright" else (DARK, BRIGHT)
            errors = []
            for up, turn, light in ((0, 0, own), (0, 0, other), (1, 0, own), (-1, 0, own), (0, 1, own), (0, -1, own)):
                seen = ideal(mesh, (frame.width, frame.height), frame.pose.phi_x + up, frame.pose.phi_y + turn, light)
                errors.append(cv2.norm(seen, pixels, cv2.NORM_L2SQR) / seen.size)
            assert errors[0] < min(5, *errors[1:]), frame.file

    return check
