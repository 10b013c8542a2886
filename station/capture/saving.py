"""Storing and measuring frames while the rig makes its next move."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from uuid import uuid4

from station.calibration.pose import Pose, wrap_turn
from station.capture.likeness import Sketch, sketch
from station.capture.pilot import pixels_of
from station.capture.plan import Shot
from station.capture.quality import measure
from station.drivers.devices import Picture
from station.photos import encode_png, mark_simulated
from station.workspace.disks import patiently
from station.workspace.files import make_folder
from station.workspace.passes import Pass
from station.workspace.records import Exposure, Frame, Stored, Withdrawal

MAX_WAITING = 2
"""Stops whose pictures may wait in memory. A slow disk slows the rig down instead of filling the memory."""


@dataclass(frozen=True)
class Taken:
    shot: Shot
    reported_phi_x: float
    reported_phi_y: float
    time: datetime
    picture: Picture
    follows: bool
    """Whether the stop before it in the ring was the last one taken."""


def set_aside(held: Pass, frames: list[Frame], reason: str) -> None:
    """Their files go to a folder of their own, where the retakes cannot overwrite them."""
    if frames:
        folder = held.files_folder / "aside" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
        held.record(Withdrawal(withdrawn=frame.file, reason=reason) for frame in frames)
        make_folder(folder)
        for path in (held.path(stored) for frame in frames for stored in frame.files):
            if path.exists():
                patiently(path.rename, folder / path.name)


def files_of(picture: Picture, *, simulated: bool) -> list[tuple[str, bytes]]:
    """Suffixes and contents, the one to show first. A camera's own are kept, with their depth, EXIF and profile."""
    if picture.pixels is not None and not picture.files:
        return [(".png", encode_png(picture.pixels, simulated=simulated))]
    (suffix, data), *others = picture.files.items()
    return [(suffix, mark_simulated(data) if simulated else data), *others]


class Saver:
    """Nothing else may write to the journal between `save` and `flush`."""

    def __init__(self, held: Pass) -> None:
        self._held = held
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="saver")
        self._waiting: deque[Future[list[Frame]]] = deque()
        self._latest: dict[str, Sketch] = {}

    def save(self, pictures: list[Taken]) -> Iterator[Frame]:
        """Gives the frames that have reached the disk meanwhile. Raises if one could not be stored."""
        self._waiting.append(self._worker.submit(self._store, pictures))
        return self._collect(MAX_WAITING)

    def flush(self) -> Iterator[Frame]:
        return self._collect(0)

    def close(self) -> None:
        """Waits until every picture handed over is stored, or has failed."""
        self._worker.shutdown()

    def _collect(self, most: int) -> Iterator[Frame]:
        while self._waiting and (len(self._waiting) > most or self._waiting[0].done()):
            yield from self._waiting.popleft().result()

    def _store(self, pictures: list[Taken]) -> list[Frame]:
        # Forgotten first, so that no frame is measured against one that failed.
        before, self._latest = self._latest, {}
        frames = [self._write(taken, before.get(taken.shot.light) if taken.follows else None) for taken in pictures]
        self._held.record(frames)
        for taken in pictures:
            taken.picture.release()
        return frames

    def _write(self, taken: Taken, before: Sketch | None) -> Frame:
        shot, info, pixels = taken.shot, self._held.info, pixels_of(taken.picture)
        stored, *originals = self._files(shot, taken.picture)
        view = self._latest[shot.light] = sketch(pixels)
        return Frame(
            file=stored.file,
            sha256=stored.sha256,
            width=pixels.shape[1],
            height=pixels.shape[0],
            source=info.source,
            light=shot.light,
            pose=Pose(phi_x=taken.reported_phi_x, phi_y=_turned(taken.reported_phi_y + info.turned_deg), t_z=info.t_z),
            originals=tuple(originals) or None,
            exposure=Exposure(
                requested_phi_x=shot.phi_x,
                requested_phi_y=shot.phi_y,
                reported_phi_x=taken.reported_phi_x,
                reported_phi_y=_turned(taken.reported_phi_y),
                time=taken.time,
                camera=dict(taken.picture.controls),
                quality=measure(pixels, view, before),
            ),
        )

    def _files(self, shot: Shot, picture: Picture) -> list[Stored]:
        held = self._held
        (suffix, data), *others = files_of(picture, simulated=held.info.source == "simulated")
        files = [held.store(f"frames/{shot.name}{suffix}", data)]
        files += [held.store(f"originals/{shot.name}{suffix}", data) for suffix, data in others]
        if picture.files:
            # The camera is about to delete its own.
            for stored in files:
                held.read(stored)
        return files


def shot_name(frame: Frame) -> str:
    return PurePosixPath(frame.file).stem


def _turned(angle_deg: float) -> float:
    return wrap_turn(round(wrap_turn(angle_deg), 4))
