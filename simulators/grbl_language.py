"""The lines that GRBL 1.1h accepts, its settings, and the error numbers that it gives."""

import re
from dataclasses import dataclass

MAX_LINE = 79

STOCK_SETTINGS: dict[int, float] = {
    **{0: 10, 1: 25, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 10: 1, 11: 0.01, 12: 0.002, 13: 0},
    **{20: 0, 21: 0, 22: 0, 23: 0, 24: 25, 25: 500, 26: 250, 27: 1, 30: 1000, 31: 0, 32: 0},
    **{base + axis: value for base, value in ((100, 250), (110, 500), (120, 10), (130, 200)) for axis in range(3)},
}
RIG_SETTINGS: dict[int, float] = {
    **STOCK_SETTINGS,
    **{24: 200, 25: 1500, 100: 8.888889, 101: 40, 102: 40, 130: 360, 131: 90, 132: 90},
    **{base + axis: value for base, value in ((110, 3600), (120, 120)) for axis in range(3)},
}
"""One unit a degree, and 3,200 steps a turn on X."""

START_MODES = {
    "motion": "G0",
    "system": "G54",
    "plane": "G17",
    "units": "G21",
    "distance": "G90",
    "feed": "G94",
    "spindle": "M5",
    "coolant": "M9",
}
_GROUPS = {
    **{code: group for group, code in START_MODES.items()},
    **{"G1": "motion", "G20": "units", "G91": "distance", "M3": "spindle", "M4": "spindle", "M8": "coolant"},
    **{"G4": "once", "G10": "once", "G53": "once", "G92": "once", "M2": "end", "M30": "end"},
}
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)", re.ASCII)


class Refusal(Exception):
    """Answered with `error:<number>`."""

    def __init__(self, number: int) -> None:
        super().__init__(f"error:{number}")


@dataclass(frozen=True)
class Block:
    codes: dict[str, str]
    """G and M codes by their group."""
    words: dict[str, float]


def significant(line: str) -> str:
    """Without spaces and comments, in capitals."""
    line = re.sub(r"\([^)]*\)?|;.*|[\x00- /]", "", line).upper()
    if len(line) > MAX_LINE:
        raise Refusal(11)
    return line


def parse_block(line: str) -> Block:
    block, index = Block({}, {}), 0
    while index < len(line):
        letter = line[index]
        if not "A" <= letter <= "Z":
            raise Refusal(1)
        value, index = _number(line, index + 1)
        if letter in "GM":
            _add_code(block, letter, value)
        elif letter not in "FLNPSTXYZ":
            raise Refusal(20)
        elif letter in block.words:
            raise Refusal(25)
        elif value < 0 and letter in "FNPST":
            raise Refusal(4)
        else:
            block.words[letter] = value
    once = block.codes.get("once")
    needed = {"G4": {"P"}, "G10": {"L", "P"}}.get(once or "", set())
    if not needed <= block.words.keys():
        raise Refusal(28)
    if block.words.keys() & {"L", "P"} - needed:
        raise Refusal(36)
    return block


def parse_setting(line: str, settings: dict[int, float]) -> tuple[int, float]:
    """The number and the new value in `$n=value`."""
    number, index = _number(line, 1)
    if line[index : index + 1] != "=":
        raise Refusal(3)
    value, index = _number(line, index + 1)
    if value < 0:
        raise Refusal(4)
    if index < len(line) or number not in settings:
        raise Refusal(3)
    if number == 0 and value < 3:
        raise Refusal(6)
    if number == 20 and value and not settings[22]:
        raise Refusal(10)
    return int(number), value


def listed(settings: dict[int, float]) -> list[str]:
    """The answer to `$$`."""
    return [
        f"${number}={value:.{3 if number >= 100 or number in (11, 12, 24, 25, 27) else 0}f}"
        for number, value in sorted(settings.items())
    ]


def _number(line: str, index: int) -> tuple[float, int]:
    if not (match := _NUMBER.match(line, index)):
        raise Refusal(2)
    return float(match[0]), match.end()


def _add_code(block: Block, letter: str, value: float) -> None:
    # The firmware keeps the number in a byte, and takes what does not fit for a fraction.
    if not (value.is_integer() and 0 <= value <= 255):
        raise Refusal(23)
    code = f"{letter}{value:.0f}"
    if code not in _GROUPS:
        raise Refusal(20)
    if _GROUPS[code] in block.codes:
        raise Refusal(24 if _GROUPS[code] == "motion" else 21)
    block.codes[_GROUPS[code]] = code
