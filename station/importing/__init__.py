"""Frames from elsewhere, with known poses."""

from station.importing.folder import ImportResult, import_folder
from station.importing.listing import OptionsError

__all__ = ["ImportResult", "OptionsError", "import_folder"]
