"""Passes over the empty table: empty/pass-1, pass-2, ... They belong to no object."""

from contextlib import suppress

from pydantic import JsonValue

from station.errors import StationError
from station.workspace.disks import delete
from station.workspace.files import PARTIAL
from station.workspace.passes import Pass
from station.workspace.records import Frame, PassInfo
from station.workspace.store import Workspace

EMPTY = "empty"
_NAME = "the empty table"


def empty_passes(workspace: Workspace) -> list[Pass]:
    return [Pass.open(_NAME, folder) for folder in sorted((workspace.root / EMPTY).glob("pass-*"))]


def draft_empty(workspace: Workspace, info: PassInfo) -> Pass:
    """For `Workspace.publish`. The caller holds the rig's lock."""
    delete(draft := workspace.root / EMPTY / PARTIAL)
    return Pass.create(_NAME, draft, info)


def empty_for(held: Pass) -> tuple[Pass, list[Frame]] | None:
    """Of the whole ones that were taken as this capture was, the nearest in time, on its grid if there is one."""
    if held.info.centred:
        return None
    found = []
    for folder in (held.folder.parent.parent.parent / EMPTY).glob("pass-*"):
        # Masks can do without it; `station verify` names the damage.
        with suppress(StationError):
            found.append(Pass.open(_NAME, folder))
    found.sort(key=lambda other: abs(other.info.started - held.info.started))
    for other in sorted(found, key=lambda other: not other.info.settings.items() <= held.info.settings.items()):
        if _scene(other) == _scene(held):
            with suppress(StationError):
                frames = other.frames()
                for frame in frames:
                    other.read(frame)
                return other, frames
    return None


def _scene(held: Pass) -> tuple[str, dict[str, JsonValue]]:
    settings = held.info.settings.items()
    return held.info.source, {k: v for k, v in settings if not k.startswith(("capture.", "table.", "simulator."))}
