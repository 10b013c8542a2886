"""Answers as lines for a person."""

from station.answers import Answer, Found
from station.calibration.symmetry import describe
from station.recognition.verdict import Verdict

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


def candidates_line(verdict: Verdict) -> str:
    shares = [*list(verdict.candidates.items())[:_LISTED], ("no trained object", verdict.unknown)]
    shares.sort(key=lambda each: -each[1])
    return ", ".join(f"{name} {share:.2f}" for name, share in shares if share >= 0.005)
