"""What no controller can notice: the camera has to."""

from dataclasses import replace

import pytest

from station.capture.run import capture
from station.errors import StationError
from station.simulators.objects import built_in

pytestmark = pytest.mark.usefixtures("no_masks")

FINE_RING = {"step_deg": 4.5, "lowest_deg": 30, "highest_deg": 30, "lights": ["dark"]}
MISHAPS = {
    "slip": lambda world: world.slip_table(-1.3),
    "dim lamp": lambda world: world.fail_lamp(1, share=0.85),
    "dead lamp": lambda world: world.fail_lamp(0),
    "bump": lambda world: world.bump_object(3),
    "swap": lambda world: world.swap_object(built_in("duck")),
}


@pytest.mark.parametrize(
    ("kind", "grid", "count"),
    [*((kind, {"highest_deg": 45}, 32) for kind in MISHAPS), ("slip", FINE_RING, 80), ("dim lamp", FINE_RING, 80)],
)
def test_a_fault_that_comes_and_goes_within_a_ring_is_retaken(
    workspace, make_rig, once, assert_true_to_life, kind, grid, count
):
    rig = make_rig(capture=grid)
    progress = once(20, lambda: MISHAPS[kind](rig.world), 24, rig.world.put_right)
    held = capture(workspace, "cup", rig=rig, progress=progress).stored
    assert_true_to_life(held, rig.world.mesh, count)
    assert len(list(held.folder.glob("aside/*/*.png"))) >= 4


@pytest.mark.parametrize("homing", [True, False])
def test_a_table_that_slipped_for_good_is_found_again(workspace, make_rig, once, assert_true_to_life, homing):
    rig = make_rig(homing=homing, capture={"highest_deg": 45})
    held = capture(workspace, "cup", rig=rig, progress=once(20, lambda: rig.world.slip_table(25))).stored
    assert_true_to_life(held, rig.world.mesh, 32)


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (MISHAPS["dead lamp"], "lamps: the light bright shows"),
        (lambda world: world.drift_light(0.8, over_s=10), "lamps: the light .* shows 9"),
        (MISHAPS["bump"], "the object, the camera or a belt has moved"),
    ],
)
def test_a_lasting_fault_stops_at_the_last_good_anchor(workspace, make_rig, once, assert_true_to_life, mishap, message):
    rig = make_rig(capture={"patience_s": 1})
    with pytest.raises(StationError, match=message + ".*repeat the command"):
        capture(workspace, "cup", rig=rig, progress=once(20, lambda: mishap(rig.world)))
    assert (len(workspace.passes("cup")[0].frames()), rig.world.lit) == (16, False)
    rig.world.put_right()
    assert_true_to_life(capture(workspace, "cup", rig=rig).stored, rig.world.mesh)


def test_an_anchor_taken_during_a_slip_is_never_trusted(workspace, make_rig, assert_true_to_life):
    rig = make_rig(homing=False)
    sight, tops = rig.world.sight, []

    def slipped_while_first_at_the_top(time_s):
        seen = sight(time_s)
        tops.append(seen.phi_x > 80)
        left = True in tops and not all(tops[tops.index(True) :])
        return replace(seen, phi_y=seen.phi_y + 20 * (tops[-1] and not left))

    rig.world.sight = slipped_while_first_at_the_top
    assert_true_to_life(capture(workspace, "cup", rig=rig).stored, rig.world.mesh)


def test_a_table_that_turns_half_as_far_as_told_leaves_no_frame(workspace, make_rig):
    rig = make_rig(homing=False, capture={"patience_s": 0})
    rig.firmware["main"].machine.settings[100] /= 2
    with pytest.raises(StationError, match="does not turn by the angle"):
        capture(workspace, "cup", rig=rig)
    assert workspace.passes("cup")[0].frames() == []


def test_an_even_ring_of_fine_steps_costs_few_second_looks(workspace, make_rig):
    held = capture(workspace, "cup", rig=make_rig(capture=FINE_RING)).stored
    [ring] = [event for event in held.events() if event.event == "ring"]
    assert ring.details["checked"] == "pose and light" and ring.details["second_looks"] <= 4


def test_without_anchors_nothing_is_checked_and_the_report_says_so(workspace, make_rig, once):
    rig = make_rig(capture={"anchors": False})
    result = capture(workspace, "cup", rig=rig, progress=once(20, lambda: MISHAPS["bump"](rig.world)))
    assert result.taken == 48 and "did not check against an anchor view: 3" in result.report.read_text()
