"""The Python API: one class for what the commands do."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from station.answers import Answer, Found
from station.calibrating.store import Saved
from station.calibration.camera import Intrinsics
from station.calibration.pose import Pose
from station.calibration.rig_fit import RigCalibration
from station.capture.measuring import calibrate_rig
from station.capture.request import Request
from station.capture.run import Captured, capture
from station.errors import StationError
from station.evaluation import Evaluation, evaluate
from station.export.choosing import ExportResult
from station.export.folder import export_folder
from station.export.formats import export_as
from station.export.spin import spin_page
from station.handheld import HandheldResult, import_handheld
from station.identifying.run import SURE, VIEWS, Identified, identify, rig_recognizer
from station.importing import ImportResult, import_folder
from station.photos import Pixels, decode_photo
from station.progress import Progress, silent
from station.recognition.appearances import EVERY_S, VideoAnswer, recognize_video
from station.recognition.counting import Counted, learn_context
from station.recognition.recognizer import Recognizer
from station.recognition.verdict import Verdict
from station.rig.assembly import assemble
from station.rig.rig import Rig
from station.texture.report import TextureReport
from station.training import upkeep
from station.training.outcome import Trained
from station.training.packs import Packed, pack, unpack
from station.training.run import train
from station.training.staleness import stale_notes
from station.views.posed import posed_frames
from station.workspace.contexts import Context, Contexts
from station.workspace.models import DEFAULT_METHOD, Method
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.settings import recognition_settings
from station.workspace.store import Workspace

if TYPE_CHECKING:  # These load late, as they bring the network's runtime.
    from station.similarity.index import SimilarityIndex
    from station.texture.classifier import TextureClassifier

__all__ = [
    "Answer",
    "Found",
    "Frame",
    "Identified",
    "Intrinsics",
    "Pose",
    "Recognizer",
    "Station",
    "StationError",
    "StoredFrame",
    "Verdict",
]


@dataclass(frozen=True)
class StoredFrame:
    held: Pass
    record: Frame

    @property
    def path(self) -> Path:
        return self.held.path(self.record)

    def pixels(self) -> Pixels:
        """(H, W, 3), RGB. Raises if the file is not the one that was stored."""
        return decode_photo(self.held.read(self.record), str(self.path)).pixels


class Station:
    """A workspace. `progress` is called with a task's name, its items done and their total."""

    def __init__(self, folder: str | os.PathLike[str] = ".", *, progress: Progress = silent) -> None:
        self.workspace = Workspace(folder)
        self._progress = progress

    def capture(self, name: str, *, rig: Rig | None = None, step: float | None = None) -> Captured:
        """Take the object's grid, or the rest of it, on `rig` or on the rig of station.yaml."""
        return capture(self.workspace, name, rig=rig, step=step, progress=self._progress)

    def calibrate(self, *, rig: Rig | None = None) -> Saved[RigCalibration]:
        """Measure the rig and its lens, with the default board on the table. Look at the result's `faults`."""
        return calibrate_rig(self.workspace, rig or assemble(self.workspace), progress=self._progress)

    def import_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        pattern: str | None = None,
        step: float | None = None,
        name: str | None = None,
        unit_mm: float | None = None,
        up: str | None = None,
    ) -> ImportResult:
        """Photos that cannot be imported are in the result's `problems`.

        `unit_mm` and `up` are the length of the unit and the upward axis, such as "-y", of another program's cameras.
        """
        return import_folder(
            self.workspace,
            folder,
            pattern=pattern,
            step=step,
            name=name,
            unit_mm=unit_mm,
            up=up,
            progress=self._progress,
        )

    def import_handheld(self, source: str | os.PathLike[str], name: str) -> HandheldResult:
        """From a clip, or a folder of photos and clips, with no poses. A bad one raises, and stores nothing."""
        return import_handheld(self.workspace, source, name, progress=self._progress)

    def export(
        self,
        folder: str | os.PathLike[str],
        format: Literal["folder", "bop", "colmap", "nerfstudio", "coco", "spin"] = "folder",
        *,
        objects: Sequence[str] = (),
        light: str | None = None,
        scenes: int | None = None,
        seed: int = 0,
    ) -> ExportResult:
        """Write the named objects, or all. What had to be left out is in the result's `problems`."""
        workspace, progress = self.workspace, self._progress
        objects = [objects] if isinstance(objects, str) else objects
        if format != "folder":
            return export_as(
                workspace, folder, format, objects=objects, light=light, scenes=scenes, seed=seed, progress=progress
            )
        if light is not None or scenes is not None:
            raise StationError("the folder format takes every light and has no scenes; leave out `light` and `scenes`")
        return export_folder(workspace, folder, objects=objects, progress=progress)

    def spin_page(self, name: str, *, light: str | None = None) -> bytes:
        """One HTML file on which the object can be dragged around."""
        return spin_page(self.workspace, name, light=light, progress=self._progress)

    def objects(self) -> list[str]:
        return self.workspace.objects()

    def frames(self, name: str) -> list[StoredFrame]:
        """All of an object's frames, pass by pass. Those of a finished, calibrated capture have its measured poses."""
        if not (passes := self.workspace.passes(name)):
            raise StationError(f"{self.workspace.root}: holds no object {name!r}; capture or import it first")
        return [StoredFrame(held, frame) for held in passes for frame in posed_frames(held, progress=self._progress)]

    def rename(self, name: str, new: str) -> None:
        """In its frames, its models of every method, and the contexts."""
        upkeep.rename(self.workspace, name, new)

    def remove(self, name: str) -> upkeep.Belongings:
        """Delete its frames and models for good. Unlike the command, this does not ask."""
        return upkeep.remove(self.workspace, name)

    def train(
        self,
        *,
        method: Method = DEFAULT_METHOD,
        grey: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        accept: Sequence[str] = (),
    ) -> Trained:
        """Objects that cannot be trained, or whose new model is worse, are in the result's `problems`."""
        return train(
            self.workspace,
            method=method,
            grey=grey,
            workers=workers,
            scheduler=scheduler,
            accept=[accept] if isinstance(accept, str) else accept,
            progress=self._progress,
        )

    def restore(self, name: str, *, method: Method = DEFAULT_METHOD, grey: bool = False) -> None:
        """Put the object's previous model back in use, until its frames change or `train` is told to `accept` it."""
        upkeep.restore(self.workspace, name, method=method, grey=grey, progress=self._progress)

    def pack(self, file: str | os.PathLike[str], *, weights: bool = False) -> Packed:
        """Write the models and contexts into one file; with `weights`, for a machine that has no network."""
        return pack(self.workspace, file, weights=weights, progress=self._progress)

    def unpack(self, file: str | os.PathLike[str], *, replace: bool = False) -> Packed:
        """Check a pack and put its models in use. Over models of the same method, it needs `replace`."""
        return unpack(self.workspace, file, replace=replace, progress=self._progress)

    def recognizer(
        self,
        *,
        method: Method = DEFAULT_METHOD,
        grey: bool = False,
        roll: bool = False,
        scale: tuple[float, float] = (100.0, 100.0),
        smallest: float | None = None,
        camera: str | os.PathLike[str] | Intrinsics | None = None,
        context: str | None = None,
    ) -> Recognizer:
        """Keep it for many photos."""
        recognizer = Recognizer(
            self.workspace,
            method=method,
            grey=grey,
            roll=roll,
            scale=scale,
            smallest=smallest,
            camera=camera,
            context=context,
            progress=self._progress,
        )
        recognizer.notes += stale_notes(self.workspace, recognizer.shelf, recognizer.made_from)
        return recognizer

    def recognize_video(
        self, file: str | os.PathLike[str], recognizer: Recognizer | None = None, *, every_s: float = EVERY_S
    ) -> VideoAnswer:
        """When each object appears."""
        return recognize_video(recognizer or self.recognizer(), file, every_s=every_s, progress=self._progress)

    def similar(
        self, *sources: str | os.PathLike[str], index: str | os.PathLike[str] | None = None
    ) -> "SimilarityIndex":
        """Images, videos and folders of them, ready for queries. Files that were left out are in its `problems`."""
        from station.similarity.index import SimilarityIndex

        weights = recognition_settings(self.workspace).weights
        return SimilarityIndex(sources, folder=index, weights=weights, progress=self._progress)

    def evaluate(self, folder: str | os.PathLike[str], recognizer: Recognizer | None = None) -> Evaluation:
        """Score the photos that `folder/truth.csv` lists."""
        return evaluate(folder, (recognizer or self.recognizer()).answer, progress=self._progress)

    def learn_context(self, name: str, folder: str | os.PathLike[str], recognizer: Recognizer | None = None) -> Counted:
        """Count the objects in photos of a place: by `folder/truth.csv` if there is one, or else by recognition."""
        return learn_context(
            self.workspace, name, folder, lambda: recognizer or self.recognizer(), progress=self._progress
        )

    def train_textures(
        self,
        folder: str | os.PathLike[str],
        *,
        method: Method = DEFAULT_METHOD,
        tile: int | None = None,
        bits: int | None = None,
    ) -> TextureReport:
        """One subfolder a class. Images that cannot be used are in the result's `problems`."""
        from station.texture.training import train_textures

        return train_textures(self.workspace, folder, method=method, tile=tile, bits=bits, progress=self._progress)

    def texture_classifier(self, *, method: Method = DEFAULT_METHOD, bits: int | None = None) -> "TextureClassifier":
        """Keep it for many images."""
        from station.texture.classifier import TextureClassifier

        return TextureClassifier(self.workspace, method=method, bits=bits, progress=self._progress)

    def contexts(self) -> dict[str, Context]:
        return Contexts(self.workspace).all()

    def remove_context(self, name: str) -> None:
        Contexts(self.workspace).remove(name)

    def identify(
        self,
        *,
        rig: Rig | None = None,
        method: Method = DEFAULT_METHOD,
        context: str | None = None,
        sure: float = SURE,
        views: int = VIEWS,
        size_mm: tuple[float, float] | None = None,
    ) -> Identified:
        """Name what stands on the table of `rig`, or of that of station.yaml. Look at the result's `outcome`."""
        rig, progress = rig or assemble(self.workspace), self._progress
        recognizer = rig_recognizer(self.workspace, rig, method=method, context=context, progress=progress)
        request = Request(size_mm=size_mm)
        return identify(self.workspace, rig, recognizer, sure=sure, views=views, request=request, progress=progress)
