"""Words as the user's shell takes them. Those of Windows quote otherwise, and expand no wildcards."""

import glob
import re
import shlex
import sys
from collections.abc import Iterable


def quoted(word: str) -> str:
    """For a command that the user is told to type."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w.:/\\-]+", word):
        return word
    # PowerShell takes curly quotes for straight ones.
    if not re.search('[$`%!"\u201c-\u201e]', word):
        return f'"{word}"'
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def expanded(paths: Iterable[str]) -> list[str]:
    """Only * and ?, which no name on Windows can hold, are wildcards. A pattern with no match stays."""
    found = []
    for path in paths:
        is_pattern = "*" in path or "?" in path
        found += (is_pattern and sorted(glob.glob(path.replace("[", "[[]")))) or [path]  # noqa: PTH207 (may be absolute)
    return found
