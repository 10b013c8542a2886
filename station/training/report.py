"""The morning report: what a run did and how good each model is, as JSON and as a page."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from station.training.checks import Check, score_of
from station.training.findings import LookAlike, advice, look_alikes, rates_of, weak_viewpoints
from station.training.outcome import Trained
from station.training.page import page_of
from station.training.tasks import Standing
from station.workspace.files import store_file, storing
from station.workspace.models import Shelf
from station.workspace.versions import Versions

_NOTED_DROP = 10
"""In points: too little to hold a model back, but worth a look."""


def write_report(shelf: Shelf, standings: Mapping[str, Standing], trained: Trained, general: list[str]) -> Path:
    """`general` are the problems that belong to no one object."""
    checks, earlier = {}, {}
    for name, standing in standings.items():
        versions = Versions(shelf, name)
        if standing.in_use and (check := Check.load(versions[standing.in_use].check)):
            checks[name] = check
        if (previous := versions.previous(standing.in_use)) and (check := Check.load(versions[previous].check)):
            earlier[name] = round(score_of(check.showings), 1)
    alike, states = look_alikes(checks), {"built": trained.built, "current": trained.current, "held": trained.held}
    state_of = {name: state for state, names in states.items() for name in names}
    dropped = {
        name: f"{name}: its new model scores {now:.0f} %, and the previous scored {earlier[name]:.0f} %; "
        "if the new frames are wrong, `station restore` brings that back"
        for name in trained.built
        if name in checks and (now := score_of(checks[name].showings)) <= earlier.get(name, 0) - _NOTED_DROP
    }
    trained.notes += dropped.values()
    objects = [
        {
            "name": name,
            "state": state_of.get(name, "not rebuilt" if shelf.path(name).exists() else "no model"),
            "held_because": Versions(shelf, name).choice().reason if state_of.get(name) == "held" else None,
            "problems": standing.problems,
            "warning": dropped.get(name),
            "previous_score": earlier.get(name),
            "check": _findings(checks[name], alike.get(name, [])) if name in checks else None,
        }
        for name, standing in standings.items()
    ]
    report = {
        "format": 1,
        "time": datetime.now().astimezone().isoformat(timespec="seconds"),
        "method": shelf.folder.name,
        "problems": general,
        "notes": trained.notes,
        "objects": objects,
    }
    with storing(shelf.folder):
        store_file(shelf.folder / "report.json", json.dumps(report, indent=1).encode())
        store_file(page := shelf.folder / "report.html", page_of(report, checks, shelf))
    return page


def _findings(check: Check, alike: list[LookAlike]) -> dict[str, Any]:
    weak = weak_viewpoints(check)
    return {
        "time": check.time.astimezone().isoformat(timespec="seconds"),
        "score": round(score_of(check.showings), 1),
        **{kind: rate and rate._asdict() for kind, rate in rates_of(check).items()},
        "coverage": check.coverage.model_dump(),
        "symmetry": check.symmetry or None,
        "look_alikes": [each._asdict() for each in alike],
        "weak_viewpoints": [each._asdict() for each in weak],
        "recapture": [*advice(check, weak, alike)],
        "notes": check.notes,
    }
