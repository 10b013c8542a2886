"""Writes that survive a kill or a power cut."""

import errno
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from station.errors import StationError
from station.workspace.disks import patiently, windows_remedy

PARTIAL = ".partial"

_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EBADF)


def write_durably(path: Path, data: bytes) -> None:
    """Afterwards `path` holds all of `data`, on the disk itself. If interrupted, it holds what it held before."""
    partial = path.with_name(f".{uuid4().hex}{PARTIAL}")
    with replacing(partial, path), partial.open("wb") as file:
        file.write(data)
        file.flush()
        sync_file(file.fileno())
    sync_folder(path.parent)


def store_file(path: Path, data: bytes) -> None:
    """The same, into a folder that need not exist yet."""
    make_folder(path.parent)
    write_durably(path, data)


def duplicate(source: Path, path: Path) -> None:
    """In one step. It takes no room, except on memory sticks and network disks that have no hard links."""
    partial = path.with_name(f".{uuid4().hex}{PARTIAL}")
    make_folder(path.parent)
    try:
        os.link(source, partial)
    except OSError:
        write_durably(path, source.read_bytes())
        return
    with replacing(partial, path):
        pass
    sync_folder(path.parent)


def mark_of(paths: Iterable[Path]) -> str:
    """Changes whenever one of the files is written, added or removed, without reading any."""
    states = [(path.name, (state := path.stat()).st_size, state.st_mtime_ns) for path in paths if path.exists()]
    return hashlib.sha256(repr(states).encode()).hexdigest()


@contextmanager
def replacing(partial: Path, path: Path) -> Iterator[None]:
    """What is written to `partial` inside becomes `path`, or is removed. An error names `path`."""
    try:
        yield
        patiently(partial.replace, path)
    except OSError as error:
        error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def storing(folder: Path) -> Iterator[None]:
    """For work that the same command takes up again."""
    try:
        yield
    except OSError as error:
        remedy = windows_remedy(error) or "make room, or check the disk and its permissions"
        raise StationError(
            f"{error.filename or folder}: cannot be written ({error.strerror}); "
            f"{remedy}, then repeat the command to go on"
        ) from error


def exclusively(path: Path, refusal: str) -> AbstractContextManager[object]:
    """Lock that file at once, or raise `refusal`. The system lets go when the process ends, however that is."""
    # Late, as the command's help imports this module.
    from filelock import FileLock, Timeout

    make_folder(path.parent)
    try:
        return FileLock(path, timeout=0).acquire()
    except Timeout:
        raise StationError(refusal) from None


def rename_folder(folder: Path, name: str) -> Path:
    """In one step, which outlasts a power cut."""
    renamed = patiently(folder.rename, folder.with_name(name))
    sync_folder(renamed.parent)
    return renamed


def make_folder(folder: Path) -> None:
    """Create `folder` and its parents so that they outlast a power cut."""
    if not folder.is_dir():
        # On Windows even the root can be missing: a drive that is unplugged.
        if folder.parent != folder:
            make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_file(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # There, fsync leaves the data in the drive's own cache, where a power cut loses it.
        with _where_supported():
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    # Windows cannot open a folder, and its file system journals names by itself.
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with _where_supported():
                os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _where_supported() -> Iterator[None]:
    """Many network shares sync no more than a file's data."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
