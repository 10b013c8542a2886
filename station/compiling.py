"""Importing this makes numba say when it compiles, which it does once after an installation."""

import logging
from functools import cache

from numba.core import event


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("note: compiling for this processor; only the first run waits for that")


class _Notice(event.Listener):
    def on_start(self, event: event.Event) -> None:
        _announce()

    def on_end(self, event: event.Event) -> None:
        """There is nothing to take back."""


event.register("numba:compile", _Notice())
