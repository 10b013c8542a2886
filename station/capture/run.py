"""A capture from start to end: the locks, the rig's work, the report and the call to the lab."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from station.capture.applying import rejoin, vetted_masks
from station.capture.beginning import add_notes
from station.capture.clearance import require_clearance
from station.capture.custody import claimed
from station.capture.host import keeping_awake, notify
from station.capture.outlook import Outlook, look_ahead, require_room
from station.capture.report import REPORT, write_report
from station.capture.request import Request
from station.capture.session import Session
from station.capture.signals import orderly_stop
from station.capture.truth import write_truths
from station.errors import StationError
from station.progress import Progress, silent
from station.rig.assembly import assemble
from station.rig.rig import Rig
from station.workspace.disks import delete
from station.workspace.files import storing
from station.workspace.inventory import flipped_state, shares_axes
from station.workspace.names import clean_name
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Captured:
    stored: Pass
    """The whole pass; `stored.frames()` lists it."""
    taken: int
    """Frames that this call took."""
    retaken: int
    """Those of `taken` that replace damaged files, or frames that were set aside."""
    kept: int
    """Frames that were there already."""

    @property
    def report(self) -> Path:
        return self.stored.folder / REPORT


def capture(
    workspace: Workspace,
    name: str,
    *,
    rig: Rig | None = None,
    step: float | None = None,
    request: Request | None = None,
    progress: Progress = silent,
) -> Captured:
    """Take the object's grid of views, or what is missing or damaged of it, on `rig` or that of station.yaml.

    `step` is in degrees. A flipped pass that cannot be joined to the first raises once its frames are stored.
    """
    rig, name, request = rig or assemble(workspace), clean_name(name), request or Request()
    with orderly_stop(), _notifying(workspace, rig, name) as ending, workspace.writing(name, rig.source):
        outlook = look_ahead(workspace, name, rig, step=step, request=request, progress=progress)
        held = outlook.resumed
        with storing(workspace.root):
            if held:
                add_notes(held, request)
            if worked := bool(held is None or outlook.stops or held.unconfirmed()):
                held = _work(workspace, rig, outlook, request, progress, ending)
            assert held
            # A kill may have come between the last frame and these.
            if worked or request.notes or request.flipped or not (held.folder / REPORT).exists():
                # That of an earlier stop must not outlive an interruption while the masks are found.
                delete(held.folder / REPORT)
                write_report(held, workspace.passes(name), vetted_masks(held, progress))
            ending.report = held.folder / REPORT
            write_truths(passes := workspace.passes(name), afresh=worked)
            rejoin(passes, progress, asked=held)
        if held.info.flipped and not shares_axes(held, passes):
            raise StationError(
                f"{name}, {held.folder.name}: its frames are kept, but are not trained on or exported, "
                f"as it {flipped_state(held, passes)}"
            )
        frames, before = held.frames(), set(map(_identity, outlook.whole))
        kept = sum(_identity(frame) in before for frame in frames)
        ending.message = f"{name}: {len(frames):,} frames in {held.files_folder}"
        return Captured(held, len(frames) - kept, len(outlook.damaged) + len(before) - kept, kept)


@dataclass
class _Ending:
    message: str = ""
    report: Path | None = None


def _work(
    workspace: Workspace, rig: Rig, outlook: Outlook, request: Request, progress: Progress, ending: _Ending
) -> Pass:
    size_mm = request.size_mm or (outlook.resumed.info.size_mm if outlook.resumed else None)
    if warning := require_clearance(rig.config, size_mm, request):
        log.warning("warning: %s", warning)
    require_room(outlook.disk, outlook.bytes)
    with claimed(workspace, rig) as custody, keeping_awake(rig):
        custody.require_clear()
        session = Session(workspace, rig, custody, outlook, request, progress)
        try:
            return session.run()
        except BaseException:
            # The disk may be the very reason, and that error is the one to show.
            if session.held:
                with suppress(OSError, StationError):
                    ending.report = write_report(session.held, workspace.passes(outlook.name))
            raise


@contextmanager
def _notifying(workspace: Workspace, rig: Rig, name: str) -> Iterator[_Ending]:
    ending, outcome = _Ending(), "finished"
    try:
        yield ending
    except BaseException as error:
        outcome = "failed" if isinstance(error, Exception) else "interrupted"
        ending.message = str(error) if isinstance(error, Exception) else f"{name}: the capture was interrupted"
        raise
    finally:
        facts = {"outcome": outcome, "object": name, "message": ending.message}
        facts["report"] = str(ending.report.absolute()) if ending.report else ""
        notify(rig.config.capture.notify, workspace.root, facts)


def _identity(frame: Frame) -> tuple[str, object]:
    return frame.file, frame.exposure and frame.exposure.time
