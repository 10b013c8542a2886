"""What the sections of station.yaml are made of."""

from typing import Annotated

from pydantic import BaseModel, Field

Elevation = Annotated[float, Field(ge=-90, le=90)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")]


class Section(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False, strict=True):
    pass
