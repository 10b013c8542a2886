"""What an object's self-check means: its rates, its weak viewpoints, its look-alikes, and what to capture again."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

from station.training.checks import Check, Kind, Showing

_BANDS = ((-90, -30), (-30, 0), (0, 30), (30, 60), (60, 90))
_SIDE_DEG = 90
_WIDE_GAP_DEG, _NARROW_DEG = 40, 25
_RESEMBLING = 0.25
"""The share of an object's showings in which another must pass for it."""


class Rate(NamedTuple):
    shown: int
    named: int
    posed: int


class Weak(NamedTuple):
    """Ranges of degrees."""

    phi_x: tuple[int, int]
    phi_y: tuple[int, int]
    shown: int
    missed: int

    def words(self) -> str:
        around = "" if self.phi_y == (0, 360) else f", table at {self.phi_y[0]}° to {self.phi_y[1]}°"
        return f"elevation {self.phi_x[0]}° to {self.phi_x[1]}°{around}"


class LookAlike(NamedTuple):
    name: str
    mistaken: int
    """How often one was taken for the other, in the self-checks of both."""


def rates_of(check: Check) -> dict[Kind, Rate | None]:
    kinds: dict[Kind, list[Showing]] = {kind: [s for s in check.showings if s.kind == kind] for kind in get_args(Kind)}
    return {
        kind: Rate(len(own), sum(s.named for s in own), sum(s.posed for s in own)) if own else None
        for kind, own in kinds.items()
    }


def weak_viewpoints(check: Check) -> list[Weak]:
    """Where half or more went wrong. Two misses in clutter can be chance, but not one in a plain frame."""
    cells: defaultdict[tuple[tuple[int, int], tuple[int, int]], list[Showing]] = defaultdict(list)
    for showing in check.showings:
        band = next((band for band in _BANDS if showing.phi_x < band[1]), _BANDS[-1])
        start = int(showing.phi_y % 360 // _SIDE_DEG * _SIDE_DEG)
        cells[band, (0, 360) if band == _BANDS[-1] else (start, start + _SIDE_DEG)].append(showing)
    weak = []
    for (band, side), own in sorted(cells.items()):
        missed = [showing for showing in own if not showing.sound]
        if 2 * len(missed) >= len(own) and (len(missed) > 2 or any(showing.kind != "clutter" for showing in missed)):
            weak.append(Weak(band, side, len(own), len(missed)))
    return weak


def look_alikes(checks: Mapping[str, Check]) -> dict[str, list[LookAlike]]:
    """Both ways, since an object's check knows only those that were there when it was trained."""
    pairs: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for name, check in checks.items():
        mistaken = Counter(showing.taken_for for showing in check.showings)
        passing = Counter(showing.taken_for or showing.resembles for showing in check.showings)
        for other in filter(None, {*passing, *check.alike}):
            is_alike = (
                other in check.alike or passing[other] >= _RESEMBLING * len(check.showings) or mistaken[other] > 1
            )
            if is_alike and other in checks:
                pairs[name][other] = pairs[other][name] = pairs[name].get(other, 0) + mistaken[other]
    return {name: [LookAlike(*pair) for pair in sorted(others.items())] for name, others in pairs.items()}


def advice(check: Check, weak: Sequence[Weak], alike: Sequence[LookAlike]) -> Iterator[str]:
    seen, frames = check.coverage, [showing for showing in check.showings if showing.kind != "clutter"]
    if 2 * sum(showing.sound for showing in frames) < len(frames):
        yield "Capture it again: it fails on most of its own frames. Look at its masks, its angles and the focus first."
    elif weak:
        yield f"Add views, or look at the masks and the focus, at: {'; '.join(each.words() for each in weak)}."
    if seen.gap_deg > _WIDE_GAP_DEG and "any turn" not in check.symmetry:
        end = (seen.gap_from_deg + seen.gap_deg) % 360
        yield f"Add views: it has none between table angles {seen.gap_from_deg}° and {end}°."
    if seen.highest_deg - seen.lowest_deg < _NARROW_DEG:
        yield f"Add higher or lower views: all lie near an elevation of {(seen.lowest_deg + seen.highest_deg) // 2}°."
    if confused := [each.name for each in alike if each.mistaken > 1]:
        yield (
            f"It is confused with {', '.join(confused)}. Capture what tells them apart more closely, "
            "or recognise it from several views with `--together`."
        )
