"""Ctrl-C, `kill` and a closed terminal, turned into exceptions so that the rig is left safe."""

import ctypes
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import FrameType

_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_CLOSE_EVENT = 2


@contextmanager
def orderly_stop() -> Iterator[None]:
    """The first signal raises. Later ones are ignored, since they would cut the braking short.

    A signal that the program handles or ignores itself, as under `nohup`, is left alone.
    """
    stopping = False

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    # Python delivers signals to the main thread only.
    ours = _STOPS if threading.current_thread() is threading.main_thread() else []
    before = {
        number: signal.signal(number, stop)
        for number in ours
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
    }
    try:
        with _closing_as_ctrl_c() if signal.SIGINT in before else nullcontext():
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _closing_as_ctrl_c() -> Iterator[None]:
    """Windows ends a process whose console is closed once its handler returns, or after 5 s. Python's does at once."""
    if sys.platform == "win32":
        safe = threading.Event()

        def hold(event: int) -> bool:
            if event == _CLOSE_EVENT:
                signal.raise_signal(signal.SIGINT)
                safe.wait()
            return event == _CLOSE_EVENT

        handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(hold)
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
        try:
            yield
        finally:
            safe.set()
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)
    else:
        yield
