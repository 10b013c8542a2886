import sys
import zipfile

import huggingface_hub
import numpy as np
import pytest
from PIL import Image

from station import Station, StationError
from station.learned import fitting, heads
from station.learned.network import fit_network
from station.pretrained.backbone import Backbone
from station.pretrained.weights import FILE, REPOSITORY, REVISION
from station.training.staleness import stale_notes


def configure(station, **folders):
    lines = (f"  {key}: {folder}\n" for key, folder in folders.items())
    station.workspace.config_file.write_text("recognition:\n" + "".join(lines))


def models(station):
    return station.workspace.root / "models"


def assert_both_ways_out(error):
    assert "huggingface.co" in str(error) and "weights: FOLDER" in str(error) and "\n" not in str(error)


@pytest.fixture
def duck(scene):
    return scene(["duck"], phi_x=(15, 45)).photo


@pytest.fixture
def cut_off(monkeypatch):
    """From the call on, the hub is out of reach. It gives the list of what the hub is then asked for."""

    def cut():
        def download(*arguments, **options):
            asked.append(arguments)
            raise ConnectionError("no route\nto host")

        asked = []
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        return asked

    return cut


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_weights_from_a_folder_need_no_hub(learned_copy, duck, cut_off):
    (folder := learned_copy.workspace.root / "my network").mkdir()
    (folder / FILE).symlink_to(huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    configure(learned_copy, weights=folder.name)
    asked = cut_off()
    assert [found.name for found in learned_copy.recognizer().recognize(duck)] == ["duck"] and not asked


@pytest.mark.parametrize(("content", "words"), [(None, "cannot be read"), (b"other weights", "other weights")])
def test_missing_or_wrong_weights_are_not_made_up_for_by_the_hub(learned_copy, cut_off, content, words):
    if content:
        (learned_copy.workspace.root / "network").mkdir()
        (learned_copy.workspace.root / "network" / FILE).write_bytes(content)
    configure(learned_copy, weights="network")
    asked = cut_off()
    with pytest.raises(StationError, match=f"network.{FILE}: .*{words}") as caught:
        learned_copy.recognizer()
    assert_both_ways_out(caught.value)
    assert not asked


def test_what_the_hub_gives_is_checked_too(tmp_path, monkeypatch):
    (tmp_path / FILE).write_bytes(b"other weights")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: str(tmp_path / FILE))
    with pytest.raises(StationError, match="other weights"):
        Backbone(None)


def test_without_the_hub_nothing_falls_back_to_the_papers_method(learned, write_frames, cut_off, tmp_path):
    station = Station(tmp_path / "lab")
    station.import_folder(write_frames(tmp_path / "frames", ["duck"], [(30, 0)]))
    cut_off()
    for attempt in (station.train, learned.recognizer):
        with pytest.raises(StationError, match="no route to host") as caught:
            attempt()
        assert_both_ways_out(caught.value)
    assert not list(models(station).rglob("*.npz"))


@pytest.mark.parametrize("made", [True, False])
def test_negatives_without_photos_are_refused(learned_copy, made):
    if made:
        (learned_copy.workspace.root / "rooms").mkdir()
    configure(learned_copy, negatives="rooms")
    with pytest.raises(StationError, match="rooms: holds no photos"):
        learned_copy.train()


def test_one_object_of_one_view_and_then_with_negatives(write_frames, scene, brief_checks, tmp_path, monkeypatch):
    station, frames = Station(tmp_path / "lab"), write_frames(tmp_path / "frames", ["duck"], [(30, 40)])
    station.import_folder(frames)
    with brief_checks():
        assert station.train().built == ["duck"] and station.train().current == ["duck"]
    recognizer = station.recognizer()
    [before] = recognizer.recognize(frames / "0.bmp")
    assert (before.pose.phi_x, before.pose.phi_y, before.pose.t_z) == pytest.approx((30, 40, 100), abs=5)
    assert [recognizer.recognize(scene(names, background="strangers").photo) for names in ([], ["truck"])] == [(), ()]

    (rooms := station.workspace.root / "rooms").mkdir()
    Image.fromarray(scene([]).photo).save(rooms / "desk.jpg")
    Image.new("L", (1, 900)).save(rooms / "sliver.png")
    configure(station, negatives="rooms")
    stale = ["duck: its model is out of date; run `station train --method learned`"]
    assert recognizer.notes == [] and stale_notes(station.workspace, recognizer.shelf, recognizer.made_from) == stale
    # This model need only find its own frame.
    monkeypatch.setattr(fitting, "scene_count", lambda views: 10)
    monkeypatch.setattr(heads, "fit_network", lambda *given, **sizes: fit_network(*given, **sizes | {"steps": 150}))
    with brief_checks():
        assert station.train(accept="duck").built == ["duck"]
    [after] = (recognizer := station.recognizer()).recognize(frames / "0.bmp")
    assert after.model != before.model and recognizer.notes == []
    (rooms / "sliver.png").unlink()
    assert stale_notes(station.workspace, recognizer.shelf, recognizer.made_from) == stale


@pytest.mark.parametrize("file", ["duck.npz", "shared/namer.npz"])
@pytest.mark.parametrize("damage", ["cut", "changed"])
def test_a_damaged_model_is_named(learned_copy, duck, file, damage):
    data = (path := models(learned_copy) / "learned" / file).read_bytes()
    half = len(data) // 2
    path.write_bytes(data[:half] + (b"" if damage == "cut" else bytes([data[half] ^ 1]) + data[half + 1 :]))
    with pytest.raises(StationError, match=f"{path.name}: the model is damaged; run `station train`"):
        learned_copy.recognizer().recognize(duck)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_models_hold_no_pickle_and_none_is_run(learned_copy, tmp_path):
    files = [path for path in models(learned_copy).rglob("*") if path.is_file() and zipfile.is_zipfile(path)]
    assert len(files) >= 3
    for path in files:
        with np.load(path, allow_pickle=False) as arrays:
            assert not any(array.dtype.hasobject for array in arrays.values())
    np.savez(models(learned_copy) / "learned" / "duck.npz", head=np.array([Trap(tmp_path / "ran")]))
    with pytest.raises(StationError, match="damaged"):
        learned_copy.recognizer()
    assert not (tmp_path / "ran").exists()
