"""What further views and a context gain, on photos of one object each.

    python benchmarks/fusion.py WORKSPACE SCENES [--method paper] [--count 300]

WORKSPACE is trained on ten objects, and SCENES is a set such as `wild`, with its truth.csv. The workspace is only read.

Views: three photos of one object, each with its own clutter, light, size, roll and elevation. The known turn is that
of their table angles. Context: one to three photos side by side, whose objects are drawn from the paper's Table 2.
Each context is learned by recognition, from 100 photos drawn likewise. A plain stray has the least prior
in its context, and a confidence of 0.9 without it.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from station import Recognizer, Station
from station.evaluation import read_truth
from station.photos import read_photo
from station.workspace.models import DEFAULT_METHOD

TABLE_2 = {
    "kitchen": (0.20, 0.06, 0.06, 0.20, 0.04, 0.06, 0.20, 0.06, 0.06, 0.06),
    "nursery": (0.10, 0.20, 0.04, 0.10, 0.04, 0.20, 0.04, 0.04, 0.20, 0.04),
    "office": (0.10, 0.04, 0.20, 0.10, 0.04, 0.04, 0.04, 0.20, 0.04, 0.20),
}
UNLIKELY, PLAIN = 0.04, 0.9


class Remembering(Recognizer):
    """Searches a file once, and the latest array once, whichever instance is asked."""

    files, latest = {}, (None, None)

    def sightings(self, photo):
        if isinstance(photo, np.ndarray):
            if Remembering.latest[0] is not photo:
                Remembering.latest = photo, super().sightings(photo)
            return Remembering.latest[1]
        if (path := Path(photo).resolve()) not in self.files:
            self.files[path] = super().sightings(path)
        return self.files[path]


def views(recognizer, shown, count, rng):
    wrong, names = Counter(), list(shown)
    for trial in range(count):
        name = names[trial % len(names)]
        chosen = [shown[name][index] for index in rng.choice(len(shown[name]), 3, replace=False)]
        photos, turns = zip(*chosen, strict=True)
        for photo in photos:
            wrong["one view"] += [found.name for found in recognizer.recognize(photo)[:1]] != [name]
        for label, known in (("three views", None), ("three views and their turns", turns)):
            found = recognizer.together(photos, turns=known).found
            wrong[label] += 3 * (found is None or found.name != name)
    print(f"Class errors in {count} triples, no answer counting as one")
    for label, errors in wrong.items():
        print(f"  {label:<30}{100 * errors / (3 * count):5.1f} %")


def drawn(shown, prior, number, rng):
    """Different objects, since the paper's method names each once."""
    names = rng.choice(list(shown), number, replace=False, p=prior).tolist()
    return names, [shown[name][rng.integers(len(shown[name]))][0] for name in names]


def contexts(station, plain, shown, count, rng):
    for place, prior in TABLE_2.items():
        (folder := station.workspace.root / place).mkdir()
        for number in range(100):
            (photo,) = drawn(shown, prior, 1, rng)[1]
            (folder / f"{number}{photo.suffix}").symlink_to(photo.resolve())
        station.learn_context(place, folder, plain)
    judges = {name: Remembering(station.workspace, method=plain.method, context=name) for name in (*TABLE_2, "auto")}
    tally = defaultdict(Counter)
    for trial in range(count):
        place, prior = list(TABLE_2.items())[trial % 3]
        names, photos = drawn(shown, prior, 1 + trial // 3 % 3, rng)
        scene = np.hstack([read_photo(photo).pixels for photo in photos])
        sure = {found.name for found in plain.recognize(scene) if found.confidence >= PLAIN}
        strays = {name for name, share in zip(shown, prior, strict=True) if share <= UNLIKELY} & sure & set(names)
        for label, judge in (("none", plain), ("named", judges[place]), ("auto", judges["auto"])):
            answered, true = Counter(found.name for found in judge.recognize(scene)), Counter(names)
            tally[label].update(objects=len(names), missed=(true - answered).total(), extra=(answered - true).total())
            tally[label].update(inexact=answered != true, strays=len(strays), kept=len(strays & set(answered)))
    print(f"Context, in {count} scenes of {tally['none']['objects']} objects")
    for label, counts in tally.items():
        print(
            f"  {label:<6}{counts['missed']:4} missed or misnamed,{counts['extra']:4} wrong answers,"
            f"{counts['inexact']:4} scenes with an error; {counts['kept']} of {counts['strays']} plain strays kept"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--count", type=int, default=300, help="Of triples, and of scenes with a context")
    args = parser.parse_args()
    shown = defaultdict(list)
    for photo, (true,) in read_truth(args.scenes).items():
        shown[true.name].append((photo, true.pose["phi_y"]))
    with tempfile.TemporaryDirectory() as folder:
        for part in ("models", "station.yaml"):
            if (args.workspace / part).exists():
                (Path(folder) / part).symlink_to((args.workspace / part).resolve())
        station = Station(folder)
        plain = Remembering(station.workspace, method=args.method)
        views(plain, shown, args.count, np.random.default_rng(0))
        contexts(station, plain, shown, args.count, np.random.default_rng(1))


if __name__ == "__main__":
    main()
