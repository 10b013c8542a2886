import numpy as np
import pytest

from station.capture.run import capture
from station.photos import read_photo
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_rig
from station.simulators.render import BRIGHT, DARK, expose, framing, orbit, render
from station.workspace.store import Workspace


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
        lens, distance = framing(mesh, frames[0].width, frames[0].height)
        for frame in frames:
            held.read(frame)
            pixels = read_photo(held.path(frame)).pixels.astype(float)
            own, other = (BRIGHT, DARK) if frame.light == "bright" else (DARK, BRIGHT)
            errors = []
            for up, turn, light in ((0, 0, own), (0, 0, other), (1, 0, own), (-1, 0, own), (0, 1, own), (0, -1, own)):
                seen = render(mesh, orbit(mesh, frame.pose.phi_x + up, frame.pose.phi_y + turn, distance), lens, light)
                errors.append(np.mean((expose(seen.colour, np.random.default_rng(0), noise=0) - pixels) ** 2))
            assert errors[0] < min(5, *errors[1:]), frame.file

    return check
