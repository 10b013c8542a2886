"""Hand-held training: on real photos whose published cameras are withheld, and on simulated clips against the rig.

    python benchmarks/handheld.py real FOX TEMPLE_RING --beside WORKSPACE
    python benchmarks/handheld.py walking SCANS/banana SCANS/mug --beside WORKSPACE
    python benchmarks/handheld.py turning SCANS/banana SCANS/mug --beside WORKSPACE

WORKSPACE is trained, and is only copied. For a simulated clip it holds the same scans, by their folders' names,
trained on the rig's grid. Test photos then show the elevations that the clips cover, among unknown objects.
"""

import argparse
import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from station import Recognizer, Station, StationError
from station.importing.displayed import Seen, as_displayed
from station.importing.foreign import read_scenes
from station.importing.sightings import Remarks
from station.photos import Pixels
from station.simulators.filming import Filming, film, write_clip
from station.testing import SceneStyle, load_mesh, make_scene
from station.views.unscaled import camera_from_pose

FRAME = (256, 256)
WALKING = Filming(arc_deg=730)
"""Twice round while rising, so that the whole band of elevations is covered."""
TURNING = Filming(turning=True, shake_deg=0.1, frames=90)
TURNING_BAND_DEG = 10
"""A fixed camera sees one ring. Test photos are this near to it."""


def report(**values: object) -> None:
    print(json.dumps(values), flush=True)


def timed_import(station: Station, source: Path, name: str) -> dict[str, object]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = station.import_handheld(source, name)
    seconds = {"wall_s": round(time.perf_counter() - wall), "cpu_s": round(time.process_time() - cpu)}
    return {"posed": result.posed, "tried": result.tried, "around_deg": round(result.around_deg), **seconds}


def only_photos(seen: list[Seen], folder: Path) -> Path:
    folder.mkdir()
    for one in seen:
        shutil.copy(one.sighting.path, folder)
    return folder


def rotation_errors(station: Station, name: str, seen: list[Seen]) -> list[float]:
    """Of the stored frames, after the one rotation that best aligns them with the published cameras."""
    truth = {hashlib.sha256(one.sighting.path.read_bytes()).hexdigest(): one.camera.camera_from_table for one in seen}
    frames = [stored.record for stored in station.frames(name)]
    turns = Rotation.from_matrix(
        [truth[f.sha256][:, :3].T @ camera_from_pose(f.pose, f.intrinsics, 1)[:, :3] for f in frames]
    )
    return np.degrees((turns * turns.mean().inv()).magnitude()).round(2).tolist()


def trained(station: Station) -> Recognizer:
    if problems := station.train().problems:
        raise SystemExit(problems[0])
    return station.recognizer()


def named(recognizer: Recognizer, photos: list[Path] | list[Pixels], name: str) -> int:
    return sum([found.name for found in recognizer.recognize(photo)[:1]] == [name] for photo in photos)


def real(station: Station, sets: list[Path], scratch: Path) -> None:
    left_out = {}
    for folder in sets:
        [scene] = read_scenes(folder, Remarks([], []))
        present = sorted((one for one in scene.sightings if one.path.exists()), key=lambda one: one.path)
        seen, name, whole = [as_displayed(one, scratch) for one in present], scene.name, Station(scratch / "whole")
        figures = timed_import(whole, only_photos(seen, scratch / f"{name}-all"), name)
        errors = rotation_errors(whole, name, seen)
        report(set=name, photos=len(seen), **figures, median_deg=float(np.median(errors)), worst_deg=max(errors))
        kept = only_photos([one for index, one in enumerate(seen) if index % 4 != 3], scratch / name)
        report(set=name, without="every fourth photo", **timed_import(station, kept, name))
        left_out[name] = [one.sighting.path for one in seen[3::4]]
    recognizer = trained(station)
    for name, photos in left_out.items():
        report(set=name, objects=len(station.objects()), left_out=len(photos), named=named(recognizer, photos, name))


def simulated(station: Station, scans: list[Path], scratch: Path, *, turning: bool, seed: int, count: int) -> None:
    how, meshes = TURNING if turning else WALKING, {}
    band = tuple(np.mean(how.phi_x) + np.array([-1, 1]) * TURNING_BAND_DEG) if turning else how.phi_x
    style = SceneStyle(background="strangers", phi_x=band, phi_z=(-15, 15), t_z=(70, 140))
    for folder in scans:
        meshes[folder.name] = load_mesh(next(folder.glob("*.obj")))

    def rates(recognizer: Recognizer) -> Iterator[int]:
        for number, name in enumerate(meshes):
            rng = np.random.default_rng([seed, number, 1])
            photos = [make_scene(meshes, FRAME, rng, names=[name], style=style).photo for _ in range(count)]
            yield named(recognizer, photos, name)

    on_rig = list(rates(trained(station)))
    for number, (name, mesh) in enumerate(meshes.items()):
        clip = scratch / f"{name}.mp4"
        write_clip(clip, (frame.pixels for frame in film(mesh, how, np.random.default_rng([seed, number, 0]))))
        station.remove(name)
        try:
            report(object=name, **timed_import(station, clip, name))
        except StationError as error:
            report(object=name, refused=str(error))
    by_hand = list(rates(trained(station)))
    for name, rig, hand in zip(meshes, on_rig, by_hand, strict=True):
        report(object=name, photos=count, named_on_rig=rig, named_by_hand=hand)
    rig, hand = (round(100 * float(np.mean(hits)) / count, 1) for hits in (on_rig, by_hand))
    report(objects=len(station.objects()), class_on_rig=rig, class_by_hand=hand)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["real", "walking", "turning"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--beside", type=Path, required=True, help="A trained workspace")
    parser.add_argument("--keep", type=Path, help="A new folder, in which the clips and the workspace stay")
    parser.add_argument("--seed", type=int, default=200)
    parser.add_argument("--photos", type=int, default=25, help="Test photos of each simulated object")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch, folders = args.keep or Path(temporary), [folder.resolve() for folder in args.folders]
        station = Station(shutil.copytree(args.beside, scratch / "workspace"))
        if args.kind == "real":
            real(station, folders, scratch)
        else:
            simulated(station, folders, scratch, turning=args.kind == "turning", seed=args.seed, count=args.photos)


if __name__ == "__main__":
    main()
