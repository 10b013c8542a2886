"""The application: the API and the pages behind the guard."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from station.export.spin import spin_script
from station.service.api import router_of
from station.service.collection import Collection
from station.service.guard import Guard, refused
from station.service.limits import Limits, Refusal
from station.service.views import Gallery
from station.service.workers import Workers

_LOOK_EVERY_S = 2.0
_PAGES = {"index.html": "/", "docs.html": "/docs"}
# Not by the system's table, which on Windows often calls scripts plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(collection: Collection, limits: Limits, hosts: Iterable[str] | None = ()) -> Guard:
    """`hosts` are the names that it answers to beside localhost and bare addresses. None stands for any."""
    workers, gallery = Workers(limits), Gallery(collection.workspace)

    async def watch() -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            await asyncio.to_thread(collection.refresh)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        watching = asyncio.create_task(watch())
        yield
        watching.cancel()
        workers.close()
        gallery.close()

    app = FastAPI(
        title="Museum photo service",
        version=version("turntable-station"),
        description=f"A request takes one photo of up to {limits.photo_bytes / 1e6:g} MB and "
        f"{limits.photo_pixels / 1e6:g} million pixels. No photo is kept.",
        # FastAPI's own pages load their code from another site, and its redirects leave a proxy's sub-path.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        servers=[{"url": "."}],
        lifespan=lifespan,
    )
    app.include_router(router_of(collection, workers, gallery, limits))
    for kind in (Refusal, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _answer_to)
    contents = {file.name: file.read_bytes() for file in files("station.service").joinpath("page").iterdir()}
    for name, content in (contents | {"spin.js": spin_script().encode()}).items():
        if kind_of := _TYPES.get(PurePath(name).suffix):
            _add_file(app, _PAGES.get(name, f"/{name}"), content, kind_of)
    return Guard(app, limits, hosts)


def _add_file(app: FastAPI, path: str, content: bytes, media_type: str) -> None:
    async def send(_: Request) -> Response:
        return Response(content, media_type=media_type)

    app.add_route(path, send, ["GET"], include_in_schema=False)


async def _answer_to(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        refusal = error
    elif isinstance(error, HTTPException):
        refusal = Refusal(error.status_code, f"{error.detail.lower()}; see the page `docs`")
        refusal.headers |= error.headers or {}
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        refusal = Refusal(422, f"{first['loc'][-1]}: {first['msg'].lower()}; see the page `docs`")
    else:
        refusal = Refusal(400, "the client has left")
    # The traceback holds the photo, and is part of a cycle that only the collector would free.
    error.__traceback__ = error.__context__ = None
    return refused(refusal, getattr(request.state, "file", None))
