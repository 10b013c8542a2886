import json

import pytest
from PIL import Image

from station.answers import Answer, Found
from station.calibration.pose import Pose
from station.calibration.symmetry import Turn
from station.errors import StationError
from station.evaluation import evaluate, read_truth

FULL = "file,object,phi_x,phi_y,phi_z,t_x,t_y,t_z,box_x,box_y,box_w,box_h\n"


def found(name="cup", box=(0, 0, 100, 100), confidence=0.9, symmetry=(), **pose):
    return Found(name=name, confidence=confidence, box=box, pose=Pose(**pose), outline=(), symmetry=symmetry)


@pytest.fixture
def score(tmp_path):
    def score(truth, side=256, **answers):
        (tmp_path / "truth.csv").write_text(truth)
        for file in answers:
            Image.new("1", (side, 8)).save(tmp_path / file, "PNG")

        def recognize(path):
            if path.name not in answers:
                raise StationError(f"{path}: cut short")
            return Answer(file=str(path), objects=tuple(answers[path.name]), seconds=0.5)

        evaluation = evaluate(tmp_path, recognize)
        return json.loads(json.dumps(evaluation.to_json())) | {"report": evaluation.report()}

    return score


@pytest.mark.parametrize(
    ("answer", "rates"),
    [
        (found(phi_y=345, t_x=10, t_y=-10, t_z=110), (100, 100, 100, 100, 0)),
        (found(phi_y=16), (100, 100, 0, 100, 0)),
        (found(phi_x=12, phi_z=12), (100, 100, 0, 100, 0)),
        (found(t_y=11), (100, 100, 0, 100, 0)),
        (found(t_z=89), (100, 100, 0, 100, 0)),
        (found(box=(34, 0, 100, 100)), (100, 0, 0, 0, 1)),
        (found("pot"), (0, 0, 0, 0, 1)),
    ],
)
def test_the_tolerances(score, answer, rates):
    result = score(FULL + "a,cup,0,0,0,0,0,100,0,0,100,100", a=[answer])
    assert tuple(result[name] for name in ("class", "found", "pose", "exact", "extra")) == rates


@pytest.mark.parametrize(("photo", "box", "pose"), [(640, 500, 0), (4000, 100, 0), (4000, 1000, 100)])
def test_the_shift_tolerance_grows_only_for_large_objects_in_large_photos(score, photo, box, pose):
    answer = found(box=(0, 0, box, box), t_x=30)
    assert score(FULL + f"a,cup,0,0,0,0,0,100,0,0,{box},{box}", side=photo, a=[answer])["pose"] == pose


def test_one_answer_cannot_find_two_objects(score):
    result = score("file,object\na,cup\na,cup", a=[found()])
    assert (result["found"], result["exact"], "class" in result) == (50, 0, False)


def test_copies_without_boxes_are_paired_by_position(score):
    assert score("file,object,t_x\na,cup,-50\na,cup,50", a=[found(t_x=50), found(t_x=-50)])["pose"] == 100


def test_names_alone_give_rates_and_confusions(score):
    result = score("file,object\na,cup\nb,cup\nc,cup\nd,", a=[found()], b=[found("pot")], c=[found("pot")], d=[found()])
    assert (result["class"], result["exact"], result["extra"], result["errors"]) == (33.33, 25, 0.75, {})
    assert "pose" not in result
    assert [tuple(c.values()) for c in result["confusions"]] == [("cup", "pot", 2), (None, "cup", 1)]
    assert "2  cup taken for pot" in result["report"]


def test_only_the_known_pose_values_are_judged(score):
    result = score("file,object,phi_y\na,cup,358\nb,cup,0", a=[found(phi_y=2, phi_x=40, t_x=99)], b=[found(phi_y=24)])
    assert result["pose"] == 50
    kinds = "rotation_deg", "rotation_symmetric_deg", "phi_y_deg"
    assert result["errors"] == {kind: {"median": 14, "p90": 22} for kind in kinds}


def test_unreadable_photos_are_misses_and_are_listed(score):
    result = score("file,object\na,cup\nb,cup\nc,\nd,", a=[found()], d=[])
    assert (result["class"], result["exact"], len(result["unreadable"])) == (50, 50, 2)
    assert "b: cut short" in result["report"]


@pytest.mark.parametrize("row", [",cup", "a,cup,x", "a,,0,90", "a,cup,,,,,,,1,2,3", "a,cup,,,,,,,1,2,0,4"])
def test_a_bad_row_of_truth_is_refused(tmp_path, row):
    (tmp_path / "truth.csv").write_text(FULL + row)
    with pytest.raises(StationError, match=r"truth\.csv, line 2: "):
        read_truth(tmp_path)


@pytest.mark.parametrize(
    ("fold", "pose", "rates"),
    [
        (0, {"phi_y": 130}, (0, 100)),
        (0, {"phi_y": 130, "phi_x": 20}, (0, 0)),
        (0, {"phi_y": 130, "t_x": 20}, (0, 0)),
        (2, {"phi_y": 170}, (0, 100)),
        (2, {"phi_y": 90}, (0, 0)),
        (2, {"phi_y": 5}, (100, 100)),
    ],
)
def test_pose_rates_with_and_without_symmetry(score, fold, pose, rates):
    result = score(FULL + "a,cup,0,0,0,0,0,100,0,0,100,100", a=[found(symmetry=(Turn((0, 0, 1), fold),), **pose)])
    assert (result["pose"], result["pose_symmetric"]) == rates
    assert f"pose_symmetric  {rates[1]:5.1f} %" in result["report"]


def test_confidence_is_judged_over_all_answers(score):
    doubtful = found(confidence=0.89)
    answers = {"a": [found(), found("pot", confidence=1)], "b": [doubtful], "c": [doubtful], "d": [doubtful]}
    result = score("file,object\na,cup\nb,cup\nc,cup\nd,", **answers)
    assert result["confidence"] == {"sure_are_right": 50, "right_are_sure": 33.33}
    assert "1 of 2 answers at 0.9 or more are right" in result["report"]
    assert "1 of 3 right answers reach 0.9" in result["report"]


def test_no_sure_answer_gives_no_share_of_them(score):
    assert score("file,object\na,cup", a=[found(confidence=0.5)])["confidence"] == {"right_are_sure": 0}


def test_among_several_objects_a_confusion_is_the_answer_at_the_box(score):
    truth = "file,object,box_x,box_y,box_w,box_h\na,cup,0,0,100,100\na,jug,200,0,50,50\na,pot,0,200,50,50"
    result = score(truth, a=[found(), found("pot", box=(200, 0, 50, 50))])
    assert [tuple(c.values()) for c in result["confusions"]] == [("jug", "pot", 1), ("pot", None, 1)]


def test_a_names_letter_case_does_not_matter(score):
    report = score("file,object\na,Cup\nb,CUP", a=[found()], b=[found()])["report"]
    assert report == score("file,object\na,cup\nb,cup", a=[found()], b=[found()])["report"]
