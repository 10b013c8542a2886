import json
import shutil

import pytest

from station import Station, StationError
from station.learned import heads
from station.learned.model import Model, Namer
from station.training.likeness import alike, glances_of
from station.workspace.contexts import Context, Contexts


def shelf(station):
    return station.workspace.root / "models" / "learned"


@pytest.fixture
def no_fitting(monkeypatch):
    monkeypatch.setattr(heads, "fit_namer", lambda *_: pytest.fail("the namer was fitted again"))


def test_the_report_has_its_self_check(learned, report):
    check = report(learned, "learned")["duck"]["check"]
    assert check["left_out"] is None and check["trained"]["posed"] >= 7
    assert check["clutter"]["posed"] >= check["clutter"]["shown"] / 2 >= 4


def test_the_namer_follows_a_rename_and_a_removal(learned_copy, answer, no_fitting):
    learned_copy.rename("truck", "a lorry")
    learned_copy.remove("duck")
    result = learned_copy.train(method="learned")
    assert (result.current, result.problems) == (["a lorry"], [])
    assert answer(learned_copy.recognizer(method="learned"), learned_copy, "a lorry").name == "a lorry"


def test_an_open_recogniser_follows_a_rename_and_a_removal(learned, learned_copy, answer):
    Contexts(learned_copy.workspace).save("yard", Context(photos=2, counts={"truck": 2}, counted_by="truth.csv"))
    recognizer = learned_copy.recognizer(context="yard")
    learned_copy.rename("truck", "Truck")
    learned_copy.remove("duck")
    assert answer(recognizer, learned, "truck").name == "Truck" and recognizer.names == ["Truck"]


def test_an_object_may_take_the_name_of_one_deleted_by_hand(learned_copy, answer):
    shutil.rmtree(learned_copy.workspace.folder("duck"))
    (shelf(learned_copy) / "duck.npz").unlink()
    learned_copy.rename("truck", "duck")
    assert answer(learned_copy.recognizer(), learned_copy, "duck").name == "duck"


@pytest.mark.parametrize("settings", ["recognition: {negatives: unmounted}", "recognition: ["])
def test_wrong_settings_leave_no_old_report(learned_copy, settings):
    learned_copy.workspace.config_file.write_text(settings)
    with pytest.raises(StationError) as caught:
        learned_copy.train()
    assert json.loads((shelf(learned_copy) / "report.json").read_bytes())["problems"] == [str(caught.value)]


def test_a_restore_needs_no_negatives(learned_copy):
    learned_copy.workspace.config_file.write_text("recognition: {negatives: unmounted}")
    with pytest.raises(StationError, match="no previous model"):
        learned_copy.restore("duck")


def test_an_object_with_neither_frames_nor_caches_outlasts_a_new_namer(learned, learned_copy, answer):
    shutil.rmtree(learned_copy.workspace.folder("duck"))
    shutil.rmtree(shelf(learned_copy) / "versions" / "duck")
    namer = Namer.load(shelf(learned_copy))
    Namer.path(shelf(learned_copy)).write_bytes(Namer(namer.digests | {"truck": "older"}, namer.network).to_bytes())
    assert learned_copy.train(method="learned").problems == []
    assert Namer.load(shelf(learned_copy)).digests["truck"] == namer.digests["truck"]
    recognizer = learned_copy.recognizer(method="learned")
    assert [answer(recognizer, learned, name).name for name in ("duck", "truck")] == ["duck", "truck"]


def test_a_damaged_album_is_made_again_and_a_damaged_model_without_frames_is_dropped(learned_copy, monkeypatch):
    [album] = shelf(learned_copy).glob("versions/truck/*/album.npz")
    whole = album.read_bytes()
    album.write_bytes(whole[:999])
    shutil.rmtree(learned_copy.workspace.folder("duck"))
    (shelf(learned_copy) / "duck.npz").write_bytes(b"")
    result = learned_copy.train(method="learned")
    assert result.current == ["truck"] and ["duck.npz: is damaged" in line for line in result.problems] == [True]
    assert album.read_bytes() == whole and list(Namer.load(shelf(learned_copy)).digests) == ["truck"]


def test_a_pack_with_weights_needs_no_hub(learned, answer, tmp_path, monkeypatch):
    assert learned.pack(tmp_path / "small.zip").needs_weights
    learned.pack(tmp_path / "whole.zip", weights=True)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("the hub was asked"))
    there = Station(tmp_path / "there")
    assert not there.unpack(tmp_path / "whole.zip").needs_weights
    assert answer(there.recognizer(method="learned"), learned, "duck").name == "duck"


def test_a_look_alike_is_found_however_it_stood_on_the_table(learned):
    duck, truck = (Model.load(shelf(learned) / f"{name}.npz").templates.pictures for name in ("duck", "truck"))
    twin = duck[::-1].copy()
    twin[:, 22:30, 22:30, :3] = 30
    glances = {"duck": glances_of(duck), "truck": glances_of(truck), "twin": glances_of(twin)}
    assert (alike("duck", glances), alike("truck", glances)) == (["twin"], [])
