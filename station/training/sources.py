"""Which of an object's frames a model is made from."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from station.errors import StationError
from station.progress import Progress, silent
from station.views import VERSION
from station.workspace.empties import empty_for
from station.workspace.inventory import expected_frames, flipped_state, is_finished, shares_axes
from station.workspace.joints import LEARNED_FROM, joint_mark
from station.workspace.passes import JOURNAL, Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace


@dataclass(frozen=True)
class Sources:
    passes: list[tuple[Pass, list[Frame]]]
    unfinished: list[str]
    """A line for each capture that is left out until it is finished."""
    apart: list[str]
    """A line for each capture that is left out since its poses are in axes of its own."""
    tests: list[tuple[Pass, list[Frame]]]
    """Finished test views in the object's axes, for the self-check."""
    stamp: str

    def made_from(self) -> str:
        """What a model of these frames keeps, to tell later whether it is current."""
        return f"{self.stamp} {self.digest}"

    def made(self, made_from: str) -> bool:
        return made_from.endswith(self.digest)

    @cached_property
    def digest(self) -> str:
        return _digest(self.passes)

    @cached_property
    def tests_digest(self) -> str:
        return _digest(self.tests)


def _digest(passes: list[tuple[Pass, list[Frame]]]) -> str:
    """Changes whenever a frame, a pose, a light, a mask, a calibration or a joint does."""
    digest = hashlib.sha256(f"masks {VERSION}".encode())
    for held, frames in passes:
        _, empty = empty_for(held) or (held, [])
        digest.update(json.dumps(held.calibration().get("geometry")).encode() + joint_mark(held).encode())
        for frame in (*frames, *empty):
            digest.update(frame.model_dump_json(include=LEARNED_FROM).encode())
    return digest.hexdigest()


def sources_of(workspace: Workspace, name: str, *, progress: Progress = silent) -> Sources:
    """Flipped passes are joined first, if their joints are missing or out of date."""
    passes = workspace.passes(name)
    if any(held.info.flipped for held in passes):
        # Late, as recognition reads this module.
        from station.views.joining import join_passes

        join_passes(passes, progress=progress)
    return stored_sources(name, passes, lambda: workspace.is_being_written(name))


def stored_sources(name: str, passes: list[Pass], is_running: Callable[[], bool] = lambda: False) -> Sources:
    """With the joints as they are, so nothing is computed or written."""
    sources = Sources([], [], [], [], stamp_of(passes))
    for held in (held for held in passes if held.info.test):
        # `station verify` names their damage, which is no reason to train no model.
        with suppress(StationError):
            if is_finished(held) and shares_axes(held, passes):
                sources.tests.append((held, held.frames()))
    for held in (held for held in passes if not held.info.test):
        # A capture that lost a line is unfinished. An import would lose the frame unnoticed.
        if held.info.centred and (damaged := held.journal().damaged_lines) and not is_finished(held):
            raise StationError(f"{held.folder / JOURNAL}, line {damaged[0]}: damaged; see `station verify`")
        frames, waiting, expected = held.frames(), held.unconfirmed(), expected_frames(held)
        if not shares_axes(held, passes) and (is_finished(held) or not held.info.flipped):
            state = flipped_state(held, passes)
            cause = f"it {state}" if state else "the object did not stand as in its first pass"
            sources.apart.append(f"{name}, {held.folder.name}: is left out, as {cause}")
        # Half a capture would give a model that is blind on one side. An import lacks only the photos it reported.
        elif not held.info.centred and len(frames) - len(waiting) < expected:
            sources.unfinished.append(
                f"{name}, {held.folder.name}: the capture has {len(frames) - len(waiting):,} of {expected:,} frames "
                f"and is left out; {'it is still running' if is_running() else 'run it again to finish it'}"
            )
        elif frames:
            sources.passes.append((held, frames))
    return sources


def stamp_of(passes: list[Pass]) -> str:
    # Journals only grow, and unlike their times their sizes survive a copy.
    journals = ((held.info.started, held.folder / JOURNAL) for held in passes)
    sizes = [(started.isoformat(), path.exists() and path.stat().st_size) for started, path in journals]
    return hashlib.sha256(repr((VERSION, sizes, *filter(None, map(joint_mark, passes)))).encode()).hexdigest()
