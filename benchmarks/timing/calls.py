"""The cases of the Python API. Each has a process of its own, which has made the same call before."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from timing.cases import FRAMES, OBJECTS, PHOTOS, PIXELS, ROWS, Case, Job
from timing.inputs import Inputs
from timing.measuring import Cost, Failed, longest_gap, within

from station import Recognizer, Station, StationError

_LEFT_TO_COMMANDS = {"calibrate", "import_handheld"}
"""Long jobs, which their commands time with little else."""


@dataclass(frozen=True)
class Call(Case):
    call: Callable[..., object] = print
    """Gets the station, or what `kept` gives, and then the folder of `given`."""
    given: str = "nothing:1"
    kept: Callable[[Inputs], object] | None = None

    def costs(self, inputs: Inputs, sizes: list[int]) -> list[Cost]:
        for size in sizes:  # Made here, to keep that out of the other process's memory.
            inputs(*self.sized(self.at, size)), inputs(*self.sized(self.given, size)), inputs("objects")
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["__main__", "station.api"])
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(_warm, self.name, inputs, sizes).result()

    def cost(self, inputs: Inputs, size: int) -> Cost:
        said, given = [], inputs(*self.sized(self.given, size))
        if self.kept:
            subject = self.kept(inputs)
        else:
            os.chdir(folder := self.workspace(inputs, size))
            subject = Station(folder, progress=lambda task, *_: said.append((time.monotonic() - began, task)))

        def call() -> None:
            try:
                if problems := getattr(self.call(subject, given), "problems", None):
                    raise Failed(problems[0])
            except StationError as error:
                raise Failed(str(error)) from None

        Station(inputs("objects")).frames(_FIRST)  # The last journal read stays parsed, so read another.
        began = time.monotonic()
        cost = within(os.getpid(), call)
        if not self.kept:
            cost.still_s, cost.still_after = longest_gap(said, cost.wall_s, cost.cpu_s)
        return cost


def _warm(name: str, inputs: Inputs, sizes: list[int]) -> list[Cost]:
    [case] = (each for each in CALLS if each.name == name)
    return [case.cost(inputs, size) for size in (sizes[0], *sizes)][1:]


@cache
def _learned(inputs: Inputs) -> Recognizer:
    return Station(inputs("learned", 10)).recognizer()


@cache
def _paper(inputs: Inputs) -> Recognizer:
    return Station(inputs("paper", 10)).recognizer(method="paper")


@cache
def _classifier(inputs: Inputs):
    return Station(inputs("graded")).texture_classifier()


def _pngs(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.png"))


def lab(name: str, at: str, job: Job | None, call: Callable[..., object], given: str = "nothing:1") -> Call:
    return Call(f"Station.{name}", at, job, call, given)


def kept(name: str, subject: Callable, at: str, job: Job, call: Callable[..., object], given: str) -> Call:
    return Call(name, at, job, call, given, subject)


_FIRST, _PLACES, _IMAGES = "object-0000", Job("contexts", 5, 50), Job("images", 12, 120)

CALLS = [
    lab("capture", "rig", FRAMES, lambda lab, _: lab.capture("cup")),
    lab("import_folder", "nothing:1", Job("rows", 300, 3000), Station.import_folder, "listed"),
    lab("objects", "objects", OBJECTS, lambda lab, _: lab.objects()),
    lab("frames", "imported", ROWS, lambda lab, _: lab.frames("cup")),
    lab("export", "captured", FRAMES, lambda lab, _: lab.export("out")),
    lab("spin_page", "captured", FRAMES, lambda lab, _: lab.spin_page("cup")),
    lab("train (paper)", "objects", OBJECTS, lambda lab, _: lab.train(method="paper")),
    lab("restore (paper)", "retrained", OBJECTS, lambda lab, _: lab.restore(_FIRST, method="paper")),
    lab("rename", "learned", OBJECTS, lambda lab, _: lab.rename(_FIRST, "vase")),
    lab("remove", "learned", OBJECTS, lambda lab, _: lab.remove(_FIRST)),
    lab("pack", "learned", OBJECTS, lambda lab, _: lab.pack("pack.zip")),
    lab("unpack", "nothing:1", OBJECTS, lambda lab, packed: lab.unpack(packed / "pack.zip"), "packed"),
    lab("recognizer", "learned", OBJECTS, lambda lab, _: lab.recognizer()),
    lab(
        "recognize_video (paper)",
        "paper:10",
        Job("s of video", 4, 40),
        lambda lab, video: lab.recognize_video(video / "clip.mp4", lab.recognizer(method="paper")),
        "video",
    ),
    lab(
        "evaluate (paper)",
        "paper:10",
        PHOTOS,
        lambda lab, at: lab.evaluate(at, lab.recognizer(method="paper")),
        "scenes",
    ),
    lab("identify (paper)", "paper", OBJECTS, lambda lab, _: lab.identify(method="paper")),
    lab("learn_context", "paper:10", ROWS, lambda lab, folder: lab.learn_context("room", folder), "listed"),
    lab("contexts", "places", _PLACES, lambda lab, _: lab.contexts()),
    lab("remove_context", "places", _PLACES, lambda lab, _: lab.remove_context("room-0")),
    lab(
        "train_textures (paper)", "nothing:1", _IMAGES, lambda lab, at: lab.train_textures(at, method="paper"), "grains"
    ),
    lab("texture_classifier", "graded:1", None, lambda lab, _: lab.texture_classifier()),
    lab(
        "similar",
        "nothing:1",
        Job("images", 5, 50),
        lambda lab, folder: lab.similar(folder, index="index").query(folder / "0.jpg"),
        "pictures",
    ),
    kept(
        "Recognizer.recognize", _learned, "learned:10", PIXELS, lambda it, at: it.recognize(at / "photo.jpg"), "photo"
    ),
    kept(
        "Recognizer.recognize_all (paper)", _paper, "paper:10", PHOTOS, lambda it, at: [*it.recognize_all(at)], "scenes"
    ),
    kept(
        "Recognizer.together (paper)",
        _paper,
        "paper:10",
        Job("photos", 12, 120),
        lambda it, folder: it.together(_pngs(folder)),
        "views",
    ),
    kept(
        "TextureClassifier.classify",
        _classifier,
        "graded:1",
        Job("kilopixels", 200, 2000),
        lambda it, folder: it.classify(folder / "section.png"),
        "section",
    ),
]


def untimed() -> list[str]:
    """The station's methods that have no case."""
    timed = {each.name.split()[0] for each in CALLS}
    public = (name for name in vars(Station) if not name.startswith("_") and name not in _LEFT_TO_COMMANDS)
    return [f"Station.{name}" for name in public if f"Station.{name}" not in timed]
