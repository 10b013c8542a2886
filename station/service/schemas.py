"""The JSON that the service takes and gives."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from station.service.catalogue import Entry, Related

Pixel = Annotated[int, Field(gt=-(10**7), lt=10**7)]


class Pose(BaseModel):
    t_x: float = Field(description="The origin's offset from the photo's centre, in pixels to the right.")
    t_y: float = Field(description="The same, downwards.")
    t_z: float = Field(description="Apparent size, in percent of that in the frames.")
    phi_x: float = Field(description="Elevation in degrees.")
    phi_y: float = Field(description="Table angle in degrees.")
    phi_z: float = Field(description="Roll in degrees, counter-clockwise.")


class Boxed(BaseModel):
    name: str = Field(description="The name under which it was captured.")
    box: tuple[Pixel, Pixel, Pixel, Pixel] = Field(description="x, y, width and height, hidden parts included.")


class Artefact(Boxed, extra="allow"):
    """One object, with every key that `station recognize --json` gives it."""

    confidence: float
    pose: Pose
    outline: list[list[tuple[float, float]]] = Field(description="The silhouette's closed borders.")
    entry: Entry


class Recognition(BaseModel):
    """Pixels are those of the photo as displayed."""

    file: str
    seconds: float = Field(description="From decoding to the answer, without the wait in the queue.")
    objects: list[Artefact] = Field(description="The most confident first.")
    context: str | None = Field(None, description="With --context: the one that was named, or the likeliest.")
    width: int
    height: int
    preview: str | None = Field(None, description="If asked for: a small upright JPEG, as a data URL.")


class Missed(BaseModel):
    related: list[Related] = Field(description="The closest first.")


class Holdings(BaseModel):
    artefacts: list[Entry] = Field(description="Those that can be recognised.")


class View(BaseModel):
    elevation: float
    angle: float
    source: str = Field(description="A WebP picture, as a data URL.")


class Allowed(BaseModel):
    photo_bytes: int
    photo_pixels: int
    batch_photos: int = Field(description="On the page. A request takes one.")


class Health(BaseModel):
    status: Literal["ok", "no models"]
    objects: int = Field(description="How many can be recognised.")
    catalogue: Literal["ok", "none", "stale"] = Field(description="Stale: its last edit could not be read.")
    load: int = Field(description="The photos that are waiting or being worked on.")
    limits: Allowed


class Problem(BaseModel):
    file: str | None = Field(None, description="If the upload got as far as naming it.")
    error: str = Field(description="The cause and the remedy, in one line.")
