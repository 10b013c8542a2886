"""What GRBL's lines mean."""

import re
from dataclasses import dataclass
from typing import Literal

AXES = "XYZ"

Vector = tuple[float, ...]
Dialect = Literal["grbl", "grblhal", "fluidnc"]

_NUMBER = r"-?\d{1,9}(?:\.\d+)?"
_VECTOR = re.compile(rf"{_NUMBER}(?:,{_NUMBER}){{2,}}", re.ASCII)
_SETTING = re.compile(rf"\$(\d{{1,4}})=({_NUMBER})", re.ASCII)

_MEANINGS = {
    "ALARM:1": "a limit switch was hit; look for a collision, and move the axis off the switch",
    "ALARM:2": "the move is beyond the soft limits; check $130 to $132",
    "ALARM:3": "it was reset while moving and has lost its position; check its power and the stop button",
    "ALARM:6": "homing was interrupted; try again",
    "ALARM:8": "a switch stayed closed after homing; check its wiring, or raise $27",
    "ALARM:9": "homing found no switch; check the switches (a stock GRBL needs one on Z too) and $23",
    "ALARM:10": "the emergency stop is pressed; find out why, and release it",
    "[MSG:Reset to continue]": "a limit or the emergency stop was hit; look for a collision",
    "[MSG:Check Limits]": "a limit switch is pressed; look for a collision, and move the axis off the switch",
    "error:8": "it is still moving; wait for it to stop",
    "error:9": "it is locked by an alarm; home it, or find the cause and clear it",
}


@dataclass(frozen=True)
class Report:
    """A status report, in the units that `$13` selects. `$10` selects which of the two positions it has."""

    state: str
    machine: Vector | None
    work: Vector | None
    offset: Vector | None

    @property
    def moving(self) -> bool:
        return self.state in ("Run", "Jog", "Home", "Hold:1")

    def position(self, offset: Vector | None) -> Vector | None:
        """In machine coordinates; None if that needs an offset which is not known yet."""
        if self.machine or not (self.work and offset):
            return self.machine
        return tuple(value + shift for value, shift in zip(self.work, offset, strict=False))


def parse_report(line: str) -> Report | None:
    """None for any other line, and for a report whose position is garbled."""
    if not (line.startswith("<") and line.endswith(">")):
        return None
    state, *fields = line[1:-1].split("|")
    vectors = {
        name: tuple(map(float, text.split(",")))
        for name, _, text in (field.partition(":") for field in fields)
        if _VECTOR.fullmatch(text)
    }
    if "MPos" not in vectors and "WPos" not in vectors:
        return None
    return Report(state, vectors.get("MPos"), vectors.get("WPos"), vectors.get("WCO"))


def parse_settings(lines: list[str]) -> dict[int, float]:
    """The numeric settings in an answer to `$$`."""
    return {int(match[1]): float(match[2]) for line in lines if (match := _SETTING.fullmatch(line))}


def is_banner(line: str) -> bool:
    # A bootloader's noise can come first on the same line.
    return re.search(r"Grbl\w* \d", line) is not None


def is_alarm(line: str) -> bool:
    return line.startswith("ALARM:") or line == "[MSG:Reset to continue]"


def dialect_of(identity: str) -> Dialect:
    return "grblhal" if "grblHAL" in identity else "fluidnc" if "FluidNC" in identity else "grbl"


def explain(code: str) -> str:
    """An `ALARM:n` or `error:n` with its cause and remedy."""
    return f"{code}, {_MEANINGS.get(code, 'which its manual explains; look at the rig and check the cable')}"
