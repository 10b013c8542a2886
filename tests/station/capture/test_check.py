from dataclasses import replace

import cv2
import pytest

from station.capture.check import check
from station.capture.run import capture
from station.errors import StationError
from station.simulators.objects import built_in


def blur(rig):
    sharp = rig.world.light_on_sensor
    rig.world.light_on_sensor = lambda *when: cv2.GaussianBlur(sharp(*when), (0, 0), 4)


def reverse(joint):
    def rewire(rig):
        seen = rig.world.sight
        rig.world.sight = lambda when: replace(seen(when), **{joint: -getattr(seen(when), joint)})

    return rewire


FLAWS = {
    "the picture is blurred": blur,
    "table: it runs backwards": reverse("phi_y"),
    "arm: it runs backwards": reverse("phi_x"),
    "reaches the edge of the frame": lambda rig: setattr(rig.world, "zoom", 2),
    "light dark: the picture is black": lambda rig: rig.world.fail_lamp(1),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_each_flaw_is_named(workspace, make_rig, flaw):
    rig = make_rig()
    FLAWS[flaw](rig)
    problems = check(workspace, rig=rig).problems
    assert any(flaw in problem for problem in problems), problems
    assert not rig.world.lit


@pytest.mark.parametrize(("name", "start_deg"), [("bottle", -2), ("truck", 30), ("duck", 80)])
def test_a_good_rig_has_no_problem(workspace, make_rig, name, start_deg):
    rig = make_rig(homing=False, arm={"start_deg": start_deg})
    rig.world.mesh = built_in(name)
    findings = check(workspace, rig=rig)
    assert findings.problems == [] and "table: turns the right way" in findings.facts


def test_all_problems_come_at_once(workspace, make_rig):
    rig = make_rig(arm={"max_deg": 75}, camera={"exposure": 1500, "focus": 999})
    problems = " ".join(check(workspace, rig=rig).problems)
    assert all(part in problems for part in ("arm only from -2 to 75", "did not take focus", "is white"))


def test_a_capture_stores_nothing_under_lights_that_look_alike(workspace, make_rig):
    rig = make_rig()
    switch = rig.lights.switch
    rig.lights.switch = lambda light: switch(light and "bright")
    with pytest.raises(StationError, match="bright and dark look the same"):
        capture(workspace, "cup", rig=rig)
    assert workspace.objects() == []
