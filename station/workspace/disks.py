"""Where the disks of Windows and macOS behave otherwise than those of Linux."""

import errno
import shutil
import stat
import sys
import time
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

_HELD = (5, 32, 145)
"""Windows' "access is denied", "in use by another process", and "not empty" of a folder whose files are still going."""
_WAITS_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, *[1.0] * 9)
_LONGEST_FOLDER = 247
"""Windows' limit, unless long paths are enabled. A file's path may have 12 characters more."""
_LITTER = (".ds_store", "thumbs.db", "desktop.ini", "lost+found")


def patiently(change: Callable[..., Result], *paths: Path) -> Result:
    """Windows neither renames nor deletes what a reader, a virus scanner or the indexer has open. They soon let go."""
    for wait_s in _WAITS_S:
        try:
            return change(*paths)
        except OSError as error:
            if not _is_held(error):
                raise
        time.sleep(wait_s)
    return change(*paths)


def delete(path: Path) -> None:
    """A file, a link, or a folder with all in it, if it is there."""
    patiently(_delete, path)


def _delete(path: Path) -> None:
    try:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            return
        # On a foreign disk, macOS deletes a file's hidden twin with it, which would end a strict pass.
        shutil.rmtree(path, ignore_errors=True)
        if path.exists():
            shutil.rmtree(path)
    except OSError as error:
        # Nor does Windows delete what is marked read-only, as copies from a backup often are.
        for entry in (path, *path.rglob("*")) if _is_held(error) else ():
            with suppress(OSError):
                if not (mode := entry.lstat().st_mode) & stat.S_IWUSR and not stat.S_ISLNK(mode):
                    entry.chmod(mode | stat.S_IWUSR)
        raise


def _is_held(error: OSError) -> bool:
    # `open` gives no number of Windows' own, as for a file that is just being replaced.
    return getattr(error, "winerror", None) in _HELD or (sys.platform == "win32" and error.errno == errno.EACCES)


def windows_remedy(error: OSError) -> str | None:
    """For the faults whose own words mislead."""
    if sys.platform == "win32" and isinstance(error.filename, str | Path):
        if error.errno == errno.ENOENT and len(str(Path(error.filename).absolute())) > _LONGEST_FOLDER:
            return "the path may be too long for Windows; enable long paths, or use a folder with a shorter one"
        if _is_held(error):
            return "close any program that has it or a file in it open, and check its permissions"
    return None


def entry_in(folder: Path, name: str) -> Path:
    """A copy that came through a Mac may have its accents decomposed, which to other systems is another name."""
    path, decomposed = folder / name, folder / unicodedata.normalize("NFD", name)
    with suppress(OSError):  # Decomposed, it may be too long for a name.
        if decomposed != path and not path.exists() and decomposed.exists():
            return decomposed
    return path


def contents(folder: Path) -> list[Path]:
    """Without what the system and its file manager leave in a folder."""
    return [each for each in folder.iterdir() if not each.name.startswith("._") and each.name.lower() not in _LITTER]
