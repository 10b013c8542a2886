"""Which models no longer show their objects' frames and settings. It is quick enough for every recognition."""

from collections.abc import Mapping
from contextlib import suppress

from station.errors import StationError
from station.training.sources import stamp_of, stored_sources
from station.workspace.models import Shelf
from station.workspace.store import Workspace
from station.workspace.versions import Versions


def stale_notes(workspace: Workspace, shelf: Shelf, made_from: Mapping[str, str]) -> list[str]:
    """A line for each of these objects whose model does not show its frames and settings as they are now."""
    notes, otherwise = [], set[str]()
    if shelf.method == "learned":
        # Late, so that the paper's method does not wait for this one's libraries.
        from station.training.learned import trained_otherwise

        with suppress(StationError, OSError):
            otherwise = trained_otherwise(shelf, made_from)
    for name, made in made_from.items():
        # Recognition needs only the models, whatever state the frames are in.
        with suppress(StationError, OSError):
            if _is_stale(workspace, name, made, otherwise=name in otherwise):
                choice = Versions(shelf, name).choice()
                held = f"a newer one was held back, as {choice.reason}; {shelf.accept_advice(name)}"
                notes.append(
                    f"{name}: its model is out of date; {held if choice.declined else f'run `{shelf.command}`'}"
                )
    return notes


def _is_stale(workspace: Workspace, name: str, made_from: str, *, otherwise: bool) -> bool:
    """Whether training would replace the model. It reads no journal unless one has changed, or the settings have."""
    if made_from.startswith(stamp_of(passes := workspace.passes(name))) and not otherwise:
        return False
    sources = stored_sources(name, passes)
    return bool(sources.passes) and (otherwise or not sources.made(made_from))
