"""Models that travel: one ZIP file with no frames and no caches, which holds only arrays and JSON."""

import hashlib
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args
from uuid import uuid4

from pydantic import Field

from station.errors import StationError
from station.progress import Progress, silent
from station.training.loading import check_contents
from station.training.staleness import stale_notes
from station.workspace.disks import delete, patiently
from station.workspace.files import PARTIAL, make_folder, replacing, storing, write_durably
from station.workspace.models import Method, changing_models, shelves
from station.workspace.names import clean_name, folder_of, name_of
from station.workspace.records import Record
from station.workspace.settings import WEIGHTS, recognition_settings
from station.workspace.store import Workspace
from station.workspace.textures import texture_models

MANIFEST = "pack.json"
MOST_FILES, MOST_FILE_MB = 30_000, 256
_MANIFEST_BYTES = 400 * MOST_FILES
_NAMER = "models/learned/shared/namer.npz"
_TEXTURES = {f"models/texture/{method}.npz": method for method in get_args(Method)}
_NEED_WEIGHTS = {_NAMER, "models/texture/learned.npz"}
_NAMED = re.compile(r"models/(?:learned|paper|paper-grey)/([^/]+)\.npz|contexts/([^/]+)\.json")
_CREDIT = "weights/ holds DINOv2-small (facebook/dinov2-small) by Meta Platforms, under the Apache License 2.0"


class _Manifest(Record, frozen=True):
    format: Literal[1]
    files: dict[str, str] = Field(max_length=MOST_FILES)
    """The SHA-256 of each, by its place in a workspace."""
    credit: str = ""


@dataclass(frozen=True)
class Packed:
    objects: list[str]
    textures: list[Method]
    """The methods whose model of textures it has."""
    needs_weights: bool
    """It has learned models, but not the pretrained weights."""
    notes: list[str]


def pack(
    workspace: Workspace, file: str | os.PathLike[str], *, weights: bool = False, progress: Progress = silent
) -> Packed:
    """The models of every method and the contexts; with `weights`, also the pretrained network."""
    file, root = Path(file), workspace.root
    paths = [shelf.path(name) for shelf in shelves(workspace) for name in shelf.names()]
    paths += texture_models(workspace).values()
    if not paths:
        raise StationError(f"{root.absolute()}: holds no models to pack; run `station train`")
    if file.exists() and not _is_pack(file):
        raise StationError(f"{file}: exists, and is no pack of models; name another file")
    paths += [*root.glob(_NAMER), *sorted(root.glob("contexts/[!.]*.json"))]
    sources = {path.relative_to(root).as_posix(): path for path in paths}
    if weights and _NEED_WEIGHTS & sources.keys():
        from station.pretrained.weights import load_weights, weights_file

        load_weights(folder := recognition_settings(workspace).weights)
        sources[WEIGHTS] = weights_file(folder)
    made_from = check_contents(workspace)
    with storing(file):
        make_folder(file.parent)
    partial, digests = file.with_name(f".{uuid4().hex}{PARTIAL}"), dict[str, str]()
    with (
        storing(file),
        replacing(partial, file),
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out,
    ):
        for place, path in sources.items():
            out.writestr(place, data := path.read_bytes(), zipfile.ZIP_STORED if place == WEIGHTS else None)
            digests[place] = hashlib.sha256(data).hexdigest()
            progress("Packing", len(digests), len(sources))
        out.writestr(MANIFEST, _Manifest(format=1, files=digests, credit=_CREDIT * weights).model_dump_json(indent=1))
    notes = [note for shelf, own in made_from for note in stale_notes(workspace, shelf, own)]
    return _summary(list(digests), notes)


def unpack(
    workspace: Workspace, file: str | os.PathLike[str], *, replace: bool = False, progress: Progress = silent
) -> Packed:
    """Nothing changes unless the whole pack is sound. `replace` lets its models take the place of a method's others."""
    with _opened(file := Path(file)) as (archive, files):
        own = [
            shelf for shelf in shelves(workspace) if any(p.startswith(f"models/{shelf.folder.name}/") for p in files)
        ]
        mine = [shelf.path(name) for shelf in own for name in shelf.names()]
        singles = (workspace.root / place for place in files if place.startswith("contexts/") or place in _TEXTURES)
        mine += filter(Path.exists, singles)
        if mine and not replace:
            raise StationError(f"{mine[0]}: would be replaced or removed; add --replace, or use a new workspace")
        with changing_models(workspace), _scratch(workspace) as stage:
            _extract(file, archive, files, stage, progress)
            try:
                check_contents(Workspace(stage))
            except StationError as error:
                cause = str(error).removeprefix(f"{stage}{os.sep}").partition(";")[0]
                raise StationError(f"{file}: {cause}; pack it again, with this release of the station") from error
            # These go first: where case is ignored, an old `Cup` is the same file as a new `cup`.
            for path in set(mine) - {workspace.root / place for place in files}:
                delete(path)
            # The namer last, since it is what makes a new object known.
            for place in sorted(files, key=lambda place: place == _NAMER):
                make_folder((workspace.root / place).parent)
                patiently((stage / place).replace, workspace.root / place)
    return _summary(list(files), [])


def _summary(places: list[str], notes: list[str]) -> Packed:
    names = {name_of(match[1]) for match in map(_NAMED.fullmatch, places) if match and match[1]}
    textures = [method for place, method in _TEXTURES.items() if place in places]
    return Packed(sorted(names), textures, WEIGHTS not in places and not _NEED_WEIGHTS.isdisjoint(places), notes)


def _is_pack(file: Path) -> bool:
    try:
        with _opened(file):
            return True
    except StationError:
        return False


@contextmanager
def _opened(file: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, str]]]:
    """With its list of files, all of which are of a kind and size that a pack may hold."""
    try:
        with zipfile.ZipFile(file) as archive:
            with archive.open(MANIFEST) as text:
                files = _Manifest.model_validate_json(text.read(_MANIFEST_BYTES)).files
            for place in files:
                member = archive.getinfo(place)
                if not _is_allowed(place) or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise StationError(f"{file}: holds {place[:80]!r}, which is no part of a pack; do not use it")
                if member.file_size > MOST_FILE_MB * 1e6:
                    raise StationError(f"{file}: {place} is over {MOST_FILE_MB} MB, which no model is; do not use it")
            if not ((held := _summary(list(files), [])).objects or held.textures):
                raise StationError(f"{file}: holds no models; make one with `station pack`")
            yield archive, files
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError) as error:
        raise StationError(
            f"{file}: is no pack of models, or is damaged or from a newer release; copy it again, or upgrade"
        ) from error
    except OSError as error:
        raise StationError(f"{file}: cannot be read ({error.strerror}); check its name, or copy it again") from error


def _is_allowed(place: str) -> bool:
    if not (match := _NAMED.fullmatch(place)):
        return place in (_NAMER, WEIGHTS, *_TEXTURES)
    stem = match[1] or match[2]
    try:
        return folder_of(clean_name(name_of(stem))) == stem
    except StationError:
        return False


@contextmanager
def _scratch(workspace: Workspace) -> Iterator[Path]:
    stage = workspace.root / "models" / PARTIAL
    with storing(stage):
        delete(stage)
        try:
            make_folder(stage)
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _extract(file: Path, archive: zipfile.ZipFile, files: dict[str, str], stage: Path, progress: Progress) -> None:
    if (size := sum(archive.getinfo(place).file_size for place in files)) > shutil.disk_usage(stage).free:
        raise StationError(f"{file}: needs {size / 1e6:,.0f} MB, more than the workspace's disk has free; make room")
    for done, (place, digest) in enumerate(files.items(), 1):
        with archive.open(place) as member:
            data = member.read(archive.getinfo(place).file_size)
        if hashlib.sha256(data).hexdigest() != digest:
            raise StationError(f"{file}: {place} has changed since it was packed; copy the pack again")
        make_folder((stage / place).parent)
        write_durably(stage / place, data)
        progress("Unpacking", done, len(files))
