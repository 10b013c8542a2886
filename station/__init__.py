"""Scan objects on a turntable, then find them and their pose in photos."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Answer",
    "Found",
    "Frame",
    "Identified",
    "Intrinsics",
    "Pose",
    "Recognizer",
    "Station",
    "StationError",
    "StoredFrame",
    "Verdict",
]

if TYPE_CHECKING:
    from station.api import (
        Answer,
        Found,
        Frame,
        Identified,
        Intrinsics,
        Pose,
        Recognizer,
        Station,
        StationError,
        StoredFrame,
        Verdict,
    )
else:

    def __getattr__(name):
        # Late, so that the command does not wait for libraries that it will not use.
        if name in __all__:
            return getattr(import_module("station.api"), name)
        raise AttributeError(f"module 'station' has no attribute {name!r}")
