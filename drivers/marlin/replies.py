"""What Marlin's lines mean."""

import re
from functools import reduce
from operator import xor

_NUMBER = r"-?\d{1,9}(?:\.\d+)?"
_POSITION = re.compile(rf"X:({_NUMBER}) ?Y:({_NUMBER}) ?Z:({_NUMBER}) .*Count", re.ASCII)
_WORD = re.compile(rf"\b([A-Z]):?({_NUMBER})", re.ASCII)
_LAST_LINE = re.compile(r"Last Line: ?(\d{1,12})$", re.ASCII)

_ALARMS = {
    "Homing Failed": "homing found no switch; check the switch and the direction of homing, then restart the board",
    "endstops hit": "an endstop was hit; look for a collision",
    "M112 Shutdown": "the emergency stop was pressed; find out why, then restart the board",
    "kill() called": "it has halted itself; look for a collision or a pressed stop button, then restart the board",
    "Printer stopped": "it has stopped after an error; look at the rig, then restart the board",
}

Words = dict[str, float]


def numbered(number: int, command: str) -> str:
    """With a checksum, so that the board refuses a line that was damaged, and any line after it has restarted."""
    line = f"N{number} {command}"
    return f"{line}*{reduce(xor, line.encode('ascii'))}\n"


def parse_position(lines: list[str]) -> Words | None:
    """In an answer to M114. It is where the board is heading, and where it stands only after M400."""
    found = next(filter(None, map(_POSITION.match, reversed(lines))), None)
    return dict(zip("XYZ", map(float, found.groups()), strict=True)) if found else None


def parse_settings(lines: list[str]) -> dict[str, Words]:
    """The first line of each code in an answer to M503, such as {"M92": {"X": 80, ...}}."""
    found = (re.fullmatch(r"(?:echo:)? *(M\d+) (.*)", line) for line in reversed(lines))
    return {match[1]: _words(match[2]) for match in found if match}


def parse_limits(lines: list[str]) -> tuple[Words, Words] | None:
    """The soft endstops in an answer to M211; None if they are off."""
    found = re.search(r"(?:S1 ; ON|: ?ON).*Min:(.*)Max:(.*)", " ".join(lines), re.IGNORECASE)
    return (_words(found[1]), _words(found[2])) if found else None


def last_line(line: str) -> int | None:
    """The number of the last good line, in a complaint about a bad one."""
    return int(found[1]) if (found := _LAST_LINE.search(line)) else None


def alarm_in(line: str) -> str | None:
    return next((cause for sign, cause in _ALARMS.items() if sign in line), None)


def is_refusal(line: str) -> bool:
    """An `ok` follows these too."""
    return line.startswith(("echo:Unknown command", "Error:", "echo:Home "))


def _words(text: str) -> Words:
    return {letter: float(value) for letter, value in _WORD.findall(text)}
