"""Answers as lines for a person."""

from typing import TYPE_CHECKING

from station.answers import Answer, Found
from station.calibration.symmetry import describe

if TYPE_CHECKING:
    from station.recognition.appearances import VideoAnswer
    from station.recognition.verdict import Verdict
    from station.similarity.ranking import Match

_LISTED = 4


def answer_lines(answer: Answer) -> str:
    file = answer.file + (f" (context {answer.context})" if answer.context else "")
    return "\n".join(f"{file}: {found_line(found)}" for found in answer.objects) or f"{file}: no trained object"


def found_line(found: Found) -> str:
    pose = found.rounded_pose(1)
    values = (f"{name}={'any' if name in found.undetermined else f'{value:.1f}'}" for name, value in pose.items())
    line = f"{found.name}, confidence {found.confidence:.2f}, {' '.join(values)}"
    if found.camera_from_object:
        line += ", at " + " ".join(f"{axis}={found.camera_from_object[row][3]:.0f}" for row, axis in enumerate("xyz"))
        line += " mm"
    return line + (f"; looks the same after {describe(found.symmetry)}" if found.symmetry else "")


def candidates_line(verdict: "Verdict") -> str:
    shares = [*list(verdict.candidates.items())[:_LISTED], ("no trained object", verdict.unknown)]
    shares.sort(key=lambda each: -each[1])
    return ", ".join(f"{name} {share:.2f}" for name, share in shares if share >= 0.005)


def appearance_lines(answer: "VideoAnswer") -> str:
    lines = (
        f"{answer.file}: {each.name}, {_span(each.start_s, each.end_s)}, "
        f"confidence {each.confidence:.2f} at {_clock(each.time_s)}"
        for each in answer.appearances
    )
    return "\n".join(lines) or f"{answer.file}: no trained object"


def match_line(match: "Match") -> str:
    shot = "" if match.start_s is None or match.end_s is None else f"  {_span(match.start_s, match.end_s)}"
    return f"{match.score:.3f}  {match.file}{shot}"


def _span(start_s: float, end_s: float) -> str:
    return f"{_clock(start_s)} to {_clock(end_s)}"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return (f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else f"{minutes}") + f":{tenths / 10:04.1f}"
