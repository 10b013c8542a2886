import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from station import Station, StationError
from station.training import packs

CUP = "models/paper/cup.npz"


@pytest.fixture(scope="module")
def packed(small_original, tmp_path_factory):
    small_original.pack(file := tmp_path_factory.mktemp("pack") / "models.zip")
    return file


def forged(path, files, **manifest):
    listed = {place: hashlib.sha256(data).hexdigest() for place, data in files.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for place, data in files.items():
            archive.writestr(place, data)
        archive.writestr("pack.json", json.dumps({"format": 1, "files": listed} | manifest))
    return path


def refused(file, words, tmp_path):
    with pytest.raises(StationError, match=words):
        Station(tmp_path / "there").unpack(file)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path != file and path.name != ".lock"]


def test_another_machine_recognises_with_a_pack(small, packed, answer, run, tmp_path):
    with zipfile.ZipFile(packed) as archive:
        assert archive.namelist() == [CUP, "models/paper/duck.npz", "pack.json"]
    there = Station(tmp_path / "there")
    assert run(there, "unpack", packed).stdout.startswith("Unpacked 2 objects")
    assert run(there, "list").stdout == "Models without frames:\n  cup\n  duck\n"
    assert run(there, "verify").stdout == "Checked 2 files: all whole\n"
    recognizer = there.recognizer(method="paper")
    assert recognizer.notes == []
    assert answer(recognizer, small, "cup") == answer(small.recognizer(method="paper"), small, "cup")

    small.remove("cup")
    assert run(small, "pack", tmp_path / "newer.zip").exit_code == 0
    with pytest.raises(StationError, match="--replace"):
        there.unpack(tmp_path / "newer.zip")
    there.unpack(tmp_path / "newer.zip", replace=True)
    assert there.recognizer(method="paper").names == ["duck"]


def test_a_pack_may_go_into_a_new_folder(small, tmp_path):
    assert small.pack(file := tmp_path / "new" / "models.zip").objects == ["cup", "duck"] and file.exists()


def test_a_new_model_outlasts_the_old_where_case_is_ignored(small, packed, tmp_path, monkeypatch):
    def unlink(path, missing_ok=False, real=Path.unlink):
        for twin in [each for each in path.parent.iterdir() if each.name.casefold() == path.name.casefold()]:
            real(twin)

    small.rename("cup", "Cup")
    monkeypatch.setattr(Path, "unlink", unlink)
    small.unpack(packed, replace=True)
    assert (small.workspace.root / CUP).exists()


def test_packing_overwrites_only_a_pack(small, tmp_path):
    (file := tmp_path / "thesis.zip").write_text("mine")
    with pytest.raises(StationError, match="is no pack"):
        small.pack(file)
    assert file.read_text() == "mine"


@pytest.mark.parametrize(
    "place",
    ["../cup.npz", "models/paper/../../../cup.npz", "models/paper/..\\..\\cup.npz", "station.yaml", "contexts/...json"],
)
def test_a_file_outside_the_models_is_refused(place, tmp_path):
    refused(forged(tmp_path / "bad.zip", {CUP: b"", place: b""}), "no part of a pack", tmp_path)


def test_a_pickle_is_never_loaded(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    np.savez(data := io.BytesIO(), head=np.array([Touch()]))
    refused(forged(tmp_path / "bad.zip", {CUP: data.getvalue()}), "cup.npz: the model is damaged", tmp_path)


def test_a_model_that_would_swell_in_memory_is_refused(small_original, tmp_path):
    with np.load(small_original.workspace.root / CUP) as arrays:
        np.savez_compressed(data := io.BytesIO(), **arrays)
    refused(forged(tmp_path / "bad.zip", {CUP: data.getvalue()}), "damaged", tmp_path)


def test_damaged_changed_newer_and_oversized_packs_are_refused(packed, tmp_path, monkeypatch):
    file, whole = tmp_path / "bad.zip", packed.read_bytes()
    for data in (b"", whole[: len(whole) // 2], whole[:5000] + b"????" + whole[5004:]):
        file.write_bytes(data)
        refused(file, "damaged", tmp_path)
    refused(forged(file, {CUP: b"1"}, format=2), "newer release", tmp_path)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(CUP, b"other")
        archive.writestr("pack.json", json.dumps({"format": 1, "files": {CUP: "0" * 64}}))
    refused(file, "has changed", tmp_path)
    monkeypatch.setattr(packs, "MOST_FILE_MB", 0.01)
    file.write_bytes(whole)
    refused(file, "is over", tmp_path)
