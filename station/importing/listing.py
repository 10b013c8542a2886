"""Which photos a folder offers, of which object and in which pose: from poses.csv or from the files' names."""

import math
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from station.calibration.camera import LENS_TERMS
from station.calibration.pose import Pose
from station.errors import StationError
from station.photos import SUFFIXES, find_photos
from station.tables import POSE_COLUMNS, Row, checked_pose_values, read_table
from station.workspace.camera_columns import CAMERA_COLUMNS, CameraValues, read_camera_values
from station.workspace.names import clean_name

POSES = "poses.csv"
DEFAULT_LIGHT = "default"

_ANGLE = r"[+-]?\d{1,9}(?:[.,]\d+)?"
# A light holds no separator, so that `my_cup_bright` splits in only one way.
_FIELDS = {"object": r"[^/]+?", "light": r"[^\W_]+", "index": r"\d{1,18}", "phi_x": _ANGLE, "phi_y": _ANGLE}


class OptionsError(StationError):
    """The pattern, step and name do not fit together."""


@dataclass(frozen=True, kw_only=True)
class Listed:
    path: Path
    object: str
    pose: Pose
    light: str = DEFAULT_LIGHT
    mask: Path | None = None
    camera: CameraValues = ()
    """The lens's terms alone, if the scale is not known."""
    pass_label: str = ""
    """Photos of one object with different labels go into different passes."""


@dataclass
class Listing:
    photos: list[Listed] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unmatched: list[Path] = field(default_factory=list)
    """Photos whose names do not fit the pattern."""


def list_folder(folder: Path, *, pattern: str | None, step: float | None, name: str | None) -> Listing:
    if not folder.is_dir():
        raise StationError(
            f"{folder}: not a folder; give the folder that holds the photos, or add --handheld for a video"
        )
    if step is not None and "{index}" not in (pattern or ""):
        raise OptionsError("--step needs a --pattern with {index}, such as '{object}__{index}.png'")
    name = None if name is None else clean_name(name)
    if pattern is not None:
        return _from_names(folder, pattern, step, name)
    if not (folder / POSES).exists():
        raise StationError(
            f"{folder}: has no {POSES}, nor COLMAP, nerfstudio or BOP cameras; "
            "add one with the columns file,object,phi_x,phi_y, "
            "or describe the files' names, as in --pattern '{object}__{phi_y}.png'"
        )
    return _from_table(folder / POSES, name)


def _from_table(table: Path, name: str | None) -> Listing:
    required = ["file", "phi_y"] if name else ["file", "object", "phi_y"]
    rows = read_table(
        table, required=required, optional=["object", "light", "mask", "pass", *POSE_COLUMNS, *CAMERA_COLUMNS]
    )
    if name and rows[0].has("object"):
        raise OptionsError(f"{table}: has an object column; leave out --object")
    listing = Listing()
    first: dict[Path, tuple[int, Listed]] = {}
    for row in rows:
        try:
            photo = _listed(row, name)
            line, earlier = first.setdefault(photo.path, (row.line, photo))
            if earlier != photo:
                raise row.error(f"{row.text('file')} is also on line {line}, with other values; keep one of the two")
            if line == row.line:
                listing.photos.append(photo)
        except StationError as error:
            listing.problems.append(str(error))
    return listing


def _listed(row: Row, name: str | None) -> Listed:
    path, values = row.path("file"), row.pose_values()
    if path is None or "phi_y" not in values:
        raise row.error(f"{'phi_y' if path else 'file'} is empty; fill it in, or delete the row")
    return Listed(
        path=path,
        object=name or row.name("object"),
        pose=Pose(**values),
        light=row.text("light") or DEFAULT_LIGHT,
        mask=row.path("mask"),
        camera=read_camera_values(row) or _lens_alone(row),
        pass_label=row.text("pass"),
    )


def _lens_alone(row: Row) -> CameraValues:
    if not all(row.text(term) for term in LENS_TERMS[:4]):
        return ()
    terms = tuple(row.number(term) or 0.0 for term in LENS_TERMS)
    if min(terms[:2]) <= 0:
        raise row.error("fx and fy must be above 0; give them in pixels, or leave the lens out")
    return terms


def _from_names(folder: Path, pattern: str, step: float | None, name: str | None) -> Listing:
    names = _compile(pattern)
    if ("object" in names.groupindex) == (name is not None):
        raise OptionsError("name the object in one way: with {object} in --pattern, or with --object")
    if ("phi_y" in names.groupindex) == ("index" in names.groupindex):
        raise OptionsError("give the table's angle in one way: with {phi_y} in --pattern, or with {index} and --step")
    if "index" in names.groupindex and not (step and math.isfinite(step) and abs(step) < 360):
        raise OptionsError("{index} needs --step, the degrees that the table turns between photos, such as --step 5")
    listing = Listing()
    for path in map(Path, find_photos([folder])):
        if path.suffix.lower() not in SUFFIXES:
            listing.problems.append(f"{path}: this folder cannot be read; check its permissions, then import again")
            continue
        match = names.fullmatch(unicodedata.normalize("NFC", path.relative_to(folder).as_posix()))
        if match is None:
            listing.unmatched.append(path)
            continue
        try:
            listing.photos.append(_named(path, match.groupdict(), step, name))
        except StationError as error:
            listing.problems.append(str(error))
    if not listing.photos and not listing.problems:
        if not listing.unmatched:
            raise StationError(f"{folder}: holds no photos; check the path")
        example = listing.unmatched[0].relative_to(folder).as_posix()
        raise StationError(f"{folder}: no photo is named like {pattern}; fit the pattern to names such as {example}")
    return listing


def _named(path: Path, fields: dict[str, str], step: float | None, name: str | None) -> Listed:
    angles = {angle: float(fields[angle].replace(",", ".")) for angle in POSE_COLUMNS if angle in fields}
    if step:
        angles["phi_y"] = round(int(fields["index"]) * step, 9)
    try:
        name = name or clean_name(fields["object"])
    except StationError as error:
        raise StationError(f"{path}: {error}") from error
    pose = Pose(**checked_pose_values(angles, str(path)))
    return Listed(path=path, object=name, pose=pose, light=fields.get("light", DEFAULT_LIGHT))


def _compile(pattern: str) -> re.Pattern[str]:
    expression = ""
    for part in re.split(r"(\{[^{}]*\}|\*+)", unicodedata.normalize("NFC", pattern).replace("\\", "/")):
        key = part[1:-1]
        if part.startswith("*"):
            expression += "[^/]*?"
        elif not part.startswith("{"):
            expression += re.escape(part)
        elif key not in _FIELDS:
            raise OptionsError(f"--pattern: {part} is not a field; use {', '.join(f'{{{key}}}' for key in _FIELDS)}")
        else:
            expression += f"(?P={key})" if f"(?P<{key}>" in expression else f"(?P<{key}>{_FIELDS[key]})"
    return re.compile(expression, re.IGNORECASE)
