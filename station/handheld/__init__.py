"""Frames from a clip or photos whose poses are not known."""

from station.handheld.run import HandheldResult, import_handheld

__all__ = ["HandheldResult", "import_handheld"]
