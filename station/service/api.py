"""The JSON API."""

import re
import time
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool

from station.service import schemas
from station.service.collection import Collection
from station.service.limits import Limits, Refusal
from station.service.splicing import Tagged, tagged
from station.service.uploads import Upload, preview_of, receive
from station.service.views import Gallery
from station.service.workers import Workers
from station.service.xmp import Tags
from station.workspace.names import key_of

Object = Annotated[str, Query(alias="object", description="The name under which it was captured.")]

_BOXES: TypeAdapter[list[schemas.Boxed]] = TypeAdapter(Annotated[list[schemas.Boxed], Field(max_length=200)])
_KEPT = {"Cache-Control": "max-age=600"}
_UPLOAD_PROBLEMS = {
    400: "The form is damaged.",
    408: "The upload stalled, or was too slow.",
    413: "Too many bytes, pixels or photos.",
    415: "The request is no multipart form.",
    422: "There is no photo, or it cannot be read.",
    503: "The service is busy, or has no models yet. Retry-After says when to try again.",
}
_VIEW_PROBLEMS = {
    404: "The workspace has no pictures of it.",
    422: "No object is named.",
    503: "It is being prepared. Retry-After says when to ask again.",
}


def router_of(collection: Collection, workers: Workers, gallery: Gallery, limits: Limits) -> APIRouter:
    router = APIRouter()

    async def upload_of(request: Request) -> Upload:
        # Before the body is read, so that a refusal costs next to nothing.
        workers.require_room()
        upload = await receive(request, limits)
        await run_in_threadpool(collection.refresh)
        collection.require_models()
        return upload

    def trained(name: str) -> str:
        if own := next((each for each in collection.names if key_of(each) == key_of(name)), None):
            return own
        raise Refusal(404, "there is no view of this artefact")

    @router.post(
        "/api/recognize",
        summary="Find the artefacts in a photo",
        response_model=schemas.Recognition,
        response_model_exclude_unset=True,
        responses=_problems(_UPLOAD_PROBLEMS),
        openapi_extra=_form(),
    )
    async def recognize(
        request: Request, preview: Annotated[bool, Query(description="Add a small copy of the photo.")] = False
    ) -> dict[str, Any]:
        """The answer is a line of `station recognize --json`, with the photo's size and each object's entry."""
        upload = await upload_of(request)

        def work() -> dict[str, Any]:
            start, pixels = time.perf_counter(), upload.pixels()
            answer = collection.answer(pixels)
            line = replace(answer, file=upload.name, seconds=time.perf_counter() - start).to_json()
            for each in line["objects"]:
                each["entry"] = collection.catalogue.entry(each["name"]).model_dump()
            line |= {"width": pixels.shape[1], "height": pixels.shape[0]}
            return line | ({"preview": preview_of(pixels)} if preview else {})

        return await workers.run(request, upload.area, work)

    @router.post(
        "/api/tag",
        summary="Write the tags into a photo",
        response_class=Response,
        responses=_file("The tagged photo, or a sidecar.", "image/*", "application/rdf+xml")
        | _problems(_UPLOAD_PROBLEMS),
        openapi_extra=_form(objects="The JSON list `objects` of an earlier answer, which saves searching again."),
    )
    async def tag(request: Request) -> Response:
        """The same file with keywords, a caption and regions in its XMP, and its pixels and other metadata untouched.

        Where that cannot be done safely, the answer is an XMP sidecar of type application/rdf+xml.
        """
        upload = await upload_of(request)
        try:
            given = _BOXES.validate_json(text) if (text := upload.fields.get("objects")) else None
        except ValidationError:
            raise Refusal(422, "`objects` is no JSON list of names and boxes; send an answer's, or none") from None
        if given and not {each.name for each in given} <= set(collection.names):
            raise Refusal(422, "`objects` names one that the collection does not have; send the photo without them")

        def work() -> Tagged:
            pixels = upload.pixels()
            found = collection.answer(pixels).objects if given is None else given
            boxes = [(collection.catalogue.entry(each.name), each.box) for each in found]
            return tagged(upload.data, Tags.of(pixels.shape[1], pixels.shape[0], boxes), upload.orientation())

        file = await workers.run(request, upload.area, work)
        return Response(file.data, headers=_attachment(upload.name, file), media_type=file.media_type)

    @router.get("/api/artefacts", summary="List the artefacts")
    def artefacts() -> schemas.Holdings:
        collection.refresh()
        return schemas.Holdings(artefacts=list(map(collection.catalogue.entry, collection.names)))

    @router.get(
        "/api/related", summary="Suggest artefacts that were missed", responses=_problems({422: "A bad query."})
    )
    def related(
        seen: Annotated[list[str], Query(default_factory=list, description="An object's name; repeat it for each.")],
    ) -> schemas.Missed:
        """Those that the catalogue ties to a seen one, then those of its collection, then those of its origin."""
        collection.refresh()
        return schemas.Missed(related=collection.catalogue.missed(seen))

    @router.get(
        "/api/picture",
        summary="A picture of an artefact",
        response_class=Response,
        responses=_file("It is cut out.", "image/webp") | _problems(_VIEW_PROBLEMS),
    )
    async def picture(name: Object) -> Response:
        return Response(await gallery.portrait(trained(name)), headers=_KEPT, media_type="image/webp")

    @router.get(
        "/api/views",
        summary="An artefact from all round",
        response_model=list[schemas.View],
        responses=_problems(_VIEW_PROBLEMS),
    )
    async def views(name: Object) -> Response:
        return Response(await gallery.spin(trained(name)), headers=_KEPT, media_type="application/json")

    @router.api_route("/health", methods=["HEAD"], include_in_schema=False)
    @router.get("/health", summary="Whether the service is up")
    async def health() -> schemas.Health:
        """It waits for no photo and no disk, so it answers under any load."""
        entries = collection.catalogue.entries
        return schemas.Health(
            status="ok" if collection.names else "no models",
            objects=len(collection.names),
            catalogue="stale" if not collection.catalogue_is_current else "ok" if entries else "none",
            load=workers.load,
            limits=schemas.Allowed.model_validate(vars(limits)),
        )

    return router


def _attachment(name: str, file: Tagged) -> dict[str, str]:
    """RFC 6266. Nothing of the name reaches the header unescaped."""
    name = re.sub(r'[\x00-\x1f\x7f:*?"<>|]', "_", re.split(r"[/\\]", name)[-1]).strip(". ") or "photo"
    name = f"{PurePosixPath(name).stem}.xmp" if file.is_sidecar else name
    plain = re.sub(r"[^A-Za-z0-9. _-]", "_", name)
    return {"Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"}


def _problems(meanings: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": schemas.Problem, "description": meaning} for status, meaning in meanings.items()}


def _file(meaning: str, *kinds: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"description": meaning, "content": {kind: {} for kind in kinds}}}


def _form(**texts: str) -> dict[str, Any]:
    """Described by hand, since FastAPI's own parameters would spool the photo to the disk."""
    photo = {"type": "string", "format": "binary", "description": "JPEG, PNG, HEIC, WebP, TIFF, BMP or PPM."}
    fields = {"photo": photo} | {name: {"type": "string", "description": text} for name, text in texts.items()}
    schema = {"type": "object", "required": ["photo"], "properties": fields}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}
