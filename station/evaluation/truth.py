"""What each photo really shows, from truth.csv."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from station.errors import StationError
from station.tables import POSE_COLUMNS, Row, read_table

BOX_COLUMNS = ("box_x", "box_y", "box_w", "box_h")

Box = tuple[float, float, float, float]


@dataclass(frozen=True, kw_only=True)
class TrueObject:
    name: str
    pose: dict[str, float] = field(default_factory=dict)
    """Those of the six pose values that are known."""
    box: Box | None = None


def read_truth(folder: str | os.PathLike[str]) -> dict[Path, list[TrueObject]]:
    """Each photo's objects, in the table's order. A bad row raises, since rates without it would mislead."""
    table = Path(folder) / "truth.csv"
    if not table.parent.is_dir():
        raise StationError(f"{table.parent}: not a folder; give the folder that holds the photos and their truth.csv")
    if not table.exists():
        raise StationError(f"{table}: not found; write it with the columns file,object and a row for each object")
    truth: dict[Path, list[TrueObject]] = {}
    for row in read_table(table, required=("file", "object"), optional=(*POSE_COLUMNS, *BOX_COLUMNS)):
        if (path := row.path("file")) is None:
            raise row.error("file is empty; fill it in, or delete the row")
        objects = truth.setdefault(path, [])
        pose, box = row.pose_values(), _box(row)
        if row.text("object"):
            objects.append(TrueObject(name=row.name("object"), pose=pose, box=box))
        elif box or any(pose.values()):
            raise row.error("has a pose or box but no object; name it, or empty those cells if the photo shows none")
    return truth


def _box(row: Row) -> Box | None:
    x, y, width, height = values = [row.number(column) for column in BOX_COLUMNS]
    if all(value is None for value in values) or not (any(values) or row.text("object")):
        return None
    if x is None or y is None or width is None or height is None or min(width, height) <= 0:
        raise row.error(f"the box is incomplete or empty; give all of {', '.join(BOX_COLUMNS)}, or none")
    return x, y, width, height
