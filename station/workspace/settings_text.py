"""Reading station.yaml, with errors that point at the line."""

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from yaml.constructor import SafeConstructor

from station.errors import StationError

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 200_000, 20_000, 20

_TAG = "tag:yaml.org,2002:"

Key = tuple[int | str, ...]
Settings = TypeVar("Settings", bound=BaseModel)


class Section(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False, strict=True):
    pass


class Conflict(ValueError):
    """Settings that are each valid but do not go together. `key` is the one to blame."""

    def __init__(self, key: str, text: str) -> None:
        super().__init__(text)
        self.key = tuple(key.split("."))


def parse_settings(kind: type[Settings], text: bytes | str, name: str) -> Settings:
    """Raise one line about the first mistake in `text`, which came from the file `name`."""
    if len(text) > MAX_BYTES:
        raise StationError(f"{name}: is over {MAX_BYTES // 1000} kB; move it away and run `station init`")
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        lines = _walk(root, (), name, count(1)) if root else {}
        data = SafeConstructor().construct_document(root) if root else None
    except RecursionError:
        raise StationError(f"{name}: is nested over {MAX_DEPTH} deep; check the brackets") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise StationError(f"{name}, line {line}: {error.problem}; check the indentation and the quotes") from None
    except (yaml.YAMLError, ValueError) as error:
        raise StationError(f"{name}: not YAML text ({str(error).splitlines()[0]}); correct it, as UTF-8") from None
    if not isinstance(data, dict) and (data is not None or any(f.is_required() for f in kind.model_fields.values())):
        raise StationError(f"{name}: holds no settings; move it away and run `station init`")
    try:
        return kind.model_validate(data or {})
    except ValidationError as error:
        # A misspelt key is also reported as missing; the spelling is the cause.
        errors = sorted(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        (key, cause), *others = (_explain(kind, found, lines) for found in errors)
        line = next((lines[key[:size]] for size in range(len(key), 0, -1) if key[:size] in lines), 1)
        more = ", ".join(dict.fromkeys(_dotted(other) for other, _ in others if other != key))
        message = f"{name}, line {line}: {_dotted(key)} {cause}" + (f" (then see {more})" if more else "")
        raise StationError(" ".join(message.split())) from None


def _dotted(key: Key) -> str:
    return ".".join(map(str, key))


def _walk(node: yaml.Node, key: Key, name: str, counter: Iterator[int]) -> dict[Key, int]:
    """The line of every key and item. On the way, undo what YAML would make of `no:`, `007:` and `045`."""
    # An alias repeats all that it names, so a short file can stand for any number of values.
    if len(key) > MAX_DEPTH or next(counter) > MAX_VALUES:
        raise StationError(
            f"{name}, line {node.start_mark.line + 1}: is nested over {MAX_DEPTH} deep, "
            f"or makes over {MAX_VALUES:,} values; check the brackets and aliases"
        )
    lines: dict[Key, int] = {}
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            lines |= {(*key, index): item.start_mark.line + 1, **_walk(item, (*key, index), name, counter)}
    elif isinstance(node, yaml.MappingNode):
        for label, value in node.value:
            line = label.start_mark.line + 1
            if not isinstance(label, yaml.ScalarNode):
                raise StationError(f"{name}, line {line}: a key cannot be in brackets; put it in quotes")
            # YAML readers let the second of two equal keys win in silence.
            if (inner := (*key, " ".join(label.value.split()))) in lines:
                raise StationError(f"{name}, line {line}: {_dotted(inner)} is also on line {lines[inner]}; keep one")
            if label.tag != f"{_TAG}merge":
                label.tag = f"{_TAG}str"
            lines |= {inner: line, **_walk(value, inner, name, counter)}
    elif node.tag == f"{_TAG}int" and (padded := re.fullmatch(r"([+-]?)0+([1-7][0-7]*)", node.value)):
        node.value = padded[1] + padded[2]
    return lines


def _explain(root: type[BaseModel], error: ErrorDetails, lines: dict[Key, int]) -> tuple[Key, str]:
    key, kind = error["loc"], error["type"]
    if isinstance(conflict := error.get("ctx", {}).get("error"), Conflict):
        return (*key, *conflict.key), str(conflict)
    if kind == "missing":
        return key, "is missing; add it" + (", or for a camera with no arm, arm: {fixed_deg: 30}" * (key == ("arm",)))
    if kind == "extra_forbidden":
        known = _keys_under(root, key[:-1])
        nearest = difflib.get_close_matches(str(key[-1]).lower(), known, n=1)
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
    if error["loc"][-1] == "[key]" and kind.startswith("string"):
        return key, "is no valid name; use a word of small letters, digits and _"
    if kind == "string_type" and not isinstance(error["input"], list | dict):
        return key, f"is read as {error['input']}, and not as text; put it in quotes"
    return key, f"is {error['input']!r}; it {error.get('ctx', {}).get('error') or error['msg'].partition(' ')[2]}"


def _keys_under(kind: Any, key: Sequence[int | str]) -> list[str]:
    for step in key:
        kind = kind.model_fields[step].annotation if _is_section(kind) else get_args(kind)[-1]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    return list(kind.model_fields)


def _is_section(kind: Any) -> bool:
    return not get_args(kind) and issubclass(kind, BaseModel)
