"""Storing frames while the rig makes its next move."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from types import TracebackType
from typing import Self

from station.calibration.pose import Pose, wrap_turn
from station.capture.plan import Shot
from station.drivers.devices import Picture
from station.errors import StationError
from station.photos import encode_png
from station.workspace.passes import Pass
from station.workspace.records import Exposure, Frame

MAX_WAITING = 2
"""Stops whose pictures may wait in memory. A slow disk slows the rig down instead of filling the memory."""


@dataclass(frozen=True)
class Taken:
    shot: Shot
    reported_phi_x: float
    reported_phi_y: float
    time: datetime
    picture: Picture


class Saver:
    """Leaving it waits until every picture handed over is on the disk."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="saver")
        self._waiting: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._worker.shutdown()
        if error is None:
            self.flush()

    def save(self, held: Pass, pictures: list[Taken]) -> None:
        """Raises if an earlier picture could not be stored."""
        self._waiting.append(self._worker.submit(_store, held, pictures))
        while self._waiting and (len(self._waiting) > MAX_WAITING or self._waiting[0].done()):
            self._waiting.popleft().result()

    def flush(self) -> None:
        while self._waiting:
            self._waiting.popleft().result()


def _store(held: Pass, pictures: list[Taken]) -> None:
    try:
        held.record([_write(held, taken) for taken in pictures])
    except OSError as error:
        raise StationError(
            f"{held.folder}: cannot store a frame ({error.strerror}); "
            "make room or reconnect the disk, then repeat the command to go on"
        ) from error


def _write(held: Pass, taken: Taken) -> Frame:
    shot, pixels, source = taken.shot, taken.picture.pixels, held.info.source
    stored = held.store(shot.file, encode_png(pixels, simulated=source == "simulated"))
    phi_y = round(wrap_turn(taken.reported_phi_y), 4)
    return Frame(
        file=stored.file,
        sha256=stored.sha256,
        width=pixels.shape[1],
        height=pixels.shape[0],
        source=source,
        light=shot.light,
        pose=Pose(phi_x=taken.reported_phi_x, phi_y=phi_y),
        exposure=Exposure(
            requested_phi_x=shot.phi_x,
            requested_phi_y=shot.phi_y,
            reported_phi_x=taken.reported_phi_x,
            reported_phi_y=phi_y,
            time=taken.time,
            camera=dict(taken.picture.controls),
        ),
    )
