import json
import math

import numpy as np
import pytest

from station import Station, StationError


def answers(recognizer, photo):
    return [(found.name, round(found.confidence, 2)) for found in recognizer.recognize(photo)]


def test_each_sighting_is_judged_on_its_own(lab):
    photo = lab.photo([("cup", math.log(3))], [("duck", -1)], [("cup", 900)], [("mug", 5), ("cup", 5)], [])
    assert answers(lab.recognizer(), photo) == [("cup", 1), ("cup", 0.75), ("mug", 0.5)]


def test_further_poses_add_nothing_to_an_objects_odds(lab):
    photo = lab.photo([("mug", math.log(6)), ("cup", math.log(3), 0), ("cup", math.log(3), 90), ("mug", 1, 180)])
    assert answers(lab.recognizer(), photo) == [("mug", 0.6)]


def test_the_finder_sets_the_threshold_and_gets_its_options(lab):
    lab.finder.threshold = 0.2
    lab.workspace.config_file.write_text("recognition: {weights: net}")
    assert answers(lab.recognizer(smallest=200), lab.photo([("cup", -1)])) == [("cup", 0.27)]
    assert (lab.asked["weights"], lab.asked["smallest"]) == (lab.workspace.root / "net", 200)


@pytest.mark.parametrize(("text", "size"), [("90", 90), ("2,5%", 0.025), ("0.5", None), ("100%", None), ("big", None)])
def test_the_smallest_size_is_in_pixels_or_percent(lab, run, text, size):
    done = run("recognize", lab.photo([("cup", 9)]), "--smallest", text)
    assert (done.exit_code, lab.asked.get("smallest")) == (0 if size else 2, size)


def test_an_answer_names_its_model_and_what_symmetry_leaves_open(lab, run):
    photo = lab.photo([("bowl", 9)], [("brick", 5)])
    bowl, brick = json.loads(run("recognize", photo, "--json").stdout)["objects"]
    assert (bowl["model"], bowl["box"], bowl["camera_from_object"]) == ("learned-bowl", [1, 2, 10, 20], None)
    assert (bowl["undetermined"], bowl["symmetry"]) == (["phi_y"], [{"axis": [0, 0, 1], "fold": 0}])
    assert (brick["undetermined"], brick["symmetry"][0]["fold"]) == ([], 2)
    first, second = run("recognize", photo).stdout.splitlines()
    assert "phi_y=any" in first and "phi_y=0.0" in second and "a half turn" in second


def test_options_of_the_other_method(lab, run):
    photo = lab.photo([("cup", 9)])
    assert "needless" in (done := run("recognize", photo, "--roll")).stderr and "cup" in done.stdout
    for done in run("recognize", photo, "--grey"), run("train", "--grey"):
        assert done.exit_code == 2 and "--method paper" in done.stderr
    done = run("recognize", photo, "--smallest", 90, method=("--method", "paper"))
    assert done.exit_code == 2 and "--scale" in done.stderr


def test_with_no_models_it_names_the_command_that_makes_them(tmp_path):
    with pytest.raises(StationError, match="holds no models; run `station train --method learned`"):
        Station(tmp_path).recognizer(method="learned")


def test_a_workspace_with_only_the_papers_models_is_told_of_them(trained):
    with pytest.raises(StationError, match=r"--method learned`, or use those that are trained, with `--method paper`$"):
        trained.recognizer()


def test_a_paper_model_from_before_symmetry_still_opens(trained_copy, scene):
    with np.load(path := trained_copy.workspace.root / "models" / "paper" / "cup.npz") as file:
        arrays = dict(file)
    head = json.loads(str(arrays["head"]))
    del head["symmetry"], head["px_per_mm"]
    np.savez(path, **arrays | {"head": json.dumps(head)})
    (found,) = trained_copy.recognizer(method="paper").recognize(scene(["cup"]).photo)
    assert (found.name, found.symmetry, found.model) == ("cup", (), f"paper-{head['made_from'][-12:]}")
