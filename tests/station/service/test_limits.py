import io
import socket
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from PIL import Image

from station import Answer
from station.workspace.store import Workspace

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="photo"; filename="a.png"\r\n\r\n'


class Held:
    """Stands in for the recogniser, and finishes no photo until it is let go."""

    names = ("cup",)

    def __init__(self):
        self.go, self.entered, self.now, self.most = threading.Event(), threading.Semaphore(0), [], 0

    def refresh(self):
        pass

    def answer(self, pixels, name):
        self.now.append(pixels.size // 3)
        self.most = max(self.most, sum(self.now))
        self.entered.release()
        self.go.wait(30)
        self.now.remove(pixels.size // 3)
        return Answer(file=name)


def png(width=10, height=10, *, claims=None):
    Image.new("RGB", (width, height)).save(file := io.BytesIO(), "PNG")
    data = bytearray(file.getvalue())
    if claims:
        data[16:24] = struct.pack(">II", *claims)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return {"photo": ("a.png", bytes(data))}


@pytest.fixture
def held():
    return Held()


@pytest.fixture
def start(serve, held, tmp_path):
    yield lambda **options: serve(Workspace(tmp_path), load=lambda: held, **options)
    held.go.set()


def connect(client, sent):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 30)
    connection.sendall(sent)
    return connection


def head(length):
    headers = {"Host": "localhost", "Content-Length": length} | FORM
    return "\r\n".join(["POST /api/recognize HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "\r\n"]).encode()


def test_bad_requests_get_their_status_and_one_line(start, held):
    client, small = start(photo_bytes=100_000), png()["photo"]
    held.go.set()
    tags = {256: 16, 257: 16, 258: 8, 259: 8, 262: 1, 322: 8000, 323: 8000, 324: 8, 325: 1}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    tiled = b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)
    for status, options in [
        (413, {"files": {"photo": ("a", bytes(100_001))}}),
        (413, {"files": {"photo": ("a", bytes(20_000_000))}}),
        (413, {"content": iter([PART, *[bytes(100_000)] * 200]), "headers": FORM}),
        (413, {"files": png(claims=(8000, 8000))}),
        (413, {"files": png(claims=(60_000, 60_000))}),
        (413, {"files": png(claims=(1_000_000, 1))}),
        (413, {"files": {"photo": ("a.tif", tiled)}}),
        (413, {"files": [("photo", small)] * 2}),
        (422, {"files": {"photo": ("a", b"")}}),
        (422, {"files": {"photo": ("a", small[1][:45])}}),
        (422, {"files": {"picture": small}}),
        (422, {"files": png(), "params": {"preview": "perhaps"}}),
        (422, {"content": PART, "headers": FORM}),
        (400, {"content": b"nonsense", "headers": FORM}),
        (415, {"content": small[1]}),
        (403, {"files": png(), "headers": {"Sec-Fetch-Site": "cross-site"}}),
    ]:
        answer = client.post("api/recognize", **options)
        assert (answer.status_code, "; " in answer.json()["error"]) == (status, True), options.keys()
    for objects in ("[", '[{"name": "other", "box": [0, 0, 1, 1]}]'):
        assert client.post("api/tag", files=png(), data={"objects": objects}).status_code == 422
    with connect(client, head(10**9)) as connection:
        assert b" 413 " in connection.recv(100)
    assert not held.most and client.post("api/recognize", files=png()).json()["objects"] == []


def test_it_answers_only_to_its_own_names(start):
    client = start(hosts=["Museum.example"])
    for host in ("localhost:1", "127.0.0.1", "[::1]:8000", "museum.example:443"):
        assert client.get("health", headers={"Host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example"):
        assert client.get("health", headers={"Host": host}).status_code == 421


def test_overload_is_refused_and_pixels_are_bounded(start, held):
    client = start(workers=3, waiting=1, photo_pixels=250)
    with ThreadPoolExecutor(7) as pool:
        answers = as_completed([pool.submit(client.post, "api/recognize", files=png()) for _ in range(7)])
        for refusal in (next(answers).result() for _ in range(3)):
            assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "2")
        assert held.entered.acquire(timeout=30) and held.entered.acquire(timeout=30)
        assert client.get("health").json()["load"] == 4
        held.go.set()
        assert [each.result().status_code for each in answers] == [200] * 4
    assert held.most == 200


def test_nobody_waits_for_ever(start, held):
    client = start(workers=1, wait_s=0.2)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.post, "api/recognize", files=png())
        assert held.entered.acquire(timeout=30)
        assert client.post("api/recognize", files=png()).status_code == 503
        held.go.set()
        assert first.result().status_code == 200
    assert not held.entered.acquire(blocking=False)


def test_stalled_clients_keep_nobody_out(start, held):
    client = start(workers=1, waiting=0, stall_s=1.0)
    held.go.set()
    with connect(client, head(9000) + PART) as body, connect(client, b"POST /api/rec") as headers:
        assert client.post("api/recognize", files=png()).status_code == 200
        assert b" 408 " in body.recv(100) and headers.recv(100) == b""


def test_an_upload_that_finds_no_room_takes_none(start, held):
    client = start(held_bytes=10_000)
    held.go.set()
    with connect(client, head(90_000) + PART + bytes(20_000)) as refused:
        assert b" 503 " in refused.recv(100)
        assert client.post("api/recognize", files=png()).status_code == 200
