"""What one run costs: of a command on a pseudo-terminal, or of a call in a process that is running already."""

import os
import re
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

CHILD = [sys.executable, str(Path(__file__).with_name("child.py"))]
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_BAR = re.compile(r"^[-\\|/] |[━╸╺ ]+")
"""A spinner too: it turns whether or not anything is done."""

Said = list[tuple[float, str]]


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    start_s: float = 0
    """The CPU time of starting and ending Python, and of all imports."""
    silence_s: float = 0
    """The longest time with nothing written. Like `still_s`, it is scaled by CPU over wall time."""
    silent_after: str = ""
    still_s: float = 0
    """The longest time with nothing new: a bar that is drawn again unchanged does not end it."""
    still_after: str = ""


class Failed(Exception):
    """A run that ended badly has no time."""


def longest_gap(said: Said, wall_s: float, cpu_s: float) -> tuple[float, str]:
    """Its seconds on a core of its own, and the last words before it."""
    marks = [(0.0, "the start"), *said, (wall_s, "")]
    gap, words = max((later - at, words) for (at, words), (later, _) in pairwise(marks))
    return gap * min(1, cpu_s / wall_s), words[:80]


def changes(said: Said) -> Said:
    return [now for before, now in pairwise([(0.0, ""), *said]) if now[1] != before[1]]


def on_terminal(arguments: list[str], folder: Path, *, until: str = "", env: dict[str, str] | None = None) -> Cost:
    """Run `station` in `folder`. It gets Ctrl-C once it has written `until`."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    report, said, began = folder.with_suffix(".cost"), [], time.monotonic()
    environment = os.environ | {"TERM": "xterm", "TIMING_REPORT": str(report)} | (env or {})
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen([*CHILD, *arguments], cwd=folder, env=environment, **streams)
    os.close(theirs)
    with (
        os.fdopen(ours, "rb", buffering=0) as terminal,
        suppress(OSError),
    ):  # Linux's word for the end.
        while data := terminal.read(1 << 16):
            # A display with no bar in it still moves the cursor, which tells nobody anything.
            if text := _CONTROL.sub("", data.decode(errors="ignore")).strip():
                said.append((time.monotonic() - began, _BAR.sub(" ", text.splitlines()[-1]).strip()))
                if until and until in text:
                    process.send_signal(signal.SIGINT)
    _, status, used = os.wait4(process.pid, 0)
    wall_s, cpu_s = time.monotonic() - began, used.ru_utime + used.ru_stime
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 130 * bool(until)):
        raise Failed(f"exit {process.returncode}: {' / '.join(words for _, words in changes(said)[-3:])}")
    work_s, peak_kb = map(float, report.read_text().split())
    gaps = *longest_gap(said, wall_s, cpu_s), *longest_gap(changes(said), wall_s, cpu_s)
    return Cost(wall_s, cpu_s, peak_kb * 1024 / 1e6, cpu_s - work_s, *gaps)


def within(pid: int, call: Callable[[], object], *, times: int = 1) -> Cost:
    """What each `call` costs the process `pid`, which may be this one."""
    process, clock = Path("/proc", str(pid)), ~pid << 3 | 2  # As clock_getcpuclockid(3) numbers it.
    (process / "clear_refs").write_text("5")  # The peak begins again.
    wall_s, cpu_s = time.monotonic(), time.clock_gettime(clock)
    for _ in range(times):
        call()
    wall_s, cpu_s = time.monotonic() - wall_s, time.clock_gettime(clock) - cpu_s
    peak_kb = int((process / "status").read_text().partition("VmHWM:")[2].split()[0])
    return Cost(wall_s / times, cpu_s / times, peak_kb * 1024 / 1e6)
