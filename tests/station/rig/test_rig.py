import numpy as np
import pytest

from station.errors import StationError
from station.rig.rig import Rig, RigNotReady
from station.rig.simulated import simulated_rig


@pytest.fixture
def rig():
    return simulated_rig(width=64, height=48)


def test_an_angle_is_always_reached_from_below(rig):
    with rig.connected():
        rig.find_zero()
        for angle in (0, 90, 45, 44.5, 355.5, 0):
            assert rig.table.move_to(angle) == pytest.approx(angle, abs=0.02)
            path = [rig.world.table.at(rig.clock.now() - ago) for ago in np.arange(0, 0.08, 0.01)]
            assert path[0] == pytest.approx(angle, abs=0.02)
            assert path[-1] < path[0] == max(path)


@pytest.mark.parametrize(("joint", "angle"), [("arm", 90.5), ("arm", -3), ("table", -20), ("table", 500)])
def test_a_move_beyond_the_limits_is_refused_not_clamped(rig, joint, angle):
    with rig.connected():
        rig.find_zero()
        before = rig.world.phi_x, rig.world.phi_y
        with pytest.raises(StationError, match=f"{joint}: .* outside its travel"):
            getattr(rig, joint).move_to(angle)
    assert (rig.world.phi_x, rig.world.phi_y) == before


def test_a_zero_does_not_outlive_its_connection(rig):
    with rig.connected():
        rig.find_zero()
    with rig.connected(), pytest.raises(StationError, match="position is unknown"):
        rig.arm.move_to(10)


def test_all_problems_are_reported_at_once(rig):
    rig.firmware["main"].machine.settings |= {1: 25, 32: 1}
    with pytest.raises(RigNotReady, match=r"\$1=255.*\$32=0"), rig.connected():
        pass


def test_simulated_devices_cannot_serve_a_real_rig(rig):
    real = Rig(
        rig.config,
        rig.host,
    )
    with pytest.raises(RigNotReady, match="is a simulator") as caught, real.connected():
        pass
    assert len(caught.value.problems) == 2


def test_the_seed_decides_the_noise():
    def picture(seed):
        rig = simulated_rig(seed=seed, width=64, height=48)
        with rig.connected():
            rig.find_zero()
            return rig.take("bright").pixels

    assert np.array_equal(picture(1), picture(1))
    assert not np.array_equal(picture(1), picture(2))
