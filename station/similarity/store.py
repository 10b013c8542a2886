"""The kept index: one SQLite file, which several runs may share, holding nothing that cannot be made again."""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from station.errors import StationError, unreadable
from station.similarity.looks import SUMMARY, Detail, Look

VERSION = 5
"""Raise it with any change to what is kept of a picture, or to how shots are found."""
FILE = "index.sqlite"
SPAN = np.dtype([("number", "<i8"), ("time_s", "<f8"), ("start_s", "<f8"), ("end_s", "<f8")])
"""A picture of a file: a video's frame and its shot, or an image, whose times are NaN."""

_SAVE_EVERY_S = 1.0
_WAIT_S = 120
_TABLES = {
    "files": "path BLOB PRIMARY KEY, stamp TEXT, spans BLOB",
    # The summary comes first, so that loading never reads the detail.
    "pictures": "path BLOB, stamp TEXT, number INTEGER, summary BLOB, detail BLOB, PRIMARY KEY (path, stamp, number)",
}
_NOT_OUR_FAULT = {"BUSY", "LOCKED", "FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "NOMEM", "NOLFS"}


class Unusable(StationError):
    """The index's fault, not that of the file that was being read."""


class Damaged(Unusable):
    pass


@dataclass(frozen=True)
class Key:
    """A file in one state."""

    path: bytes
    """Absolute, with links resolved. As bytes, since a name need not be valid text."""
    stamp: str

    @classmethod
    def of(cls, file: str) -> "Key":
        try:
            state = Path(file).stat()
        except OSError as error:
            raise unreadable(file, error) from error
        return cls(os.fsencode(os.path.realpath(file)), f"{state.st_size} {state.st_mtime_ns}")


class Store:
    """Safe to share between threads. What is put is written within a second or so, in one short transaction."""

    def __init__(self, folder: Path) -> None:
        self.path, self._lock = folder / FILE, RLock()
        self._waiting: list[tuple[str, tuple[Any, ...]]] = []
        self._saved_at = time.monotonic()
        self._opened: sqlite3.Connection | None = None

    def close(self) -> None:
        with self._lock:
            if self._opened:
                self._opened.close()
            self._opened = None

    def discard(self) -> None:
        with self._lock:
            self.close()
            self._waiting = []
            try:
                self.path.unlink(missing_ok=True)
            except OSError as error:
                raise self._unusable(error.strerror) from error

    def spans(self, key: Key) -> NDArray[Any] | None:
        """None unless the file was read to its end in this state."""
        rows = self._rows("SELECT spans FROM files WHERE path = ? AND stamp = ?", key.path, key.stamp)
        return np.frombuffer(self._unsealed(rows[0][0]), SPAN) if rows else None

    def summaries(self, key: Key) -> dict[int, NDArray[Any]]:
        """By frame number, also those of a video that a run left unfinished."""
        rows = self._rows("SELECT number, summary FROM pictures WHERE path = ? AND stamp = ?", key.path, key.stamp)
        return {number: np.frombuffer(self._unsealed(blob), SUMMARY)[0] for number, blob in rows}

    def detail(self, key: Key, number: int) -> Detail | None:
        """None if another run has since found the file changed or gone."""
        query = "SELECT detail FROM pictures WHERE path = ? AND stamp = ? AND number = ?"
        rows = self._rows(query, key.path, key.stamp, number)
        return Detail.from_bytes(self._unsealed(rows[0][0])) if rows else None

    def put_picture(self, key: Key, number: int, look: Look) -> None:
        blobs = _sealed(look.summary.tobytes()), _sealed(look.detail.to_bytes())
        self._put("INSERT OR REPLACE INTO pictures VALUES (?, ?, ?, ?, ?)", key.path, key.stamp, number, *blobs)

    def put_file(self, key: Key, spans: NDArray[Any]) -> None:
        """After its pictures."""
        self._put("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", key.path, key.stamp, _sealed(spans.tobytes()))

    def forget_stale(self, sources: Iterable[str], current: set[Key]) -> None:
        """Drop what is kept of changed and removed files at or under `sources`."""
        for source in (os.fsencode(os.path.realpath(source)) for source in sources):
            folder = source.rstrip(os.sep.encode()) + os.sep.encode()
            query = "SELECT DISTINCT path, stamp FROM pictures WHERE path = ? OR (path > ? AND path < ?)"
            for path, stamp in self._rows(query, source, folder, folder + b"\xff\xff"):
                if Key(path, stamp) not in current:
                    for table in _TABLES:
                        self._put(f"DELETE FROM {table} WHERE path = ? AND stamp = ?", path, stamp)

    def save(self) -> None:
        with self._lock:
            waiting, self._waiting, self._saved_at = self._waiting, [], time.monotonic()
            if waiting:
                with self._connection() as connection, connection:
                    for statement, values in waiting:
                        connection.execute(statement, values)

    def _put(self, statement: str, *values: Any) -> None:
        with self._lock:
            self._waiting.append((statement, values))
            if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
                self.save()

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self._connection() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._opened or self._open()
            except OSError as error:
                raise self._unusable(error.strerror) from error
            except sqlite3.DatabaseError as error:
                self.close()
                if getattr(error, "sqlite_errorname", "_").split("_")[1] in _NOT_OUR_FAULT:
                    raise self._unusable(str(error)) from error
                raise self._damaged() from error

    def _open(self) -> sqlite3.Connection:
        # Private, as it holds small copies of the pictures.
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # The default journal: a write-ahead log does not work in a home folder on a network.
        connection = self._opened = sqlite3.connect(self.path, _WAIT_S, check_same_thread=False)
        if (found := connection.execute("PRAGMA user_version").fetchone()[0]) != VERSION:
            connection.execute("PRAGMA auto_vacuum = FULL")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                # Another run may have got here first.
                if connection.execute("PRAGMA user_version").fetchone()[0] == found:
                    for table, columns in _TABLES.items():
                        connection.execute(f"DROP TABLE IF EXISTS {table}")
                        connection.execute(f"CREATE TABLE {table} ({columns})")
                    connection.execute(f"PRAGMA user_version = {VERSION}")
        return connection

    def _unsealed(self, blob: object) -> bytes:
        if not isinstance(blob, bytes) or _sealed(blob[4:]) != blob:
            raise self._damaged()
        return blob[4:]

    def _damaged(self) -> Damaged:
        return Damaged(f"{self.path}: the index is damaged; delete it, and it will be made again")

    def _unusable(self, cause: str | None) -> Unusable:
        return Unusable(f"{self.path}: the index cannot be kept ({cause}); make room, or give --index another folder")


def _sealed(data: bytes) -> bytes:
    """SQLite notices damage to its own structure, but not to what it stores."""
    return zlib.crc32(data).to_bytes(4) + data
