"""Files of arrays under a head of JSON. Opening one never runs code from it."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from station.errors import StationError
from station.workspace.disks import patiently

Head = dict[str, Any]


def packed(version: int, head: Head, arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, head=json.dumps({"format": version} | head), **arrays)
    return file.getvalue()


@dataclass(frozen=True)
class Arrays:
    file: zipfile.ZipFile

    def __getitem__(self, key: str) -> Any:
        # NumPy's own reader stops where an array's header says, and so never reaches the checksum if that is damaged.
        return np.load(io.BytesIO(self.file.read(f"{key}.npy")))


@contextmanager
def opened(path: Path, version: int | None, command: str = "station train") -> Iterator[tuple[Head, Arrays]]:
    """Arrays are read when they are asked for. A key or a value that is wrong inside counts as damage.

    A `version` of None takes any. `command` is what builds the file.
    """
    try:
        with patiently(zipfile.ZipFile, path) as file:
            arrays = Arrays(file)
            head = json.loads(str(arrays["head"]))
            if version not in (head.pop("format"), None):
                raise StationError(f"{path}: is from another release; run `{command}` to rebuild it")
            yield head, arrays
    except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise StationError(f"{path}: the model is damaged; run `{command}` to rebuild it") from error
    except OSError as error:
        raise StationError(f"{path}: {error.strerror}; check its permissions, or run `{command}`") from error
