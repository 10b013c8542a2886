"""What training found."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

NO_CLASS = "like none of the classes"
_LISTED = 10


class HeldOut(NamedTuple):
    file: str
    truth: str
    name: str | None
    """The answer of a model that had not seen it."""


@dataclass(frozen=True)
class TextureReport:
    names: tuple[str, ...]
    tile: int
    held_out: list[HeldOut]
    notes: list[str]
    problems: list[str]
    """A line for each image that was left out."""

    @property
    def mistakes(self) -> list[HeldOut]:
        """With the images that were found like no class."""
        return [each for each in self.held_out if each.name != each.truth]

    @property
    def accuracy(self) -> float:
        """Cross-validated, from 0 to 1."""
        return 1 - len(self.mistakes) / len(self.held_out)

    def answers_for(self, truth: str) -> Counter[str | None]:
        return Counter(each.name for each in self.held_out if each.truth == truth)

    def to_json(self) -> dict[str, Any]:
        classes = {}
        for name in self.names:
            answers = self.answers_for(name)
            classes[name] = {
                "images": answers.total(),
                "accuracy": answers[name] / answers.total(),
                "rejected": answers[None],
                "taken_for": {other: count for other, count in answers.most_common() if other not in (name, None)},
            }
        summary = {"images": len(self.held_out), "tile": self.tile, "accuracy": self.accuracy, "classes": classes}
        return summary | {"mistakes": [each._asdict() for each in self.mistakes]}

    def text(self) -> str:
        width = max(map(len, (*self.names, "Class")))
        lines = [f"{'Class':{width}}  Images    Right  Taken for"]
        for name in self.names:
            answers = self.answers_for(name)
            others = ", ".join(f"{other or 'none'} {count}" for other, count in answers.most_common() if other != name)
            right = 100 * answers[name] / answers.total()
            lines.append(f"{name:{width}}  {answers.total():6}  {right:5.1f} %  {others}".rstrip())
        mistakes = self.mistakes
        lines += [f"{each.file}: {f'taken for {each.name}' if each.name else NO_CLASS}" for each in mistakes[:_LISTED]]
        if mistakes[_LISTED:]:
            lines.append(f"and {len(mistakes) - _LISTED} more, which --json lists")
        summary = f"{len(self.held_out):,} images in {len(self.names)} classes, tiles of {self.tile} pixels"
        return "\n".join([*lines, f"Cross-validated accuracy {100 * self.accuracy:.1f} % on {summary}"])
