"""The NAME_par.txt of Middlebury's multi-view sets: a line a photo, with K, R and t."""

from pathlib import Path

from station.importing.sightings import Scene, Sighting, checked_rigid, matrix_terms, parsing

_VALUES = 21


def read_middlebury(folder: Path) -> list[Scene]:
    """Nothing if the folder has no such file."""
    if not (table := min(folder.glob("[!.]*_par.txt"), default=None)):
        return []
    scene = Scene(table, folder.resolve().name)
    with parsing(table, "a list of photos with K, R and t"):
        for line in table.read_text("utf-8-sig").splitlines():
            # The first line may give their count.
            if line.strip() and not line.strip().isdecimal():
                name, *words = line.strip().rsplit(maxsplit=_VALUES)
                values = [float(word) for word in words]
                pose = checked_rigid(values[9:18], values[18:])
                scene.sightings.append(Sighting(folder / name, matrix_terms(values[:9]), None, pose))
    return [scene]
