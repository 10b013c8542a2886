"""A small process that stops the motors and darkens the lamps if the one that drives them is killed.

It waits on a pipe that closes when its parent dies. On POSIX it shares the parent's open port: the port is never
closed or reopened, so an Arduino does not reboot and drop its arm, and the port stays locked until all is safe.
This file runs as a script, to start quickly and stay small: it imports nothing of the station.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import serial

LastWords = Sequence[tuple[str, float]]
"""What to send, each with the seconds to wait after it."""

_REOPEN_S = 5.0


class Guardian:
    def __init__(self, port: str, baud: int, words: LastWords, descriptor: int | None = None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, json.dumps([port, baud, words, descriptor])],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=() if descriptor is None else (descriptor,),
            # Out of reach of a signal to the parent's whole group, and of its terminal closing.
            start_new_session=True,
            # A console of its own, unseen. With none, the launcher of a virtual environment would open a window.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def dismiss(self) -> None:
        # Told, not killed: on Windows a kill reaches only that launcher at first, and the guardian could still act.
        self._process.communicate(b".")


def _reopen(port: str, baud: int) -> serial.Serial:
    link = serial.serial_for_url(port, baud, write_timeout=2, do_not_open=True)
    deadline = time.monotonic() + _REOPEN_S
    # The dead process's hold on the port can take a moment to go.
    while time.monotonic() < deadline:
        with suppress(OSError):
            link.open()
            return link
        time.sleep(0.1)
    sys.exit(f"{port}: cannot be reached, so the rig may still be moving or lit; switch it off")


def _watch(port: str, baud: int, words: LastWords, descriptor: int | None) -> None:
    if sys.stdin.buffer.read(1):
        return
    with _reopen(port, baud) if descriptor is None else os.fdopen(descriptor, "wb", buffering=0) as link:
        for text, wait_s in words:
            link.write(text.encode("ascii"))
            time.sleep(wait_s)


if __name__ == "__main__":
    _watch(*json.loads(sys.argv[1]))
