"""The `recognition` section of station.yaml, which a workspace may have with no rig."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from station.workspace.settings_text import Conflict, Section, parse_settings
from station.workspace.store import Workspace

WEIGHTS = "weights/model.safetensors"
"""Where a pack puts the pretrained network. It is used from there unless the settings name another folder."""


class RecognitionConfig(Section, frozen=True):
    weights: str | None = Field(default=None, min_length=1)
    negatives: str | None = Field(default=None, min_length=1)


class _File(Section, frozen=True, extra="allow"):
    """The other sections are the rig's, and a mistake in them must not stop recognition."""

    recognition: RecognitionConfig | None = None

    @model_validator(mode="after")
    def _spelt(self) -> Self:
        for key in self.model_extra or {}:
            if key in RecognitionConfig.model_fields:
                raise Conflict(key, "belongs in a section; indent it below a line `recognition:`")
            if difflib.get_close_matches(key.lower(), ["recognition"]):
                raise Conflict(key, "is unknown; did you mean recognition?")
        return self


@dataclass(frozen=True)
class RecognitionSettings:
    """Folders. Whoever reads one says so if it is missing."""

    weights: Path | None = None
    """Of the pretrained network, in place of the model hub."""
    negatives: Path | None = None
    """Of photos that show none of the objects."""


def recognition_settings(workspace: Workspace) -> RecognitionSettings:
    path = workspace.config_file
    section = parse_settings(_File, path.read_bytes(), str(path)).recognition if path.exists() else None
    given = section.model_dump(exclude_none=True) if section else {}
    if (workspace.root / WEIGHTS).exists():
        given.setdefault("weights", Path(WEIGHTS).parent)
    return RecognitionSettings(**{key: workspace.root / Path(folder).expanduser() for key, folder in given.items()})
