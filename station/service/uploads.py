"""A visitor's photo, from the form to its pixels. It lives in memory only."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
from PIL import ExifTags, Image
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from station.errors import StationError
from station.photos import Pixels, decode_photo, opened
from station.recognition.pictures import orientation_of
from station.service.guard import FORM_BYTES, too_many_bytes
from station.service.limits import Limits, Refusal

PREVIEW_PX = 1400
_HOW = "send a multipart form with one file in the field `photo`"
_LONGEST_NAME = 255


class _InMemory(MultiPartParser):
    spool_max_size = 0
    """No size at which it moves to the disk."""

    def close(self) -> None:
        """A file that the form breaks off in is not among its items."""
        for file in self._files_to_close_on_error:
            file.close()


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes
    area: int
    """In pixels, by its header."""
    fields: dict[str, str]

    def pixels(self) -> Pixels:
        with _reading(self.name):
            return decode_photo(self.data, self.name).pixels

    def orientation(self) -> int:
        return orientation_of(io.BytesIO(self.data))


async def receive(request: Request, limits: Limits) -> Upload:
    """Refuses a photo that is too large before a pixel of it is decoded."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Refusal(415, f"the request is no form; {_HOW}")
    parser = _InMemory(request.headers, request.stream(), max_files=1, max_fields=8, max_part_size=FORM_BYTES)
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        if str(error).startswith("Too many files"):
            raise Refusal(413, "a request takes one photo; send each in its own") from None
        raise Refusal(400, f"the form is damaged, or holds too much; {_HOW}") from None
    try:
        if not isinstance(photo := form.get("photo"), UploadFile):
            raise Refusal(422, f"there is no photo; {_HOW}")
        request.state.file = name = (photo.filename or "photo")[-_LONGEST_NAME:]
        await photo.seek(0)
        data = await photo.read()
    finally:
        parser.close()
    if len(data) > limits.photo_bytes:
        raise too_many_bytes(limits)
    area = await run_in_threadpool(_area, data, name, limits)
    return Upload(name, data, area, {key: value for key, value in form.items() if isinstance(value, str)})


def _area(data: bytes, name: str, limits: Limits) -> int:
    most = f"{limits.photo_pixels / 1e6:g} million pixels, or {limits.photo_side_px:,} on a side"
    too_large = Refusal(413, f"{name}: has over {most}; send a smaller copy")
    try:
        with _reading(name), opened(io.BytesIO(data), name) as image:
            # A small TIFF may come in one vast tile, which is decoded whole.
            tags = getattr(image, "tag_v2", {})
            width = max(image.width, int(tags.get(ExifTags.Base.TileWidth, 0)))
            height = max(image.height, int(tags.get(ExifTags.Base.TileLength, 0)))
    except Refusal as refusal:
        # The reader has a limit of its own, far above this one.
        raise (too_large if re.search(r"million pixels; [^;]*$", str(refusal)) else refusal) from None
    if width * height > limits.photo_pixels or max(width, height) > limits.photo_side_px:
        raise too_large
    return width * height


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except StationError as error:
        raise Refusal(422, str(error)) from None
    except Exception:  # Decoders raise what they like at files that were made to break them.
        raise Refusal(422, f"{name}: the photo is damaged; copy it again") from None


def preview_of(pixels: Pixels) -> str:
    """A small upright JPEG as a data URL, since most browsers show neither HEIC nor TIFF."""
    height, width = pixels.shape[:2]
    zoom = min(PREVIEW_PX / max(width, height), 1)
    small = cv2.resize(pixels, [max(round(side * zoom), 1) for side in (width, height)], interpolation=cv2.INTER_AREA)
    Image.fromarray(small).save(data := io.BytesIO(), "JPEG", quality=82)
    return f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"
