"""How long jobs tell their caller where they are."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, task: str, done: int, total: int, /) -> None:
        """Called at a task's start and as its items finish."""


def silent(task: str, done: int, total: int, /) -> None:
    """Report nothing."""
