import json
import logging
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from functools import partial

import pytest
from typer.testing import CliRunner

from station import StationError
from station.cli.app import app
from station.recognition.recognizer import Recognizer
from station.workspace.contexts import Context, Contexts
from station.workspace.files import store_file
from station.workspace.store import Workspace

ONLY_MODELS = shutil.ignore_patterns("versions")


def post(client, data, name="a.jpg", path="api/recognize", **options):
    return client.post(path, files={"photo": (name, data)}, **options)


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_the_answer_is_the_commands_line_with_the_entry(trained, serve, catalogue, photo_of, tmp_path):
    (path := tmp_path / "Tasse ü.jpg").write_bytes(photo_of("cup", turned=True))
    line = json.loads(json.dumps(Recognizer(trained.workspace, method="paper").answer(path).to_json()))
    answer = post(serve(trained.workspace, catalogue=catalogue), path.read_bytes(), path.name).json()
    entries = [each.pop("entry") for each in answer["objects"]]
    assert answer["objects"] == line["objects"] and answer["file"] == path.name
    assert answer.keys() == line.keys() | {"width", "height"}
    assert entries[0]["name"] == "Cup <b>& saucer</b>"
    assert entries[0]["links"] == [{"url": "https://example.org/cup", "label": "Its story"}]


def test_the_answer_names_its_context(trained, serve, photo_of, tmp_path):
    shutil.copytree(trained.workspace.root / "models" / "paper", tmp_path / "models" / "paper", ignore=ONLY_MODELS)
    Contexts(workspace := Workspace(tmp_path)).save("hall", Context(photos=3, counts={"cup": 3}, counted_by="truth"))
    client = serve(workspace, load=lambda: Recognizer(workspace, method="paper", context="auto"))
    assert post(client, photo_of("cup")).json()["context"] == "hall"


@pytest.mark.parametrize(("options", "smallest"), [("", 0.04), ("--smallest 60", 60), ("--method paper", None)])
def test_the_service_looks_for_objects_by_their_share_of_the_photo(options, smallest, tmp_path, monkeypatch):
    def stop(workspace, **given):
        raise StationError(given["smallest"])

    for method in ("learned", "paper"):
        store_file(tmp_path / "models" / method / "cup.npz", b"")
    monkeypatch.setattr("station.recognition.recognizer.Recognizer", stop)
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)
    done = CliRunner().invoke(app, ["--workspace", str(tmp_path), "serve", "--port", "0", *options.split()])
    assert done.exception.args == (smallest,)


def test_nothing_is_kept_or_changed(trained, serve, photo_of, monkeypatch, caplog):
    before = contents(root := trained.workspace.root)
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    caplog.set_level(logging.INFO, "station")
    client = serve(trained.workspace)
    large = photo_of("cup") + b"x" * 3_000_000
    tagged = post(client, large, 'C:\\my\\secret ü;".jpg', "api/tag")
    assert b"<rdf:li" in tagged.content and tagged.content.endswith(large[-3_001_000:])
    assert tagged.headers["content-disposition"].endswith("filename*=UTF-8''secret%20%C3%BC%3B%2522.jpg")
    assert post(client, b"no photo", "secret.jpg").status_code == 422
    assert contents(root) == before and "secret" not in caplog.text


def test_models_and_catalogue_are_followed(trained, serve, photo_of, tmp_path, caplog):
    client, photo, table = serve(Workspace(root := tmp_path / "w")), photo_of("duck"), tmp_path / "w" / "catalogue.csv"
    refusal = post(client, photo)
    assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "60") and not root.exists()
    assert client.get("health").json()["status"] == "no models" and "station train" in caplog.text

    (shelf := root / "models" / "paper").mkdir(parents=True)
    for name in ("cup", "duck"):
        shutil.copy(trained.workspace.root / "models" / "paper" / f"{name}.npz", shelf)
        assert client.get("api/artefacts").json()["artefacts"][-1]["name"] == name
    assert client.get("api/views", params={"object": "duck"}).status_code == 404

    for text, name, state in [
        ("object,name\nDUCK,Decoy\ngoose,Goose", "Decoy", "ok"),
        ('object,name\nduck,"Mallard', "Decoy", "stale"),
        ("object,name\nduck,Mallard!!", "Mallard!!", "ok"),
    ]:
        table.write_text(text)
        assert post(client, photo).json()["objects"][0]["entry"]["name"] == name
        assert client.get("health").json()["catalogue"] == state
    assert "suggested: 'goose'" in caplog.text and caplog.text.count("line 2: a quote") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_the_command_starts_without_models_and_ends_cleanly(tmp_path):
    line = [sys.executable, "-c", "from station.cli.app import main; main()", "serve", "--port", "0"]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, cwd=tmp_path, preexec_fn=heeding) as process:
        try:
            url = next(said for said in process.stderr if said.startswith("Serving")).split()[2]
            port = int(url.removeprefix("http://127.0.0.1:").strip("/"))
            second = CliRunner().invoke(app, ["--workspace", str(tmp_path), "serve", "--port", str(port)])
            assert isinstance(second.exception, StationError) and f"{port}: is in use" in str(second.exception)
            with socket.create_connection(("127.0.0.1", port), 30) as stalled, stalled.makefile("rb") as answer:
                stalled.sendall(
                    b"POST /api/recognize HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
                    b"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 999\r\n\r\n"
                )
                assert b" 100 " in answer.readline()
                process.send_signal(signal.SIGINT)
                assert b" 503 " in answer.read()
            assert (process.stderr.read(), process.wait()) == ("", 130)
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())
