"""Which of an object's frames a model is made from."""

import hashlib
from dataclasses import dataclass

from station.views import VERSION
from station.workspace.inventory import expected_frames, shares_axes
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace


@dataclass(frozen=True)
class Sources:
    passes: list[tuple[Pass, list[Frame]]]
    unfinished: list[str]
    """A line for each capture that is left out until it is finished."""
    apart: list[str]
    """A line for each capture that is left out since its poses are in axes of its own."""

    def digest(self) -> str:
        """Changes whenever a frame, a pose or a mask does."""
        digest = hashlib.sha256(f"masks {VERSION}".encode())
        for _, frames in self.passes:
            for frame in frames:
                digest.update(frame.model_dump_json(include={"sha256", "pose", "mask"}).encode())
        return digest.hexdigest()


def sources_of(workspace: Workspace, name: str) -> Sources:
    sources, passes = Sources([], [], []), workspace.passes(name)
    for held in (held for held in passes if not held.info.test):
        frames, waiting, expected = held.frames(), held.unconfirmed(), expected_frames(held)
        if not shares_axes(held, passes):
            sources.apart.append(
                f"{name}, {held.folder.name}: is left out, as the object did not stand as in its first pass"
            )
        # Half a capture would give a model that is blind on one side. An import lacks only the photos it reported.
        elif not held.info.centred and len(frames) - len(waiting) < expected:
            sources.unfinished.append(
                f"{name}, {held.folder.name}: the capture has {len(frames) - len(waiting):,} of {expected:,} frames "
                "and is left out; run it again to finish it"
            )
        elif frames:
            sources.passes.append((held, frames))
    return sources
