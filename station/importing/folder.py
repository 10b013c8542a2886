"""Import a folder so that the workspace agrees with it, however often it is imported and whatever was mended."""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from station.errors import StationError
from station.importing.copying import Original, View
from station.importing.listing import POSES, Listed, Listing, OptionsError, list_folder
from station.photos import read_photo
from station.progress import Progress, silent
from station.workspace.files import make_folder, sync_folder
from station.workspace.inventory import RELISTED, expected_frames
from station.workspace.passes import Pass
from station.workspace.records import Event, Frame, PassInfo, Source, Withdrawal
from station.workspace.store import Workspace

# More than the cores, since some wait for the disk; few, since each holds a decoded photo.
THREADS = min(8, (os.cpu_count() or 1) + 2)


@dataclass
class ImportResult:
    added: Counter[str] = field(default_factory=Counter)
    """New frames of each object."""
    unchanged: int = 0
    restored: int = 0
    """Stored frames whose lost or damaged files were put back."""
    withdrawn: int = 0
    """Stored frames that the folder now lists with another pose, light, mask or object."""
    problems: list[str] = field(default_factory=list)
    """A line for each photo, row or object that was left out."""
    notes: list[str] = field(default_factory=list)


def import_folder(
    workspace: Workspace,
    folder: str | os.PathLike[str],
    *,
    pattern: str | None = None,
    step: float | None = None,
    name: str | None = None,
    unit_mm: float | None = None,
    up: str | None = None,
    progress: Progress = silent,
) -> ImportResult:
    """Copy in the photos that `folder/poses.csv` lists, or those named like `pattern`.

    With neither, the folder may hold COLMAP, nerfstudio, BOP or Middlebury cameras. `unit_mm` is then the length of
    their world's unit, and `up` its upward axis, such as "-y", if that is not to be estimated.
    `step` is the degrees for each `{index}`. `name` is the object's, if the table or pattern has none.
    A bad photo or row does not raise: look at the result's `problems`.
    """
    folder, listing = Path(folder), None
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if pattern is None and step is None and folder.is_dir() and not (folder / POSES).exists():
            # Late, since it brings the geometry's libraries.
            from station.importing.foreign import list_foreign

            listing = list_foreign(
                workspace, folder, Path(scratch), name=name, unit_mm=unit_mm, up=up, progress=progress
            )
        elif unit_mm is not None or up is not None:
            raise OptionsError("--unit-mm and --up are for another program's cameras, not for poses.csv or --pattern")
        return import_listing(
            workspace, listing or list_folder(folder, pattern=pattern, step=step, name=name), progress
        )


def import_listing(workspace: Workspace, listing: Listing, progress: Progress) -> ImportResult:
    result = ImportResult(problems=listing.problems, notes=listing.notes)
    own = workspace.root.absolute() / "objects"
    if stray := [path for path in listing.unmatched if not path.absolute().is_relative_to(own)]:
        result.notes.append(f"{stray[0]}: not named like the pattern, so passed over ({len(stray):,} in all)")
    objects: defaultdict[str, list[Listed]] = defaultdict(list)
    for photo in listing.photos:
        objects[photo.object].append(photo)
    pool = ThreadPoolExecutor(THREADS)
    try:
        run = _Import(workspace, pool, result, lambda done: progress("Importing", done, len(listing.photos)))
        for photos in objects.values():
            run.add_object(photos)
        run.follow_renames()
    except OSError as error:
        raise StationError(
            f"{error.filename or workspace.root.absolute()}: {error.strerror}; "
            "check the disk's room and permissions, then import again"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
    return result


class _Held:
    """The frames that an object has, to be looked up by a photo's view."""

    def __init__(self, passes: Iterable[Pass]) -> None:
        self.by_hash: defaultdict[str, list[tuple[Pass, Frame]]] = defaultdict(list)
        for held in passes:
            for frame in held.frames():
                self.by_hash[frame.sha256].append((held, frame))

    def find(self, view: View) -> tuple[Pass, Frame] | None:
        # What the rig recorded is never corrected from outside.
        same_bytes = self.by_hash.get(view.sha256, ())
        return next(((p, frame) for p, frame in same_bytes if not _imported(p) or View.of(frame) == view), None)

    def home_of(self, views: Iterable[View]) -> Pass | None:
        """The imported pass that these photos went into before, if any did."""
        return next((p for view in views for p, _ in self.by_hash.get(view.sha256, ()) if _imported(p)), None)


@dataclass(frozen=True)
class _Taken:
    view: View
    new: Frame | None = None
    restored: bool = False


class _Import:
    def __init__(
        self, workspace: Workspace, pool: ThreadPoolExecutor, result: ImportResult, report: Callable[[int], None]
    ) -> None:
        self._workspace, self._pool, self._result, self._report = workspace, pool, result, report
        self._views: dict[str, set[View]] = {}
        self._done = 0
        report(0)

    def add_object(self, photos: list[Listed]) -> None:
        name, end = photos[0].object, self._done + len(photos)
        groups: defaultdict[str, list[Listed]] = defaultdict(list)
        for photo in photos:
            groups[photo.pass_label].append(photo)
        try:
            source = _source_of(photos) or self._stored_source(name)
            with self._workspace.writing(name, source):
                views = {view for group in groups.values() for view in self._add_pass(group, source)}
                self._views[name] = views
                self._withdraw(name, {view.sha256 for view in views})
        except StationError as error:
            self._result.problems.append(str(error))
        self._done = end
        self._report(end)

    def follow_renames(self) -> None:
        """Deal with photos that an earlier import stored under another object's name."""
        listed = {view.sha256 for views in self._views.values() for view in views}
        for name in self._workspace.objects():
            try:
                if not (outdated := self._outdated(name, listed)):
                    continue
                if name in self._views:
                    with self._workspace.writing(name, self._stored_source(name)):
                        self._withdraw(name, listed)
                else:
                    # The folder says nothing about this object, and a second name may be on purpose.
                    self._result.notes.append(
                        f"{name}: also holds {sum(len(frames) for _, frames in outdated):,} of these photos; "
                        f"if that name was a mistake, `station remove` takes it away"
                    )
            except StationError as error:
                self._result.notes.append(str(error))

    def _stored_source(self, name: str) -> Source:
        return "simulated" if any(p.info.source == "simulated" for p in self._workspace.passes(name)) else "imported"

    def _add_pass(self, photos: list[Listed], source: Source) -> list[View]:
        info = PassInfo(
            source=source, started=datetime.now(UTC), centred=True, expected=len(photos), settings={"made_by": "import"}
        )
        draft = self._workspace.draft_pass(photos[0].object, info)
        try:
            return self._fill(draft, photos)
        finally:
            # A draft that was not published is of no use, and may be what fills the disk.
            shutil.rmtree(draft.folder, ignore_errors=True)

    def _fill(self, draft: Pass, photos: list[Listed]) -> list[View]:
        name = draft.object
        held = _Held(self._workspace.passes(name))
        taken: list[_Taken] = []
        for outcome in self._pool.map(partial(_take, held, draft), photos):
            if isinstance(outcome, str):
                self._result.problems.append(outcome)
            else:
                taken.append(outcome)
            self._done += 1
            self._report(self._done)
        frames = list({photo.view: photo.new for photo in taken if photo.new}.values())
        views = [photo.view for photo in taken]
        if any(frame.source != draft.info.source for frame in frames):
            raise StationError(f"{name}: some of its photos are simulated and some are not; give them different names")
        self._keep(draft, frames, held.home_of(views))
        restored = sum(photo.restored for photo in taken)
        self._result.added += Counter({name: len(frames)})
        self._result.restored += restored
        self._result.unchanged += len(taken) - len(frames) - restored
        return views

    def _keep(self, draft: Pass, frames: list[Frame], home: Pass | None) -> None:
        """Mended and corrected photos join the pass of their fellows; anything else is a new pass."""
        target = home or draft
        files = [stored for frame in frames for stored in (frame, frame.mask) if stored]
        if home:
            for stored in files:
                make_folder(home.path(stored).parent)
                draft.path(stored).replace(home.path(stored))
        for folder in {target.folder, *(target.path(stored).parent for stored in files)}:
            sync_folder(folder)
        target.record(frames)
        if home and expected_frames(home) != draft.info.expected:
            home.record([Event(event=RELISTED, time=draft.info.started, details={"expected": draft.info.expected})])
        if frames and not home:
            self._workspace.publish(draft)

    def _outdated(self, name: str, listed: set[str]) -> list[tuple[Pass, list[Frame]]]:
        current = self._views.get(name, set())
        return [
            (held, frames)
            for held in filter(_imported, self._workspace.passes(name))
            if (frames := [f for f in held.frames() if f.sha256 in listed and View.of(f) not in current])
        ]

    def _withdraw(self, name: str, listed: set[str]) -> None:
        for held, frames in self._outdated(name, listed):
            held.record(Withdrawal(withdrawn=frame.file, reason="corrected by a later import") for frame in frames)
            self._result.withdrawn += len(frames)


def _take(held: _Held, draft: Pass, photo: Listed) -> _Taken | str:
    """The photo's outcome, or why it is left out."""
    try:
        original = Original.read(photo)
        if stored := held.find(original.view):
            return _Taken(original.view, restored=original.restore(*stored))
        return _Taken(original.view, new=original.copy_to(draft))
    except StationError as error:
        return str(error)


def _imported(held: Pass) -> bool:
    return held.info.settings.get("made_by") == "import"


def _source_of(photos: list[Listed]) -> Source | None:
    """Of the first photo that can be read. The others are reported when their turn comes."""
    for photo in photos:
        with suppress(StationError):
            return "simulated" if read_photo(photo.path).simulated else "imported"
    return None
