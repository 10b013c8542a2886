"""The lines of a home-made controller or a robot arm, as station.yaml gives them."""

import re
from string import Formatter
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

_SAMPLES = {"axis": "X", "position": 1.0, "steps": 1, "speed": 1.0, "waypoint": "1"}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?", re.ASCII)


def _plain(line: str) -> str:
    if not (line and line.isascii() and line.isprintable()):
        raise ValueError("should be one line of plain ASCII")
    return line


def _template(line: str) -> str:
    try:
        if all(name in (None, *_SAMPLES) for _, name, _, _ in Formatter().parse(line)):
            line.format(**_SAMPLES)
            return line
    except (ValueError, LookupError):
        pass
    raise ValueError(f"should have only these in braces: {', '.join(_SAMPLES)}")


def _pattern(text: str) -> str:
    try:
        matches_anything = search(text, "", "X")
    except re.error as error:
        raise ValueError(f"should be a regular expression ({error})") from None
    if matches_anything:
        raise ValueError("should not match an empty line")
    return text


def _capturing(text: str) -> str:
    if re.compile(text).groups != 1:
        raise ValueError("should have one pair of brackets, around the position")
    return text


Line = Annotated[str, AfterValidator(_plain)]
Template = Annotated[Line, AfterValidator(_template)]
Pattern = Annotated[str, AfterValidator(_pattern)]


class Lines(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False, strict=True):
    """Templates are sent. Patterns are looked for in what comes back; `{axis}` in one stands for the axis's name."""

    ending: Literal["\n", "\r", "\r\n"] = "\n"
    boot_s: float = Field(default=3, ge=0, le=120)
    banner: Pattern | None = None
    ok: Pattern | None = None
    error: Pattern | None = None
    alarm: Pattern | None = None
    clear: Line | None = None
    move: Template | None = None
    move_waypoint: Template | None = None
    poll: Template | None = None
    done: Pattern | None = None
    move_s: float = Field(default=5, gt=0, le=600)
    position: Template | None = None
    position_reply: Annotated[Pattern, AfterValidator(_capturing)] | None = None
    position_in_steps: bool = False
    tolerance: float = Field(default=0.1, gt=0, le=1)
    home: Template | None = None
    home_s: float = Field(default=120, gt=0, le=3600)
    stop: Line | None = None


def search(pattern: str | None, line: str, axis: str = "") -> re.Match[str] | None:
    return None if pattern is None else re.search(pattern.replace("{axis}", re.escape(axis)), line)


def numbers(text: str) -> tuple[float, ...]:
    """Those in a position or a waypoint, which has one for each joint."""
    return tuple(map(float, _NUMBER.findall(text)))
