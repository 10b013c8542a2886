import shutil
from dataclasses import replace
from types import SimpleNamespace

from station.answers import Subject
from station.training.builder import Examinee
from station.training.checking import self_check
from station.training.checks import Check, Showing
from station.training.findings import advice, weak_viewpoints
from station.training.trial import Trial


def test_trained_views_are_never_given_as_left_out(small, report):
    check = report(small)["cup"]["check"]
    assert check["left_out"] is None and check["trained"]["posed"] == check["trained"]["shown"] == 8
    assert check["clutter"]["named"] >= 6 and check["look_alikes"] == []
    assert ["Add higher or lower views" in line for line in check["recapture"]] == [True]
    assert "No view was left out" in small.train(method="paper").report.read_text("utf-8")


def test_test_views_are_left_out_views_and_rebuild_nothing(small, ring, report, tmp_path):
    ring(small, tmp_path / "more", ["cup"], phi_x=34)
    head = small.workspace.folder("cup") / "pass-2" / "pass.json"
    head.write_text(head.read_text().replace('"test": false', '"test": true'))
    assert small.train(method="paper").built == []
    assert report(small)["cup"]["check"]["left_out"] == {"shown": 8, "named": 8, "posed": 8}


def test_a_double_is_a_look_alike_of_both_and_its_name_stays_text(small, report):
    name = "<img src=x onerror=alert(1)>"
    shutil.copytree(small.workspace.folder("cup"), small.workspace.folder(name))
    page = small.train(method="paper").report.read_text("utf-8")
    alike = {key: [each["name"] for each in entry["check"]["look_alikes"]] for key, entry in report(small).items()}
    assert alike == {name: ["cup"], "cup": [name], "duck": []}
    assert "&lt;img src=x" in page and "<img src=x" not in page
    small.rename("cup", "mug")
    small.train(method="paper")
    assert [each["name"] for each in report(small)[name]["check"]["look_alikes"]] == ["mug"]


def test_weak_viewpoints_are_where_the_misses_gather(small):
    def showing(kind, phi_x, phi_y, right):
        return Showing(kind=kind, phi_x=phi_x, phi_y=phi_y, named=right, posed=right, sound=right)

    showings = [showing("left_out", 10, phi_y, phi_y < 270) for phi_y in range(0, 360, 45)]
    showings += [
        showing("clutter", 45, 10, False),
        *[showing("clutter", 80, 10, False)] * 2,
        showing("clutter", 90, 200, False),
    ]
    [path] = small.workspace.root.glob("models/paper/versions/cup/*/check.json")
    check = Check.load(path).model_copy(update={"showings": showings})
    weak = weak_viewpoints(check)
    assert weak == [((0, 30), (270, 360), 2, 2), ((60, 90), (0, 360), 3, 3)]
    assert "elevation 0° to 30°, table at 270° to 360°; elevation 60° to 90°." in next(advice(check, weak, []))


def test_a_scene_with_several_misses_is_shown_once(small_original):
    [path] = small_original.workspace.root.glob("models/paper/versions/cup/*/trial.npz")
    trial = Trial.load(path)
    crowded = replace(trial, photos=[photo._replace(targets=2 * photo.targets) for photo in trial.photos])
    blind = Examinee(SimpleNamespace(sightings=lambda _: []), lambda _: [], {"cup": Subject(name="cup", model="")})
    pictures = [showing.picture for showing in self_check("cup", crowded, blind).showings if showing.picture]
    assert len(pictures) == len(set(pictures)) == 3
