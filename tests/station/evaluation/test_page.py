import ntpath
import os
import re

import pytest
from PIL import Image

from station.answers import Answer, Found
from station.calibration.pose import Pose
from station.calibration.symmetry import Turn
from station.errors import StationError
from station.evaluation import TrueObject, page_of, score, summarise, write_page

BOX = (8, 8, 30, 30)


@pytest.fixture
def photo(tmp_path):
    def photo(file, true, answered, *, confidence=0.95, phi_y=0, symmetry=()):
        Image.new("RGB", (64, 48)).save(tmp_path / file, "PNG")
        truth = [TrueObject(name=true, pose={"phi_x": 0, "phi_y": 0}, box=BOX)] if true else []
        pose = Pose(phi_y=phi_y)
        found = Found(name=answered, confidence=confidence, box=BOX, pose=pose, outline=(), symmetry=symmetry)
        return score(tmp_path / file, truth, Answer(file=file, objects=(found,) if answered else ()))

    return photo


def page(*scored):
    return page_of(summarise(scored)).decode()


def test_the_worst_photos_come_first_with_truth_and_answer(photo):
    text = page(
        photo("right", "cup", "cup"),
        photo("turned", "cup", "cup", phi_y=90),
        photo("round", "bowl", "bowl", phi_y=90, symmetry=(Turn((0, 0, 1), 0),)),
        photo("missed", "cup", None),
        photo("misnamed", "pot", "cup"),
        photo("empty", None, "pot", confidence=0.2),
    )
    assert re.findall("<h3>(.*?)</h3>", text) == ["misnamed", "missed", "turned", "empty"]
    assert re.findall("<figcaption>((?:Truth|Answer).*?)<", text)[:2] == ["Truth: pot", "Answer: cup"]
    assert "off by 90° in rotation" in text
    assert "any turn about the upright axis" in text
    assert all(address.startswith("data:") for address in re.findall('(?:href|src)="(.*?)"', text))


def test_one_object_does_not_fill_the_worst_photos(photo):
    text = page(*(photo(f"a{n}", "cup", "pot") for n in range(20)), photo("other", "jug", None))
    headings = re.findall("<h3>(.*?)</h3>", text)
    assert (len(headings), headings[3]) == (12, "other")


def test_a_faultless_run_has_no_worst_photos_and_an_unreadable_one_is_listed(photo, tmp_path):
    broken = score(tmp_path / "b", [TrueObject(name="cup")], Answer(file="b", error="cut short"))
    text = page(photo("a", "cup", "cup"), broken)
    assert "Worst photos" not in text
    assert "b: cut short" in text


def test_a_photo_that_is_gone_by_now_keeps_its_faults(photo, tmp_path):
    scored = photo("a", "cup", None)
    (tmp_path / "a").unlink()
    assert "Not found: cup." in page(scored)


def test_a_page_that_cannot_be_written_is_named(photo, tmp_path):
    evaluation = summarise([photo("a", "cup", "cup")])
    write_page(evaluation, tmp_path / "new" / "page.html")
    assert (tmp_path / "new" / "page.html").read_bytes() == page_of(evaluation)
    with pytest.raises(StationError, match="new: cannot be written"):
        write_page(evaluation, tmp_path / "new")


def test_a_page_replaces_only_a_page(photo, tmp_path):
    evaluation = summarise([photo("a.png", "cup", "cup")])
    for _ in range(2):
        write_page(evaluation, tmp_path / "page.html")
    with pytest.raises(StationError, match="exists, and is no page"):
        write_page(evaluation, tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_photos_on_two_drives_keep_their_whole_paths(photo, tmp_path, monkeypatch):
    scored = photo("a", "cup", None)
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "commonpath", lambda _: ntpath.commonpath(["C:/a", "D:/b"]))
        text = page(scored)
    assert re.findall("<h3>(.*?)</h3>", text) == [str(tmp_path / "a")]
