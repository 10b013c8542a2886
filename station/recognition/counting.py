"""Learning a context: counting the objects in photos of a place (section 4.6)."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from station.errors import StationError
from station.progress import Progress, silent
from station.recognition.pictures import photos_in
from station.recognition.recognizer import Recognizer
from station.tables import read_table
from station.workspace.contexts import Context, Contexts
from station.workspace.models import shelves
from station.workspace.names import key_of
from station.workspace.store import Workspace

_COUNTED_FROM = 0.5
"""The paper's method answers its guesses too."""


@dataclass(frozen=True)
class Counted:
    context: Context
    problems: list[str]
    """A line for each photo that could not be read, and is left out."""
    notes: list[str]


def learn_context(
    workspace: Workspace,
    name: str,
    folder: str | os.PathLike[str],
    recognizer: Callable[[], Recognizer],
    *,
    progress: Progress = silent,
) -> Counted:
    """By the folder's truth.csv, which needs no models, or else by recognition. It replaces one of that name."""
    stored, table = Contexts(workspace), Path(folder) / "truth.csv"
    name, problems = stored.allowed(name), []
    if not table.parent.is_dir():
        raise StationError(f"{table.parent}: not a folder; give a folder of photos of the place")
    # A workspace that was unpacked has models and no frames.
    known = [*workspace.objects(), *(each for shelf in shelves(workspace) for each in shelf.names())]
    if table.exists():
        rows = read_table(table, required=("file", "object"))
        # No two objects differ in case alone, and spreadsheets like to change it.
        spellings = {key_of(each): each for each in known}
        named = (row.name("object") for row in rows if row.text("object"))
        counts = Counter(spellings.setdefault(key_of(each), each) for each in named)
        photos, counted_by = len({row.path("file") for row in rows}), table.name
    else:
        files, judge, counts = photos_in(os.fspath(folder)), recognizer(), Counter()
        for done, file in enumerate(files):
            progress("Counting", done, len(files))
            answer = judge.answer(file)
            counts.update(found.name for found in answer.objects if found.confidence > _COUNTED_FROM)
            problems += [answer.error] if answer.error else []
        photos, counted_by = len(files) - len(problems), judge.method
    if not counts:
        cause = f"no photo could be read ({problems[0]})" if problems and not photos else "shows no known object"
        raise StationError(f"{table.parent}: {cause}; give photos of the place with its objects, or a truth.csv")
    notes = [f"{name}: replaces the earlier context of that name"] if name in stored.names() else []
    if table.exists() and (strangers := sorted(counts.keys() - set(known))):
        notes.append(f"{table}: names {', '.join(strangers)}, which no object here is called; check the spelling")
    stored.save(name, context := Context(photos=photos, counts=dict(counts.most_common()), counted_by=counted_by))
    return Counted(context, problems, notes)
