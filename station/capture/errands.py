"""A short run of the rig, as safe as a capture."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from station.capture.anchors import Judge
from station.capture.bearings import Bearings
from station.capture.custody import claimed
from station.capture.host import keeping_awake
from station.capture.pilot import Pilot
from station.capture.request import Request
from station.capture.signals import orderly_stop
from station.progress import silent
from station.rig.rig import Rig
from station.workspace.store import Workspace


@contextmanager
def on_errand(
    workspace: Workspace, rig: Rig, *, home_arm: bool, controls: Mapping[str, float] | None = None
) -> Iterator[Pilot]:
    """The rig with its zero known, found as for a new capture. It is parked afterwards, unless something failed."""
    with orderly_stop(), claimed(workspace, rig) as custody, keeping_awake(rig):
        custody.require_clear()
        pilot = Pilot(rig, custody, controls)
        bearings = Bearings(pilot, Judge(pilot), {}, Request(home_arm=home_arm), fresh=True)
        with rig.connected(), custody.latching():
            bearings.establish(silent, doubt=False)
            yield pilot
            pilot.park()
