"""What all cases share, and the verdict on one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from timing.inputs import STEP_FOR_FRAMES, Inputs, emptied
from timing.measuring import Cost

MOST_SILENCE_S = 3.0
MOST_EXCESS = 1.5
"""Growth of this many times the job's is beyond the noise of CPU times."""
_LEAST_JUDGED_S = 0.5
"""One full collection of garbage takes 0.1 s, and would pass for growth in less."""


class Job(NamedTuple):
    unit: str
    small: int
    large: int


FRAMES = Job("frames", *STEP_FOR_FRAMES)
OBJECTS = Job("objects", 1, 10)
PHOTOS = Job("photos", 10, 100)
PIXELS = Job("kilopixels", 400, 4000)
ROWS = Job("rows", 1000, 10_000)


@dataclass(frozen=True)
class Case(ABC):
    name: str
    at: str
    """The input that is its workspace: `learned` at the job's size, or `learned:10`."""
    job: Job | None
    """None if nothing about it can be larger."""

    @abstractmethod
    def cost(self, inputs: Inputs, size: int) -> Cost: ...

    def costs(self, inputs: Inputs, sizes: list[int]) -> list[Cost]:
        return [self.cost(inputs, size) for size in sizes]

    @staticmethod
    def sized(text: str, size: int) -> tuple[str, int]:
        kind, _, fixed = text.partition(":")
        return kind, int(fixed or size)

    def workspace(self, inputs: Inputs, size: int) -> Path:
        """A fresh copy, so that no run finds what an earlier one left."""
        return inputs.copy(*self.sized(self.at, size), emptied(inputs.folder / "scratch" / "workspace"))


@dataclass
class Result:
    name: str
    job: Job | None
    costs: list[Cost] = field(default_factory=list)
    failure: str = ""

    @property
    def work_s(self) -> list[float]:
        return [cost.cpu_s - cost.start_s for cost in self.costs]

    @property
    def growth(self) -> float | None:
        return self.work_s[1] / self.work_s[0] if len(self.costs) == 2 else None

    @property
    def outgrows(self) -> bool:
        judged = self.growth and self.work_s[1] > _LEAST_JUDGED_S
        return bool(judged) and self.growth > MOST_EXCESS * self.job.large / self.job.small

    @property
    def flags(self) -> list[str]:
        flags = [f"failed: {self.failure}"] if self.failure else []
        if self.outgrows:
            flags.append(f"grows {self.growth:.0f} times, which is more than its {self.job.unit} do")
        worst = max(self.costs, key=lambda cost: cost.silence_s, default=None)
        if worst and worst.silence_s > MOST_SILENCE_S:
            flags.append(f"silent for {worst.silence_s:.1f} s after: {worst.silent_after}")
        return flags
