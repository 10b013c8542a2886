import io
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import pytest
from PIL import Image

from station.recognition.recognizer import Recognizer
from station.service.app import create_app
from station.service.collection import Collection
from station.service.limits import Limits
from station.service.server import listen, server_of, url_of
from station.workspace.models import Shelf

CATALOGUE = """object,name,date,origin,description,links,collection,related
cup,Cup <b>& saucer</b>,1790,Meißen,"Gilt.
<img src=x onerror=alert(1)>",Its story https://example.org/cup; javascript:alert(1),Table,
duck,Duck,1950,Paris,,,Toys,
truck,Truck,1960,Turin,,,Toys,
"""


@contextmanager
def running(workspace, *, catalogue=None, load=None, wrap=None, hosts=(), **limits):
    load = load or (lambda: Recognizer(workspace, method="paper"))
    collection = Collection(Shelf(workspace, "paper", grey=False), load, catalogue)
    server = server_of(create_app(collection, Limits(**limits), hosts))
    server.config.app = wrap(server.config.app) if wrap else server.config.app
    with listen("127.0.0.1", 0) as listener, httpx2.Client(base_url=url_of(listener), trust_env=False) as client:
        client.timeout = 60
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Start the real server on a free port, and give a client of it."""
    with ExitStack() as stack:
        yield lambda workspace, **options: stack.enter_context(running(workspace, **options))


@pytest.fixture
def catalogue(tmp_path):
    (path := tmp_path / "catalogue.csv").write_text(CATALOGUE, "utf-8")
    return path


@pytest.fixture(scope="session")
def photo_of(scene):
    """The file of a plain photo of one object."""

    def make(name, kind="JPEG", turned=False):
        picture, exif = Image.fromarray(scene([name], background="black").photo), Image.Exif()
        if turned:
            picture, exif[274] = picture.transpose(Image.Transpose.ROTATE_90), 6
        picture.save(data := io.BytesIO(), kind, exif=exif, quality=95)
        return data.getvalue()

    return make
