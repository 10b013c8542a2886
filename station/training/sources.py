"""Which of an object's frames a model is made from."""

import hashlib
from dataclasses import dataclass

from station.workspace.inventory import expected_frames
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace


@dataclass(frozen=True)
class Sources:
    passes: list[tuple[Pass, list[Frame]]]
    unfinished: list[str]
    """A line for each capture that is left out."""

    def digest(self) -> str:
        """Changes whenever a frame, a pose or a mask does."""
        digest = hashlib.sha256()
        for _, frames in self.passes:
            for frame in frames:
                digest.update(frame.model_dump_json(include={"sha256", "pose", "mask"}).encode())
        return digest.hexdigest()


def sources_of(workspace: Workspace, name: str) -> Sources:
    sources = Sources([], [])
    for held in workspace.passes(name):
        frames = held.frames()
        # Half a capture would give a model that is blind on one side. An import lacks only the photos it reported.
        if not held.info.centred and len(frames) < (expected := expected_frames(held)):
            sources.unfinished.append(
                f"{name}, {held.folder.name}: the capture has {len(frames):,} of {expected:,} frames "
                "and is left out; run it again to finish it"
            )
        elif frames:
            sources.passes.append((held, frames))
    return sources
