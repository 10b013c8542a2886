"""The turns that leave an object looking the same."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Turn:
    axis: tuple[float, float, float]
    """A unit vector in the object's axes."""
    fold: int
    """The object looks the same this many times in a full turn about the axis. 0: at every angle."""


Symmetry = tuple[Turn, ...]
"""Turns that generate all the others. Empty if every side looks different."""
