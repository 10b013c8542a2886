"""Values that several sections of station.yaml hold."""

from typing import Annotated

from pydantic import Field

Elevation = Annotated[float, Field(ge=-90, le=90)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")]
