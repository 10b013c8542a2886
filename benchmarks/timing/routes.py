"""The cases of the HTTP API, against `station serve` on this machine. CPU time and memory are the server's."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from service import STATION, ask, form
from timing.cases import FRAMES, OBJECTS, ROWS, Case, Job
from timing.inputs import Inputs
from timing.measuring import Cost, Failed, within


@contextmanager
def serving(folder: Path, method: str) -> Iterator[tuple[int, str]]:
    """The server's process and address."""
    line = [*STATION, "--workspace", folder, "serve", "--port", "0", "--method", method]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not (url := next((said.split()[2] for said in server.stderr if said.startswith("Serving")), None)):
                raise Failed("the server did not start")
            ask(f"{url}/health")
            yield server.pid, url.rstrip("/")
        finally:
            server.terminate()


@dataclass(frozen=True)
class Route(Case):
    query: str = ""
    times: int = 10
    """Only the first request counts if this is 1, since the server keeps that answer."""

    def cost(self, inputs: Inputs, size: int) -> Cost:
        verb, path = self.name.split()
        body = form((inputs("photo", size) / "photo.jpg").read_bytes()) if verb == "POST" else None
        with serving(self.workspace(inputs, size), "learned" if body else "paper") as (pid, url):

            def request(body: bytes | None = body) -> None:
                if (status := ask(f"{url}{path}?{self.query}", body)[0]) != 200:
                    raise Failed(f"status {status}")

            if body:
                request(form((inputs("scenes", 10) / "0000.png").read_bytes()))
            return within(pid, request, times=self.times)


_PIXELS = Job("kilopixels", 200, 2000)

ROUTES = [
    Route("POST /api/recognize", "learned:10", _PIXELS, "preview=true", 1),
    Route("POST /api/tag", "learned:10", _PIXELS, times=1),
    Route("GET /api/artefacts", "paper", OBJECTS),
    Route("GET /api/related", "catalogued", ROWS, "seen=object-0000"),
    Route("GET /api/picture", "paper_cup", FRAMES, "object=cup", 1),
    Route("GET /api/views", "paper_cup", FRAMES, "object=cup", 1),
    Route("GET /health", "paper:1", None),
]


def untimed(inputs: Inputs) -> list[str]:
    """The routes that the service documents and that have no case."""
    with serving(inputs("paper"), "paper") as (_, url):
        paths = json.loads(ask(f"{url}/openapi.json")[2])["paths"]
    served = (f"{verb.upper()} {path}" for path, verbs in paths.items() for verb in verbs)
    return [name for name in served if name not in {each.name for each in ROUTES}]
