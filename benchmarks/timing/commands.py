"""The cases of the command line."""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import typer.main
from timing.cases import FRAMES, OBJECTS, PHOTOS, PIXELS, ROWS, Case, Job
from timing.inputs import Inputs
from timing.measuring import Cost, on_terminal

import station
from station.cli.app import app


@dataclass(frozen=True)
class Command(Case):
    line: str = ""
    """`{scenes}` is that input at the job's size, and `{scenes:10}` at a fixed one."""
    keeps: str = ""
    """The input that the workspace has become, which then need not be made again."""
    cold: bool = False
    until: str = ""

    def cost(self, inputs: Inputs, size: int) -> Cost:
        line = self.line.replace("{size}", str(size))
        line = re.sub(r"\{(.+?)\}", lambda match: shlex.quote(str(inputs(*self.sized(match[1], size)))), line)
        while True:
            folder, compiled = self.workspace(inputs, size), _compiled()
            env = {"NUMBA_CACHE_DIR": str(folder / "compiled")} if self.cold else {}
            cost = on_terminal(shlex.split(line), folder, until=self.until, env=env)
            if compiled == _compiled():  # Compiling has cases of its own.
                break
        if self.keeps and not (place := inputs.place(self.keeps, size)).exists():
            shutil.move(folder, place)
        return cost


def _compiled() -> dict[Path, float]:
    return {path: path.stat().st_mtime for path in Path(station.__file__).parent.glob("*/__pycache__/*.nbc")}


def case(name: str, more: str = "", at: str = "nothing:1", job: Job | None = None, **options) -> Command:
    """The name is the start of the command line, and may end with a remark in brackets."""
    return Command(name, at, job, f"{name.partition(' (')[0]} {more}", **options)


_TEN, _PAPER, _PHOTO = "learned:10", "--method paper", "{scenes:10}/0000.png"
_SECONDS, _IMAGES = Job("s of video", 4, 40), Job("images", 12, 120)
_FRAME_PIXELS = Job("kilopixels", 77, 770)
_LENSES, _PLACES = Job("calibrations", 3, 30), Job("contexts", 5, 50)

COMMANDS = [
    case("--help"),
    case("--version"),
    case("init", "--rig sim"),
    case("check", "--move", "camera", Job("kilopixels", 200, 2000)),
    case("home", "", "rig:1"),
    case("jog", "--table 90 --arm 45", "rig:1"),
    case("snapshot", "", "camera", Job("kilopixels", 200, 2000)),
    case("clear", "", "rig:1"),
    case("capture", "--object cup", "rig", FRAMES, keeps="captured"),
    case("capture (pixels)", "--object cup --step 30", "camera", _FRAME_PIXELS, keeps="captured_at"),
    case("capture (nothing left)", "--object cup", "captured", FRAMES),
    case("capture --dry-run", "--object cup", "rig", FRAMES),
    case("calibrate board"),
    case("calibrate camera --from", "{boards}", job=Job("photos", 15, 150)),
    case("calibrate rig", "", "rig:1", keeps="measured"),
    case("check --board", "", "measured:1"),
    case("calibrate rig --from", "{turned_boards}", "lenses:1", Job("photos", 15, 150)),
    case("calibrate apply", "", "measured_late", FRAMES),
    case("calibrate list", "", "lenses", _LENSES),
    case("calibrate use", "camera-1", "lenses", _LENSES),
    case("import", "{listed}", job=ROWS, keeps="imported"),
    case("import (again)", "{listed}", "imported", ROWS),
    case("list", "", "imported", ROWS),
    case("verify", "", "imported", ROWS),
    *(
        case(f"export --format {layout}", "out", "captured", FRAMES)
        for layout in ("folder", "bop", "colmap", "nerfstudio", "coco", "spin")
    ),
    case("export --format bop (pixels)", "out", "captured_at", _FRAME_PIXELS),
    case("export --format coco --scenes", "{size} out", "captured:96", Job("scenes", 10, 100)),
    case("train", "", "objects", OBJECTS, keeps="learned"),
    case("train (frames)", "", "captured", FRAMES),
    case("train (nothing to do)", "", "learned", OBJECTS),
    case(f"train {_PAPER}", "", "objects", OBJECTS, keeps="paper"),
    case(f"train {_PAPER} (frames)", "", "captured", FRAMES, keeps="paper_cup"),
    case(f"train {_PAPER} (pixels)", "", "captured_at", _FRAME_PIXELS),
    case("restore", f"object-0000 {_PAPER}", "retrained", OBJECTS),
    case("rename", "object-0000 vase", "learned", OBJECTS),
    case("remove", "object-0000 --yes", "learned", OBJECTS),
    case("pack", "pack.zip", "learned", OBJECTS),
    case("unpack", "{packed}/pack.zip", job=OBJECTS),
    case("recognize", "{scenes} --draw found", _TEN, PHOTOS),
    case("recognize (pixels)", "{photo}/photo.jpg", _TEN, PIXELS),
    case("recognize (video)", "{video}/clip.mp4", _TEN, _SECONDS),
    case("recognize --together", "{views}", _TEN, Job("photos", 3, 30)),
    case(f"recognize {_PAPER}", "{scenes}", "paper:10", PHOTOS),
    case(f"recognize {_PAPER} (pixels)", "{photo}/photo.jpg", "paper:10", PIXELS),
    case("evaluate", f"{{scenes}} {_PAPER} --report report.html", "paper:10", PHOTOS),
    case("identify", "", "learned", OBJECTS),
    case("context learn", "room {listed}", "paper:10", ROWS),
    case("context list", "", "places", _PLACES),
    case("context remove", "room-0", "places", _PLACES),
    case("catalogue", "", "catalogued", ROWS),
    case("serve", "--port 0", "learned", OBJECTS, until="Serving on"),
    case("texture train", "{grains}", job=_IMAGES),
    case("texture classify", "{grains}", "graded:1", _IMAGES),
    case("texture classify --map", "maps {section}", "graded:1", Job("kilopixels", 200, 2000)),
    case("similar", f"{_PHOTO} {{pictures}} --index index", job=_IMAGES),
    case("similar (video)", f"{_PHOTO} {{video}} --index index", job=_SECONDS),
    case("capture (first use)", "--object cup", "rig:96", cold=True),
    case("recognize (first use)", _PHOTO, _TEN, cold=True),
    case(f"recognize {_PAPER} (first use)", _PHOTO, "paper:10", cold=True),
    case(f"demo {_PAPER}"),
    case("import --handheld", "{walk}/clip.mp4 --object vase", job=Job("s of video", 1, 10)),
]


def untimed(command=None, path: str = "") -> list[str]:
    """The commands that have no case."""
    command = command or typer.main.get_command(app)
    if hasattr(command, "commands"):
        return [found for name, each in command.commands.items() for found in untimed(each, f"{path}{name} ")]
    return [] if any(each.line.startswith(path) for each in COMMANDS) else [path.strip()]
