"""Writing station.yaml from a preset, and reading it with errors that point at the line."""

import difflib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from station.errors import StationError
from station.rig.schema import Config
from station.rig.wiring import Conflict
from station.workspace.files import make_folder, storing, write_durably
from station.workspace.store import Workspace

Key = tuple[int | str, ...]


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
        make_folder(workspace.root)
        write_durably(path, text)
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
    """Raise one line about the first mistake in `text`, which came from the file `name`."""
    try:
        lines = _lines(yaml.compose(text, yaml.SafeLoader), (), name)
        data = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise StationError(f"{name}, line {line}: {error.problem}; check the indentation and the quotes") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise StationError(f"{name}: not YAML text ({str(error).splitlines()[0]}); correct it, as UTF-8") from None
    if not isinstance(data, dict):
        raise StationError(f"{name}: holds no settings; move it away and run `station init`")
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also reported as missing; the spelling is the cause.
        errors = sorted(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        (key, cause), *others = (_explain(found, lines) for found in errors)
        line = next((lines[key[:size]] for size in range(len(key), 0, -1) if key[:size] in lines), 1)
        more = ", ".join(dict.fromkeys(_dotted(other) for other, _ in others if other != key))
        message = f"{name}, line {line}: {_dotted(key)} {cause}" + (f" (then see {more})" if more else "")
        raise StationError(" ".join(message.split())) from None


def _dotted(key: Key) -> str:
    return ".".join(map(str, key))


def _lines(node: yaml.Node | None, key: Key, name: str) -> dict[Key, int]:
    """The line of every key. YAML readers let the second of two equal keys win in silence; we do not."""
    lines: dict[Key, int] = {}
    if isinstance(node, yaml.MappingNode):
        for label, value in node.value:
            inner, line = (*key, " ".join(str(label.value).split())), label.start_mark.line + 1
            if inner in lines:
                raise StationError(f"{name}, line {line}: {_dotted(inner)} is also on line {lines[inner]}; keep one")
            lines |= {inner: line, **_lines(value, inner, name)}
    return lines


def _explain(error: ErrorDetails, lines: dict[Key, int]) -> tuple[Key, str]:
    key, kind = error["loc"], error["type"]
    if isinstance(conflict := error.get("ctx", {}).get("error"), Conflict):
        return (*key, *conflict.key), str(conflict)
    if kind == "missing":
        return key, "is missing; add it" + (", or for a camera with no arm, arm: {fixed_deg: 30}" * (key == ("arm",)))
    if kind == "extra_forbidden":
        known = _keys_under(key[:-1])
        nearest = difflib.get_close_matches(str(key[-1]), known, n=1)
        return key, "is unknown; " + (f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(known)}")
    # Pydantic adds steps of its own for list items, names and alternative types.
    while len(key) > 1 and key not in lines:
        key = key[:-1]
    if error["input"] is None:
        return key, "is empty; fill it in"
    if kind in ("model_type", "dict_type"):
        return key, "should be a section; put its keys on indented lines below it"
    if kind == "list_type":
        return key, f"is {error['input']!r}; it should be a list in brackets, such as [one, two]"
    if error["loc"][-1] == "[key]":
        return key, "is no valid name; use a word of small letters, digits and _, in quotes if need be"
    return key, f"is {error['input']!r}; it {error.get('ctx', {}).get('error') or error['msg'].partition(' ')[2]}"


def _keys_under(key: Sequence[int | str]) -> list[str]:
    kind: Any = Config
    for step in key:
        kind = kind.model_fields[step].annotation if _is_section(kind) else get_args(kind)[-1]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    return list(kind.model_fields)


def _is_section(kind: Any) -> bool:
    return not get_args(kind) and issubclass(kind, BaseModel)
