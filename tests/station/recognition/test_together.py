import json

import pytest

from station import StationError


def together(lab, *views, turns=None):
    """Each view has one sighting."""
    return lab.recognizer().together([lab.photo(view) for view in views], turns=turns)


def test_one_view_says_what_one_photo_does(lab):
    photo, recognizer = lab.photo([("cup", 2), ("mug", 1)]), lab.recognizer()
    assert recognizer.together([photo]).found.confidence == pytest.approx(recognizer.recognize(photo)[0].confidence)


def test_no_view_has_a_veto_however_sure_it_is(lab):
    views = [("mug", 800)], [("cup", 4, 90)], [("cup", 4, 180)], []
    verdict = together(lab, *views)
    assert (verdict.found.name, verdict.view, [bool(each) for each in verdict.views]) == ("cup", 1, [0, 1, 1, 0])
    assert together(lab, *views[::-1]).candidates == pytest.approx(verdict.candidates)


def test_new_sides_add_evidence_and_the_same_side_does_not(lab):
    once = together(lab, [("cup", 1)]).found.confidence
    assert together(lab, *([("cup", 1, phi_y)] for phi_y in (0, 120, 240))).found.confidence > 0.9
    assert together(lab, *[[("cup", 1)]] * 9).found.confidence == pytest.approx(once, abs=0.1)


def test_stray_claims_leave_the_thing_unknown(lab):
    verdict = together(lab, [("cup", 0.5)], [("duck", -1)], [])
    assert verdict.found is None and verdict.unknown > 0.8
    assert together(lab, [], []).unknown == 1


def test_the_known_turn_chooses_between_look_alikes_and_between_poses(lab):
    first, second = [("mug", 4.2, 10), ("cup", 4, 10)], [("mug", 4.2, 250), ("cup", 4, 100)]
    assert together(lab, first, second).found.name == "mug"
    assert together(lab, first, second, turns=[0, 90]).found.name == "cup"
    verdict = together(
        lab, [("cup", 5, 190), ("cup", 4.8, 10)], [("cup", 5, 100)], [("cup", 4, 191)], turns=[0, 90, 180]
    )
    assert [found.pose.phi_y for found in verdict.views] == [10, 100, 191] and verdict.pose_confidence > 0.8


@pytest.mark.parametrize(("name", "phi_y", "agrees"), [("bowl", 33, True), ("brick", 270, True), ("brick", 0, False)])
def test_a_symmetric_objects_equal_poses_agree(lab, name, phi_y, agrees):
    assert all(together(lab, [(name, 4, 0)], [(name, 4, phi_y)], turns=[0, 90]).views) == agrees


def test_the_command_gives_one_line_and_draws_each_view(lab, run, tmp_path):
    photos = [lab.photo(view) for view in ([], [("cup", 5, 100)], [("cup", 5, 190)])]
    line = json.loads(
        run("recognize", *photos, "--together", "--turn", 90, "--json", "--draw", tmp_path / "out").stdout
    )
    assert (line["file"], line["objects"][0]["name"], line["views"][0]) == (str(photos[1]), "cup", None)
    assert len(list((tmp_path / "out").iterdir())) == 3
    assert run("recognize", *photos, "--together", "--turn", "0,90,180").stdout.startswith("3 views: cup 1.00\n")
    for options in (["--together", "--turn", "0,90"], ["--together", "--turn", "nan"], ["--turn", "90"]):
        assert run("recognize", *photos, *options).exit_code == 2
    photos[0].write_bytes(b"")
    with pytest.raises(StationError, match=r"0\.png"):
        lab.recognizer().together(photos)
