"""Views of a board, from photos on disk."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from station.calibration import camera_fit, rig_fit
from station.calibration.boards import Board
from station.calibration.detection import Miss, detect
from station.calibration.views import Direction, View, require_at_most
from station.errors import StationError
from station.photos import find_photos, read_photo
from station.progress import Progress, silent
from station.tables import Row, read_table
from station.threads import in_threads

_UNREAD = Miss("not read yet")


@dataclass(frozen=True)
class Folder:
    views: list[View]
    simulated: bool
    """Whether any photo carries the simulator's mark."""


def camera_views(folder: Path, board: Board, progress: Progress = silent) -> Folder:
    """Every photo at any depth."""
    if not folder.is_dir() or not (files := find_photos([folder])):
        raise StationError(f"{folder}: is not a folder with photos; check the path")
    require_at_most(len(files), camera_fit.MAX_PHOTOS)
    return _looked_at([(Path(file), View(_name(file, folder), _UNREAD)) for file in files], board, progress)


def rig_views(folder: Path, board: Board, progress: Progress = silent) -> Folder:
    """The photos that the folder's poses.csv lists, in its order."""
    if not (table := folder / "poses.csv").is_file():
        raise StationError(f"{table}: is missing; list the photos there as file,phi_y, with phi_x if there is an arm")
    rows = read_table(table, required=("file", "phi_y"), optional=("phi_x", "approach_x", "approach_y"))
    require_at_most(len(rows), rig_fit.MAX_PHOTOS)
    has_arm = any(row.text("phi_x") for row in rows)
    listed = []
    for row in rows:
        file, phi_x, phi_y = row.path("file"), row.number("phi_x"), row.number("phi_y")
        if file is None or phi_y is None or (has_arm and phi_x is None):
            raise row.error(f"needs file, phi_y{' and phi_x' * has_arm}; fill them in")
        if abs(phi_x or 0) > 180 or abs(phi_y) > 3600:
            raise row.error("phi_x must lie within 180 and phi_y within 3,600; give them in degrees, not steps")
        approach = _direction(row, "approach_x"), _direction(row, "approach_y")
        listed.append((file, View(row.text("file"), _UNREAD, phi_x, phi_y, approach)))
    return _looked_at(listed, board, progress)


def _name(file: str, folder: Path) -> str:
    # A name that is not valid text could not be stored.
    return os.fsencode(Path(file).relative_to(folder).as_posix()).decode(errors="replace")


def _direction(row: Row, column: str) -> Direction:
    if (value := row.number(column)) not in (None, 1, -1):
        raise row.error(f"{column} is {value:g}; write 1 if the axis last moved to a higher angle, or else -1")
    return -1 if value == -1 else 1


def _looked_at(listed: list[tuple[Path, View]], board: Board, progress: Progress) -> Folder:
    def look(item: tuple[Path, View]) -> tuple[View, bool]:
        file, view = item
        try:
            photo = read_photo(file)
        except StationError as error:
            return replace(view, seen=Miss(str(error).removeprefix(f"{file}: "))), False
        return replace(view, seen=detect(photo.pixels, board)), photo.simulated

    results: list[tuple[View, bool]] = []
    progress("Finding the board", 0, len(listed))
    for result in in_threads(look, listed):
        results.append(result)
        progress("Finding the board", len(results), len(listed))
    return Folder([view for view, _ in results], any(simulated for _, simulated in results))
