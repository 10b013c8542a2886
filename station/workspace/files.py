"""Writes that survive a kill or a power cut."""

import os
from pathlib import Path
from uuid import uuid4

PARTIAL = ".partial"


def write_durably(path: Path, data: bytes) -> None:
    """Afterwards `path` holds all of `data`, on the disk itself. If interrupted, it holds what it held before."""
    partial = path.with_name(f".{uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def make_folder(folder: Path) -> None:
    """Create `folder` and its parents so that they outlast a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    # Windows cannot open a folder, and its file system journals names by itself.
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
