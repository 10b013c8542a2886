"""Writing station.yaml from a preset, and reading its rig."""

from importlib import resources
from pathlib import Path

from station.errors import StationError
from station.rig.schema import Config
from station.workspace.files import store_file, storing
from station.workspace.settings_text import parse_settings
from station.workspace.store import Workspace


def presets() -> list[str]:
    files = (file.name for file in resources.files("station.configs").iterdir())
    return sorted(name.removesuffix(".yaml") for name in files if name.endswith(".yaml"))


def preset(rig: str) -> bytes:
    if rig not in presets():
        raise StationError(f"there is no preset for a rig {rig!r}; choose from {', '.join(presets())}")
    return resources.files("station.configs").joinpath(f"{rig}.yaml").read_bytes()


def init(workspace: Workspace, rig: str = "sim") -> Path:
    """Write a commented station.yaml, and return its path. One that says something else is never replaced."""
    text, path = preset(rig), workspace.config_file
    if path.exists() and path.read_bytes() != text:
        raise StationError(f"{path}: already holds other settings; edit it, move it away, or use another folder")
    with storing(path):
        store_file(path, text)
    return path


def load_config(workspace: Workspace) -> Config:
    path = workspace.config_file
    try:
        return parse_config(path.read_bytes(), str(path))
    except FileNotFoundError:
        raise StationError(
            f"{path}: not found; write one with `station init --rig grbl`, or `--rig sim` to try without hardware"
        ) from None


def parse_config(text: bytes | str, name: str) -> Config:
    return parse_settings(Config, text, name)
