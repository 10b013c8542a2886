"""Ctrl-C, `kill` and a closed terminal, turned into exceptions so that the rig is left safe."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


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
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
