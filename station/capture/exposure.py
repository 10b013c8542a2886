"""The camera's locked values in earlier frames, so that later pictures are taken alike."""

from collections.abc import Iterable

from station.workspace.passes import Pass
from station.workspace.records import Frame, Source
from station.workspace.store import Workspace


def controls_of(frames: list[Frame]) -> dict[str, float]:
    recorded = frames[0].exposure.camera if frames and frames[0].exposure else {}
    return {name: value for name, value in recorded.items() if isinstance(value, int | float)}


def latest_capture(workspace: Workspace, source: Source, names: Iterable[str] = ()) -> Pass | None:
    """Of these objects, or of all. Test views count only if there is nothing else."""
    passes = (held for name in names or workspace.objects() for held in workspace.passes(name))
    captures = (held for held in passes if held.info.source == source and not held.info.centred)
    return max(captures, key=lambda held: (not held.info.test, held.info.started), default=None)
