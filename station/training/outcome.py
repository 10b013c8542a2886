"""What a training run did."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Trained:
    """Names of objects, and what went wrong."""

    built: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    """An earlier model answers, because the new one is worse or the earlier one was restored."""
    problems: list[str] = field(default_factory=list)
    """A line for each capture or object that was left out. Its earlier model, if any, stays."""
    notes: list[str] = field(default_factory=list)
    report: Path | None = None
    """The page. Its JSON lies beside it."""
