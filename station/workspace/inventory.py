"""What a workspace holds, from its journals and stored layers, without decoding a frame."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from station.calibration.pose import wrap_turn
from station.errors import StationError
from station.workspace.joints import Joint, stored_joint
from station.workspace.passes import Pass
from station.workspace.records import Frame, Source
from station.workspace.store import Workspace

RELISTED = "relisted"
"""The event of a repeated import whose folder lists another number of photos than before."""


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """Angles in degrees, told apart to a tenth."""

    phi_x_min: float
    phi_x_max: float
    elevations: int
    table_angles: int
    widest_gap: float
    """Between neighbouring table angles, over all elevations together."""


@dataclass(frozen=True, kw_only=True)
class PassSummary:
    name: str
    source: Source
    started: str
    frames: int
    expected: int
    masks: int
    lights: dict[str, int]
    """Frames under each light."""
    coverage: Coverage | None
    label: str
    test: bool
    unconfirmed: int
    own_axes: bool
    """Its poses are not in the object's axes."""
    flipped: bool
    notes: dict[str, str]
    """The operator's, and under `joint` the `flipped_state`."""
    calibration: str | None
    """The one that gives a capture its poses."""
    nominal: bool
    """It is a capture with none, whose poses are the angles that the rig reported."""


@dataclass(frozen=True, kw_only=True)
class ObjectSummary:
    name: str
    passes: tuple[PassSummary, ...] = ()
    error: str | None = None
    """Why its passes could not be read."""

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


def inventory(workspace: Workspace) -> list[ObjectSummary]:
    objects = []
    for name in workspace.objects():
        try:
            passes = workspace.passes(name)
            objects.append(ObjectSummary(name=name, passes=tuple(_summary(held, passes) for held in passes)))
        except StationError as error:
            objects.append(ObjectSummary(name=name, error=str(error)))
    return objects


def expected_frames(held: Pass) -> int:
    for entry in reversed(held.events()):
        if entry.event == RELISTED:
            return int(str(entry.details["expected"]))
    return held.info.expected


def is_finished(held: Pass) -> bool:
    return len(held.frames()) >= expected_frames(held) and not held.unconfirmed()


def leading_pass(passes: Sequence[Pass]) -> Pass:
    """The one of an object's passes that fixes its axes and scale: the first that is no test, nor flipped."""
    return min(passes, key=lambda held: (held.info.flipped, held.info.test))


def first_to_join(passes: Sequence[Pass]) -> Pass | None:
    """The leading pass, if flipped ones can be joined to it. An import lacks only the photos that it reported."""
    first = leading_pass(passes) if passes else None
    if not first or first.info.test or first.info.flipped:
        return None
    return first if (first.frames() if first.info.centred else is_finished(first)) else None


def shares_axes(held: Pass, passes: Sequence[Pass]) -> bool:
    """Imported poses are taken at their word. A capture's were compared with the earlier frames.

    A flipped pass shares them while it is joined, and then only in the poses that `station.views.posed` gives.
    """
    if held.info.flipped:
        return bool((joint := joint_of(held, passes)) and joint.fit)
    return held.info.centred or held.info.axes == leading_pass(passes).info.axes


def joint_of(held: Pass, passes: Sequence[Pass]) -> Joint | None:
    """Of a flipped pass, as last found. None until `join_passes` has seen the passes as they are now."""
    first = first_to_join(passes) if held.info.flipped else None
    return stored_joint(held, passes, first) if first else None


def flipped_state(held: Pass, passes: Sequence[Pass]) -> str | None:
    """Whether a flipped pass is joined, and how or why not, in words that follow its name."""
    if not held.info.flipped:
        return None
    if not (joint := joint_of(held, passes)):
        if not first_to_join(passes):
            return "is not joined, as the first pass is not finished; run that capture again"
        return f"is not joined yet; run {'`station train`, or ' * is_finished(held)}its capture again"
    if not (fit := joint.fit):
        return f"cannot be joined to {joint.first}: {joint.refusal}"
    through = f" through {fit.partner}" * (fit.partner != joint.first)
    alike = ", in one of several ways that look alike" * fit.symmetric
    return f"is joined to {joint.first}{through}, tipped by {fit.tilt_deg:.0f} degrees{alike}"


def nominal_note(held: Pass) -> list[str]:
    """A line if it is a capture with no calibration."""
    if held.info.centred or held.calibration():
        return []
    return [f"{held.object}, {held.folder.name}: has nominal angles; `station calibrate rig` and `apply` measure them"]


def _summary(held: Pass, passes: Sequence[Pass]) -> PassSummary:
    frames, calibration = held.frames(), held.calibration()
    return PassSummary(
        name=held.folder.name,
        source=held.info.source,
        started=held.info.started.isoformat(timespec="seconds"),
        frames=len(frames),
        expected=max(expected_frames(held), len(frames)),
        masks=sum(frame.mask is not None for frame in frames),
        lights=dict(sorted(Counter(frame.light for frame in frames).items())),
        coverage=_coverage(frames) if frames else None,
        label=held.info.label,
        test=held.info.test,
        unconfirmed=len(held.unconfirmed()),
        own_axes=not shares_axes(held, passes),
        flipped=held.info.flipped,
        notes=held.notes() | ({"joint": state} if (state := flipped_state(held, passes)) else {}),
        calibration=str(calibration["name"]) if calibration else None,
        nominal=not (calibration or held.info.centred),
    )


def _coverage(frames: list[Frame]) -> Coverage:
    elevations = {round(frame.pose.phi_x, 1) for frame in frames}
    angles = sorted({round(wrap_turn(round(frame.pose.phi_y, 1)), 1) for frame in frames})
    return Coverage(
        phi_x_min=min(elevations),
        phi_x_max=max(elevations),
        elevations=len(elevations),
        table_angles=len(angles),
        widest_gap=round(max(b - a for a, b in pairwise([*angles, angles[0] + 360])), 1),
    )
